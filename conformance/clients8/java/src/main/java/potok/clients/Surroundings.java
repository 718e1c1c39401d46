package potok.clients;

import static potok.clients.Journey.expect;
import static potok.clients.Journey.until;

import io.camunda.client.CamundaClient;
import io.camunda.client.api.search.enums.BatchOperationState;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** Makes the calls that connectors, tests and operators make beside their processes. */
final class Surroundings {
  static void visit(CamundaClient client) throws IOException, InterruptedException {
    var document = client.newCreateDocumentCommand().content("{\"a\": 1}").fileName("a.json")
        .contentType("application/json").customMetadata("pages", 2).send().join();
    expect(Map.of("pages", 2), document.getMetadata().getCustomProperties());
    expect("{\"a\": 1}", new String(client.newDocumentContentGetRequest(document).send().join().readAllBytes()));
    expect(true, client.newCreateDocumentLinkCommand(document).send().join().getUrl().startsWith("http://"));
    client.newDeleteDocumentCommand(document).send().join();
    var several = client.newCreateDocumentBatchCommand()
        .addDocument().content("one").fileName("1.txt").contentType("text/plain").done()
        .addDocument().content("three").fileName("3.txt").done().send().join().getCreatedDocuments();
    expect(List.of("1.txt", 5L), List.of(several.get(0).getMetadata().getFileName(), several.get(1).getMetadata().getSize()));

    client.newPinClockCommand().time(Instant.parse("2040-01-01T12:00:00Z")).send().join();
    expect(2041, client.newEvaluateExpressionCommand().expression("=now().year + n").variables(Map.of("n", 1))
        .send().join().getResult());
    client.newResetClockCommand().send().join();

    long key = client.newCreateInstanceCommand().bpmnProcessId("order").latestVersion().startBeforeElement("payment")
        .variable("orderId", "10").send().join().getProcessInstanceKey();
    var waiting = client.newProcessDefinitionMessageSubscriptionStatisticsRequest().page(p -> p.limit(200)).send().join();
    expect(1L, waiting.items().get(0).getActiveSubscriptions());
    expect(List.of(), client.newProcessDefinitionMessageSubscriptionStatisticsRequest()
        .page(p -> p.limit(200).after(waiting.page().endCursor())).send().join().items());

    String batch = client.newCreateBatchOperationCommand().processInstanceCancel().filter(f -> f.processInstanceKey(key))
        .send().join().getBatchOperationKey();
    until(client.newBatchOperationSearchRequest().filter(f -> f.batchOperationKey(batch).state(BatchOperationState.COMPLETED)));
    expect(1, client.newBatchOperationGetRequest(batch).send().join().getOperationsCompletedCount());
    expect(key, until(client.newBatchOperationItemsSearchRequest().filter(f -> f.batchOperationKey(batch))).getProcessInstanceKey());
  }
}
