package potok.spring;

import java.util.Optional;
import org.camunda.bpm.BpmPlatform;
import org.camunda.bpm.container.RuntimeContainerDelegate;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.impl.jobexecutor.JobExecutor;
import org.camunda.bpm.spring.boot.starter.event.PostDeployEvent;
import org.camunda.bpm.spring.boot.starter.event.PreUndeployEvent;
import org.camunda.bpm.spring.boot.starter.event.ProcessApplicationStartedEvent;
import org.camunda.bpm.spring.boot.starter.event.ProcessApplicationStoppedEvent;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.SmartLifecycle;
import potok.engine.PotokEngine;

/** Lets timers and other callers reach the application's code only while all of its beans are there. */
final class EngineLifecycle implements SmartLifecycle {
    private final PotokEngine engine;
    private final ApplicationEventPublisher events;
    private final boolean executesJobs;
    private volatile boolean running;

    EngineLifecycle(PotokEngine engine, ApplicationEventPublisher events, boolean executesJobs) {
        this.engine = engine;
        this.events = events;
        this.executesJobs = executesJobs;
    }

    /** Only the server of a test leaves its jobs to an executor in the application. */
    private Optional<JobExecutor> testExecutor() {
        return Optional.ofNullable(engine.getProcessEngineConfiguration().getJobExecutor());
    }

    private ProcessEngine registered() {
        return BpmPlatform.getProcessEngineService().getProcessEngine(engine.getName());
    }

    @Override
    public void start() {
        running = true;
        if (registered() == null) { // tests may have several contexts, whose engines have one name
            RuntimeContainerDelegate.INSTANCE.get().registerProcessEngine(engine);
        }
        events.publishEvent(new PostDeployEvent(engine));
        if (executesJobs) {
            engine.listen();
            testExecutor().ifPresent(JobExecutor::start);
        }
        events.publishEvent(new ProcessApplicationStartedEvent(engine));
    }

    @Override
    public void stop() {
        running = false;
        events.publishEvent(new PreUndeployEvent(engine));
        testExecutor().ifPresent(JobExecutor::shutdown);
        engine.stopListening();
        if (registered() == engine) {
            RuntimeContainerDelegate.INSTANCE.get().unregisterProcessEngine(engine);
        }
        events.publishEvent(new ProcessApplicationStoppedEvent(engine));
    }

    @Override
    public boolean isRunning() {
        return running;
    }
}
