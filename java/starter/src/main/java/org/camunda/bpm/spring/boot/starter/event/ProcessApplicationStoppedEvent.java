package org.camunda.bpm.spring.boot.starter.event;

import org.springframework.context.ApplicationEvent;

/** Is published once the application has stopped running Java code for timers and other callers. */
public class ProcessApplicationStoppedEvent extends ApplicationEvent {
    private static final long serialVersionUID = 1L;

    public ProcessApplicationStoppedEvent(Object source) {
        super(source);
    }
}
