package potok.peer;

import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.Filter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Context;
import org.apache.catalina.Wrapper;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.descriptor.web.FilterDef;
import org.apache.tomcat.util.descriptor.web.FilterMap;
import org.apache.tomcat.util.modeler.Registry;
import org.camunda.bpm.engine.impl.cfg.StandaloneProcessEngineConfiguration;
import org.camunda.bpm.engine.impl.jobexecutor.DefaultJobExecutor;
import org.camunda.bpm.engine.impl.persistence.StrongUuidGenerator;
import org.camunda.bpm.engine.rest.filter.CacheControlFilter;
import org.camunda.bpm.engine.rest.filter.EmptyBodyFilter;
import org.camunda.bpm.engine.rest.impl.CamundaRestResources;
import org.camunda.bpm.engine.rest.impl.FetchAndLockContextListener;
import org.camunda.spin.plugin.impl.SpinProcessEnginePlugin;
import org.glassfish.jersey.jackson.JacksonFeature;
import org.glassfish.jersey.server.ResourceConfig;
import org.glassfish.jersey.server.ServerProperties;
import org.glassfish.jersey.servlet.ServletContainer;

/**
 * Serves Camunda 7 at http://127.0.0.1:PORT/engine-rest, on the Tomcat, Jersey and pool that its
 * Spring Boot starter uses, without the start-up cost of Spring. Arguments are --name=value.
 */
public final class Main {
  private static final String ROUTES = "/engine-rest/*";

  private static final Map<String, String> DEFAULTS = Map.of(
      "port", "8080",
      "database", "jdbc:h2:mem:camunda;DB_CLOSE_DELAY=-1", // or jdbc:postgresql://127.0.0.1:5432/db?user=u
      "connections", "10",
      "jobs", "false", // whether the job executor runs timers and asynchronous steps
      "history", "full",
      "max-activities", "0", // in one transaction; 0 is no limit
      "log", "OFF"); // a java.util.logging level

  public static void main(String[] args) throws Exception {
    Map<String, String> options = new HashMap<>(DEFAULTS);
    for (String arg : args) {
      String[] pair = arg.replaceFirst("^--", "").split("=", 2);
      if (pair.length != 2 || options.put(pair[0], pair[1]) == null) {
        throw new IllegalArgumentException("cannot read " + arg + "; write --name=value, as in " + DEFAULTS);
      }
    }
    Logger.getLogger("").setLevel(Level.parse(options.get("log")));
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    System.setProperty("polyglot.engine.WarnInterpreterOnly", "false");
    Path scratch = Files.createTempDirectory("camunda7").toRealPath();
    // The PostgreSQL driver looks in the home folder for every new connection, which the sandbox would deny.
    System.setProperty("user.home", scratch.toString());

    DefaultJobExecutor jobs = startEngine(options);
    Tomcat tomcat = startRest(scratch);
    Connector connector = new Connector();
    connector.setProperty("address", "127.0.0.1");
    connector.setProperty("maxKeepAliveRequests", "-1");
    connector.setPort(Integer.parseInt(options.get("port")));
    connector.setThrowOnFailure(true);
    connector.init(); // binds now, and accepts only once the sandbox stands

    Sandbox.enter(scratch, options.get("database"));
    tomcat.getService().addConnector(connector);
    if (Boolean.parseBoolean(options.get("jobs"))) {
      jobs.start();
    }
    System.out.println("ready http://127.0.0.1:" + connector.getLocalPort() + "/engine-rest");
    tomcat.getServer().await();
  }

  private static DefaultJobExecutor startEngine(Map<String, String> options) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(options.get("database"));
    pool.setMaximumPoolSize(Integer.parseInt(options.get("connections")));

    DefaultJobExecutor jobs = new DefaultJobExecutor();
    jobs.setWaitTimeInMillis(100);
    jobs.setMaxWait(500);

    StandaloneProcessEngineConfiguration config = new StandaloneProcessEngineConfiguration();
    config.setDataSource(pool);
    config.setDatabaseSchemaUpdate("true");
    config.setIdGenerator(new StrongUuidGenerator());
    config.setHistory(options.get("history"));
    config.setEnforceHistoryTimeToLive(false);
    config.setJobExecutor(jobs);
    config.setJobExecutorActivate(false);
    config.setDbMetricsReporterActivate(false);
    config.getProcessEnginePlugins().add(new SpinProcessEnginePlugin());
    int limit = Integer.parseInt(options.get("max-activities"));
    if (limit > 0) {
      config.setCustomHistoryEventHandlers(List.of(new RunawayGuard(limit)));
    }
    config.buildProcessEngine();
    return jobs;
  }

  private static Tomcat startRest(Path scratch) throws Exception {
    Registry.disableRegistry();
    Tomcat tomcat = new Tomcat();
    tomcat.setBaseDir(scratch.toString());
    Context context = tomcat.addContext("", null);
    context.addApplicationListener(FetchAndLockContextListener.class.getName());
    addFilter(context, new EmptyBodyFilter());
    addFilter(context, new CacheControlFilter());

    ResourceConfig resources = new ResourceConfig()
        .registerClasses(CamundaRestResources.getResourceClasses())
        .registerClasses(CamundaRestResources.getConfigurationClasses())
        // With Jackson's mappers beside Camunda's, the order of a hash set would decide which of them answers.
        .register(JacksonFeature.withoutExceptionMappers())
        .property(ServerProperties.WADL_FEATURE_DISABLE, true)
        .property(ServerProperties.RESOURCE_VALIDATION_DISABLE, true);
    Wrapper servlet = Tomcat.addServlet(context, "rest", new ServletContainer(resources));
    servlet.setAsyncSupported(true);
    servlet.setLoadOnStartup(1);
    context.addServletMappingDecoded(ROUTES, "rest");
    tomcat.start();
    return tomcat;
  }

  private static void addFilter(Context context, Filter filter) {
    FilterDef definition = new FilterDef();
    definition.setFilterName(filter.getClass().getSimpleName());
    definition.setFilter(filter);
    definition.setAsyncSupported("true");
    context.addFilterDef(definition);
    FilterMap mapping = new FilterMap();
    mapping.setFilterName(definition.getFilterName());
    mapping.addURLPattern(ROUTES);
    context.addFilterMap(mapping);
  }
}
