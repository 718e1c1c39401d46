package org.camunda.bpm.spring.boot.starter.event;

import org.springframework.context.ApplicationEvent;

/** Is published once the application runs Java code for timers and other callers. */
public class ProcessApplicationStartedEvent extends ApplicationEvent {
    private static final long serialVersionUID = 1L;

    public ProcessApplicationStartedEvent(Object source) {
        super(source);
    }
}
