package potok.clients;

import io.camunda.client.CamundaClient;
import io.camunda.client.CamundaClientBuilder;
import io.camunda.client.CredentialsProvider;
import io.camunda.client.api.command.DeployResourceCommandStep1.DeployResourceCommandStep2;
import io.camunda.client.api.command.FinalCommandStep;
import io.camunda.client.api.command.ProblemException;
import io.camunda.client.api.search.enums.ListenerEventType;
import io.camunda.client.api.search.enums.ProcessInstanceState;
import io.camunda.client.api.search.enums.UserTaskState;
import io.camunda.client.api.search.response.SearchResponse;
import io.camunda.client.api.worker.JobHandler;
import java.io.File;
import java.net.URI;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Takes an order through in each tenant: with default settings, or with gRPC and streaming. */
public final class Journey {
  private static final Map<String, String> ENV = System.getenv();
  private static final List<String> TENANTS = List.of(ENV.get("TENANTS").split(","));
  private static final boolean STREAMING = ENV.containsKey("STREAMING");

  public static void main(String[] args) {
    try {
      CamundaClient client = connect();
      expect(1, client.newTopologyRequest().send().join().getBrokers().size());
      work(client, "charge", (jobs, job) -> {
        Map<String, Object> variables = job.getVariablesAsMap();
        if ("expired".equals(variables.get("card"))) {
          jobs.newFailCommand(job).retries(0).errorMessage("the card has expired").send().join();
        } else {
          jobs.newCompleteCommand(job).variable("receipt", "paid " + variables.get("orderId")).send().join();
        }
      });
      if (STREAMING) { // A streaming worker also polls. This stream is alone, so it must deliver.
        client.newStreamJobsCommand().jobType("ship")
            .consumer(job -> client.newThrowErrorCommand(job).errorCode("no-stock").send()).tenantIds(TENANTS).send();
      } else {
        work(client, "ship", (jobs, job) -> jobs.newThrowErrorCommand(job).errorCode("no-stock").send().join());
      }
      work(client, "entering", (jobs, job) -> jobs.newCompleteCommand(job).send().join());
      work(client, "vet", (jobs, job) -> jobs.newCompleteCommand(job).withResult(result ->
          job.getListenerEventType() == ListenerEventType.ASSIGNING
              ? result.forUserTask().correctAssignee("lead")
              : result.forUserTask().deny(true).deniedReason("not signed")).send().join());
      for (String tenant : TENANTS) {
        deploy(client, tenant);
        order(client, tenant);
        quote(client, tenant);
        audit(client, tenant);
        operate(client, tenant);
      }
      if (!STREAMING) {
        Surroundings.visit(client);
      }
    } catch (Exception | AssertionError e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private static CamundaClient connect() {
    CamundaClientBuilder builder = CamundaClient.newClientBuilder()
        .restAddress(URI.create(ENV.get("REST")))
        .grpcAddress(URI.create("http://" + ENV.get("GRPC")));
    if (STREAMING) {
      builder.preferRestOverGrpc(false).defaultJobWorkerStreamEnabled(true);
    }
    if (ENV.containsKey("CLIENT")) {
      builder.credentialsProvider(CredentialsProvider.newCredentialsProviderBuilder()
          .clientId(ENV.get("CLIENT")).clientSecret(ENV.get("SECRET")).audience("zeebe-api")
          .authorizationServerUrl(ENV.get("REST") + "/oauth/token")
          .credentialsCachePath(ENV.get("SCRATCH") + "/credentials").build());
    }
    return builder.build();
  }

  private static void work(CamundaClient client, String type, JobHandler handler) {
    client.newWorker().jobType(type).handler(handler).tenantIds(TENANTS).open();
  }

  private static void deploy(CamundaClient client, String tenant) {
    DeployResourceCommandStep2 deploy = null;
    for (File file : new File(ENV.get("MODELS")).listFiles()) {
      deploy = (deploy == null ? client.newDeployResourceCommand() : deploy).addResourceFile(file.getPath());
    }
    var deployed = deploy.tenantId(tenant).send().join();
    expect(List.of(4, 1, 1), List.of(deployed.getProcesses().size(), deployed.getDecisions().size(), deployed.getForm().size()));
  }

  private static void order(CamundaClient client, String tenant) throws InterruptedException {
    client.newPublishMessageCommand().messageName("paid").correlationKey("7").variable("amount", 12).tenantId(tenant).send().join();
    var started = client.newCreateInstanceCommand().bpmnProcessId("order").latestVersion()
        .variables(Map.of("orderId", "7", "card", "expired", "review", true))
        .tags("web").businessId("order-7").tenantId(tenant).send().join();
    expect("order-7", started.getBusinessId());
    long key = started.getProcessInstanceKey();

    var incident = until(client.newIncidentSearchRequest().filter(f -> f.processInstanceKey(key)));
    expect("the card has expired", incident.getErrorMessage());
    client.newSetVariablesCommand(key).variables(Map.of("card", "new")).send().join();
    client.newUpdateRetriesCommand(incident.getJobKey()).retries(1).send().join();
    client.newResolveIncidentCommand(incident.getIncidentKey()).send().join();

    long task = until(client.newUserTaskSearchRequest()
        .filter(f -> f.processInstanceKey(key).state(UserTaskState.CREATED).candidateGroup("sales"))).getUserTaskKey();
    client.newAssignUserTaskCommand(task).assignee("clerk").send().join();
    client.newUpdateUserTaskCommand(task).priority(80).send().join();
    expect(List.of("sales"), client.newUserTaskGetRequest(task).send().join().getCandidateGroups());
    expect("approval", client.newUserTaskGetFormRequest(task).send().join().getFormId());
    expect("\"Order 7\"", until(client.newUserTaskVariableSearchRequest(task).filter(f -> f.name("title"))).getValue());
    client.newCompleteUserTaskCommand(task).variable("approved", true).send().join();

    var found = client.newProcessInstanceSearchRequest()
        .filter(f -> f.tenantId(tenant).state(ProcessInstanceState.COMPLETED).tags("web").variables(Map.of("amount", "12"))
            .processDefinitionId(id -> id.like("ord*")).startDate(date -> date.gt(OffsetDateTime.now().minusHours(1))))
        .sort(s -> s.startDate().desc()).page(p -> p.limit(5)).send().join();
    expect(key, found.singleItem().getProcessInstanceKey());
    until(client.newElementInstanceSearchRequest().filter(f -> f.processInstanceKey(key)));
    until(client.newVariableSearchRequest().filter(f -> f.processInstanceKey(key)));
    until(client.newCorrelatedMessageSubscriptionSearchRequest().filter(f -> f.processInstanceKey(key)));
  }

  private static void quote(CamundaClient client, String tenant) {
    var result = client.newCreateInstanceCommand().bpmnProcessId("quote").latestVersion().variable("total", 500).tenantId(tenant)
        .withResult().requestTimeout(Duration.ofMinutes(1)).send().join();
    expect(5, result.getVariable("percent"));
    var decision = client.newEvaluateDecisionCommand().decisionId("discount").variable("total", 500).tenantId(tenant).send().join();
    expect("large", decision.getEvaluatedDecisions().get(0).getMatchedRules().get(0).getRuleId());
    client.newBroadcastSignalCommand().signalName("sale").variable("total", 1).tenantId(tenant).send().join();
    expect(true, client.newProcessDefinitionGetXmlRequest(result.getProcessDefinitionKey()).send().join().contains("id=\"quote\""));
    client.newDeleteResourceCommand(result.getProcessDefinitionKey()).send().join();
  }

  private static void audit(CamundaClient client, String tenant) throws InterruptedException {
    long key = client.newCreateInstanceCommand().bpmnProcessId("audit").latestVersion().tenantId(tenant).send().join().getProcessInstanceKey();
    long task = until(client.newUserTaskSearchRequest().filter(f -> f.processInstanceKey(key))).getUserTaskKey();
    client.newUpdateUserTaskCommand(task).candidateUsers("clerk").send().join();
    client.newAssignUserTaskCommand(task).assignee("clerk").send().join();
    try {
      client.newCompleteUserTaskCommand(task).send().join();
      throw new AssertionError("the listener did not deny the completion");
    } catch (ProblemException denial) {
      expect(409, denial.code());
    }
    var corrected = client.newUserTaskGetRequest(task).send().join();
    expect(List.of("lead", List.of("clerk")), List.of(corrected.getAssignee(), corrected.getCandidateUsers()));
  }

  private static void operate(CamundaClient client, String tenant) throws InterruptedException {
    var started = client.newCreateInstanceCommand().bpmnProcessId("order").latestVersion().startBeforeElement("approve")
        .variable("orderId", "8").tenantId(tenant).send().join();
    long key = started.getProcessInstanceKey();
    client.newMigrateProcessInstanceCommand(key).migrationPlan(started.getProcessDefinitionKey())
        .addMappingInstruction("approve", "approve").send().join();
    client.newModifyProcessInstanceCommand(key).moveElements("approve", "payment").withVariables(Map.of("orderId", "9")).send().join();
    expect("9", until(client.newMessageSubscriptionSearchRequest().filter(f -> f.processInstanceKey(key))).getCorrelationKey());
    client.newCancelInstanceCommand(key).send().join();
  }

  /** Repeats a search that has to wait for a worker, and returns its first item. */
  static <T> T until(FinalCommandStep<SearchResponse<T>> search) throws InterruptedException {
    for (; ; Thread.sleep(20)) {
      List<T> items = search.send().join().items();
      if (!items.isEmpty()) {
        return items.get(0);
      }
    }
  }

  static void expect(Object wanted, Object got) {
    if (!Objects.equals(wanted, got)) {
      throw new AssertionError("got " + got + ", want " + wanted);
    }
  }
}
