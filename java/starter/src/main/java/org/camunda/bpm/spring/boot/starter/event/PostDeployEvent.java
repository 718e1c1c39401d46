package org.camunda.bpm.spring.boot.starter.event;

import org.camunda.bpm.engine.ProcessEngine;

/** Is published once the models are deployed and every bean is ready. */
public class PostDeployEvent {
    private final ProcessEngine processEngine;

    public PostDeployEvent(ProcessEngine processEngine) {
        this.processEngine = processEngine;
    }

    public ProcessEngine getProcessEngine() {
        return processEngine;
    }
}
