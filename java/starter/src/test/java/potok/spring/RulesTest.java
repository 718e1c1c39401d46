package potok.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.Date;
import org.camunda.bpm.engine.ManagementService;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.impl.util.ClockUtil;
import org.camunda.bpm.engine.test.Deployment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.runner.JUnitCore;
import org.junit.runner.Result;
import potok.test.PotokExtension;
import potok.test.PotokRule;

/** The extension for JUnit 5 and the rule for JUnit 4 deploy a test's models, and have the server follow its clock. */
@ExtendWith(PotokExtension.class)
class RulesTest {
    private static final String MODEL = "reminder.bpmn20.xml";

    ProcessEngine engine;

    private static void remind(ProcessEngine engine) {
        ManagementService jobs = engine.getManagementService();
        ClockUtil.setCurrentTime(Date.from(Instant.parse("2031-03-01T10:00:00Z")));
        engine.getRuntimeService().startProcessInstanceByKey("reminder");
        assertThat(jobs.createJobQuery().executable().count()).isZero();
        ClockUtil.setCurrentTime(Date.from(Instant.parse("2031-03-03T10:00:00Z")));
        jobs.executeJob(jobs.createJobQuery().executable().singleResult().getId());
        assertThat(engine.getHistoryService()
                        .createHistoricProcessInstanceQuery()
                        .singleResult()
                        .getEndTime())
                .isEqualTo(ClockUtil.getCurrentTime());
    }

    @Test
    @Deployment(resources = MODEL)
    void theExtension() {
        remind(engine);
    }

    @Test
    void theRule() {
        Result result = JUnitCore.runClasses(WithRule.class);
        assertThat(result.getFailures()).isEmpty();
        assertThat(result.getRunCount()).isOne();
    }

    public static class WithRule {
        @org.junit.Rule
        public final PotokRule rule = new PotokRule();

        @org.junit.Test
        @Deployment(resources = MODEL)
        public void reminds() {
            remind(rule.getProcessEngine());
        }
    }
}
