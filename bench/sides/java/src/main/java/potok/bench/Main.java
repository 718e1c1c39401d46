package potok.bench;

import com.zaxxer.hikari.HikariDataSource;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.camunda.bpm.engine.HistoryService;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.ProcessEngineConfiguration;
import org.camunda.bpm.engine.delegate.DelegateExecution;
import org.camunda.bpm.engine.delegate.JavaDelegate;
import org.camunda.bpm.engine.impl.cfg.StandaloneProcessEngineConfiguration;
import org.camunda.bpm.engine.impl.persistence.StrongUuidGenerator;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.camunda.bpm.model.bpmn.builder.AbstractFlowNodeBuilder;
import potok.engine.PotokConfiguration;

/**
 * Has callers start instances that run three delegates, one after another. The arguments are the number of callers, and
 * Potok's address or the JDBC URL for an embedded Camunda.
 *
 * <p>For each line of its input, it prints the number of instances since the line before, and their median and 99th
 * percentile in nanoseconds. At the end of the input, it checks that history has every instance.
 */
public final class Main {
    private static final int STEPS = 3;

    private final ProcessEngine engine;
    private final AtomicLong started = new AtomicLong();
    private final List<Long> latencies = new ArrayList<>();
    private volatile boolean over;

    /** Adds one to the counter. */
    public static final class Step implements JavaDelegate {
        @Override
        public void execute(DelegateExecution execution) {
            execution.setVariable("counter", (Long) execution.getVariable("counter") + 1);
        }
    }

    private Main(ProcessEngine engine) {
        this.engine = engine;
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            System.exit(1);
        });
        ProcessEngineConfiguration configuration =
                args[1].startsWith("jdbc:") ? camunda(args[1]) : new PotokConfiguration().setUrl(args[1]);
        new Main(configuration.setJobExecutorActivate(false).buildProcessEngine()).run(Integer.parseInt(args[0]));
        System.exit(0);
    }

    /** It has the ids and the history level of Camunda's starter, and a pool as large as Potok's two together. */
    private static ProcessEngineConfiguration camunda(String url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(18);
        return new StandaloneProcessEngineConfiguration()
                .setIdGenerator(new StrongUuidGenerator())
                .setDataSource(pool)
                .setDatabaseSchemaUpdate(ProcessEngineConfiguration.DB_SCHEMA_UPDATE_TRUE)
                .setHistory(ProcessEngineConfiguration.HISTORY_FULL);
    }

    private void run(int callers) throws IOException, InterruptedException {
        AbstractFlowNodeBuilder<?, ?> model =
                Bpmn.createExecutableProcess("delegates").startEvent();
        for (int i = 0; i < STEPS; i++) {
            model = model.serviceTask().camundaClass(Step.class);
        }
        engine.getRepositoryService()
                .createDeployment()
                .addModelInstance("delegates.bpmn", model.endEvent().done())
                .deploy();
        List<Thread> threads =
                Stream.generate(() -> new Thread(this::call)).limit(callers).toList();
        threads.forEach(Thread::start);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        while (in.readLine() != null) {
            report();
        }
        over = true;
        for (Thread thread : threads) {
            thread.join();
        }
        check();
    }

    private void call() {
        while (!over) {
            long began = System.nanoTime();
            long n = started.incrementAndGet();
            engine.getRuntimeService().startProcessInstanceByKey("delegates", "n-" + n, Map.of("counter", n));
            synchronized (latencies) {
                latencies.add(System.nanoTime() - began);
            }
        }
    }

    private void report() {
        long[] sorted;
        synchronized (latencies) {
            sorted = latencies.stream().mapToLong(Long::longValue).toArray();
            latencies.clear();
        }
        Arrays.sort(sorted);
        System.out.println(
                sorted.length == 0
                        ? "0 0 0"
                        : sorted.length + " " + sorted[sorted.length / 2] + " " + sorted[sorted.length * 99 / 100]);
    }

    /** Both engines must have kept each instance, its elements, and every value of its variable. */
    private void check() {
        HistoryService history = engine.getHistoryService();
        String last = history.createHistoricProcessInstanceQuery()
                .processInstanceBusinessKey("n-" + started.get())
                .singleResult()
                .getId();
        List<Object> kept = List.of(
                history.createHistoricProcessInstanceQuery().finished().count(),
                history.createHistoricActivityInstanceQuery()
                        .processInstanceId(last)
                        .count(),
                history.createHistoricDetailQuery().processInstanceId(last).count(),
                history.createHistoricVariableInstanceQuery()
                        .processInstanceId(last)
                        .singleResult()
                        .getValue());
        List<Object> expected = List.of(started.get(), STEPS + 2L, STEPS + 1L, started.get() + STEPS);
        if (!kept.equals(expected)) {
            throw new IllegalStateException(
                    "The instances, elements, updates and last value in history are " + kept + ", not " + expected);
        }
    }
}
