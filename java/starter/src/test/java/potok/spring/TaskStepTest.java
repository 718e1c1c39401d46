package potok.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.RuntimeService;
import org.camunda.bpm.engine.TaskService;
import org.camunda.bpm.engine.delegate.DelegateExecution;
import org.camunda.bpm.engine.delegate.JavaDelegate;
import org.camunda.bpm.engine.runtime.ProcessInstanceWithVariables;
import org.camunda.bpm.engine.task.Task;
import org.camunda.bpm.engine.variable.Variables;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.camunda.bpm.model.bpmn.builder.AbstractFlowNodeBuilder;
import org.camunda.bpm.model.bpmn.builder.StartEventBuilder;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import potok.test.PotokTestConfiguration;

/** What a step with Java code in it does to the user tasks before and after it. */
class TaskStepTest {
    private final ProcessEngine engine = PotokTestConfiguration.sharedEngine();
    private final RuntimeService runtime = engine.getRuntimeService();
    private final TaskService tasks = engine.getTaskService();
    private String deployment;
    private ProcessInstanceWithVariables instance;

    public static class Price implements JavaDelegate {
        @Override
        public void execute(DelegateExecution execution) {
            execution.setVariable("price", 42);
        }
    }

    @AfterEach
    void forget() {
        engine.getRepositoryService().deleteDeployment(deployment, true);
    }

    private static StartEventBuilder process() {
        return Bpmn.createExecutableProcess("tasks").startEvent();
    }

    private void start(AbstractFlowNodeBuilder<?, ?> model) {
        deployment = engine.getRepositoryService()
                .createDeployment()
                .addModelInstance("model.bpmn", model.done())
                .deploy()
                .getId();
        instance = runtime.createProcessInstanceByKey("tasks").executeWithVariablesInReturn();
    }

    private Task task() {
        return tasks.createTaskQuery().processInstanceId(instance.getId()).singleResult();
    }

    @Test
    void theTaskAfterADelegateExistsWhenTheStartReturns() {
        start(process().serviceTask().camundaClass(Price.class).userTask("next"));
        assertThat(instance.getVariables()).containsEntry("price", 42);
        assertThat(task().getTaskDefinitionKey()).isEqualTo("next");
    }

    @Test
    void aGatewayThatFailsAfterADelegateLeavesTheTaskOpen() {
        start(process()
                .userTask("first")
                .serviceTask()
                .camundaClass(Price.class)
                .exclusiveGateway()
                .condition("one", "${kind == 1}")
                .userTask("a")
                .moveToLastGateway()
                .condition("two", "${kind == 2}")
                .userTask("b"));
        assertThatThrownBy(() -> tasks.complete(task().getId(), Variables.putValue("kind", 3)))
                .hasMessageContaining("No outgoing sequence flow");
        assertThat(task().getTaskDefinitionKey()).isEqualTo("first");
        assertThat(runtime.getVariables(instance.getId())).isEmpty();
        tasks.complete(task().getId(), Variables.putValue("kind", 2));
        assertThat(task().getTaskDefinitionKey()).isEqualTo("b");
    }

    @Test
    void aListenerHearsOfAClaim() {
        start(process()
                .userTask()
                .camundaTaskListenerExpression("assignment", "${task.setVariable('heard', task.assignee)}")
                .receiveTask());
        tasks.claim(task().getId(), "olga");
        tasks.complete(task().getId());
        assertThat(runtime.getVariable(instance.getId(), "heard")).isEqualTo("olga");
    }
}
