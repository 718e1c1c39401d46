package org.camunda.bpm.engine.test.util;

import java.util.function.Consumer;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.ProcessEngineConfiguration;
import org.camunda.bpm.engine.impl.cfg.ProcessEngineConfigurationImpl;
import org.junit.rules.TestWatcher;
import org.junit.runner.Description;
import potok.conformance.Engines;

/** Replaces Camunda's set-up class of this name. It builds the engine under test with a test's own settings. */
public class ProcessEngineBootstrapRule extends TestWatcher {
    protected Consumer<ProcessEngineConfigurationImpl> processEngineConfigurator;

    private final String resource;
    private ProcessEngine engine;

    public ProcessEngineBootstrapRule() {
        this("camunda.cfg.xml");
    }

    public ProcessEngineBootstrapRule(String resource) {
        this(resource, configuration -> {});
    }

    public ProcessEngineBootstrapRule(Consumer<ProcessEngineConfigurationImpl> configurator) {
        this("camunda.cfg.xml", configurator);
    }

    public ProcessEngineBootstrapRule(String resource, Consumer<ProcessEngineConfigurationImpl> configurator) {
        this.resource = resource;
        processEngineConfigurator = configurator;
    }

    public ProcessEngineConfiguration configureEngine(ProcessEngineConfigurationImpl configuration) {
        processEngineConfigurator.accept(configuration);
        return configuration;
    }

    public ProcessEngine getProcessEngine() {
        if (engine == null) {
            engine = configureEngine(Engines.configure(resource)).buildProcessEngine();
        }
        return engine;
    }

    @Override
    protected void finished(Description description) {
        if (engine != null) {
            engine.close();
            engine = null;
        }
    }
}
