package org.camunda.bpm.spring.boot.starter.event;

import org.camunda.bpm.engine.delegate.DelegateExecution;

/** A copy of what an execution listener sees, which can be read after the step. */
public class ExecutionEvent {
    private final String activityInstanceId;
    private final String businessKey;
    private final String currentActivityId;
    private final String currentActivityName;
    private final String currentTransitionId;
    private final String eventName;
    private final String id;
    private final String parentActivityInstanceId;
    private final String parentId;
    private final String processBusinessKey;
    private final String processDefinitionId;
    private final String processInstanceId;
    private final String tenantId;

    public ExecutionEvent(DelegateExecution source) {
        activityInstanceId = source.getActivityInstanceId();
        businessKey = source.getBusinessKey();
        currentActivityId = source.getCurrentActivityId();
        currentActivityName = source.getCurrentActivityName();
        currentTransitionId = source.getCurrentTransitionId();
        eventName = source.getEventName();
        id = source.getId();
        parentActivityInstanceId = source.getParentActivityInstanceId();
        parentId = source.getParentId();
        processBusinessKey = source.getProcessBusinessKey();
        processDefinitionId = source.getProcessDefinitionId();
        processInstanceId = source.getProcessInstanceId();
        tenantId = source.getTenantId();
    }

    public String getActivityInstanceId() {
        return activityInstanceId;
    }

    public String getBusinessKey() {
        return businessKey;
    }

    public String getCurrentActivityId() {
        return currentActivityId;
    }

    public String getCurrentActivityName() {
        return currentActivityName;
    }

    public String getCurrentTransitionId() {
        return currentTransitionId;
    }

    public String getEventName() {
        return eventName;
    }

    public String getId() {
        return id;
    }

    public String getParentActivityInstanceId() {
        return parentActivityInstanceId;
    }

    public String getParentId() {
        return parentId;
    }

    public String getProcessBusinessKey() {
        return processBusinessKey;
    }

    public String getProcessDefinitionId() {
        return processDefinitionId;
    }

    public String getProcessInstanceId() {
        return processInstanceId;
    }

    public String getTenantId() {
        return tenantId;
    }
}
