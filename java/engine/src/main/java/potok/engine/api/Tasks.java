package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collection;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.camunda.bpm.engine.OptimisticLockingException;
import org.camunda.bpm.engine.exception.NotFoundException;
import org.camunda.bpm.engine.exception.NullValueException;
import org.camunda.bpm.engine.impl.util.ClockUtil;
import org.camunda.bpm.engine.task.IdentityLink;
import org.camunda.bpm.engine.task.IdentityLinkType;
import org.camunda.bpm.engine.task.Task;
import org.camunda.bpm.engine.task.TaskQuery;
import org.camunda.bpm.engine.variable.VariableMap;
import potok.engine.wire.Json;

/** Serves {@link TaskService}. */
public final class Tasks extends Remarks {
    private static final List<String> NULL_WHEN_NEW = List.of(
            "id",
            "name",
            "description",
            "assignee",
            "owner",
            "due",
            "followUp",
            "delegationState",
            "parentTaskId",
            "tenantId",
            "processInstanceId",
            "processDefinitionId",
            "executionId",
            "taskDefinitionKey",
            "caseInstanceId",
            "lastUpdated");

    public Tasks(Api api) {
        super(api);
    }

    private JsonNode post(String action, String task, Object... pairs) {
        return api.at("POST /task/{taskId}/" + action, task)
                .body(api.body(pairs))
                .send();
    }

    /** Like post, for the methods that throw NotFoundException if the task does not exist. */
    private void postOrNotFound(String action, String task, Object... pairs) {
        api.at("POST /task/{taskId}/" + action, task)
                .ifMissing(NotFoundException::new)
                .body(api.body(pairs))
                .send();
    }

    public Task newTask(String id) {
        ObjectNode json = Json.object(
                "priority", Task.PRIORITY_NORMAL, "created", ClockUtil.getCurrentTime(), "suspended", false);
        NULL_WHEN_NEW.forEach(json::putNull);
        Task task = api.record(Task.class, json.put("id", id));
        Facade.target(task, Records.UserTask.class).saved = null;
        return task;
    }

    /** Saves only what was changed since the task was read, so that it undoes nobody else's change. */
    public void saveTask(Task task) {
        Records.UserTask record = Facade.target(Api.required("task", task), Records.UserTask.class);
        if (record.saved == null) {
            String location = api.at("POST /task/create")
                    .body(record.json)
                    .send(false)
                    .head()
                    .path("location")
                    .asText();
            record.json.setAll((ObjectNode) api.at("GET " + location.substring(location.indexOf("/task/")))
                    .send());
        } else {
            JsonNode latest = api.at("GET /task/{taskId}", task.getId())
                    .ifMissing(NotFoundException::new)
                    .send();
            edit(task.getId(), changes -> record.json.properties().forEach(field -> {
                JsonNode read = record.saved.get(field.getKey());
                if (!field.getValue().equals(read) && !"executionId".equals(field.getKey())) {
                    refuseIfChanged(task, read, latest.get(field.getKey()));
                    changes.set(field.getKey(), field.getValue());
                }
            }));
        }
        record.saved = record.json.deepCopy();
    }

    private static void refuseIfChanged(Task task, JsonNode read, JsonNode latest) {
        if (!Objects.equals(read, latest)) {
            throw new OptimisticLockingException(
                    "Task " + task.getId() + " was updated by another transaction concurrently");
        }
    }

    /** Changes the attributes that are given, and leaves the others as they are. */
    private void edit(String task, Consumer<ObjectNode> give) {
        ObjectNode changes = Json.object();
        give.accept(changes);
        List<String> names =
                changes.properties().stream().map(Map.Entry::getKey).toList();
        changes.set("only", Json.of(names));
        api.at("PUT /task/{taskId}", task)
                .body(changes)
                .ifMissing(NotFoundException::new)
                .send();
    }

    public void setPriority(String task, int priority) {
        edit(task, json -> json.put("priority", priority));
    }

    public void setName(String task, String name) {
        edit(task, json -> json.put("name", name));
    }

    public void setDescription(String task, String description) {
        edit(task, json -> json.put("description", description));
    }

    public void setOwner(String task, String user) {
        edit(task, json -> json.put("owner", user));
    }

    public void setDueDate(String task, Date date) {
        edit(task, json -> json.set("due", Json.of(date)));
    }

    public void setFollowUpDate(String task, Date date) {
        edit(task, json -> json.set("followUp", Json.of(date)));
    }

    public void deleteTask(String task, String reason, boolean cascade) {
        api.at("DELETE /task/{taskId}", task)
                .with("deleteReason", reason, "cascade", cascade)
                .find();
    }

    public void deleteTasks(Collection<String> tasks, String reason, boolean cascade) {
        Api.required("taskIds", tasks).forEach(task -> deleteTask(task, reason, cascade));
    }

    public List<Task> getSubTasks(String parent) {
        return api.query(TaskQuery.class).taskParentTaskId(parent).list();
    }

    public void claim(String task, String user) {
        post(user == null ? "unclaim" : "claim", task, "userId", user);
    }

    public void setAssignee(String task, String user) {
        postOrNotFound("assignee", task, "userId", user);
    }

    public void delegateTask(String task, String user) {
        post("delegate", task, "userId", user);
    }

    public void resolveTask(String task, Map<String, Object> variables) {
        post("resolve", task, "variables", variables);
    }

    public void complete(String task, Map<String, Object> variables) {
        post("complete", task, "variables", variables);
    }

    public VariableMap completeWithVariablesInReturn(String task, Map<String, Object> variables, boolean deserialize) {
        return api.values()
                .readAll(post("complete", task, "variables", variables, "withVariablesInReturn", true), deserialize);
    }

    public void handleBpmnError(String task, String code, String message, Map<String, Object> variables) {
        postOrNotFound("bpmnError", task, "errorCode", code, "errorMessage", message, "variables", variables);
    }

    public void handleEscalation(String task, String code, Map<String, Object> variables) {
        postOrNotFound("bpmnEscalation", task, "escalationCode", code, "variables", variables);
    }

    public List<IdentityLink> getIdentityLinksForTask(String task) {
        return Json.list(
                api.at("GET /task/{taskId}/identity-links", task).send(),
                link -> api.record(
                        IdentityLink.class,
                        ((ObjectNode) link).put("taskId", task).putNull("processDefId")));
    }

    public void addCandidateUser(String task, String user) {
        addUserIdentityLink(task, user, IdentityLinkType.CANDIDATE);
    }

    public void addCandidateGroup(String task, String group) {
        addGroupIdentityLink(task, group, IdentityLinkType.CANDIDATE);
    }

    public void deleteCandidateUser(String task, String user) {
        deleteUserIdentityLink(task, user, IdentityLinkType.CANDIDATE);
    }

    public void deleteCandidateGroup(String task, String group) {
        deleteGroupIdentityLink(task, group, IdentityLinkType.CANDIDATE);
    }

    private static String holder(String name, String type) {
        if (name == null && !IdentityLinkType.ASSIGNEE.equals(type)) {
            throw new NullValueException("userId and groupId cannot both be null");
        }
        return name;
    }

    public void addUserIdentityLink(String task, String user, String type) {
        post("identity-links", task, "userId", holder(user, type), "type", type);
    }

    public void addGroupIdentityLink(String task, String group, String type) {
        post("identity-links", task, "groupId", holder(group, type), "type", type);
    }

    public void deleteUserIdentityLink(String task, String user, String type) {
        post("identity-links/delete", task, "userId", user, "type", type);
    }

    public void deleteGroupIdentityLink(String task, String group, String type) {
        post("identity-links/delete", task, "groupId", group, "type", type);
    }
}
