package potok.conformance;

import java.util.function.Consumer;
import org.camunda.bpm.engine.IdentityService;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.RepositoryService;
import org.camunda.bpm.engine.impl.cfg.ProcessEngineConfigurationImpl;
import org.camunda.bpm.engine.impl.cfg.SpringBeanFactoryProxyMap;
import org.camunda.bpm.engine.impl.test.TestHelper;
import org.camunda.bpm.engine.query.Query;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.beans.factory.xml.XmlBeanDefinitionReader;
import org.springframework.core.io.ClassPathResource;
import potok.engine.NotServedException;
import potok.test.PotokTestConfiguration;

/** The engine under test: Potok, or Camunda itself if the property "engine" says so. */
public final class Engines {
    private static final boolean CAMUNDA = "camunda".equals(System.getProperty("engine"));
    private static final String BEAN = "processEngineConfiguration";

    private Engines() {}

    /** Reads a test's configuration file. For Potok, it changes the class of the bean and nothing else. */
    public static ProcessEngineConfigurationImpl configure(String resource) {
        DefaultListableBeanFactory beans = new DefaultListableBeanFactory();
        new XmlBeanDefinitionReader(beans).loadBeanDefinitions(new ClassPathResource(resource));
        if (!CAMUNDA) {
            beans.getBeanDefinition(BEAN).setBeanClassName(PotokTestConfiguration.class.getName());
        }
        ProcessEngineConfigurationImpl configuration = beans.getBean(BEAN, ProcessEngineConfigurationImpl.class);
        if (!beans.getBeanDefinition(BEAN).getPropertyValues().contains("beans")) {
            configuration.setBeans(new SpringBeanFactoryProxyMap(beans));
        }
        return configuration;
    }

    /** Removes what a test has left, so that it cannot fail the next. */
    public static void empty(ProcessEngine engine) {
        if (CAMUNDA) {
            TestHelper.assertAndEnsureCleanDbAndCache(engine, false);
            return;
        }
        RepositoryService repository = engine.getRepositoryService();
        IdentityService identity = engine.getIdentityService();
        remove(repository.createDeploymentQuery(), one -> repository.deleteDeployment(one.getId(), true, true, true));
        remove(engine.getHistoryService().createHistoricTaskInstanceQuery(), one -> engine.getTaskService()
                .deleteTask(one.getId(), true));
        remove(identity.createTenantQuery(), one -> identity.deleteTenant(one.getId()));
        remove(identity.createUserQuery(), one -> identity.deleteUser(one.getId()));
        remove(identity.createGroupQuery(), one -> identity.deleteGroup(one.getId()));
        remove(engine.getFilterService().createFilterQuery(), one -> engine.getFilterService()
                .deleteFilter(one.getId()));
        remove(engine.getAuthorizationService().createAuthorizationQuery(), one -> engine.getAuthorizationService()
                .deleteAuthorization(one.getId()));
    }

    private static <T> void remove(Query<?, T> all, Consumer<T> delete) {
        try {
            all.list().forEach(delete);
        } catch (NotServedException e) {
            // No test can have made any.
        }
    }
}
