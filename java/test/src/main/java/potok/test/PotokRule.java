package potok.test;

import org.camunda.bpm.engine.test.ProcessEngineRule;

/** Camunda's JUnit 4 rule, on a Potok that it starts. It deploys what {@code @Deployment} names, and sets the clock. */
public class PotokRule extends ProcessEngineRule {
    public PotokRule() {
        super(PotokTestConfiguration.sharedEngine());
    }
}
