package potok.clients;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.camunda.bpm.client.ExternalTaskClient;
import org.camunda.bpm.client.exception.NotFoundException;
import org.camunda.bpm.client.interceptor.auth.BasicAuthProvider;
import org.camunda.bpm.client.task.ExternalTask;
import org.camunda.bpm.client.task.ExternalTaskService;
import org.camunda.bpm.client.variable.ClientValues;
import org.camunda.bpm.client.variable.value.JsonValue;
import org.camunda.bpm.engine.variable.Variables;
import org.camunda.bpm.engine.variable.value.FileValue;

/** Works two parcels with Camunda's Java client: refuses one, and fails the other once. */
public final class Worker {
  private static final CountDownLatch LEFT = new CountDownLatch(2);

  public static void main(String[] args) throws Exception {
    ExternalTaskClient client = ExternalTaskClient.create()
        .baseUrl(System.getenv("ENGINE"))
        .addInterceptor(new BasicAuthProvider(System.getenv("USER_NAME"), System.getenv("PASSWORD")))
        .asyncResponseTimeout(500)
        .disableBackoffStrategy()
        .build();
    client.subscribe("weigh").includeExtensionProperties(true).processDefinitionKey("parcel").handler((task, service) -> {
      try {
        weigh(task, service);
      } catch (Exception | AssertionError e) {
        e.printStackTrace();
        System.exit(1);
      }
    }).open();
    LEFT.await();
    System.exit(0);
  }

  private static void weigh(ExternalTask task, ExternalTaskService service) throws Exception {
    Date due = Date.from(Instant.parse("2030-03-01T09:30:00Z"));
    assert task.getExtensionProperty("unit").equals("kg");
    assert task.getVariable("to").equals("Zoë");
    assert task.getVariable("due").equals(due);
    assert task.<JsonValue>getVariableTyped("size").getValue().equals("{\"cm\":[10,20]}");
    assert new String(task.<FileValue>getVariableTyped("note").getValue().readAllBytes(), UTF_8).equals("fragile");
    if (task.getBusinessKey().equals("heavy")) {
      service.handleBpmnError(task, "heavy", "too heavy");
    } else if (task.getRetries() == null) {
      try {
        service.complete("1", Map.of(), Map.of());
        throw new AssertionError("an unknown task was completed");
      } catch (NotFoundException expected) {
        service.setVariables(task, Map.of("tags", new ArrayList<>(List.of("a", "b"))));
      }
      service.handleFailure(task, "no scale", "it is off", 2, 0);
      return;
    } else {
      assert task.getRetries() == 2 && task.getErrorDetails().equals("it is off");
      assert task.getVariable("tags").equals(List.of("a", "b"));
      service.extendLock(task, 60_000);
      service.lock(task, 60_000);
      service.complete(task, Map.of("weight", 1.5, "box", ClientValues.jsonValue("{\"open\":false}"), "sent", due,
          "label", Variables.fileValue("label.txt").file("to Zoë".getBytes(UTF_8)).create()));
    }
    LEFT.countDown();
  }
}
