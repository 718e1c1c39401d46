package org.camunda.bpm.spring.boot.starter.event;

import org.camunda.bpm.engine.ProcessEngine;

/** Is published when the application stops, while the engine can still be called. */
public class PreUndeployEvent {
    private final ProcessEngine processEngine;

    public PreUndeployEvent(ProcessEngine processEngine) {
        this.processEngine = processEngine;
    }

    public ProcessEngine getProcessEngine() {
        return processEngine;
    }
}
