package potok.test;

import org.camunda.bpm.engine.test.junit5.ProcessEngineExtension;

/**
 * Camunda's JUnit 5 extension, on a Potok that it starts. It deploys what {@code @Deployment} names, and sets the
 * clock.
 */
public class PotokExtension extends ProcessEngineExtension {
    @Override
    protected void initializeProcessEngine() {
        setProcessEngine(PotokTestConfiguration.sharedEngine());
    }
}
