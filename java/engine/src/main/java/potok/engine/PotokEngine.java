package potok.engine;

import org.camunda.bpm.engine.ProcessEngines;
import org.camunda.bpm.engine.impl.ProcessEngineImpl;
import potok.engine.wire.Client;
import potok.engine.wire.Listeners;

/**
 * The services of one Potok server. It extends Camunda's class, which only holds them, as Camunda's test rules need.
 */
public final class PotokEngine extends ProcessEngineImpl implements AutoCloseable {
    private final Client client;
    private final Listeners listeners;

    PotokEngine(PotokConfiguration configuration, Client client, Listeners listeners) {
        super(configuration);
        this.client = client;
        this.listeners = listeners;
    }

    /** Begins to run Java code for timers, asynchronous steps and callers other than this application. */
    public void listen() {
        listeners.start();
    }

    /** Stops that, and gives the steps that are under way half a minute to finish. */
    public void stopListening() {
        listeners.stop();
    }

    @Override
    protected void executeSchemaOperations() {
        // The server owns its tables.
    }

    @Override
    public void close() {
        ProcessEngines.unregister(this);
        if (jobExecutor != null) {
            jobExecutor.unregisterProcessEngine(this);
        }
        listeners.stop();
        client.close();
        processEngineConfiguration.close();
    }
}
