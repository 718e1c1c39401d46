package potok.engine.step;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.variable.Variables;
import org.camunda.bpm.engine.variable.value.SerializableValue;
import org.camunda.bpm.engine.variable.value.TypedValue;
import potok.engine.api.Api;
import potok.engine.api.Decisions;
import potok.engine.value.Values;
import potok.engine.wire.Conversation;
import potok.engine.wire.Frame;
import potok.engine.wire.Json;

/** The scopes that one run of Java code sees, and its changes to them. Changes travel with the next frame. */
final class Invocation implements Conversation.Pending {
    final Api api;
    private final Conversation conversation;
    private final List<Scope> scopes = new ArrayList<>();
    private final List<Mutable> mutables = new ArrayList<>();
    private ArrayNode writes = Json.MAPPER.createArrayNode();
    private boolean closed;

    /** An object in a variable. As in Camunda, changing it changes the variable. */
    private static final class Mutable {
        Scope scope;
        String name;
        TypedValue value;
        JsonNode stored;
    }

    Invocation(Api api, Conversation conversation) {
        this.api = api;
        this.conversation = conversation;
    }

    Scope open(JsonNode description) {
        Scope scope =
                description.has("task") ? new TaskScope(this, description) : new ExecutionScope(this, description);
        scopes.add(scope);
        return scope;
    }

    void close() {
        closed = true;
    }

    boolean isClosed() {
        return closed;
    }

    /** Asks the step something about a scope. */
    JsonNode ask(Scope scope, String operation, Object... arguments) {
        Frame question = Frame.of("ask");
        question.head().set("question", operation(scope, operation, arguments));
        ObjectNode answer = conversation.exchange(question).head();
        if (answer.has("error")) {
            throw new ProcessEngineException(answer.get("error").asText());
        }
        return answer;
    }

    /** Queues a change, after which the other scopes may see something else. */
    void write(Scope scope, String operation, Object... arguments) {
        writes.add(operation(scope, operation, arguments));
        for (Scope other : scopes) {
            if (other != scope) {
                other.forget();
            }
        }
    }

    private ObjectNode operation(Scope scope, String operation, Object... arguments) {
        if (closed) {
            throw new ProcessEngineException(
                    "An execution or a task can be used only while its delegate or listener runs; use the RuntimeService or the TaskService");
        }
        return Json.object(arguments).put("operation", operation).put("scope", scope.number());
    }

    /** Reads a variable. It gives the same object for as long as the variable is not set to another. */
    TypedValue read(Scope scope, String name, JsonNode stored, boolean deserialize) {
        for (Mutable known : mutables) {
            if (known.name.equals(name) && known.stored.get("value").equals(stored.get("value"))) {
                return known.value;
            }
        }
        TypedValue value = api.values().read(stored, deserialize);
        if ("decisionResult".equals(name) && value.isTransient() && value.getValue() instanceof List<?> rows) {
            return Variables.untypedValue(
                    Decisions.result(rows.stream().map(Invocation::row).toList()), true);
        }
        watch(scope, name, value, stored);
        return value;
    }

    private static Map<String, Object> row(Object outputs) {
        Map<String, Object> row = new LinkedHashMap<>();
        ((Map<?, ?>) outputs).forEach((name, value) -> row.put(name.toString(), value));
        return row;
    }

    void watch(Scope scope, String name, TypedValue value, JsonNode stored) {
        if (value instanceof SerializableValue object && object.isDeserialized() && object.getValue() != null) {
            Mutable mutable = new Mutable();
            mutable.scope = scope;
            mutable.name = name;
            mutable.value = value;
            mutable.stored = stored;
            mutables.add(mutable);
        }
    }

    void unwatch(String name) {
        mutables.removeIf(mutable -> mutable.name.equals(name));
    }

    @Override
    public void flush(Frame frame) {
        if (!"ask".equals(frame.head().get("type").textValue())) {
            mutables.forEach(this::saveIfChanged);
        }
        send(frame);
    }

    /** A BPMN error keeps the changes before it. If one cannot be written, the first failure is the one to report. */
    void flushAfterFailure(Frame frame) {
        try {
            flush(frame);
        } catch (ProcessEngineException e) {
            send(frame);
        }
    }

    private void send(Frame frame) {
        if (!writes.isEmpty()) {
            frame.head().set("writes", writes);
            writes = Json.MAPPER.createArrayNode();
        }
    }

    private void saveIfChanged(Mutable mutable) {
        Values values = api.values();
        ObjectNode now = values.write(mutable.value);
        JsonNode text = now.get("value");
        // An object need not be written as it was read, so an untouched copy has the last word.
        if (!text.equals(mutable.stored.get("value"))
                && !text.equals(values.write(values.read(mutable.stored, true)).get("value"))) {
            mutable.stored = now;
            write(mutable.scope, "set", "name", mutable.name, "value", now);
            mutable.scope.forget();
        }
    }

    @Override
    public void forget() {
        scopes.forEach(Scope::forget);
    }
}
