package potok.test;

import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.camunda.bpm.engine.impl.ProcessEngineImpl;
import org.camunda.bpm.engine.impl.jobexecutor.JobExecutor;
import org.camunda.bpm.engine.runtime.Job;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The job executor of a test. It executes the jobs that are due by the test's clock, one after another. */
final class DueJobs extends JobExecutor {
    private static final Logger LOGGER = LoggerFactory.getLogger(DueJobs.class);
    private static final long PAUSE_MILLIS = 50;

    private ScheduledExecutorService thread;

    @Override
    public synchronized void start() {
        if (!isActive) {
            isActive = true;
            startExecutingJobs();
        }
    }

    @Override
    public synchronized void shutdown() {
        if (isActive) {
            isActive = false;
            stopExecutingJobs();
        }
    }

    @Override
    protected void startExecutingJobs() {
        thread = Executors.newSingleThreadScheduledExecutor();
        thread.scheduleWithFixedDelay(this::executeDue, 0, PAUSE_MILLIS, TimeUnit.MILLISECONDS);
    }

    @Override
    protected void stopExecutingJobs() {
        thread.shutdown();
        try {
            thread.awaitTermination(1, TimeUnit.MINUTES);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void executeDue() {
        for (ProcessEngineImpl engine : processEngines) {
            executeJobs(
                    engine.getManagementService().createJobQuery().executable().list().stream()
                            .map(Job::getId)
                            .toList(),
                    engine);
        }
    }

    @Override
    public void executeJobs(List<String> jobs, ProcessEngineImpl engine) {
        for (String job : jobs) {
            try {
                engine.getManagementService().executeJob(job);
            } catch (RuntimeException e) {
                LOGGER.warn("Job {} failed", job, e);
            }
        }
    }

    @Override
    public void jobWasAdded() {
        // The next look finds it.
    }
}
