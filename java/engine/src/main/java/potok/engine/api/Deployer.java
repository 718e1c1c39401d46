package potok.engine.api;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.exception.NotFoundException;
import org.camunda.bpm.engine.exception.NullValueException;
import org.camunda.bpm.engine.repository.DeploymentWithDefinitions;
import org.camunda.bpm.engine.repository.Resource;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.camunda.bpm.model.bpmn.BpmnModelInstance;
import org.camunda.bpm.model.dmn.Dmn;
import org.camunda.bpm.model.dmn.DmnModelInstance;
import org.camunda.commons.utils.IoUtil;
import potok.engine.NotServedException;
import potok.engine.wire.Frame;
import potok.engine.wire.Json;

/** Serves {@link DeploymentBuilder}. */
final class Deployer extends Builder {
    private final Map<String, byte[]> files = new LinkedHashMap<>();

    Deployer(Api api) {
        super(
                api,
                "name=deployment-name source=deployment-source tenantId=tenant-id activateProcessDefinitionsOn=deployment-activation-time");
    }

    public void addInputStream(String name, InputStream content) {
        files.put(
                name, IoUtil.inputStreamAsByteArray(Api.required("inputStream for resource '" + name + "'", content)));
    }

    public void addClasspathResource(String name) throws IOException {
        try (InputStream content =
                Thread.currentThread().getContextClassLoader().getResourceAsStream(name)) {
            if (content == null) {
                throw new NullValueException("resource '" + name + "' not found");
            }
            addInputStream(name, content);
        }
    }

    public void addString(String name, String text) {
        files.put(name, Api.required("text", text).getBytes(StandardCharsets.UTF_8));
    }

    public void addModelInstance(String name, BpmnModelInstance model) {
        addString(name, Bpmn.convertToString(Api.required("modelInstance", model)));
    }

    public void addModelInstance(String name, DmnModelInstance model) {
        addString(name, Dmn.convertToString(Api.required("modelInstance", model)));
    }

    public void addZipInputStream(ZipInputStream zip) {
        try {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                if (!entry.isDirectory()) {
                    files.put(entry.getName(), zip.readAllBytes());
                }
            }
        } catch (IOException e) {
            throw new ProcessEngineException("problem reading zip input stream", e);
        }
    }

    private void copy(String deployment, Function<Resource, String> name, List<String> wanted) {
        List<Resource> found = api.configuration().getRepositoryService().getDeploymentResources(deployment).stream()
                .filter(resource -> wanted == null || wanted.contains(name.apply(resource)))
                .toList();
        if (found.size() < (wanted == null ? 1 : Set.copyOf(wanted).size())) {
            throw new NotFoundException(
                    "Deployment '" + deployment + "' does not have the resources " + Objects.toString(wanted, ""));
        }
        found.forEach(resource -> files.putIfAbsent(resource.getName(), resource.getBytes()));
    }

    public void addDeploymentResources(String deployment) {
        copy(deployment, Resource::getId, null);
    }

    public void addDeploymentResourceById(String deployment, String id) {
        copy(deployment, Resource::getId, List.of(id));
    }

    public void addDeploymentResourcesById(String deployment, List<String> ids) {
        copy(deployment, Resource::getId, ids);
    }

    public void addDeploymentResourceByName(String deployment, String name) {
        copy(deployment, Resource::getName, List.of(name));
    }

    public void addDeploymentResourcesByName(String deployment, List<String> names) {
        copy(deployment, Resource::getName, names);
    }

    public void nameFromDeployment(String deployment) {
        body.set(
                "deployment-name",
                api.at("GET /deployment/{deploymentId}", deployment).send().get("name"));
    }

    public void enableDuplicateFiltering(boolean changedOnly) {
        body.put("enable-duplicate-filtering", true).put("deploy-changed-only", changedOnly);
    }

    public Collection<String> getResourceNames() {
        return files.keySet();
    }

    public DeploymentWithDefinitions deploy() {
        return deployWithResult();
    }

    public DeploymentWithDefinitions deployWithResult() {
        Map<List<String>, byte[]> parts = new LinkedHashMap<>();
        files.forEach((name, bytes) -> {
            if (name.matches(".*\\.cmmn(1[01]\\.xml)?")) {
                throw new NotServedException("CMMN, which is what " + name + " holds");
            }
            parts.put(List.of("file", name), bytes);
        });
        body.properties().removeIf(field -> field.getValue().isNull());
        body.put("potok-events", api.configuration().getEventListener() != null);
        body.put("potok-retry-cycle", Objects.toString(api.configuration().getFailedJobRetryTimeCycle(), ""));
        Frame response = api.at("POST /deployment/create").form(body, parts).send(false);
        ObjectNode reply = (ObjectNode) Json.parse(response.body());
        reply.properties().stream()
                .filter(field -> field.getKey().startsWith("deployed")
                        && field.getValue().isObject())
                .forEach(field -> field.setValue(Json.of(Json.list(field.getValue(), Function.identity()))));
        return api.record(DeploymentWithDefinitions.class, reply);
    }
}
