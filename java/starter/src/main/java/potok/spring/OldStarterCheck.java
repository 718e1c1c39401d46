package potok.spring;

import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;

/** Stops an application that still has Camunda's starter, before the two define the same beans. */
final class OldStarterCheck implements ApplicationContextInitializer<ConfigurableApplicationContext> {
    private static final String OLD_STARTER = "org.camunda.bpm.spring.boot.starter.CamundaBpmAutoConfiguration";

    @Override
    public void initialize(ConfigurableApplicationContext context) {
        if (ClassUtils.isPresent(OLD_STARTER, context.getClassLoader())) {
            throw new IllegalStateException(
                    "camunda-bpm-spring-boot-starter is on the class path beside Potok's starter. "
                            + "Remove it, with its -rest and -webapp variants, "
                            + "and exclude it from any library that brings it along");
        }
    }
}
