package potok.engine.api;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.stream.Stream;
import org.camunda.bpm.engine.BadUserRequestException;
import org.camunda.bpm.engine.exception.NullValueException;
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

    /** Refuses what would otherwise reach more receivers than its sender has meant. */
    private void check() {
        boolean byVariables = !body.path("correlationKeys").isEmpty()
                || !body.path("localCorrelationKeys").isEmpty();
        boolean startOnly = body.has("startMessageOnly");
        if (!byVariables
                && Stream.of("messageName", "businessKey", "processInstanceId").noneMatch(body::hasNonNull)) {
            throw new NullValueException("At least one of the following correlation criteria has to be present: "
                    + "messageName, businessKey, correlationKeys, processInstanceId");
        } else if (startOnly && byVariables) {
            throw new BadUserRequestException("Cannot specify correlation variables with a start message only");
        } else if (!startOnly && body.hasNonNull("processDefinitionId")) {
            throw new BadUserRequestException("Cannot specify a process definition id, except for a start message");
        }
    }

    private <T> List<T> send(Class<T> type, boolean all, boolean deserialize) {
        check();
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
