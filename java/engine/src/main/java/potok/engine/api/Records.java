package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.history.HistoricDetail;
import org.camunda.bpm.engine.history.HistoricFormField;
import org.camunda.bpm.engine.history.HistoricVariableInstance;
import org.camunda.bpm.engine.history.HistoricVariableUpdate;
import org.camunda.bpm.engine.runtime.ActivityInstance;
import org.camunda.bpm.engine.runtime.Execution;
import org.camunda.bpm.engine.runtime.Incident;
import org.camunda.bpm.engine.runtime.ProcessInstance;
import org.camunda.bpm.engine.runtime.ProcessInstanceWithVariables;
import org.camunda.bpm.engine.runtime.TransitionInstance;
import org.camunda.bpm.engine.runtime.VariableInstance;
import org.camunda.bpm.engine.task.DelegationState;
import org.camunda.bpm.engine.variable.value.SerializableValue;
import org.camunda.bpm.engine.variable.value.TypedValue;
import potok.engine.wire.Json;

/** The records whose interfaces have more than their replies do. */
final class Records {
    /** A field that tells a record whether to deserialise its objects. */
    static final String DESERIALIZE = "potok:deserialize";

    private Records() {}

    static <T> T of(Api api, Class<T> type, ObjectNode json) {
        if (type == HistoricDetail.class) {
            Class<?> kind = "formField".equals(json.path("type").asText())
                    ? HistoricFormField.class
                    : HistoricVariableUpdate.class;
            return Facade.of(type, new Variable(api, kind, json), kind);
        } else if (type == ProcessInstance.class) {
            return Facade.of(type, new Running(api, type, json), ProcessInstanceWithVariables.class);
        } else if (type == Execution.class && json.path("id").equals(json.path("processInstanceId"))) {
            return Facade.of(type, new Running(api, type, json), ProcessInstance.class);
        }
        return Facade.of(
                type,
                switch (type.getSimpleName()) {
                    case "Execution", "Job", "HistoricProcessInstance" -> new Running(api, type, json);
                    case "ActivityInstance", "TransitionInstance" -> new Activity(api, type, json);
                    case "Task" -> new UserTask(api, type, json);
                    case "ProcessDefinition", "CalledProcessDefinition", "ProcessDefinitionStatistics" ->
                        new Definition(api, type, json);
                    case "DecisionDefinition", "DecisionRequirementsDefinition" ->
                        new Record(api, type, json.putNull("diagramResourceName"));
                    case "Attachment" -> new OnTask(api, type, json);
                    case "Resource" -> new File(api, type, json);
                    case "Authorization" -> new Authorizations.Entry(api, json);
                    case "Filter" -> new Filters.Entry(api, json);
                    case "MigrationInstruction" -> new Instruction(api, type, json);
                    default -> json.has("valueInfo") ? new Variable(api, type, json) : new Record(api, type, json);
                });
    }

    /** Something in a process instance. What its reply lacks is read from the instance when it is asked for. */
    static final class Running extends Record {
        private JsonNode instance;

        Running(Api api, Class<?> type, ObjectNode json) {
            super(api, type, json);
        }

        public String getProcessInstanceId() {
            return text(json.has("processInstanceId") ? "processInstanceId" : "id");
        }

        @Override
        JsonNode lookUp(String property) {
            if ("deploymentId".equals(property)) {
                return api.at("GET /process-definition/{processDefinitionId}", text("processDefinitionId"))
                        .send()
                        .get(property);
            } else if ("endActivityId".equals(property)) {
                JsonNode last = api.at("GET /history/activity-instance")
                        .with(
                                "processInstanceId",
                                getProcessInstanceId(),
                                "sortBy",
                                "occurrence",
                                "sortOrder",
                                "desc",
                                "maxResults",
                                1)
                        .send();
                return "COMPLETED".equals(text("state")) && !last.isEmpty()
                        ? last.get(0).get("activityId")
                        : NullNode.getInstance();
            } else if ("variables".equals(property)) {
                return null;
            } else if (getProcessInstanceId() == null) {
                return NullNode.getInstance();
            }
            if (instance == null) {
                instance = api.at("GET /history/process-instance/{processInstanceId}", getProcessInstanceId())
                        .send();
            }
            return "suspended".equals(property)
                    ? Json.of("SUSPENDED".equals(instance.path("state").asText()))
                    : instance.get(property);
        }
    }

    static final class Activity extends Record {
        Activity(Api api, Class<?> type, ObjectNode json) {
            super(api, type, json);
        }

        public ActivityInstance[] getActivityInstances(String activityId) {
            return find(json, activityId, false)
                    .map(found -> api.record(ActivityInstance.class, found))
                    .toArray(ActivityInstance[]::new);
        }

        public TransitionInstance[] getTransitionInstances(String activityId) {
            return find(json, activityId, true)
                    .map(found -> api.record(TransitionInstance.class, found))
                    .toArray(TransitionInstance[]::new);
        }

        public Incident[] getIncidents() {
            return Json.list(
                            json.path("incidentIds"),
                            id -> api.record(
                                    Incident.class,
                                    api.at("GET /incident/{incidentId}", id.asText())
                                            .send()))
                    .toArray(Incident[]::new);
        }

        private static Stream<JsonNode> find(JsonNode root, String activityId, boolean transitions) {
            Api.required("activityId", activityId);
            return walk(root)
                    .filter(node -> node.has("targetActivityId") == transitions
                            && activityId.equals(node.path("activityId").asText()));
        }

        /** Returns an activity instance, and the activity and transition instances in it. */
        static Stream<JsonNode> walk(JsonNode node) {
            return Stream.concat(
                    Stream.of(node),
                    Stream.of("childActivityInstances", "childTransitionInstances")
                            .flatMap(name -> Json.list(node.path(name), Activity::walk).stream())
                            .flatMap(Function.identity()));
        }
    }

    static final class UserTask extends Record {
        /** The fields as they were last read or saved, or null for a task that is new. */
        ObjectNode saved;

        UserTask(Api api, Class<?> type, ObjectNode json) {
            super(api, type, json);
            saved = json.deepCopy();
        }

        public void delegate(String user) {
            if (!json.hasNonNull("owner")) {
                json.set("owner", json.get("assignee"));
            }
            json.put("assignee", user).put("delegationState", DelegationState.PENDING.name());
        }

        @Override
        JsonNode lookUp(String property) {
            return Set.of("comment", "attachment").contains(property)
                    ? Json.of(!api.at("GET /task/{taskId}/" + property, text("id"))
                            .send()
                            .isEmpty())
                    : null;
        }
    }

    /** Something that belongs to a task, and so to the task's instance. */
    static final class OnTask extends Record {
        OnTask(Api api, Class<?> type, ObjectNode json) {
            super(api, type, json);
        }

        @Override
        JsonNode lookUp(String property) {
            return "processInstanceId".equals(property)
                    ? api.at("GET /history/task")
                            .with("taskId", text("taskId"))
                            .send()
                            .path(0)
                            .get(property)
                    : null;
        }
    }

    static final class Definition extends Record {
        Definition(Api api, Class<?> type, ObjectNode json) {
            super(api, type, json);
        }

        public boolean hasStartFormKey() {
            return api.configuration().getFormService().getStartFormKey(text("id")) != null;
        }

        @Override
        JsonNode lookUp(String property) {
            return json.has("definition")
                    ? json.get("definition").get(property.replace("resourceName", "resource"))
                    : null;
        }
    }

    static final class File extends Record {
        File(Api api, Class<?> type, ObjectNode json) {
            super(api, type, json);
        }

        public byte[] getBytes() {
            return api.at(
                            "GET /deployment/{deploymentId}/resources/{resourceId}/data",
                            text("deploymentId"),
                            text("id"))
                    .send(false)
                    .body();
        }
    }

    static final class Instruction extends Record {
        Instruction(Api api, Class<?> type, ObjectNode json) {
            super(api, type, json);
        }

        public String getSourceActivityId() {
            return json.get("sourceActivityIds").get(0).asText();
        }

        public String getTargetActivityId() {
            return json.get("targetActivityIds").get(0).asText();
        }
    }

    /** A variable, an update of one, or an input or output of a decision. */
    static final class Variable extends Record {
        private final Class<?> type;
        private TypedValue value;
        private String error;

        Variable(Api api, Class<?> type, ObjectNode json) {
            super(api, type, json);
            this.type = type;
        }

        public String getTypeName() {
            return Builder.lowerFirst(text(json.has("variableType") ? "variableType" : "type"));
        }

        public String getVariableTypeName() {
            return getTypeName();
        }

        public Object getValue() {
            TypedValue typed = getTypedValue();
            return typed instanceof SerializableValue object && !object.isDeserialized() ? null : typed.getValue();
        }

        /** As in Camunda, an object that cannot be deserialised stays as it is, and leaves an error message. */
        public TypedValue getTypedValue() {
            if (value == null) {
                ObjectNode typed = Json.object(
                        "type",
                        json.get(json.has("variableType") ? "variableType" : "type"),
                        "value",
                        json.get("value"),
                        "valueInfo",
                        json.get("valueInfo"));
                if ("file".equals(getTypeName())) {
                    String route = type == VariableInstance.class
                            ? "variable-instance"
                            : type == HistoricVariableInstance.class ? "history/variable-instance" : "history/detail";
                    typed.put(
                            "value",
                            api.at("GET /" + route + "/{id}/data", text("id"))
                                    .send(false)
                                    .body());
                }
                try {
                    value = api.values().read(typed, json.path(DESERIALIZE).asBoolean(true));
                } catch (ProcessEngineException e) {
                    error = e.getMessage();
                    value = api.values().read(typed, false);
                }
            }
            return value;
        }

        public String getErrorMessage() {
            getTypedValue();
            return error;
        }
    }
}
