package org.camunda.bpm.spring.boot.starter.event;

import java.util.Date;
import org.camunda.bpm.engine.delegate.DelegateTask;

/** A copy of what a task listener sees, which can be read after the step. */
public class TaskEvent {
    private final String assignee;
    private final Date createTime;
    private final String deleteReason;
    private final String description;
    private final Date dueDate;
    private final String eventName;
    private final String executionId;
    private final Date followUpDate;
    private final String id;
    private final Date lastUpdated;
    private final String name;
    private final String owner;
    private final int priority;
    private final String processDefinitionId;
    private final String processInstanceId;
    private final String taskDefinitionKey;
    private final String tenantId;

    public TaskEvent(DelegateTask source) {
        assignee = source.getAssignee();
        createTime = source.getCreateTime();
        deleteReason = source.getDeleteReason();
        description = source.getDescription();
        dueDate = source.getDueDate();
        eventName = source.getEventName();
        executionId = source.getExecutionId();
        followUpDate = source.getFollowUpDate();
        id = source.getId();
        lastUpdated = source.getLastUpdated();
        name = source.getName();
        owner = source.getOwner();
        priority = source.getPriority();
        processDefinitionId = source.getProcessDefinitionId();
        processInstanceId = source.getProcessInstanceId();
        taskDefinitionKey = source.getTaskDefinitionKey();
        tenantId = source.getTenantId();
    }

    public String getAssignee() {
        return assignee;
    }

    public Date getCreateTime() {
        return createTime;
    }

    public String getDeleteReason() {
        return deleteReason;
    }

    public String getDescription() {
        return description;
    }

    public Date getDueDate() {
        return dueDate;
    }

    public String getEventName() {
        return eventName;
    }

    public String getExecutionId() {
        return executionId;
    }

    public Date getFollowUpDate() {
        return followUpDate;
    }

    public String getId() {
        return id;
    }

    public Date getLastUpdated() {
        return lastUpdated;
    }

    public String getName() {
        return name;
    }

    public String getOwner() {
        return owner;
    }

    public int getPriority() {
        return priority;
    }

    public String getProcessDefinitionId() {
        return processDefinitionId;
    }

    public String getProcessInstanceId() {
        return processInstanceId;
    }

    public String getTaskDefinitionKey() {
        return taskDefinitionKey;
    }

    public String getTenantId() {
        return tenantId;
    }
}
