package potok.test;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import potok.engine.PotokConfiguration;

/** Gives each Spring test context a Potok of its own, even if potok.url names a real one. */
@AutoConfiguration(beforeName = "potok.spring.PotokAutoConfiguration")
@ConditionalOnBean(TestContexts.class)
@ConditionalOnProperty(name = "potok.test.enabled", matchIfMissing = true)
public class PotokTestAutoConfiguration {
    @Bean
    @ConditionalOnMissingBean
    PotokConfiguration processEngineConfiguration() {
        return new PotokTestConfiguration();
    }
}
