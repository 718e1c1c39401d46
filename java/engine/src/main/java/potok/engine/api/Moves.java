package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collections;
import java.util.Map;
import org.camunda.bpm.engine.batch.Batch;
import org.camunda.bpm.engine.runtime.ProcessInstance;
import potok.engine.NotServedException;
import potok.engine.wire.Json;

/** The builders that start, modify and restart instances by a list of instructions. */
class Moves extends Builder {
    final ArrayNode instructions = Json.MAPPER.createArrayNode();

    Moves(Api api, String fields) {
        super(api, fields);
    }

    private void add(String type, String field, String id, String ancestor) {
        instructions.add(
                Json.object("type", type, field, Api.required(field, id), "ancestorActivityInstanceId", ancestor));
    }

    public void startBeforeActivity(String activity, String ancestor) {
        add("startBeforeActivity", "activityId", activity, ancestor);
    }

    public void startAfterActivity(String activity, String ancestor) {
        add("startAfterActivity", "activityId", activity, ancestor);
    }

    public void startTransition(String transition, String ancestor) {
        add("startTransition", "transitionId", transition, ancestor);
    }

    public void cancelAllForActivity(String activity) {
        add("cancel", "activityId", activity, null);
    }

    public void cancelAllForActivity(String activity, boolean onlyCurrent) {
        cancelAllForActivity(activity);
        ((ObjectNode) instructions.get(instructions.size() - 1))
                .put("cancelCurrentActiveActivityInstances", onlyCurrent);
    }

    public void cancelActivityInstance(String id) {
        add("cancel", "activityInstanceId", id, null);
    }

    public void cancelTransitionInstance(String id) {
        add("cancel", "transitionInstanceId", id, null);
    }

    public void setVariable(String name, Object value) {
        put(Collections.singletonMap(Api.required("variableName", name), value), false);
    }

    public void setVariableLocal(String name, Object value) {
        put(Collections.singletonMap(Api.required("variableName", name), value), true);
    }

    public void setVariables(Map<String, Object> variables) {
        put(variables, false);
    }

    public void setVariablesLocal(Map<String, Object> variables) {
        put(variables, true);
    }

    /** Variables belong to the last instruction or, before the first, to the instance. */
    private void put(Map<String, Object> variables, boolean local) {
        ObjectNode written = api.values().writeAll(variables);
        written.forEach(variable -> ((ObjectNode) variable).put("local", local));
        (instructions.isEmpty() ? body : instructions.get(instructions.size() - 1))
                .withObject("/variables")
                .setAll(written);
    }

    final ObjectNode skipping(boolean listeners, boolean mappings) {
        return body.put("skipCustomListeners", listeners).put("skipIoMappings", mappings);
    }

    /** Serves {@link ProcessInstantiationBuilder}. */
    static final class Start extends Moves {
        private final String key;
        private final String id;

        Start(Api api, String key, String id) {
            super(api, "businessKey processDefinitionTenantId=tenant processDefinitionWithoutTenantId=noTenant");
            this.key = key;
            this.id = id;
            body.set("startInstructions", instructions);
        }

        Start with(String businessKey, String caseInstanceId, Map<String, Object> variables) {
            if (caseInstanceId != null) {
                throw new NotServedException("a start with a caseInstanceId, as it has no CMMN");
            }
            body.put("businessKey", businessKey).set("variables", api.values().writeAll(variables));
            return this;
        }

        public ProcessInstance execute(boolean skipListeners, boolean skipMappings) {
            skipping(skipListeners, skipMappings);
            if (id != null) {
                return started(api.at("POST /process-definition/{processDefinitionId}/start", id)
                        .body(body)
                        .send());
            } else if (body.hasNonNull("tenant")) {
                return started(api.at(
                                "POST /process-definition/key/{processDefinitionKey}/tenant-id/{tenantId}/start",
                                key,
                                body.get("tenant").asText())
                        .body(body)
                        .send());
            }
            Request start = api.at("POST /process-definition/key/{processDefinitionKey}/start", key)
                    .body(body);
            JsonNode reply = start.find();
            String ofTenant = reply != null || body.has("noTenant") ? null : Repository.onlyLatest(api, "process", key);
            if (ofTenant != null) {
                start = api.at("POST /process-definition/{processDefinitionId}/start", ofTenant)
                        .body(body);
            }
            return started(reply != null ? reply : start.send());
        }

        public ProcessInstance executeWithVariablesInReturn(boolean skipListeners, boolean skipMappings) {
            body.put("withVariablesInReturn", true);
            return execute(skipListeners, skipMappings);
        }

        private ProcessInstance started(JsonNode reply) {
            return api.record(
                    ProcessInstance.class, ((ObjectNode) reply).set("rootProcessInstanceId", reply.get("id")));
        }
    }

    /** Serves {@link ProcessInstanceModificationBuilder}. */
    static final class OfInstance extends Moves {
        private final String instance;

        OfInstance(Api api, String instance) {
            super(api, "setAnnotation=annotation cancellationSourceExternal");
            this.instance = instance;
            body.set("instructions", instructions);
        }

        public void execute(boolean skipListeners, boolean skipMappings) {
            api.at("POST /process-instance/{processInstanceId}/modification", instance)
                    .body(skipping(skipListeners, skipMappings))
                    .send();
        }

        public Batch executeAsync(boolean skipListeners, boolean skipMappings) {
            return api.record(
                    Batch.class,
                    api.at("POST /process-instance/{processInstanceId}/modification-async", instance)
                            .body(skipping(skipListeners, skipMappings))
                            .send());
        }
    }

    /** Serves {@link ModificationBuilder} and {@link RestartProcessInstanceBuilder}. */
    static final class OfMany extends Moves {
        private final String definition;
        private final String route;
        private final String asyncSuffix;

        OfMany(Api api, String definition, String route, String asyncSuffix) {
            super(
                    api,
                    """
                    processInstanceIds processInstanceQuery historicProcessInstanceQuery skipCustomListeners skipIoMappings
                    setAnnotation=annotation initialSetOfVariables=initialVariables withoutBusinessKey""");
            this.definition = Api.required("processDefinitionId", definition);
            this.route = route;
            this.asyncSuffix = asyncSuffix;
            body.put("processDefinitionId", definition).set("instructions", instructions);
        }

        public void execute() {
            api.at(route, definition).body(body).send();
        }

        public Batch executeAsync() {
            return api.record(
                    Batch.class,
                    api.at(route + asyncSuffix, definition).body(body).send());
        }
    }
}
