package potok.engine.step;

import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.camunda.bpm.engine.ArtifactFactory;
import org.camunda.bpm.engine.ClassLoadingException;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.delegate.DelegateExecution;
import org.camunda.bpm.engine.delegate.DelegateTask;
import org.camunda.bpm.engine.delegate.DelegateVariableMapping;
import org.camunda.bpm.engine.delegate.ExecutionListener;
import org.camunda.bpm.engine.delegate.Expression;
import org.camunda.bpm.engine.delegate.JavaDelegate;
import org.camunda.bpm.engine.delegate.TaskListener;
import org.camunda.bpm.engine.impl.pvm.delegate.ActivityBehavior;
import org.camunda.bpm.engine.variable.VariableMap;
import org.camunda.bpm.engine.variable.Variables;
import potok.engine.NotServedException;
import potok.engine.api.Api;
import potok.engine.value.JavaSerialization;

/** Finds the object that a class name or a delegate expression stands for, injects its fields, and calls it. */
final class Delegates {
    private final Api api;

    Delegates(Api api) {
        this.api = api;
    }

    /** Returns the variables for the called process if the delegate maps those, and otherwise null. */
    VariableMap run(JsonNode call, List<Scope> scopes) throws Exception {
        Scope scope = scopes.get(0);
        String source = call.path("source").asText();
        Object delegate = "class".equals(call.path("kind").asText())
                ? instantiate(source)
                : api.expressions().evaluate(source, scope);
        if (delegate != null) {
            call.path("fields")
                    .forEach(field -> inject(delegate, field.get("name").asText(), expression(field)));
        }
        String role = call.path("role").asText();
        switch (role) {
            case "taskListener" -> as(TaskListener.class, delegate, source).notify((DelegateTask) scope);
            case "mapInput" -> {
                VariableMap variables = Variables.createVariables();
                map(
                        as(DelegateVariableMapping.class, delegate, source),
                        mapping -> mapping.mapInputVariables((DelegateExecution) scope, variables));
                return variables;
            }
            case "mapOutput" ->
                map(
                        as(DelegateVariableMapping.class, delegate, source),
                        mapping -> mapping.mapOutputVariables((DelegateExecution) scope, scopes.get(1)));
            default -> {
                if ("executionListener".equals(role)
                        && !(delegate instanceof JavaDelegate && !(delegate instanceof ExecutionListener))) {
                    as(ExecutionListener.class, delegate, source).notify((DelegateExecution) scope);
                } else {
                    as(JavaDelegate.class, delegate, source).execute((DelegateExecution) scope);
                }
            }
        }
        return null;
    }

    private static void map(DelegateVariableMapping mapping, Consumer<DelegateVariableMapping> half) {
        try {
            half.accept(mapping);
        } catch (RuntimeException e) {
            throw new ProcessEngineException(e.toString(), e);
        }
    }

    private static <T> T as(Class<T> type, Object delegate, String source) {
        if (delegate instanceof ActivityBehavior && !type.isInstance(delegate)) {
            throw new NotServedException(
                    source + ", an ActivityBehavior of Camunda's engine; make it a JavaDelegate, or a receive task");
        }
        if (!type.isInstance(delegate)) {
            throw new ProcessEngineException(source + " did not resolve to an implementation of " + type);
        }
        return type.cast(delegate);
    }

    private Object instantiate(String name) {
        try {
            Class<?> type = JavaSerialization.load(name);
            ArtifactFactory factory = api.configuration().getArtifactFactory();
            return factory != null
                    ? factory.getArtifact(type)
                    : type.getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException | RuntimeException e) {
            Exception cause = e instanceof ClassNotFoundException
                    ? new ClassLoadingException(
                            "ENGINE-09017 Cannot load class '" + name + "': " + e.getMessage(), name, e)
                    : e;
            throw new ProcessEngineException(
                    "ENGINE-09008 Exception while instantiating class '" + name + "': " + cause.getMessage(), cause);
        }
    }

    private Expression expression(JsonNode field) {
        return api.expressions()
                .field(field.path("text").asText(), field.path("literal").asBoolean());
    }

    /** Prefers a setter to the field itself. */
    private static void inject(Object target, String name, Expression value) {
        String setter = "set" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
        try {
            for (Method method : target.getClass().getMethods()) {
                if (method.getName().equals(setter)
                        && method.getParameterCount() == 1
                        && method.getParameterTypes()[0].isInstance(value)) {
                    method.trySetAccessible();
                    method.invoke(target, value);
                    return;
                }
            }
            Field field = field(target.getClass(), name);
            field.setAccessible(true);
            field.set(target, value);
        } catch (ReflectiveOperationException | IllegalArgumentException e) {
            throw new ProcessEngineException(
                    "Cannot inject the field '" + name + "' of " + target.getClass() + ": " + e, e);
        }
    }

    private static Field field(Class<?> owner, String name) {
        return Stream.<Class<?>>iterate(owner, Objects::nonNull, Class::getSuperclass)
                .flatMap(type -> Arrays.stream(type.getDeclaredFields()))
                .filter(field -> field.getName().equals(name))
                .findFirst()
                .orElseThrow(() -> new ProcessEngineException(
                        "Field definition uses unexisting field '" + name + "' on class " + owner.getName()));
    }
}
