package org.camunda.bpm.engine.test.util;

import java.util.concurrent.Callable;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.impl.util.ClockUtil;
import org.camunda.bpm.engine.test.ProcessEngineRule;
import org.junit.runner.Description;
import potok.conformance.Engines;

/** Replaces Camunda's set-up class of this name. It takes the engine under test, and empties it after each test. */
public class ProvidedProcessEngineRule extends ProcessEngineRule {
    protected static ProcessEngine cachedProcessEngine;

    protected Callable<ProcessEngine> processEngineProvider;

    public ProvidedProcessEngineRule() {
        super(getOrInitializeCachedProcessEngine());
    }

    public ProvidedProcessEngineRule(ProcessEngineBootstrapRule bootstrap) {
        this(bootstrap::getProcessEngine);
    }

    public ProvidedProcessEngineRule(Callable<ProcessEngine> provider) {
        processEngineProvider = provider;
    }

    protected static ProcessEngine getOrInitializeCachedProcessEngine() {
        if (cachedProcessEngine == null) {
            cachedProcessEngine = Engines.configure("camunda.cfg.xml").buildProcessEngine();
        }
        return cachedProcessEngine;
    }

    @Override
    protected void initializeProcessEngine() {
        try {
            processEngine = processEngineProvider.call();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public void finished(Description description) {
        try {
            super.finished(description);
        } finally {
            ClockUtil.reset();
            Engines.empty(processEngine);
        }
    }
}
