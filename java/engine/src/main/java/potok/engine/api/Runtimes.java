package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.camunda.bpm.engine.BadUserRequestException;
import org.camunda.bpm.engine.batch.Batch;
import org.camunda.bpm.engine.history.HistoricProcessInstanceQuery;
import org.camunda.bpm.engine.migration.MigrationPlan;
import org.camunda.bpm.engine.migration.MigrationPlanBuilder;
import org.camunda.bpm.engine.migration.MigrationPlanExecutionBuilder;
import org.camunda.bpm.engine.runtime.ActivityInstance;
import org.camunda.bpm.engine.runtime.ConditionEvaluationBuilder;
import org.camunda.bpm.engine.runtime.Incident;
import org.camunda.bpm.engine.runtime.MessageCorrelationBuilder;
import org.camunda.bpm.engine.runtime.ModificationBuilder;
import org.camunda.bpm.engine.runtime.ProcessInstance;
import org.camunda.bpm.engine.runtime.ProcessInstanceModificationBuilder;
import org.camunda.bpm.engine.runtime.ProcessInstanceQuery;
import org.camunda.bpm.engine.runtime.ProcessInstantiationBuilder;
import org.camunda.bpm.engine.runtime.RestartProcessInstanceBuilder;
import org.camunda.bpm.engine.runtime.SignalEventReceivedBuilder;
import org.camunda.bpm.engine.runtime.UpdateProcessInstanceSuspensionStateSelectBuilder;
import potok.engine.wire.Json;

/** Serves {@link RuntimeService}. */
public final class Runtimes extends VariableService {
    public Runtimes(Api api) {
        super(api, "/process-instance/{executionId}/variables", "/execution/{executionId}/localVariables");
    }

    public ProcessInstance startProcessInstanceByKey(
            String key, String businessKey, String caseInstanceId, Map<String, Object> variables) {
        return new Moves.Start(api, key, null)
                .with(businessKey, caseInstanceId, variables)
                .execute(false, false);
    }

    public ProcessInstance startProcessInstanceById(
            String id, String businessKey, String caseInstanceId, Map<String, Object> variables) {
        return new Moves.Start(api, null, Api.required("processDefinitionId", id))
                .with(businessKey, caseInstanceId, variables)
                .execute(false, false);
    }

    public ProcessInstance startProcessInstanceByMessage(
            String message, String businessKey, Map<String, Object> variables) {
        return startProcessInstanceByMessageAndProcessDefinitionId(message, null, businessKey, variables);
    }

    public ProcessInstance startProcessInstanceByMessageAndProcessDefinitionId(
            String message, String definition, String businessKey, Map<String, Object> variables) {
        Messages start = new Messages(api, Api.required("messageName", message));
        start.body.setAll(
                api.body("processDefinitionId", definition, "businessKey", businessKey, "processVariables", variables));
        return start.correlateStartMessage();
    }

    public ProcessInstantiationBuilder createProcessInstanceByKey(String key) {
        return Facade.of(ProcessInstantiationBuilder.class, new Moves.Start(api, key, null));
    }

    public ProcessInstantiationBuilder createProcessInstanceById(String id) {
        return Facade.of(ProcessInstantiationBuilder.class, new Moves.Start(api, null, id));
    }

    public ProcessInstanceModificationBuilder createProcessInstanceModification(String instance) {
        return Facade.of(
                ProcessInstanceModificationBuilder.class,
                new Moves.OfInstance(api, Api.required("processInstanceId", instance)));
    }

    public ModificationBuilder createModification(String definition) {
        return Facade.of(
                ModificationBuilder.class, new Moves.OfMany(api, definition, "POST /modification/execute", "Async"));
    }

    public RestartProcessInstanceBuilder restartProcessInstances(String definition) {
        return Facade.of(
                RestartProcessInstanceBuilder.class,
                new Moves.OfMany(api, definition, "POST /process-definition/{processDefinitionId}/restart", "-async"));
    }

    public MigrationPlanBuilder createMigrationPlan(String source, String target) {
        return Facade.of(MigrationPlanBuilder.class, new Migrations.Plan(api, source, target));
    }

    public MigrationPlanExecutionBuilder newMigration(MigrationPlan plan) {
        return Facade.of(MigrationPlanExecutionBuilder.class, new Migrations(api, plan));
    }

    private Request deletion(
            String id,
            String reason,
            boolean skipListeners,
            boolean external,
            boolean skipMappings,
            boolean skipSubprocesses) {
        return api.at("DELETE /process-instance/{processInstanceId}", id)
                .with(
                        "deleteReason",
                        reason,
                        "externallyTerminated",
                        external,
                        "skipCustomListeners",
                        skipListeners,
                        "skipIoMappings",
                        skipMappings,
                        "skipSubprocesses",
                        skipSubprocesses);
    }

    public void deleteProcessInstance(
            String id,
            String reason,
            boolean skipListeners,
            boolean external,
            boolean skipMappings,
            boolean skipSubprocesses) {
        deletion(id, reason, skipListeners, external, skipMappings, skipSubprocesses)
                .send();
    }

    public void deleteProcessInstanceIfExists(
            String id,
            String reason,
            boolean skipListeners,
            boolean external,
            boolean skipMappings,
            boolean skipSubprocesses) {
        deletion(id, reason, skipListeners, external, skipMappings, skipSubprocesses)
                .find();
    }

    public void deleteProcessInstances(
            List<String> ids,
            String reason,
            boolean skipListeners,
            boolean external,
            boolean skipSubprocesses,
            boolean skipMappings) {
        // One that is missing must leave the others as they are.
        ids.forEach(id -> api.at("GET /execution/{processInstanceId}", id).send());
        ids.forEach(id -> deletion(id, reason, skipListeners, external, skipMappings, skipSubprocesses)
                .send());
    }

    public void deleteProcessInstancesIfExists(
            List<String> ids, String reason, boolean skipListeners, boolean external, boolean skipSubprocesses) {
        ids.forEach(id -> deletion(id, reason, skipListeners, external, false, skipSubprocesses)
                .find());
    }

    public Batch deleteProcessInstancesAsync(
            List<String> ids,
            ProcessInstanceQuery query,
            HistoricProcessInstanceQuery past,
            String reason,
            boolean skipListeners,
            boolean skipSubprocesses,
            boolean skipMappings) {
        return batch(
                "POST /process-instance/delete",
                "processInstanceIds",
                ids,
                "processInstanceQuery",
                query,
                "historicProcessInstanceQuery",
                past,
                "deleteReason",
                reason,
                "skipCustomListeners",
                skipListeners,
                "skipSubprocesses",
                skipSubprocesses,
                "skipIoMappings",
                skipMappings);
    }

    public Batch setVariablesAsync(
            List<String> ids, ProcessInstanceQuery query, HistoricProcessInstanceQuery past, Map<String, ?> variables) {
        return batch(
                "POST /process-instance/variables-async",
                "processInstanceIds",
                ids,
                "processInstanceQuery",
                query,
                "historicProcessInstanceQuery",
                past,
                "variables",
                variables);
    }

    public ActivityInstance getActivityInstance(String id) {
        return api.record(
                ActivityInstance.class,
                api.at("GET /process-instance/{processInstanceId}/activity-instances", id)
                        .find());
    }

    /** Returns the innermost activities below an execution. As in Camunda, one that waits at a join is not active. */
    public List<String> getActiveActivityIds(String execution) {
        String instance = api.at("GET /execution/{executionId}", execution)
                .send()
                .get("processInstanceId")
                .asText();
        JsonNode tree = api.at("GET /process-instance/{processInstanceId}/activity-instances", instance)
                .send();
        return Records.Activity.walk(tree)
                .filter(node -> execution.equals(node.get("id").asText()))
                .limit(1)
                .flatMap(Records.Activity::walk)
                .filter(node -> node != tree
                        && node.path("childActivityInstances").isEmpty()
                        && node.path("childTransitionInstances").isEmpty())
                .filter(node -> !node.get("id").equals(node.get("parentActivityInstanceId")))
                .filter(node -> node.has("targetActivityId")
                        || !node.path("activityType").asText().matches("(parallel|inclusive)Gateway"))
                .map(node -> node.get("activityId").asText())
                .collect(Collectors.toList());
    }

    public void signal(String execution, String name, Object data, Map<String, Object> variables) {
        api.at("POST /execution/{executionId}/signal", execution)
                .ifMissing(BadUserRequestException::new)
                .body(api.body("variables", variables))
                .send();
    }

    public void signalEventReceived(String name, String execution, Map<String, Object> variables) {
        api.at("POST /signal")
                .body(api.body("name", name, "executionId", execution, "variables", variables))
                .send();
    }

    public SignalEventReceivedBuilder createSignalEvent(String name) {
        return Facade.of(
                SignalEventReceivedBuilder.class,
                new Builder(api, "setVariables=variables executionId tenantId withoutTenantId") {
                    public void send() {
                        api.at("POST /signal").body(body.put("name", name)).send();
                    }
                });
    }

    public void messageEventReceived(String name, String execution, Map<String, Object> variables) {
        api.at("POST /execution/{executionId}/messageSubscriptions/{messageName}/trigger", execution, name)
                .body(api.body("variables", variables))
                .send();
    }

    public MessageCorrelationBuilder createMessageCorrelation(String name) {
        return Facade.of(MessageCorrelationBuilder.class, new Messages(api, name));
    }

    public void correlateMessage(String name, String businessKey) {
        correlateMessage(name, businessKey, null, null);
    }

    public void correlateMessage(String name, Map<String, Object> keys) {
        correlateMessage(name, null, keys, null);
    }

    public void correlateMessage(String name, String businessKey, Map<String, Object> variables) {
        correlateMessage(name, businessKey, null, variables);
    }

    public void correlateMessage(
            String name, String businessKey, Map<String, Object> keys, Map<String, Object> variables) {
        Messages message = new Messages(api, name);
        message.body.setAll(
                api.body("businessKey", businessKey, "correlationKeys", keys, "processVariables", variables));
        message.correlate();
    }

    public ConditionEvaluationBuilder createConditionEvaluation() {
        String fields =
                "processInstanceBusinessKey=businessKey processDefinitionId setVariable=variables setVariables=variables tenantId withoutTenantId";
        return Facade.of(ConditionEvaluationBuilder.class, new Builder(api, fields) {
            public List<ProcessInstance> evaluateStartConditions() {
                return api.records(
                        ProcessInstance.class,
                        api.at("POST /condition").body(body).send());
            }
        });
    }

    public UpdateProcessInstanceSuspensionStateSelectBuilder updateProcessInstanceSuspensionState() {
        return Facade.of(
                UpdateProcessInstanceSuspensionStateSelectBuilder.class, new Suspension(api, "process-instance"));
    }

    @Override
    public Object call(Method method, Object[] arguments) {
        return Suspension.serve(api, method, arguments) ? null : super.call(method, arguments);
    }

    public Incident createIncident(String type, String execution, String configuration, String message) {
        JsonNode body = Json.object(
                "incidentType", Api.required("incidentType", type), "configuration", configuration, "message", message);
        return api.record(
                Incident.class,
                api.at("POST /execution/{executionId}/create-incident", execution)
                        .body(body)
                        .send());
    }

    public void resolveIncident(String id) {
        api.at("DELETE /incident/{incidentId}", id).send();
    }

    public void setAnnotationForIncidentById(String id, String annotation) {
        api.at("PUT /incident/{incidentId}/annotation", id)
                .body(Json.object("annotation", annotation))
                .send();
    }

    public void clearAnnotationForIncidentById(String id) {
        api.at("DELETE /incident/{incidentId}/annotation", id).send();
    }
}
