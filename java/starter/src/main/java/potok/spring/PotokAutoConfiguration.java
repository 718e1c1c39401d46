package potok.spring;

import java.io.IOException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.camunda.bpm.engine.AuthorizationService;
import org.camunda.bpm.engine.CaseService;
import org.camunda.bpm.engine.DecisionService;
import org.camunda.bpm.engine.ExternalTaskService;
import org.camunda.bpm.engine.FilterService;
import org.camunda.bpm.engine.FormService;
import org.camunda.bpm.engine.HistoryService;
import org.camunda.bpm.engine.IdentityService;
import org.camunda.bpm.engine.ManagementService;
import org.camunda.bpm.engine.ProcessEngines;
import org.camunda.bpm.engine.RepositoryService;
import org.camunda.bpm.engine.RuntimeService;
import org.camunda.bpm.engine.TaskService;
import org.camunda.bpm.engine.impl.cfg.ProcessEnginePlugin;
import org.camunda.bpm.engine.repository.DeploymentBuilder;
import org.camunda.bpm.spring.boot.starter.annotation.EnableProcessApplication;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.util.StringUtils;
import potok.engine.PotokConfiguration;
import potok.engine.PotokEngine;

/** Provides the process engine and its services under the names that Camunda's starter gives them. */
@AutoConfiguration
@EnableConfigurationProperties(PotokProperties.class)
@ConditionalOnProperty(name = "camunda.bpm.enabled", matchIfMissing = true)
public class PotokAutoConfiguration {
    private static final Logger LOG = LoggerFactory.getLogger(PotokAutoConfiguration.class);
    private static final String JOB_EXECUTION = "job-execution.enabled";

    @Bean
    @ConditionalOnMissingBean
    PotokConfiguration processEngineConfiguration(PotokProperties potok) {
        if (potok.url() == null) {
            throw new IllegalStateException(
                    "Set potok.url to the address of the Potok server, and potok.key to an API key");
        }
        return new PotokConfiguration().setUrl(potok.url());
    }

    @Bean
    PotokEngine processEngine(
            PotokConfiguration configuration, PotokProperties potok, ConfigurableApplicationContext context)
            throws IOException {
        Environment environment = context.getEnvironment();
        CamundaProperties camunda = new CamundaProperties(environment);
        String application = Stream.of(potok.application(), environment.getProperty("spring.application.name"))
                .filter(StringUtils::hasText)
                .findFirst()
                .orElse("default");
        configuration
                .setKey(potok.key())
                .setApplication(application)
                .setMaxThreads(potok.maxThreads())
                .setTransactions(new SpringTransactions(context.getBeanProvider(PlatformTransactionManager.class)))
                .setEventListener(SpringEvents.publisher(context, camunda));
        configuration.setBeans(new SpringBeans(context));
        configuration.setArtifactFactory(new SpringBeans(context));
        configuration
                .getProcessEnginePlugins()
                .addAll(context.getBeansOfType(ProcessEnginePlugin.class).values());
        configuration.setProcessEngineName(
                camunda.get("process-engine-name", String.class, ProcessEngines.NAME_DEFAULT));
        configuration.setDefaultSerializationFormat(camunda.get(
                "default-serialization-format", String.class, configuration.getDefaultSerializationFormat()));
        configuration.setAuthorizationEnabled(camunda.get("authorization.enabled", Boolean.class, false));
        configuration.setTenantCheckEnabled(camunda.get("authorization.tenant-check-enabled", Boolean.class, true));
        configuration.setJavaSerializationFormatEnabled(
                camunda.get("generic-properties.properties.java-serialization-format-enabled", Boolean.class, false));
        configuration.setFailedJobRetryTimeCycle(retryCycle(camunda));
        configuration.setJobExecutorActivate(false); // until every bean is ready
        camunda.get(JOB_EXECUTION, Boolean.class, true);
        boolean deploys = camunda.get("auto-deployment-enabled", Boolean.class, true);
        String[] patterns = camunda.get("deployment-resource-pattern", String[].class, AutoDeployment.PATTERNS);
        InitialData initialData = new InitialData(camunda);
        if (!camunda.unread().isEmpty()) {
            LOG.warn("These settings have no effect on Potok: {}", String.join(", ", camunda.unread()));
        }
        PotokEngine engine = configuration.buildProcessEngine();
        try {
            initialData.create(engine);
            Supplier<DeploymentBuilder> deployments = () -> engine.getRepositoryService()
                    .createDeployment()
                    .name(application)
                    .tenantId(potok.tenant());
            ProcessArchives archives = new ProcessArchives(context.getClassLoader());
            if (context.getBeanNamesForAnnotation(EnableProcessApplication.class).length > 0 && archives.exist()) {
                archives.deploy(deployments);
            } else if (deploys) {
                new AutoDeployment(context).deploy(deployments.get(), patterns);
            }
        } catch (IOException | RuntimeException e) {
            engine.close();
            throw e;
        }
        return engine;
    }

    /** A number of attempts is a cycle without pauses. */
    private static String retryCycle(CamundaProperties camunda) {
        Integer attempts = camunda.get("default-number-of-retries", Integer.class, null);
        return camunda.get(
                "generic-properties.properties.failed-job-retry-time-cycle",
                String.class,
                attempts == null ? null : "R" + attempts + "/PT0S");
    }

    @Bean
    EngineLifecycle potokLifecycle(PotokEngine engine, ApplicationContext context) {
        return new EngineLifecycle(
                engine,
                context,
                new CamundaProperties(context.getEnvironment()).get(JOB_EXECUTION, Boolean.class, true));
    }

    @Bean
    RuntimeService runtimeService(PotokEngine engine) {
        return engine.getRuntimeService();
    }

    @Bean
    TaskService taskService(PotokEngine engine) {
        return engine.getTaskService();
    }

    @Bean
    RepositoryService repositoryService(PotokEngine engine) {
        return engine.getRepositoryService();
    }

    @Bean
    HistoryService historyService(PotokEngine engine) {
        return engine.getHistoryService();
    }

    @Bean
    ManagementService managementService(PotokEngine engine) {
        return engine.getManagementService();
    }

    @Bean
    FormService formService(PotokEngine engine) {
        return engine.getFormService();
    }

    @Bean
    DecisionService decisionService(PotokEngine engine) {
        return engine.getDecisionService();
    }

    @Bean
    ExternalTaskService externalTaskService(PotokEngine engine) {
        return engine.getExternalTaskService();
    }

    @Bean
    IdentityService identityService(PotokEngine engine) {
        return engine.getIdentityService();
    }

    @Bean
    AuthorizationService authorizationService(PotokEngine engine) {
        return engine.getAuthorizationService();
    }

    @Bean
    FilterService filterService(PotokEngine engine) {
        return engine.getFilterService();
    }

    @Bean
    CaseService caseService(PotokEngine engine) {
        return engine.getCaseService();
    }
}
