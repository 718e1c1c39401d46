package potok.engine.step;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collection;
import java.util.Date;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.camunda.bpm.engine.delegate.DelegateCaseExecution;
import org.camunda.bpm.engine.delegate.DelegateExecution;
import org.camunda.bpm.engine.delegate.DelegateTask;
import org.camunda.bpm.engine.task.IdentityLink;
import org.camunda.bpm.engine.task.IdentityLinkType;
import org.camunda.bpm.model.bpmn.instance.UserTask;
import potok.engine.wire.Json;

/** The user task that a task listener sees. */
public final class TaskScope extends Scope implements DelegateTask {
    private final ObjectNode first;
    private ExecutionScope execution;
    private ObjectNode latest;

    TaskScope(Invocation invocation, JsonNode description) {
        super(invocation, description);
        first = (ObjectNode) description.get("task");
        latest = first;
    }

    /** After its listener has returned, a task shows what it was then. */
    private JsonNode attribute(String name) {
        if (!invocation.isClosed()) {
            latest = (ObjectNode) current().get("task");
        }
        return latest.path(name);
    }

    private void set(String name, Object value) {
        JsonNode json = Json.of(value);
        invocation.write(
                this,
                "attribute",
                "name",
                name,
                "value",
                value instanceof Date ? invocation.api.values().write(value) : Json.object("value", json));
        latest.set(name, json);
    }

    @Override
    public String getVariableScopeKey() {
        return "task";
    }

    @Override
    public String getId() {
        return first.get("id").asText();
    }

    @Override
    public String getName() {
        return attribute("name").textValue();
    }

    @Override
    public void setName(String name) {
        set("name", name);
    }

    @Override
    public String getDescription() {
        return attribute("description").textValue();
    }

    @Override
    public void setDescription(String description) {
        set("description", description);
    }

    @Override
    public int getPriority() {
        return attribute("priority").asInt();
    }

    @Override
    public void setPriority(int priority) {
        set("priority", priority);
    }

    @Override
    public String getOwner() {
        return attribute("owner").textValue();
    }

    @Override
    public void setOwner(String owner) {
        set("owner", owner);
    }

    @Override
    public String getAssignee() {
        return attribute("assignee").textValue();
    }

    @Override
    public void setAssignee(String assignee) {
        set("assignee", assignee);
    }

    @Override
    public Date getDueDate() {
        return Json.date(attribute("dueDate"));
    }

    @Override
    public void setDueDate(Date date) {
        set("dueDate", date);
    }

    @Override
    public Date getFollowUpDate() {
        return Json.date(attribute("followUpDate"));
    }

    @Override
    public void setFollowUpDate(Date date) {
        set("followUpDate", date);
    }

    @Override
    public Date getCreateTime() {
        return Json.date(first.path("createTime"));
    }

    @Override
    public Date getLastUpdated() {
        return Json.date(attribute("lastUpdated"));
    }

    @Override
    public String getTaskDefinitionKey() {
        return fixed("element");
    }

    @Override
    public String getDeleteReason() {
        return "delete".equals(getEventName()) ? first.path("deleteReason").asText("deleted") : null;
    }

    @Override
    public String getExecutionId() {
        return fixed("id");
    }

    @Override
    public DelegateExecution getExecution() {
        if (execution == null) {
            execution = related("execution", null);
        }
        return execution;
    }

    @Override
    public UserTask getBpmnModelElementInstance() {
        return getBpmnModelInstance().getModelElementById(getTaskDefinitionKey());
    }

    @Override
    public void complete() {
        getProcessEngine().getTaskService().complete(getId());
    }

    private void editCandidates(String kind, Consumer<Set<String>> edit) {
        Set<String> names = new LinkedHashSet<>(Json.list(attribute(kind), JsonNode::asText));
        edit.accept(names);
        set(kind, names);
    }

    @Override
    public void addCandidateUser(String user) {
        addCandidateUsers(List.of(user));
    }

    @Override
    public void addCandidateUsers(Collection<String> users) {
        editCandidates("candidateUsers", names -> names.addAll(users));
    }

    @Override
    public void deleteCandidateUser(String user) {
        editCandidates("candidateUsers", names -> names.remove(user));
    }

    @Override
    public void addCandidateGroup(String group) {
        addCandidateGroups(List.of(group));
    }

    @Override
    public void addCandidateGroups(Collection<String> groups) {
        editCandidates("candidateGroups", names -> names.addAll(groups));
    }

    @Override
    public void deleteCandidateGroup(String group) {
        editCandidates("candidateGroups", names -> names.remove(group));
    }

    @Override
    public void addUserIdentityLink(String user, String type) {
        getProcessEngine().getTaskService().addUserIdentityLink(getId(), user, type);
    }

    @Override
    public void addGroupIdentityLink(String group, String type) {
        getProcessEngine().getTaskService().addGroupIdentityLink(getId(), group, type);
    }

    @Override
    public void deleteUserIdentityLink(String user, String type) {
        getProcessEngine().getTaskService().deleteUserIdentityLink(getId(), user, type);
    }

    @Override
    public void deleteGroupIdentityLink(String group, String type) {
        getProcessEngine().getTaskService().deleteGroupIdentityLink(getId(), group, type);
    }

    @Override
    public Set<IdentityLink> getCandidates() {
        Set<IdentityLink> links = new LinkedHashSet<>();
        attribute("candidateUsers").forEach(user -> links.add(candidate("userId", user)));
        attribute("candidateGroups").forEach(group -> links.add(candidate("groupId", group)));
        return links;
    }

    private IdentityLink candidate(String field, JsonNode name) {
        ObjectNode link = Json.object("type", IdentityLinkType.CANDIDATE, "taskId", getId(), "tenantId", getTenantId());
        return invocation.api.record(
                IdentityLink.class, link.putNull("userId").putNull("groupId").set(field, name));
    }

    // No task belongs to a CMMN case.

    @Override
    public String getCaseInstanceId() {
        return null;
    }

    @Override
    public String getCaseExecutionId() {
        return null;
    }

    @Override
    public String getCaseDefinitionId() {
        return null;
    }

    @Override
    public DelegateCaseExecution getCaseExecution() {
        return null;
    }

    @Override
    public String toString() {
        return "Task[" + getId() + "]";
    }
}
