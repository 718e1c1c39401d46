package potok.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.camunda.bpm.engine.HistoryService;
import org.camunda.bpm.engine.ManagementService;
import org.camunda.bpm.engine.RepositoryService;
import org.camunda.bpm.engine.RuntimeService;
import org.camunda.bpm.engine.TaskService;
import org.camunda.bpm.engine.delegate.BpmnError;
import org.camunda.bpm.engine.delegate.DelegateExecution;
import org.camunda.bpm.engine.delegate.DelegateTask;
import org.camunda.bpm.engine.delegate.Expression;
import org.camunda.bpm.engine.delegate.JavaDelegate;
import org.camunda.bpm.engine.impl.util.ClockUtil;
import org.camunda.bpm.engine.runtime.Job;
import org.camunda.bpm.engine.task.Task;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.camunda.bpm.model.bpmn.builder.AbstractFlowNodeBuilder;
import org.camunda.bpm.model.bpmn.builder.ServiceTaskBuilder;
import org.camunda.bpm.model.bpmn.builder.StartEventBuilder;
import org.camunda.bpm.model.bpmn.instance.camunda.CamundaField;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;
import potok.engine.NotServedException;

/** What an application sees of the Java code that its own calls run. */
@SpringBootTest(classes = StepTest.Application.class, properties = "camunda.bpm.job-execution.enabled=false")
@ExtendWith(OutputCaptureExtension.class)
class StepTest {
    @Autowired
    RepositoryService repository;

    @Autowired
    RuntimeService runtime;

    @Autowired
    TaskService tasks;

    @Autowired
    ManagementService management;

    @Autowired
    HistoryService history;

    @Autowired
    Rules rules;

    @Autowired
    JdbcTemplate database;

    @Autowired
    TransactionTemplate transaction;

    @SpringBootConfiguration
    @EnableAutoConfiguration
    static class Application {
        @Bean
        Rules rules(JdbcTemplate database) {
            return new Rules(database);
        }
    }

    public record Order(String item, List<String> notes) implements Serializable {}

    public static class Rules {
        final List<String> events = new CopyOnWriteArrayList<>();
        final IllegalStateException refusal = new IllegalStateException("no negative amounts");
        private final JdbcTemplate database;

        Rules(JdbcTemplate database) {
            this.database = database;
            database.execute("CREATE TABLE bookings (amount INT)");
        }

        public boolean ok(int amount) {
            return amount < 100;
        }

        public int twice(int amount) {
            return 2 * amount;
        }

        public String types(Date when, long big, Order order) {
            return when.getTime() + " " + big + " " + order.item();
        }

        public String thread() {
            return Thread.currentThread().getName();
        }

        public void book(int amount) {
            database.update("INSERT INTO bookings VALUES (?)", amount);
        }

        public void check(int amount) {
            if (amount < 0) {
                throw refusal;
            }
        }

        public void decline() {
            throw new BpmnError("declined", "out of stock");
        }

        public long openTasks(DelegateExecution execution) {
            return execution
                    .getProcessEngineServices()
                    .getTaskService()
                    .createTaskQuery()
                    .count();
        }

        public void startOther(DelegateExecution execution) {
            execution.getProcessEngineServices().getRuntimeService().startProcessInstanceByKey("other");
        }

        @EventListener
        public void hear(DelegateTask task) {
            events.add(task.getEventName());
        }
    }

    public static class Add implements JavaDelegate {
        private Expression step;

        @Override
        public void execute(DelegateExecution execution) {
            execution.setVariable(
                    "n", (int) execution.getVariable("n") + Integer.parseInt((String) step.getValue(execution)));
        }
    }

    @AfterEach
    void forget() {
        repository
                .createDeploymentQuery()
                .list()
                .forEach(deployment -> repository.deleteDeployment(deployment.getId(), true));
        database.update("DELETE FROM bookings");
        rules.events.clear();
        ClockUtil.reset();
    }

    private static StartEventBuilder process() {
        return Bpmn.createExecutableProcess("process").startEvent();
    }

    private void deploy(AbstractFlowNodeBuilder<?, ?> model) {
        repository
                .createDeployment()
                .addModelInstance("model.bpmn", model.done())
                .deploy();
    }

    private String start(AbstractFlowNodeBuilder<?, ?> model, Map<String, Object> variables) {
        deploy(model);
        return runtime.startProcessInstanceByKey("process", variables).getId();
    }

    private static ServiceTaskBuilder add(ServiceTaskBuilder task, String step) {
        CamundaField field = task.getElement().getModelInstance().newInstance(CamundaField.class);
        field.setCamundaName("step");
        field.setCamundaStringValue(step);
        return task.camundaClass(Add.class).addExtensionElement(field);
    }

    private Task task() {
        return tasks.createTaskQuery().singleResult();
    }

    private int bookings() {
        return database.queryForObject("SELECT count(*) FROM bookings", Integer.class);
    }

    @Test
    void parallelDelegatesLoseNoUpdate() {
        ServiceTaskBuilder first = add(process().parallelGateway("fork").serviceTask(), "1");
        ServiceTaskBuilder second =
                add(first.parallelGateway("join").moveToNode("fork").serviceTask(), "10");
        String id = start(second.connectTo("join").userTask(), Map.of("n", 0));
        assertThat(runtime.getVariable(id, "n")).isEqualTo(11);
    }

    @Test
    void aStartReturnsWhatItsCodeHasSetOnTheCallersThread() {
        deploy(process()
                .serviceTask()
                .camundaExpression("${rules.thread()}")
                .camundaResultVariable("thread")
                .receiveTask()
                .message("paid")
                .userTask("next"));
        assertThat(runtime.createProcessInstanceByKey("process")
                        .executeWithVariablesInReturn()
                        .getVariables())
                .containsEntry("thread", Thread.currentThread().getName());
        runtime.correlateMessage("paid");
        assertThat(task().getTaskDefinitionKey()).isEqualTo("next");
    }

    @Test
    void beansDecideConditions() {
        start(
                process()
                        .exclusiveGateway()
                        .condition("small", "${rules.ok(rules.twice(amount))}")
                        .userTask("yes")
                        .moveToLastGateway()
                        .condition("large", "${!rules.ok(rules.twice(amount))}")
                        .userTask("no"),
                Map.of("amount", 60));
        assertThat(task().getTaskDefinitionKey()).isEqualTo("no");
    }

    @Test
    void argumentsKeepTheirTypesAndAChangedObjectIsSaved() {
        String id = start(
                process()
                        .serviceTask()
                        .camundaExpression("${rules.types(when, big, order)}")
                        .camundaResultVariable("r")
                        .serviceTask()
                        .camundaExpression("${order.notes().add('seen')}")
                        .userTask(),
                Map.of("when", new Date(1234), "big", Long.MAX_VALUE, "order", new Order("pen", new ArrayList<>())));
        assertThat(runtime.getVariables(id))
                .containsEntry("r", "1234 9223372036854775807 pen")
                .containsEntry("order", new Order("pen", List.of("seen")));
    }

    @Test
    void anExceptionReachesTheCallerAndUndoesBothTransactions() {
        String id = start(
                process()
                        .userTask("first")
                        .serviceTask()
                        .camundaExpression("${rules.book(amount)}")
                        .serviceTask()
                        .camundaExpression("${rules.check(amount)}")
                        .userTask("next"),
                Map.of());
        assertThatThrownBy(() -> tasks.complete(task().getId(), Map.of("amount", -1)))
                .rootCause()
                .isSameAs(rules.refusal);
        assertThat(task().getTaskDefinitionKey()).isEqualTo("first");
        assertThat(runtime.getVariables(id)).isEmpty();
        assertThat(bookings()).isZero();
        tasks.complete(task().getId(), Map.of("amount", 1));
        assertThat(task().getTaskDefinitionKey()).isEqualTo("next");
        assertThat(bookings()).isOne();
    }

    @Test
    void codeFindsTheTaskThatIsBeingCompleted() {
        String id = start(
                process()
                        .userTask()
                        .serviceTask()
                        .camundaExpression("${rules.openTasks(execution)}")
                        .camundaResultVariable("found")
                        .receiveTask(),
                Map.of());
        tasks.complete(task().getId());
        assertThat(runtime.getVariable(id, "found")).isEqualTo(1L);
    }

    @Test
    void anInstanceThatCodeStartsIsUndoneWithTheStep() {
        deploy(Bpmn.createExecutableProcess("other").startEvent().userTask());
        deploy(process()
                .serviceTask()
                .camundaExpression("${rules.startOther(execution)}")
                .serviceTask()
                .camundaExpression("${rules.check(amount)}"));
        assertThatThrownBy(() -> runtime.startProcessInstanceByKey("process", Map.of("amount", -1)))
                .rootCause()
                .isSameAs(rules.refusal);
        assertThat(history.createHistoricProcessInstanceQuery().count()).isZero();
        runtime.startProcessInstanceByKey("process", Map.of("amount", 1));
        assertThat(runtime.createProcessInstanceQuery().singleResult().getProcessDefinitionId())
                .startsWith("other:");
    }

    @Test
    void listenersChangeAndRefuseATask() {
        start(
                process()
                        .userTask()
                        .camundaTaskListenerExpression("create", "${task.setAssignee('olga')}")
                        .camundaTaskListenerExpression("complete", "${rules.check(amount)}"),
                Map.of());
        assertThat(task().getAssignee()).isEqualTo("olga");
        assertThatThrownBy(() -> tasks.complete(task().getId(), Map.of("amount", -1)))
                .rootCause()
                .isSameAs(rules.refusal);
        rules.events.clear();
        tasks.setAssignee(task().getId(), "ivan");
        tasks.complete(task().getId(), Map.of("amount", 1));
        assertThat(rules.events).containsExactly("update", "assignment", "complete");
    }

    @Test
    void aBpmnErrorTakesTheBoundaryEvent() {
        start(
                process()
                        .serviceTask()
                        .camundaExpression("${rules.decline()}")
                        .boundaryEvent()
                        .error("declined")
                        .userTask("apologise"),
                Map.of());
        assertThat(task().getTaskDefinitionKey()).isEqualTo("apologise");
    }

    @Test
    void scriptsAndTemplatesRun() {
        String id = start(
                process()
                        .scriptTask()
                        .scriptFormat("groovy")
                        .scriptText("execution.setVariable('x', rules.twice(amount)); S('{\"a\": 7}')")
                        .camundaResultVariable("json")
                        .serviceTask()
                        .camundaExpression("${json.prop('a').numberValue()}")
                        .camundaResultVariable("a")
                        .scriptTask()
                        .scriptFormat("freemarker")
                        .scriptText("${x} and ${a}")
                        .camundaResultVariable("text")
                        .userTask(),
                Map.of("amount", 2));
        assertThat(runtime.getVariable(id, "text")).isEqualTo("4 and 7");
        assertThat(runtime.getVariableTyped(id, "json").getType().getName()).isEqualTo("json");
    }

    @Test
    void aFailedJobFollowsItsRetryCycleOnTheTestsClock() {
        ClockUtil.setCurrentTime(new Date(1_000_000));
        start(
                process()
                        .serviceTask()
                        .camundaAsyncBefore()
                        .camundaFailedJobRetryTimeCycle("R5/PT10M")
                        .camundaExpression("${rules.check(-1)}"),
                Map.of());
        String id = management.createJobQuery().singleResult().getId();
        assertThatThrownBy(() -> management.executeJob(id)).rootCause().isSameAs(rules.refusal);
        Job job = management.createJobQuery().singleResult();
        assertThat(job.getRetries()).isEqualTo(4);
        assertThat(job.getDuedate()).hasTime(1_600_000);
        assertThat(management.getJobExceptionStacktrace(id)).contains("IllegalStateException: no negative amounts");
    }

    @Test
    void aRollbackAfterPotoksCommitIsLogged(CapturedOutput log) {
        String id = transaction.execute(status -> {
            status.setRollbackOnly();
            return start(process().userTask(), Map.of());
        });
        assertThat(log).contains("rolled back after Potok had committed a step of process instance " + id);
    }

    @Test
    void aMethodThatIsNotServedSaysSo() {
        assertThatThrownBy(management::getTableCount)
                .isInstanceOf(NotServedException.class)
                .hasMessageContaining("ManagementService.getTableCount");
        assertThatThrownBy(() -> runtime.createNativeExecutionQuery())
                .hasMessageContaining("createNativeExecutionQuery");
    }
}
