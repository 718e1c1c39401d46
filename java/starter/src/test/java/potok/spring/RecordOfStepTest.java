package potok.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import org.camunda.bpm.engine.HistoryService;
import org.camunda.bpm.engine.ManagementService;
import org.camunda.bpm.engine.OptimisticLockingException;
import org.camunda.bpm.engine.RuntimeService;
import org.camunda.bpm.engine.TaskService;
import org.camunda.bpm.engine.delegate.ExecutionListener;
import org.camunda.bpm.engine.delegate.JavaDelegate;
import org.camunda.bpm.engine.impl.util.ClockUtil;
import org.camunda.bpm.engine.runtime.Job;
import org.camunda.bpm.engine.task.Task;
import org.camunda.bpm.engine.test.mock.Mocks;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.camunda.bpm.model.bpmn.builder.ServiceTaskBuilder;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import potok.engine.PotokEngine;
import potok.test.PotokTestConfiguration;

/** What a step with Java code leaves behind. The expected values are Camunda 7.24's. */
class RecordOfStepTest {
    private final PotokEngine engine = PotokTestConfiguration.sharedEngine();
    private final RuntimeService runtime = engine.getRuntimeService();
    private final HistoryService history = engine.getHistoryService();

    @AfterEach
    void forget() {
        Mocks.reset();
        ClockUtil.reset();
        engine.getProcessEngineConfiguration().setFailedJobRetryTimeCycle(null);
        engine.getRepositoryService().createDeploymentQuery().list().forEach(deployment -> engine.getRepositoryService()
                .deleteDeployment(deployment.getId(), true));
    }

    private static ServiceTaskBuilder work(JavaDelegate code) {
        Mocks.register("code", code);
        return Bpmn.createExecutableProcess("process")
                .startEvent()
                .serviceTask("work")
                .camundaDelegateExpression("${code}");
    }

    private String start(ServiceTaskBuilder work) {
        engine.getRepositoryService()
                .createDeployment()
                .addModelInstance("model.bpmn", work.receiveTask("wait").done())
                .deploy();
        return runtime.startProcessInstanceByKey("process").getId();
    }

    @Test
    void activityLastsAsLongAsItsCode() {
        ClockUtil.setCurrentTime(new Date(1_000_000));
        String instance = start(work(execution -> {
            ClockUtil.setCurrentTime(new Date(1_007_000));
            runtime.createExecutionQuery().count(); // which tells the server the time
        }));
        assertThat(history.createHistoricActivityInstanceQuery()
                        .processInstanceId(instance)
                        .activityId("work")
                        .singleResult()
                        .getDurationInMillis())
                .isEqualTo(7_000);
    }

    @Test
    void incidentOfDelegateOutlivesItsActivityAndBlocksNothing() {
        String instance = start(work(execution -> execution.createIncident("review", "ledger")));
        assertThat(runtime.createIncidentQuery()
                        .processInstanceId(instance)
                        .singleResult()
                        .getActivityId())
                .isEqualTo("work");
        runtime.signal(instance);
        assertThat(state(instance)).isEqualTo("COMPLETED");
    }

    @Test
    void incidentCanBeWrittenAsJson() {
        String instance = start(work(execution -> execution.createIncident("review", "ledger")));
        JsonNode json = new ObjectMapper()
                .valueToTree(runtime.createIncidentQuery()
                        .processInstanceId(instance)
                        .singleResult());
        assertThat(json.get("configuration").asText()).isEqualTo("ledger");
    }

    @Test
    void activityHasNoTransition() {
        List<String> seen = new ArrayList<>();
        Mocks.register("listener", (ExecutionListener) execution -> seen.add(execution.getCurrentTransitionId()));
        start(work(execution -> seen.add(execution.getCurrentTransitionId()))
                .camundaExecutionListenerDelegateExpression("start", "${listener}"));
        assertThat(seen).containsExactly(null, null);
    }

    @Test
    void deletionIsInternalUnlessItSaysOtherwise() {
        String internal = start(work(execution -> {}));
        String external = runtime.startProcessInstanceByKey("process").getId();
        String emptied = runtime.startProcessInstanceByKey("process").getId();
        runtime.createProcessInstanceModification(emptied)
                .cancelAllForActivity("wait")
                .execute();
        runtime.deleteProcessInstance(internal, "twice");
        assertThat(state(emptied)).isEqualTo("INTERNALLY_TERMINATED");
        runtime.deleteProcessInstance(external, "twice", false, true);
        assertThat(state(internal)).isEqualTo("INTERNALLY_TERMINATED");
        assertThat(state(external)).isEqualTo("EXTERNALLY_TERMINATED");
    }

    @Test
    void retryCycleOfTheEngineIsTheDefault() {
        ClockUtil.setCurrentTime(new Date(1_000_000));
        engine.getProcessEngineConfiguration().setFailedJobRetryTimeCycle("R5/PT1M");
        String instance = start(work(execution -> {
                    throw new IllegalStateException("closed");
                })
                .camundaAsyncBefore());
        ManagementService management = engine.getManagementService();
        String id = management
                .createJobQuery()
                .processInstanceId(instance)
                .singleResult()
                .getId();
        assertThatThrownBy(() -> management.executeJob(id)).hasMessage("closed");
        Job job = management.createJobQuery().jobId(id).singleResult();
        assertThat(job.getRetries()).isEqualTo(4);
        assertThat(job.getDuedate()).isEqualTo(new Date(1_060_000));
    }

    @Test
    void staleTaskUndoesNobodysClaim() {
        TaskService tasks = engine.getTaskService();
        Task stale = tasks.newTask();
        tasks.saveTask(stale);
        tasks.claim(stale.getId(), "mary");
        stale.setPriority(7);
        tasks.saveTask(stale);
        stale.setAssignee("john");
        assertThatThrownBy(() -> tasks.saveTask(stale)).isInstanceOf(OptimisticLockingException.class);
        assertThat(tasks.createTaskQuery().taskId(stale.getId()).singleResult())
                .extracting(Task::getAssignee, Task::getPriority)
                .containsExactly("mary", 7);
        tasks.deleteTask(stale.getId(), true);
    }

    private String state(String instance) {
        return history.createHistoricProcessInstanceQuery()
                .processInstanceId(instance)
                .singleResult()
                .getState();
    }
}
