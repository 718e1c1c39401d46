package potok.engine.step;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collection;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.ProcessEngineServices;
import org.camunda.bpm.engine.delegate.VariableScope;
import org.camunda.bpm.engine.variable.VariableMap;
import org.camunda.bpm.engine.variable.Variables;
import org.camunda.bpm.engine.variable.impl.value.ObjectValueImpl;
import org.camunda.bpm.engine.variable.value.ObjectValue;
import org.camunda.bpm.engine.variable.value.SerializableValue;
import org.camunda.bpm.engine.variable.value.TypedValue;
import org.camunda.bpm.model.bpmn.BpmnModelInstance;
import potok.engine.api.Api;

/** The variables of an execution or a task, as the uncommitted step has them. */
public class Scope implements VariableScope {
    final Invocation invocation;
    private JsonNode description;
    private boolean stale;

    Scope(Invocation invocation, JsonNode description) {
        this.invocation = invocation;
        this.description = description;
    }

    final int number() {
        return description.get("number").asInt();
    }

    final void forget() {
        stale = true;
    }

    /** Returns a part of the description that the step does not change. */
    final String fixed(String name) {
        return description.path(name).textValue();
    }

    final JsonNode current() {
        if (stale) {
            description = invocation.ask(this, "describe").get("scopes").get(0);
            stale = false;
        }
        return description;
    }

    /** Returns the variables by name. The value of a large one is null until it is asked for. */
    private ObjectNode variables(boolean local) {
        return (ObjectNode) (local ? invocation.ask(this, "locals") : current()).get("variables");
    }

    @SuppressWarnings("unchecked")
    private <T extends TypedValue> T read(ObjectNode variables, String name, boolean deserialize) {
        JsonNode stored = variables.get(name);
        if (stored != null && stored.isNull()) {
            stored = invocation.ask(this, "get", "name", name).get("value");
            variables.set(name, stored);
        }
        return stored == null ? null : (T) invocation.read(this, name, stored, deserialize);
    }

    private VariableMap readAll(boolean local, boolean deserialize) {
        ObjectNode variables = variables(local);
        VariableMap all = Variables.createVariables();
        names(variables).forEach(name -> all.putValueTyped(name, read(variables, name, deserialize)));
        return all;
    }

    private static Set<String> names(ObjectNode variables) {
        Set<String> names = new HashSet<>();
        variables.fieldNames().forEachRemaining(names::add);
        return names;
    }

    private void write(String name, Object value, boolean local) {
        ObjectNode stored = invocation.api.values().write(value);
        invocation.write(this, "set", "name", Api.required("variableName", name), "value", stored, "local", local);
        ((ObjectNode) description.get("variables")).set(name, stored);
        invocation.unwatch(name);
        if (value instanceof SerializableValue typed
                && (!(typed instanceof ObjectValue) || typed.getSerializationDataFormat() != null)) {
            invocation.watch(this, name, typed, stored);
        } else if ("Object".equals(stored.path("type").textValue())) {
            JsonNode info = stored.get("valueInfo");
            ObjectValueImpl object = new ObjectValueImpl(
                    value instanceof TypedValue typed ? typed.getValue() : value,
                    stored.path("value").textValue(),
                    info.path("serializationDataFormat").textValue(),
                    info.path("objectTypeName").textValue(),
                    true);
            object.setTransient(info.path("transient").asBoolean());
            invocation.watch(this, name, object, stored);
        }
    }

    private void remove(String name, boolean local) {
        invocation.write(this, "remove", "name", name, "local", local);
        invocation.unwatch(name);
        forget();
    }

    private static Object valueOf(TypedValue typed) {
        return typed == null ? null : typed.getValue();
    }

    @Override
    public String getVariableScopeKey() {
        return "scope";
    }

    @Override
    public Map<String, Object> getVariables() {
        return readAll(false, true);
    }

    @Override
    public VariableMap getVariablesTyped() {
        return readAll(false, true);
    }

    @Override
    public VariableMap getVariablesTyped(boolean deserialize) {
        return readAll(false, deserialize);
    }

    @Override
    public Map<String, Object> getVariablesLocal() {
        return readAll(true, true);
    }

    @Override
    public VariableMap getVariablesLocalTyped() {
        return readAll(true, true);
    }

    @Override
    public VariableMap getVariablesLocalTyped(boolean deserialize) {
        return readAll(true, deserialize);
    }

    @Override
    public Object getVariable(String name) {
        return valueOf(getVariableTyped(name));
    }

    @Override
    public Object getVariableLocal(String name) {
        return valueOf(getVariableLocalTyped(name));
    }

    @Override
    public <T extends TypedValue> T getVariableTyped(String name) {
        return getVariableTyped(name, true);
    }

    @Override
    public <T extends TypedValue> T getVariableTyped(String name, boolean deserialize) {
        return read(variables(false), name, deserialize);
    }

    @Override
    public <T extends TypedValue> T getVariableLocalTyped(String name) {
        return getVariableLocalTyped(name, true);
    }

    @Override
    public <T extends TypedValue> T getVariableLocalTyped(String name, boolean deserialize) {
        return read(variables(true), name, deserialize);
    }

    @Override
    public Set<String> getVariableNames() {
        return names(variables(false));
    }

    @Override
    public Set<String> getVariableNamesLocal() {
        return names(variables(true));
    }

    @Override
    public void setVariable(String name, Object value) {
        write(name, value, false);
    }

    @Override
    public void setVariableLocal(String name, Object value) {
        write(name, value, true);
    }

    @Override
    public void setVariables(Map<String, ?> variables) {
        writeAll(variables, false);
    }

    @Override
    public void setVariablesLocal(Map<String, ?> variables) {
        writeAll(variables, true);
    }

    private void writeAll(Map<String, ?> variables, boolean local) {
        if (variables != null) {
            for (String name : variables.keySet()) {
                write(
                        name,
                        variables instanceof VariableMap typed ? typed.getValueTyped(name) : variables.get(name),
                        local);
            }
        }
    }

    @Override
    public boolean hasVariables() {
        return !variables(false).isEmpty();
    }

    @Override
    public boolean hasVariablesLocal() {
        return !variables(true).isEmpty();
    }

    @Override
    public boolean hasVariable(String name) {
        return variables(false).has(name);
    }

    @Override
    public boolean hasVariableLocal(String name) {
        return variables(true).has(name);
    }

    @Override
    public void removeVariable(String name) {
        remove(name, false);
    }

    @Override
    public void removeVariableLocal(String name) {
        remove(name, true);
    }

    @Override
    public void removeVariables(Collection<String> names) {
        names.forEach(this::removeVariable);
    }

    @Override
    public void removeVariablesLocal(Collection<String> names) {
        names.forEach(this::removeVariableLocal);
    }

    /** As in Camunda, it removes only this scope's own. */
    @Override
    public void removeVariables() {
        removeVariablesLocal();
    }

    @Override
    public void removeVariablesLocal() {
        removeVariablesLocal(getVariableNamesLocal());
    }

    // An execution and a task both have these.

    public String getProcessInstanceId() {
        return fixed("instance");
    }

    public String getProcessDefinitionId() {
        return fixed("definition");
    }

    public String getTenantId() {
        return fixed("tenant");
    }

    public String getEventName() {
        return fixed("event");
    }

    public ProcessEngine getProcessEngine() {
        return invocation.api.configuration().getProcessEngine();
    }

    public ProcessEngineServices getProcessEngineServices() {
        return getProcessEngine();
    }

    public BpmnModelInstance getBpmnModelInstance() {
        return invocation.api.model(getProcessDefinitionId());
    }

    /** Returns another scope of the step, or null. */
    final ExecutionScope related(String relation, String element) {
        JsonNode found = invocation.ask(this, relation, "name", element).path("scopes");
        return found.isEmpty() ? null : (ExecutionScope) invocation.open(found.get(0));
    }
}
