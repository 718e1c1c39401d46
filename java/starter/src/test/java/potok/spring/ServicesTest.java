package potok.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.util.Date;
import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.ManagementService;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.RuntimeService;
import org.camunda.bpm.engine.TaskService;
import org.camunda.bpm.engine.exception.NotFoundException;
import org.camunda.bpm.engine.exception.NullValueException;
import org.camunda.bpm.engine.runtime.Job;
import org.camunda.bpm.engine.runtime.JobQuery;
import org.camunda.bpm.engine.runtime.ProcessInstanceQuery;
import org.camunda.bpm.engine.task.Attachment;
import org.camunda.bpm.engine.task.Task;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import potok.test.PotokTestConfiguration;

/** What Camunda's Java API has beyond its REST API. The expected values are those of Camunda's own tests. */
class ServicesTest {
    private final ProcessEngine engine = PotokTestConfiguration.sharedEngine();
    private final RuntimeService runtime = engine.getRuntimeService();
    private final TaskService tasks = engine.getTaskService();
    private String deployment;
    private String instance;
    private Task task;

    @BeforeEach
    void start() {
        deployment = engine.getRepositoryService()
                .createDeployment()
                .addModelInstance(
                        "model.bpmn",
                        Bpmn.createExecutableProcess("services")
                                .startEvent()
                                .userTask("check")
                                .camundaTaskListenerExpression("create", "${task.setVariableLocal('verdict', 'none')}")
                                .boundaryEvent()
                                .cancelActivity(false)
                                .timerWithCycle("R3/PT30M")
                                .endEvent()
                                .moveToActivity("check")
                                .receiveTask()
                                .message("paid")
                                .done())
                .deploy()
                .getId();
        instance = runtime.startProcessInstanceByKey("services").getId();
        task = tasks.createTaskQuery().processInstanceId(instance).singleResult();
    }

    @AfterEach
    void forget() {
        engine.getRepositoryService().deleteDeployment(deployment, true);
    }

    @Test
    void aCompletionGoesPastWhatAListenerHasSetOnTheTask() {
        tasks.complete(task.getId(), Map.of("verdict", "good"));
        assertThat(runtime.getVariable(instance, "verdict")).isEqualTo("good");
    }

    @Test
    void anInstanceHasAttachmentsOfItsOwnAndThoseOfItsTasks() {
        String file = tasks.createAttachment(
                        "text", null, instance, "note", null, new ByteArrayInputStream("hello".getBytes(UTF_8)))
                .getId();
        String link = tasks.createAttachment("page", task.getId(), instance, "link", null, "https://example.com")
                .getId();
        assertThat(tasks.getProcessInstanceAttachments(instance))
                .extracting(Attachment::getId)
                .containsExactlyInAnyOrder(file, link);
        assertThat(tasks.getAttachment(file).getTaskId()).isNull();
        assertThat(tasks.getAttachment(link).getTaskId()).isEqualTo(task.getId());
        assertThat(tasks.getAttachmentContent(file)).hasContent("hello");
        assertThat(tasks.getAttachmentContent(link)).isNull();
        tasks.deleteAttachment(file);
        assertThat(tasks.getAttachment(file)).isNull();
        tasks.deleteAttachment(link);
        assertThat(tasks.getProcessInstanceAttachments(instance)).isEmpty();
    }

    @Test
    void aStreamIsStoredAsItsBytes() {
        runtime.setVariable(instance, "scan", new ByteArrayInputStream(new byte[] {1, 2}));
        assertThat(runtime.getVariable(instance, "scan")).isEqualTo(new byte[] {1, 2});
    }

    @Test
    void aFiringThatIsBroughtForwardLeavesItsSlotToTheNext() {
        ManagementService management = engine.getManagementService();
        JobQuery jobs = management.createJobQuery().processInstanceId(instance);
        Job first = jobs.singleResult();
        management.setJobDuedate(first.getId(), new Date(), false);
        management.executeJob(first.getId());
        assertThat(jobs.singleResult().getDuedate()).isEqualTo(first.getDuedate());
    }

    @Test
    void theLastOfActiveAndSuspendedCounts() {
        runtime.suspendProcessInstanceById(instance);
        ProcessInstanceQuery query = runtime.createProcessInstanceQuery().processInstanceId(instance);
        assertThat(query.active().count()).isZero();
        assertThat(query.suspended().count()).isOne();
    }

    @Test
    void aMessageWithNoCriteriaReachesNobody() {
        tasks.complete(task.getId());
        assertThatThrownBy(() -> runtime.correlateMessage(null)).isInstanceOf(NullValueException.class);
        assertThat(runtime.getActiveActivityIds(instance)).hasSize(1);
    }

    @Test
    void oneMissingInstanceKeepsTheOthersFromBeingDeleted() {
        assertThatThrownBy(() -> runtime.deleteProcessInstances(List.of(instance, "none"), "test", false, false))
                .isInstanceOf(NotFoundException.class);
        assertThat(runtime.getActiveActivityIds(instance)).hasSize(1);
    }

    @Test
    void aTaskWithNoFieldsHasNoRenderedForm() {
        assertThat(engine.getFormService().getRenderedTaskForm(task.getId())).isNull();
        assertThatThrownBy(() -> engine.getFormService().getRenderedTaskForm("none"))
                .hasMessageContaining("none");
    }
}
