package potok.engine.step;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import javax.script.ScriptException;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.delegate.BpmnError;
import org.camunda.bpm.impl.juel.jakarta.el.PropertyNotFoundException;
import potok.engine.wire.Json;

/** What Camunda makes of an exception from Java code. */
final class Failures {
    private Failures() {}

    /** Returns the unchecked exception that the caller gets if the model does not catch it. */
    static Throwable asCamundaThrows(Throwable thrown, JsonNode invocation) {
        JsonNode scope = invocation.path("scopes").path(0);
        if (thrown instanceof Error) {
            return thrown;
        } else if (scope.has("task")) {
            return new ProcessEngineException(
                    "ENGINE-03051 There was an exception while invoking the TaskListener. Message: '"
                            + thrown.getMessage() + "'",
                    thrown);
        } else if (thrown instanceof RuntimeException) {
            return thrown;
        }
        String what = scope.has("event")
                ? "event listener "
                : "activity <" + scope.path("elementType").asText() + " id=\""
                        + scope.path("element").asText() + "\" ...>";
        return new ProcessEngineException("couldn't execute " + what + ": " + thrown.getMessage(), thrown);
    }

    static ObjectNode describe(Throwable thrown, Throwable forCaller) {
        StringWriter trace = new StringWriter();
        forCaller.printStackTrace(new PrintWriter(trace));
        ObjectNode failure = Json.object(
                "text",
                Objects.toString(forCaller.getMessage(), forCaller.toString()),
                "message",
                thrown.getMessage(),
                "trace",
                trace.toString());
        Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        for (Throwable cause = thrown; cause != null && seen.add(cause); cause = cause.getCause()) {
            if (cause instanceof BpmnError error) {
                return failure.put("code", error.getErrorCode()).put("message", error.getMessage());
            }
        }
        failure.put("unknownName", thrown.getCause() instanceof PropertyNotFoundException);
        return failure.set("classes", Json.of(catchableAs(thrown)));
    }

    /** Returns the error codes that catch an exception: the names of its class and superclasses. */
    private static List<String> catchableAs(Throwable thrown) {
        List<String> names = new ArrayList<>();
        if (thrown instanceof Error || thrown instanceof ProcessEngineException && thrown.getCause() == null) {
            return names;
        }
        Throwable inner = thrown;
        while ((inner instanceof ProcessEngineException || inner instanceof ScriptException)
                && inner.getCause() != null) {
            inner = inner.getCause();
        }
        for (Class<?> type = inner.getClass(); type != null; type = type.getSuperclass()) {
            names.add(type.getName());
        }
        return names;
    }
}
