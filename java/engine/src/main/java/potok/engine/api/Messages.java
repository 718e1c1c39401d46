package potok.engine.api;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import org.camunda.bpm.engine.runtime.MessageCorrelationResult;
import org.camunda.bpm.engine.runtime.MessageCorrelationResultWithVariables;
import org.camunda.bpm.engine.runtime.ProcessInstance;
import potok.engine.wire.Json;

/** Serves {@link MessageCorrelationBuilder}. */
final class Messages extends Builder {
    Messages(Api api, String name) {
        super(
                api,
                """
                processInstanceBusinessKey=businessKey processInstanceId processDefinitionId tenantId withoutTenantId
                processInstanceVariableEquals=correlationKeys processInstanceVariablesEqual=correlationKeys
                localVariableEquals=localCorrelationKeys localVariablesEqual=localCorrelationKeys startMessageOnly
                setVariable=processVariables setVariables=processVariables setVariableLocal=processVariablesLocal
                setVariablesLocal=processVariablesLocal setVariableToTriggeredScope=processVariablesToTriggeredScope
                setVariablesToTriggeredScope=processVariablesToTriggeredScope""");
        body.put("messageName", name);
    }

    private <T> List<T> send(Class<T> type, boolean all, boolean deserialize) {
        body.put("all", all)
                .put("resultEnabled", true)
                .put("variablesInResultEnabled", type == MessageCorrelationResultWithVariables.class);
        return Json.list(
                api.at("POST /message").body(body).send(),
                result -> api.record(type, ((ObjectNode) result).put(Records.DESERIALIZE, deserialize)));
    }

    public void correlate() {
        correlateWithResult();
    }

    /** A correlation always has its instance to itself. */
    public void correlateExclusively() {
        correlate();
    }

    public void correlateAll() {
        correlateAllWithResult();
    }

    public MessageCorrelationResult correlateWithResult() {
        return send(MessageCorrelationResult.class, false, false).get(0);
    }

    public MessageCorrelationResultWithVariables correlateWithResultAndVariables(boolean deserialize) {
        return send(MessageCorrelationResultWithVariables.class, false, deserialize)
                .get(0);
    }

    public List<MessageCorrelationResult> correlateAllWithResult() {
        return send(MessageCorrelationResult.class, true, false);
    }

    public List<MessageCorrelationResultWithVariables> correlateAllWithResultAndVariables(boolean deserialize) {
        return send(MessageCorrelationResultWithVariables.class, true, deserialize);
    }

    public ProcessInstance correlateStartMessage() {
        body.put("startMessageOnly", true);
        return correlateWithResult().getProcessInstance();
    }
}
