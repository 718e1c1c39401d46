package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.exception.DeploymentResourceNotFoundException;
import org.camunda.bpm.engine.exception.NotFoundException;
import org.camunda.bpm.engine.exception.NullValueException;
import org.camunda.bpm.engine.repository.CalledProcessDefinition;
import org.camunda.bpm.engine.repository.DecisionDefinition;
import org.camunda.bpm.engine.repository.DecisionRequirementsDefinition;
import org.camunda.bpm.engine.repository.DeleteProcessDefinitionsSelectBuilder;
import org.camunda.bpm.engine.repository.DeploymentBuilder;
import org.camunda.bpm.engine.repository.ProcessDefinition;
import org.camunda.bpm.engine.repository.Resource;
import org.camunda.bpm.engine.repository.ResourceDefinition;
import org.camunda.bpm.engine.repository.UpdateProcessDefinitionSuspensionStateSelectBuilder;
import org.camunda.bpm.engine.task.IdentityLink;
import org.camunda.bpm.engine.task.IdentityLinkType;
import org.camunda.bpm.model.bpmn.BpmnModelInstance;
import org.camunda.bpm.model.dmn.Dmn;
import org.camunda.bpm.model.dmn.DmnModelInstance;
import potok.engine.wire.Json;

/** Serves {@link RepositoryService}. */
public final class Repository extends Service {
    public Repository(Api api) {
        super(api);
    }

    /**
     * Returns the id of the latest process or decision with a key, if only one tenant has that, or null if none has.
     */
    static String onlyLatest(Api api, String kind, String key) {
        JsonNode latest = api.at("GET /" + kind + "-definition")
                .with("key", key, "latestVersion", true)
                .send();
        if (latest.size() > 1) {
            throw new ProcessEngineException("Cannot resolve a unique " + kind + " definition for key '" + key
                    + "' because it exists for multiple tenants.");
        }
        return latest.path(0).path("id").textValue();
    }

    @Override
    public Object call(Method method, Object[] arguments) {
        return Suspension.serve(api, method, arguments) ? null : super.call(method, arguments);
    }

    public UpdateProcessDefinitionSuspensionStateSelectBuilder updateProcessDefinitionSuspensionState() {
        return Facade.of(
                UpdateProcessDefinitionSuspensionStateSelectBuilder.class, new Suspension(api, "process-definition"));
    }

    public DeploymentBuilder createDeployment() {
        return Facade.of(DeploymentBuilder.class, new Deployer(api));
    }

    public void deleteDeployment(String id, boolean cascade, boolean skipListeners, boolean skipMappings) {
        api.at("DELETE /deployment/{deploymentId}", id)
                .with("cascade", cascade, "skipCustomListeners", skipListeners, "skipIoMappings", skipMappings)
                .find();
    }

    public void deleteDeploymentCascade(String id) {
        deleteDeployment(id, true, false, false);
    }

    public void deleteProcessDefinition(String id, boolean cascade, boolean skipListeners, boolean skipMappings) {
        api.at("DELETE /process-definition/{processDefinitionId}", id)
                .with("cascade", cascade, "skipCustomListeners", skipListeners, "skipIoMappings", skipMappings)
                .send();
    }

    public DeleteProcessDefinitionsSelectBuilder deleteProcessDefinitions() {
        String fields =
                "byIds=processDefinitionIdIn byKey=key withoutTenantId withTenantId=tenantIdIn cascade skipCustomListeners skipIoMappings";
        return Facade.of(DeleteProcessDefinitionsSelectBuilder.class, new Builder(api, fields) {
            public void delete() {
                ObjectNode criteria =
                        body.deepCopy().retain("processDefinitionIdIn", "key", "withoutTenantId", "tenantIdIn");
                if (!criteria.hasNonNull("key")
                        && criteria.path("processDefinitionIdIn").isEmpty()) {
                    throw new NullValueException("'processDefinitionKey' or 'processDefinitionIds' cannot be null");
                }
                JsonNode found =
                        api.at("GET /process-definition").body(criteria).send();
                if (found.isEmpty()) {
                    throw new NotFoundException("No process definition found with " + criteria);
                }
                found.forEach(definition -> deleteProcessDefinition(
                        definition.get("id").asText(),
                        body.has("cascade"),
                        body.has("skipCustomListeners"),
                        body.has("skipIoMappings")));
            }
        });
    }

    public List<Resource> getDeploymentResources(String id) {
        JsonNode found = api.at("GET /deployment/{deploymentId}/resources", id).find();
        return found == null ? new ArrayList<>() : api.records(Resource.class, found);
    }

    public List<String> getDeploymentResourceNames(String id) {
        return getDeploymentResources(id).stream()
                .map(Resource::getName)
                .sorted()
                .collect(Collectors.toList());
    }

    public InputStream getResourceAsStream(String deployment, String name) {
        Api.required("resourceName", name);
        return getDeploymentResources(deployment).stream()
                .filter(resource -> resource.getName().equals(name))
                .map(resource -> new ByteArrayInputStream(resource.getBytes()))
                .findFirst()
                .orElseThrow(() -> new DeploymentResourceNotFoundException(
                        "no resource found with name '" + name + "' in deployment '" + deployment + "'"));
    }

    public InputStream getResourceAsStreamById(String deployment, String id) {
        return api.at("GET /deployment/{deploymentId}/resources/{resourceId}/data", deployment, id).stream();
    }

    private InputStream file(ResourceDefinition definition) {
        return getResourceAsStream(definition.getDeploymentId(), definition.getResourceName());
    }

    public ProcessDefinition getProcessDefinition(String id) {
        return api.record(
                ProcessDefinition.class,
                api.at("GET /process-definition/{processDefinitionId}", id).send());
    }

    public InputStream getProcessModel(String id) {
        return file(getProcessDefinition(id));
    }

    public InputStream getProcessDiagram(String id) {
        return api.at("GET /process-definition/{processDefinitionId}/diagram", id).stream();
    }

    public BpmnModelInstance getBpmnModelInstance(String id) {
        return api.model(id);
    }

    public List<CalledProcessDefinition> getStaticCalledProcessDefinitions(String id) {
        return api.records(
                CalledProcessDefinition.class,
                api.at("GET /process-definition/{processDefinitionId}/static-called-process-definitions", id)
                        .send());
    }

    /** Returns the candidate starters that the model names. */
    public List<IdentityLink> getIdentityLinksForProcessDefinition(String id) {
        org.camunda.bpm.model.bpmn.instance.Process process =
                api.model(id).getModelElementById(getProcessDefinition(id).getKey());
        BiFunction<String, String, IdentityLink> link = (field, name) -> api.record(
                IdentityLink.class,
                Json.object("type", IdentityLinkType.CANDIDATE, "processDefId", id)
                        .putNull("taskId")
                        .putNull("userId")
                        .putNull("groupId")
                        .put(field, name));
        return Stream.concat(
                        process.getCamundaCandidateStarterUsersList().stream().map(user -> link.apply("userId", user)),
                        process.getCamundaCandidateStarterGroupsList().stream()
                                .map(group -> link.apply("groupId", group)))
                .collect(Collectors.toList());
    }

    public DecisionDefinition getDecisionDefinition(String id) {
        return api.record(
                DecisionDefinition.class,
                api.at("GET /decision-definition/{decisionDefinitionId}", id).send());
    }

    public InputStream getDecisionModel(String id) {
        return file(getDecisionDefinition(id));
    }

    public DmnModelInstance getDmnModelInstance(String id) {
        return Dmn.readModelFromStream(getDecisionModel(id));
    }

    public InputStream getDecisionDiagram(String id) {
        return api.at("GET /decision-definition/{decisionDefinitionId}/diagram", id).stream();
    }

    public DecisionRequirementsDefinition getDecisionRequirementsDefinition(String id) {
        return api.record(
                DecisionRequirementsDefinition.class,
                api.at("GET /decision-requirements-definition/{id}", id).send());
    }

    public InputStream getDecisionRequirementsModel(String id) {
        return file(getDecisionRequirementsDefinition(id));
    }

    public InputStream getDecisionRequirementsDiagram(String id) {
        return api.at("GET /decision-requirements-definition/{id}/diagram", id).stream();
    }

    public void updateProcessDefinitionHistoryTimeToLive(String id, Integer days) {
        api.at("PUT /process-definition/{processDefinitionId}/history-time-to-live", id)
                .body(Json.object("historyTimeToLive", days))
                .send();
    }

    public void updateDecisionDefinitionHistoryTimeToLive(String id, Integer days) {
        api.at("PUT /decision-definition/{decisionDefinitionId}/history-time-to-live", id)
                .body(Json.object("historyTimeToLive", days))
                .send();
    }
}
