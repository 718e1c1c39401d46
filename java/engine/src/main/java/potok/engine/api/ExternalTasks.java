package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.batch.Batch;
import org.camunda.bpm.engine.externaltask.ExternalTaskQuery;
import org.camunda.bpm.engine.externaltask.ExternalTaskQueryBuilder;
import org.camunda.bpm.engine.externaltask.FetchAndLockBuilder;
import org.camunda.bpm.engine.externaltask.LockedExternalTask;
import org.camunda.bpm.engine.externaltask.UpdateExternalTaskRetriesSelectBuilder;
import potok.engine.wire.Json;

/** Serves {@link ExternalTaskService}. */
public final class ExternalTasks extends Service {
    public ExternalTasks(Api api) {
        super(api);
    }

    private void post(String action, String task, Object... pairs) {
        api.at("POST /external-task/{externalTaskId}/" + action, task)
                .body(api.body(pairs))
                .send();
    }

    public ExternalTaskQueryBuilder fetchAndLock(int maxTasks, String worker, boolean usePriority) {
        Fetch fetch = new Fetch(api);
        fetch.body.put("maxTasks", maxTasks).put("workerId", worker).put("usePriority", usePriority);
        return Facade.of(ExternalTaskQueryBuilder.class, fetch);
    }

    public FetchAndLockBuilder fetchAndLock() {
        return Facade.of(FetchAndLockBuilder.class, new Fetch(api));
    }

    public void lock(String task, String worker, long duration) {
        post("lock", task, "workerId", worker, "lockDuration", duration);
    }

    public void extendLock(String task, String worker, long duration) {
        post("extendLock", task, "workerId", worker, "newDuration", duration);
    }

    public void unlock(String task) {
        post("unlock", task);
    }

    public void complete(String task, String worker, Map<String, Object> variables, Map<String, Object> local) {
        post("complete", task, "workerId", worker, "variables", variables, "localVariables", local);
    }

    public void handleFailure(
            String task,
            String worker,
            String message,
            String details,
            int retries,
            long pause,
            Map<String, Object> variables,
            Map<String, Object> local) {
        post(
                "failure",
                task,
                "workerId",
                worker,
                "errorMessage",
                message,
                "errorDetails",
                details,
                "retries",
                retries,
                "retryTimeout",
                pause,
                "variables",
                variables,
                "localVariables",
                local);
    }

    public void handleBpmnError(
            String task, String worker, String code, String message, Map<String, Object> variables) {
        post("bpmnError", task, "workerId", worker, "errorCode", code, "errorMessage", message, "variables", variables);
    }

    public void setRetries(String task, int retries) {
        api.at("PUT /external-task/{externalTaskId}/retries", task)
                .body(Json.object("retries", retries))
                .send();
    }

    public void setRetries(List<String> tasks, int retries) {
        updateRetries().externalTaskIds(tasks).set(retries);
    }

    public Batch setRetriesAsync(List<String> tasks, ExternalTaskQuery query, int retries) {
        return updateRetries().externalTaskIds(tasks).externalTaskQuery(query).setAsync(retries);
    }

    public UpdateExternalTaskRetriesSelectBuilder updateRetries() {
        String fields =
                "externalTaskIds processInstanceIds externalTaskQuery processInstanceQuery historicProcessInstanceQuery";
        return Facade.of(UpdateExternalTaskRetriesSelectBuilder.class, new Builder(api, fields) {
            public void set(int retries) {
                api.at("PUT /external-task/retries")
                        .body(body.put("retries", retries))
                        .send();
            }

            public Batch setAsync(int retries) {
                return api.record(
                        Batch.class,
                        api.at("POST /external-task/retries-async")
                                .body(body.put("retries", retries))
                                .send());
            }
        });
    }

    public void setPriority(String task, long priority) {
        api.at("PUT /external-task/{externalTaskId}/priority", task)
                .body(Json.object("priority", priority))
                .send();
    }

    public List<String> getTopicNames(boolean locked, boolean unlocked, boolean retriesLeft) {
        return Json.list(
                api.at("GET /external-task/topic-names")
                        .with("withLockedTasks", locked, "withUnlockedTasks", unlocked, "withRetriesLeft", retriesLeft)
                        .send(),
                JsonNode::asText);
    }

    public String getExternalTaskErrorDetails(String task) {
        return api.at("GET /external-task/{externalTaskId}/errorDetails", task).text();
    }

    /** Serves the builders of a fetch. A topic's settings go to the topic that was named last. */
    static final class Fetch extends Builder {
        private static final String OWN = "workerId maxTasks usePriority";

        private ObjectNode topic;

        Fetch(Api api) {
            super(
                    api,
                    OWN + " "
                            + """
                    variables businessKey processDefinitionId processDefinitionIdIn processDefinitionKey processDefinitionKeyIn
                    processDefinitionVersionTag withoutTenantId tenantIdIn enableCustomObjectDeserialization localVariables
                    includeExtensionProperties""");
        }

        @Override
        ObjectNode holder(String field) {
            return pairs(OWN).containsKey(field) ? body : topic;
        }

        /** It only leads from the fetch's settings to its topics. */
        public void subscribe() {}

        public void topic(String name, long duration) {
            topic = body.withArray("topics").addObject().put("topicName", name).put("lockDuration", duration);
        }

        public void processInstanceVariableEquals(String name, Object value) {
            topic.withObject("/processVariables").set(name, Json.of(value));
        }

        public void processInstanceVariableEquals(Map<String, Object> variables) {
            variables.forEach(this::processInstanceVariableEquals);
        }

        public List<LockedExternalTask> execute() {
            return Json.list(
                    api.at("POST /external-task/fetchAndLock").body(body).send(), this::locked);
        }

        private LockedExternalTask locked(JsonNode reply) {
            ObjectNode task = (ObjectNode) reply;
            for (JsonNode asked : body.get("topics")) {
                if (asked.get("topicName").equals(task.get("topicName"))) {
                    task.put(Records.DESERIALIZE, asked.has("enableCustomObjectDeserialization"));
                }
            }
            task.get("variables").properties().stream()
                    .filter(variable ->
                            "File".equals(variable.getValue().path("type").asText()))
                    .forEach(file -> ((ObjectNode) file.getValue())
                            .put(
                                    "value",
                                    api.at(
                                                    "GET /process-instance/{executionId}/variables/{name}/data",
                                                    task.get("executionId").asText(),
                                                    file.getKey())
                                            .send(false)
                                            .body()));
            return api.record(LockedExternalTask.class, task);
        }
    }
}
