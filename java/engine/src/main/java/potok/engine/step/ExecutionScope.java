package potok.engine.step;

import com.fasterxml.jackson.databind.JsonNode;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.delegate.DelegateExecution;
import org.camunda.bpm.engine.runtime.Incident;
import org.camunda.bpm.model.bpmn.instance.FlowElement;

/** The execution that a delegate, a listener, an expression or a script sees. */
public final class ExecutionScope extends Scope implements DelegateExecution {
    ExecutionScope(Invocation invocation, JsonNode description) {
        super(invocation, description);
    }

    @Override
    public String getVariableScopeKey() {
        return "execution";
    }

    @Override
    public String getId() {
        return fixed("id");
    }

    @Override
    public String getBusinessKey() {
        return getProcessBusinessKey();
    }

    @Override
    public String getProcessBusinessKey() {
        return current().path("businessKey").textValue();
    }

    @Override
    public void setProcessBusinessKey(String businessKey) {
        invocation.write(this, "businessKey", "name", businessKey);
        forget();
    }

    @Override
    public String getParentId() {
        return fixed("parentId");
    }

    @Override
    public String getCurrentActivityId() {
        return fixed("element");
    }

    @Override
    public String getCurrentActivityName() {
        return fixed("elementName");
    }

    @Override
    public String getActivityInstanceId() {
        return fixed("token");
    }

    @Override
    public String getParentActivityInstanceId() {
        return fixed("parentToken");
    }

    @Override
    public String getCurrentTransitionId() {
        return fixed("flow");
    }

    @Override
    public DelegateExecution getProcessInstance() {
        return getId().equals(getProcessInstanceId()) ? this : related("instance", null);
    }

    @Override
    public DelegateExecution getSuperExecution() {
        return related("caller", null);
    }

    @Override
    public boolean isCanceled() {
        return fixed("cancelled") != null;
    }

    @Override
    public FlowElement getBpmnModelElementInstance() {
        String id = "take".equals(getEventName()) ? getCurrentTransitionId() : getCurrentActivityId();
        return getBpmnModelInstance().getModelElementById(id) instanceof FlowElement element ? element : null;
    }

    @Override
    public void setVariable(String name, Object value, String activityId) {
        ExecutionScope scope = related("enclosing", activityId);
        if (scope == null) {
            throw new ProcessEngineException("ENGINE-20011 Scope with specified activity Id " + activityId
                    + " and execution " + getId() + " not found");
        }
        scope.setVariableLocal(name, value);
    }

    @Override
    public Incident createIncident(String type, String configuration) {
        return createIncident(type, configuration, null);
    }

    @Override
    public Incident createIncident(String type, String configuration, String message) {
        return getProcessEngine()
                .getRuntimeService()
                .createIncident(type, getActivityInstanceId(), configuration, message);
    }

    @Override
    public void resolveIncident(String incidentId) {
        getProcessEngine().getRuntimeService().resolveIncident(incidentId);
    }

    @Override
    public String toString() {
        return (getId().equals(getProcessInstanceId()) ? "ProcessInstance[" : "Execution[") + getId() + "]";
    }
}
