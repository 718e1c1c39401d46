package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.Date;
import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.runtime.Incident;
import org.camunda.bpm.engine.runtime.Job;
import org.camunda.bpm.engine.task.Task;
import org.camunda.bpm.engine.variable.VariableMap;
import potok.engine.NotServedException;
import potok.engine.wire.Json;

/** A reply's JSON object behind one of Camunda's interfaces of getters and setters. */
class Record implements Facade.Fallback {
    /** The other names that /engine-rest has for a property. */
    private static final Map<String, String> SYNONYMS = Builder.pairs(
            """
            processDefinitionId=definitionId processDefinitionKey=definitionKey createTime=created created=createdDate
            dueDate=due duedate=dueDate followUpDate=followUp resourceName=resource diagramResourceName=diagram
            fullMessage=message durationInMillis=duration incidentStatistics=incidents variableName=name
            activtyInstanceId=activityInstanceId authorizationType=type elementIds=\u0435lementIds initial=isInitial
            variableTypeName=variableType propertyId=fieldId propertyValue=fieldValue""");

    /** What no reply has. It must not throw, because applications hand whole records to Jackson. */
    private static final Map<String, JsonNode> EMPTY = Map.of(
            "User.password",
            NullNode.getInstance(),
            "IdentityLink.id",
            NullNode.getInstance(),
            "Incident.historyConfiguration",
            NullNode.getInstance(),
            "ExternalTask.extensionProperties",
            Json.object());

    final Api api;
    final ObjectNode json;
    private final Class<?> type;
    private boolean executionIsKnown;

    Record(Api api, Class<?> type, ObjectNode json) {
        this.api = api;
        this.type = type;
        this.json = json;
    }

    final String text(String name) {
        return json.path(name).textValue();
    }

    @Override
    public Object call(Method method, Object[] arguments) {
        String name = method.getName().replaceFirst("^(get|set|is|has)", "");
        name = Builder.lowerFirst(name);
        String field = json.has(name) || !SYNONYMS.containsKey(name) ? name : SYNONYMS.get(name);
        if (method.getName().startsWith("set") && arguments.length == 1) {
            json.set(field, Json.of(arguments[0]));
            return this;
        }
        if ("executionId".equals(field)
                && !executionIsKnown
                && json.hasNonNull(field)
                && (type == Task.class || type == Job.class || type == Incident.class)) {
            // A search names the activity instance, which may share its parent's execution.
            JsonNode execution =
                    api.at("GET /execution/{executionId}", text(field)).find();
            json.set(field, execution == null ? json.get(field) : execution.get("id"));
            executionIsKnown = true;
        }
        JsonNode value = json.has(field) ? json.get(field) : lookUp(name);
        if (value == null || arguments.length > 0) {
            throw new NotServedException(method);
        }
        return convert(value, method.getGenericReturnType());
    }

    /** Returns a property that the reply lacks, or null. */
    JsonNode lookUp(String property) {
        return EMPTY.get(type.getSimpleName() + "." + property);
    }

    private Object convert(JsonNode value, Type wanted) {
        if (wanted instanceof ParameterizedType generic && generic.getRawType() == List.class) {
            return value.isNull() ? null : Json.list(value, item -> convert(item, generic.getActualTypeArguments()[0]));
        }
        if (wanted instanceof Class<?> plain && plain.isArray()) {
            Object array = Array.newInstance(plain.getComponentType(), value.size());
            for (int i = 0; i < value.size(); i++) {
                Array.set(array, i, convert(value.get(i), plain.getComponentType()));
            }
            return array;
        } else if (wanted == VariableMap.class) {
            return api.values().readAll(value, json.path(Records.DESERIALIZE).asBoolean(true));
        } else if (wanted instanceof Class<?> plain && plain.isInterface()) {
            return api.record(plain, value);
        } else if (wanted == Date.class) {
            return Json.date(value);
        } else if (wanted == String.class) {
            return value.isNull() ? null : value.asText();
        }
        return Json.MAPPER.convertValue(value, Json.MAPPER.constructType(wanted));
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Record record
                && (json.hasNonNull("id") ? json.get("id").equals(record.json.get("id")) : json.equals(record.json));
    }

    @Override
    public int hashCode() {
        return json.path("id").hashCode();
    }

    @Override
    public String toString() {
        return type.getSimpleName() + "["
                + (json.hasNonNull("id") ? json.get("id").asText() : json) + "]";
    }
}
