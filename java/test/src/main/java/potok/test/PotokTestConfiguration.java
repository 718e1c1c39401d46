package potok.test;

import potok.engine.PotokConfiguration;
import potok.engine.PotokEngine;

/**
 * Builds an engine on an empty Potok that it starts, and that ends when it is closed. The server follows Camunda's
 * ClockUtil. Timers and asynchronous steps wait for executeJob, unless the job executor is started.
 */
public class PotokTestConfiguration extends PotokConfiguration {
    private static PotokEngine shared;

    private TestServer server;

    public PotokTestConfiguration() {
        jobExecutorActivate = false;
        jobExecutor = new DueJobs();
    }

    /** Returns the engine that the rules and extensions of one JVM share. */
    public static synchronized PotokEngine sharedEngine() {
        if (shared == null) {
            shared = new PotokTestConfiguration().buildProcessEngine();
        }
        return shared;
    }

    @Override
    protected boolean sendsClock() {
        return true;
    }

    @Override
    public PotokEngine buildProcessEngine() {
        server = TestServer.start("--no-timers", "--test-clock");
        setUrl(server.url());
        jobExecutor.setAutoActivate(jobExecutorActivate);
        PotokEngine engine = super.buildProcessEngine();
        engine.listen();
        return engine;
    }

    @Override
    public void close() {
        server.close();
    }
}
