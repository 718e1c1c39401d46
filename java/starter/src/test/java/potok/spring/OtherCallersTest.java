package potok.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.awaitility.Awaitility;
import org.camunda.bpm.engine.HistoryService;
import org.camunda.bpm.engine.RuntimeService;
import org.camunda.bpm.engine.runtime.Job;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.camunda.bpm.model.bpmn.builder.AbstractFlowNodeBuilder;
import org.camunda.bpm.model.bpmn.builder.StartEventBuilder;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import potok.engine.PotokConfiguration;
import potok.engine.PotokEngine;
import potok.test.TestServer;

/** Timers and REST clients reach the code of an application without Spring, on a server that runs its own timers. */
class OtherCallersTest {
    private static TestServer server;

    private final Gate gate = new Gate();
    private PotokEngine engine;
    private RuntimeService runtime;

    public static class Gate {
        final Semaphore entered = new Semaphore(0);
        final CountDownLatch open = new CountDownLatch(1);

        public String pass(boolean hang) throws InterruptedException {
            if (hang) {
                entered.release();
                open.await();
            }
            return "passed";
        }
    }

    @BeforeAll
    static void startServer() {
        server = TestServer.start();
        Awaitility.setDefaultTimeout(Duration.ofMinutes(1));
    }

    @AfterAll
    static void stopServer() {
        server.close();
    }

    @BeforeEach
    void connect(TestInfo test) {
        PotokConfiguration configuration =
                new PotokConfiguration().setUrl(server.url()).setApplication(test.getDisplayName());
        configuration.setBeans(Map.of("gate", gate));
        configuration.setJobExecutorActivate(false);
        engine = configuration.buildProcessEngine();
        runtime = engine.getRuntimeService();
    }

    @AfterEach
    void disconnect() {
        gate.open.countDown();
        engine.close();
    }

    private static StartEventBuilder process() {
        return Bpmn.createExecutableProcess("process").startEvent();
    }

    private void deploy(AbstractFlowNodeBuilder<?, ?> model) {
        engine.getRepositoryService()
                .createDeployment()
                .addModelInstance("model.bpmn", model.done())
                .deploy();
    }

    private String start(boolean hang) {
        return runtime.startProcessInstanceByKey("process", Map.of("hang", hang))
                .getId();
    }

    private Job job(String instance) {
        return engine.getManagementService()
                .createJobQuery()
                .processInstanceId(instance)
                .singleResult();
    }

    private static HttpResponse<String> post(String path) throws IOException, InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(URI.create(server.url() + "/engine-rest" + path))
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString("{}"))
                .build();
        return HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    }

    @Test
    void aJobWaitsForItsApplicationWithoutLosingAnAttempt() {
        deploy(process()
                .serviceTask()
                .camundaAsyncBefore()
                .camundaExpression("${gate.pass(hang)}")
                .camundaResultVariable("r")
                .userTask());
        String id = start(false);
        Job waiting = await().until(() -> job(id), job -> job.getExceptionMessage() != null);
        assertThat(waiting.getExceptionMessage()).contains("which is not connected");
        assertThat(waiting.getRetries()).isEqualTo(3);
        engine.listen();
        await().until(() -> "passed".equals(runtime.getVariable(id, "r")));
    }

    @Test
    void aRestClientIsRefusedUntilTheApplicationListens() throws Exception {
        deploy(process()
                .userTask()
                .serviceTask()
                .camundaExpression("${gate.pass(hang)}")
                .camundaResultVariable("r")
                .receiveTask());
        String id = start(false);
        String complete = "/task/"
                + engine.getTaskService()
                        .createTaskQuery()
                        .processInstanceId(id)
                        .singleResult()
                        .getId() + "/complete";
        HttpResponse<String> refused = post(complete);
        assertThat(refused.statusCode()).isEqualTo(503);
        assertThat(refused.body()).contains("which is not connected");
        engine.listen();
        await().until(() -> post(complete).statusCode() == 204);
        assertThat(runtime.getVariable(id, "r")).isEqualTo("passed");
    }

    @Test
    void codeThatHangsHoldsUpNothingAndCanBeCancelled() throws InterruptedException {
        deploy(process()
                .serviceTask()
                .camundaAsyncBefore()
                .camundaExpression("${gate.pass(hang)}")
                .camundaResultVariable("r")
                .userTask());
        engine.listen();
        String hung = start(true);
        assertThat(gate.entered.tryAcquire(1, TimeUnit.MINUTES)).isTrue();
        String other = start(false);
        await().until(() -> "passed".equals(runtime.getVariable(other, "r")));
        assertThat(runtime.getVariables(hung)).containsOnlyKeys("hang");
        runtime.deleteProcessInstance(hung, "it hangs");
        gate.open.countDown();
        engine.stopListening();
        HistoryService history = engine.getHistoryService();
        assertThat(history.createHistoricProcessInstanceQuery()
                        .processInstanceId(hung)
                        .singleResult()
                        .getDeleteReason())
                .isEqualTo("it hangs");
        assertThat(history.createHistoricVariableInstanceQuery()
                        .processInstanceId(hung)
                        .variableName("r")
                        .count())
                .isZero();
    }
}
