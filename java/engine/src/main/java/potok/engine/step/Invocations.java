package potok.engine.step;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.ZonedDateTime;
import java.util.Collection;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.impl.context.Context;
import org.camunda.bpm.engine.impl.identity.Authentication;
import org.camunda.bpm.engine.variable.VariableMap;
import potok.engine.NotServedException;
import potok.engine.api.Api;
import potok.engine.value.Document;
import potok.engine.wire.Client;
import potok.engine.wire.Conversation;
import potok.engine.wire.Frame;
import potok.engine.wire.Json;

/** Runs what a step asks of Java: delegates, listeners, expressions and scripts. */
public final class Invocations implements Client.Handler {
    private final Api api;
    private final Delegates delegates;
    private final Scripts scripts;

    public Invocations(Api api) {
        this.api = api;
        delegates = new Delegates(api);
        scripts = new Scripts(api);
    }

    @Override
    public Frame invoke(Conversation conversation, ObjectNode frame) {
        Invocation invocation = new Invocation(api, conversation);
        Conversation.Pending outer = conversation.enter(invocation);
        ThreadLocal<Authentication> authentication = api.client().authentication();
        Authentication before = authentication.get();
        if (before == null && frame.has("user")) {
            authentication.set(
                    new Authentication(frame.get("user").asText(), Json.list(frame.path("groups"), JsonNode::asText)));
        }
        Context.setProcessEngineConfiguration(api.configuration());
        Frame result = Frame.of("result");
        try {
            conversation.beginTransaction();
            run(invocation, frame, result.head());
            invocation.flush(result);
        } catch (Exception | Error e) {
            invocation.flushAfterFailure(result);
            Throwable unchecked = Failures.asCamundaThrows(e, frame);
            result.head()
                    .set("failure", Failures.describe(e, unchecked).put("number", conversation.remember(unchecked)));
        } finally {
            Context.removeProcessEngineConfiguration();
            invocation.close();
            conversation.enter(outer);
        }
        return result;
    }

    private void run(Invocation invocation, JsonNode frame, ObjectNode result) throws Exception {
        JsonNode call = frame.get("call");
        List<Scope> scopes = Json.list(frame.get("scopes"), invocation::open);
        Scope scope = scopes.get(0);
        String source = call.path("source").asText();
        Object value = null;
        switch (call.path("kind").asText()) {
            case "class", "delegateExpression" -> {
                VariableMap mapped = delegates.run(call, scopes);
                result.set("variables", api.values().writeAll(mapped));
            }
            case "expression" -> value = api.expressions().evaluate(source, scope, entries(arguments(frame)));
            case "variable" -> value = scope.getVariable(source);
            case "script" -> {
                if (!scripts.supports(call.path("language").asText())
                        && call.path("optional").asBoolean()) {
                    result.put("declined", true);
                    return;
                }
                value = scripts.run(call, scope);
            }
            case "list" -> value = arguments(frame);
            case "map" -> value = entries(arguments(frame));
            case "event" ->
                Optional.ofNullable(api.configuration().getEventListener())
                        .ifPresent(listener -> listener.accept(scope));
            default -> throw new NotServedException("the invocation " + call + " with this version of the starter");
        }
        switch (call.path("want").asText()) {
            case "value" -> result.set("value", api.values().write(value));
            case "text" -> result.set("value", api.values().write(text(value)));
            case "json" -> {
                Document document = Document.of(value);
                result.set("value", Json.object("type", "Json", "value", document.json()));
                result.set("dates", Json.of(document.dates()));
            }
            case "items" -> result.set("items", Json.of(items(value, source)));
            default -> {
                /* The value is not used, so it need not be serialisable. */
            }
        }
    }

    private List<Object> arguments(JsonNode frame) {
        return Json.list(
                frame.path("arguments"),
                argument -> api.values().read(argument, true).getValue());
    }

    private static Map<String, Object> entries(List<Object> keysAndValues) {
        Map<String, Object> map = new TreeMap<>();
        for (int i = 0; i < keysAndValues.size(); i += 2) {
            map.put(String.valueOf(keysAndValues.get(i)), keysAndValues.get(i + 1));
        }
        return map;
    }

    /** A date or a span of time of any library is wanted as ISO 8601. */
    private static Object text(Object value) {
        if (value instanceof ZonedDateTime zoned) {
            return zoned.toOffsetDateTime().toString();
        }
        return value == null || value instanceof Date ? value : value.toString();
    }

    private List<ObjectNode> items(Object value, String source) {
        if (!(value instanceof Collection<?> collection)) {
            throw new ProcessEngineException(
                    "ENGINE-02024 Expression '" + source + "' didn't resolve to type 'Collection'.");
        }
        return collection.stream().map(api.values()::write).toList();
    }
}
