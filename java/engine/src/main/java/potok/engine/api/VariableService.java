package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import org.camunda.bpm.engine.variable.VariableMap;
import org.camunda.bpm.engine.variable.value.TypedValue;

/** The methods for variables, which the runtime service and the task service share. */
class VariableService extends Service {
    private final String visible;
    private final String local;

    VariableService(Api api, String visible, String local) {
        super(api);
        this.visible = visible;
        this.local = local;
    }

    private VariableMap read(String path, String id, Collection<String> names, boolean deserialize) {
        ObjectNode all = (ObjectNode)
                api.at("GET " + path, id).with("deserializeValues", false).send();
        if (names != null && !names.isEmpty()) {
            all.retain(names);
        }
        all.properties().forEach(variable -> fetchFile(path, id, variable.getKey(), variable.getValue()));
        return api.values().readAll(all, deserialize);
    }

    private TypedValue read(String path, String id, String name, boolean deserialize) {
        Api.required("variableName", name);
        JsonNode variable = api.at("GET " + path + "/{variableName}", id, name)
                .with("deserializeValue", false)
                .find();
        if (variable == null) {
            // The reply is the same if the scope is missing, and that is an error.
            return read(path, id, Set.of(name), deserialize).getValueTyped(name);
        }
        fetchFile(path, id, name, variable);
        return api.values().read(variable, deserialize);
    }

    private void fetchFile(String path, String id, String name, JsonNode variable) {
        if ("File".equals(variable.path("type").asText())) {
            ((ObjectNode) variable)
                    .put(
                            "value",
                            api.at("GET " + path + "/{variableName}/data", id, name)
                                    .send(false)
                                    .body());
        }
    }

    private void write(String path, String id, Map<String, ?> variables, Collection<String> removed) {
        api.at("POST " + path, id)
                .body(api.body("modifications", variables, "deletions", removed))
                .send();
    }

    private static Object valueOf(TypedValue typed) {
        return typed == null ? null : typed.getValue();
    }

    private static Map<String, Object> one(String name, Object value) {
        return Collections.singletonMap(Api.required("variableName", name), value);
    }

    public Map<String, Object> getVariables(String id, Collection<String> names) {
        return read(visible, id, names, true);
    }

    public Map<String, Object> getVariablesLocal(String id, Collection<String> names) {
        return read(local, id, names, true);
    }

    public VariableMap getVariablesTyped(String id) {
        return getVariablesTyped(id, null, true);
    }

    public VariableMap getVariablesTyped(String id, Collection<String> names, boolean deserialize) {
        return read(visible, id, names, deserialize);
    }

    public VariableMap getVariablesLocalTyped(String id) {
        return getVariablesLocalTyped(id, null, true);
    }

    public VariableMap getVariablesLocalTyped(String id, Collection<String> names, boolean deserialize) {
        return read(local, id, names, deserialize);
    }

    public Object getVariable(String id, String name) {
        return valueOf(getVariableTyped(id, name));
    }

    public Object getVariableLocal(String id, String name) {
        return valueOf(getVariableLocalTyped(id, name));
    }

    public TypedValue getVariableTyped(String id, String name) {
        return read(visible, id, name, true);
    }

    public TypedValue getVariableTyped(String id, String name, boolean deserialize) {
        return read(visible, id, name, deserialize);
    }

    public TypedValue getVariableLocalTyped(String id, String name) {
        return read(local, id, name, true);
    }

    public TypedValue getVariableLocalTyped(String id, String name, boolean deserialize) {
        return read(local, id, name, deserialize);
    }

    public void setVariable(String id, String name, Object value) {
        write(visible, id, one(name, value), null);
    }

    public void setVariableLocal(String id, String name, Object value) {
        write(local, id, one(name, value), null);
    }

    public void setVariables(String id, Map<String, ?> variables) {
        write(visible, id, variables, null);
    }

    public void setVariablesLocal(String id, Map<String, ?> variables) {
        write(local, id, variables, null);
    }

    public void removeVariable(String id, String name) {
        write(visible, id, null, Collections.singleton(name));
    }

    public void removeVariableLocal(String id, String name) {
        write(local, id, null, Collections.singleton(name));
    }

    public void removeVariables(String id, Collection<String> names) {
        write(visible, id, null, names);
    }

    public void removeVariablesLocal(String id, Collection<String> names) {
        write(local, id, null, names);
    }
}
