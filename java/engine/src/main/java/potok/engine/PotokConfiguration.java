package potok.engine;

import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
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
import org.camunda.bpm.engine.RepositoryService;
import org.camunda.bpm.engine.RuntimeService;
import org.camunda.bpm.engine.TaskService;
import org.camunda.bpm.engine.impl.cfg.ProcessEngineConfigurationImpl;
import org.camunda.bpm.engine.impl.history.HistoryLevel;
import org.camunda.bpm.engine.impl.interceptor.CommandExecutor;
import org.camunda.bpm.engine.impl.interceptor.CommandInterceptor;
import potok.engine.api.Api;
import potok.engine.api.Authorizations;
import potok.engine.api.Decisions;
import potok.engine.api.ExternalTasks;
import potok.engine.api.Facade;
import potok.engine.api.Filters;
import potok.engine.api.Forms;
import potok.engine.api.History;
import potok.engine.api.Identities;
import potok.engine.api.Management;
import potok.engine.api.Repository;
import potok.engine.api.Runtimes;
import potok.engine.api.Tasks;
import potok.engine.step.Invocations;
import potok.engine.wire.Client;
import potok.engine.wire.Listeners;

/**
 * Builds a {@link ProcessEngine} whose instances run on a Potok server, and whose Java code runs here.
 *
 * <pre>{@code
 * ProcessEngine engine = new PotokConfiguration().setUrl("https://potok.example.com").setKey(key).buildProcessEngine();
 * }</pre>
 *
 * <p>It extends Camunda's configuration class because applications and Camunda's test rules cast to that. It uses the
 * class only to hold settings, and never initialises Camunda's engine.
 */
public class PotokConfiguration extends ProcessEngineConfigurationImpl {
    /** These plugins add nothing that is missing here. */
    private static final Set<String> BUILT_IN_PLUGINS =
            Set.of("SpinProcessEnginePlugin", "SpringBootSpinProcessEnginePlugin", "ConnectProcessEnginePlugin");

    private String url = "http://127.0.0.1:8080";
    private String key;
    private String application = "default";
    private int maxThreads = 200;
    private Transactions transactions = Transactions.NONE;
    private Consumer<Object> eventListener;

    public PotokConfiguration() {
        jobExecutorActivate = true;
        beans = new HashMap<>();
        isMetricsEnabled = false;
        defaultCharset = StandardCharsets.UTF_8;
        history = HISTORY_FULL;
        historyLevel = HistoryLevel.HISTORY_LEVEL_FULL;
        historyLevels = List.of(
                HistoryLevel.HISTORY_LEVEL_NONE,
                HistoryLevel.HISTORY_LEVEL_ACTIVITY,
                HistoryLevel.HISTORY_LEVEL_AUDIT,
                historyLevel);
        commandExecutorTxRequired = Facade.unserved(CommandExecutor.class);
        commandExecutorTxRequiresNew = commandExecutorTxRequired;
    }

    /** Sets the server's address, or those of several nodes with commas between them. */
    public PotokConfiguration setUrl(String url) {
        this.url = url;
        return this;
    }

    /** Sets the API key. */
    public PotokConfiguration setKey(String key) {
        this.key = key;
        return this;
    }

    /** Names the application. Those of one name run the Java code of the models that any of them deployed. */
    public PotokConfiguration setApplication(String application) {
        this.application = application;
        return this;
    }

    /** Limits the threads that run Java code for timers, asynchronous steps and other callers. */
    public PotokConfiguration setMaxThreads(int maxThreads) {
        this.maxThreads = maxThreads;
        return this;
    }

    public PotokConfiguration setTransactions(Transactions transactions) {
        this.transactions = transactions;
        return this;
    }

    /** Has the models that are deployed from now on hand the listener each DelegateExecution and DelegateTask event. */
    public PotokConfiguration setEventListener(Consumer<Object> eventListener) {
        this.eventListener = eventListener;
        return this;
    }

    public Consumer<Object> getEventListener() {
        return eventListener;
    }

    /** Reports whether the server is to follow Camunda's ClockUtil, which only a server for tests does. */
    protected boolean sendsClock() {
        return false;
    }

    /** Returns the engine. With {@code setJobExecutorActivate(false)}, it serves only its own calls. */
    @Override
    public PotokEngine buildProcessEngine() {
        refuseExtensions();
        Client client = new Client(new Client.Settings(url, key, application, sendsClock()), transactions);
        Api api = new Api(client, this);
        client.setHandler(new Invocations(api));
        runtimeService = Facade.of(RuntimeService.class, new Runtimes(api));
        taskService = Facade.of(TaskService.class, new Tasks(api));
        repositoryService = Facade.of(RepositoryService.class, new Repository(api));
        historyService = Facade.of(HistoryService.class, new History(api));
        managementService = Facade.of(ManagementService.class, new Management(api));
        formService = Facade.of(FormService.class, new Forms(api));
        decisionService = Facade.of(DecisionService.class, new Decisions(api));
        externalTaskService = Facade.of(ExternalTaskService.class, new ExternalTasks(api));
        identityService = Facade.of(IdentityService.class, new Identities(api));
        authorizationService = Facade.of(AuthorizationService.class, new Authorizations(api));
        filterService = Facade.of(FilterService.class, new Filters(api));
        caseService = Facade.unserved(CaseService.class);
        PotokEngine engine = new PotokEngine(this, client, new Listeners(client, maxThreads));
        processEngine = engine;
        if (jobExecutorActivate) {
            engine.listen();
        }
        return engine;
    }

    private void refuseExtensions() {
        String names = Stream.of(
                        processEnginePlugins,
                        preParseListeners,
                        postParseListeners,
                        customIncidentHandlers,
                        customJobHandlers)
                .filter(Objects::nonNull)
                .flatMap(List::stream)
                .map(Object::getClass)
                .filter(type -> !BUILT_IN_PLUGINS.contains(type.getSimpleName()))
                .map(Class::getName)
                .collect(Collectors.joining(", "));
        if (!names.isEmpty()) {
            throw new NotServedException(
                    "plugins, parse listeners and handlers that change Camunda's engine: " + names);
        }
    }

    @Override
    protected Collection<? extends CommandInterceptor> getDefaultCommandInterceptorsTxRequired() {
        return List.of();
    }

    @Override
    protected Collection<? extends CommandInterceptor> getDefaultCommandInterceptorsTxRequiresNew() {
        return List.of();
    }
}
