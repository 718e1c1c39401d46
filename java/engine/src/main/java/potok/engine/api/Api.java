package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.camunda.bpm.engine.exception.NullValueException;
import org.camunda.bpm.engine.query.Query;
import org.camunda.bpm.model.bpmn.Bpmn;
import org.camunda.bpm.model.bpmn.BpmnModelInstance;
import potok.engine.PotokConfiguration;
import potok.engine.step.Expressions;
import potok.engine.value.Values;
import potok.engine.wire.Client;
import potok.engine.wire.Json;

/** What the services share: requests to /engine-rest, and the objects that stand for their replies. */
public final class Api {
    private static final int MAX_MODELS = 1_000;

    private final Client client;
    private final PotokConfiguration configuration;
    private final Values values;
    private final Expressions expressions;
    private final Map<String, BpmnModelInstance> models = new ConcurrentHashMap<>();

    public Api(Client client, PotokConfiguration configuration) {
        this.client = client;
        this.configuration = configuration;
        values = new Values(configuration);
        expressions = new Expressions(this);
    }

    public Client client() {
        return client;
    }

    public PotokConfiguration configuration() {
        return configuration;
    }

    public Values values() {
        return values;
    }

    public Expressions expressions() {
        return expressions;
    }

    public static <T> T required(String name, T value) {
        if (value == null) {
            throw new NullValueException(name + " is null");
        }
        return value;
    }

    /** Begins a request to a route such as "POST /task/{taskId}/claim", with a value for each name in braces. */
    Request at(String route, Object... ids) {
        return new Request(client, route, ids);
    }

    public <T> T record(Class<T> type, JsonNode json) {
        return json == null || json.isNull() ? null : Records.of(this, type, (ObjectNode) json);
    }

    <T> List<T> records(Class<T> type, JsonNode list) {
        return Json.list(list, json -> record(type, json));
    }

    <T> T query(Class<T> type) {
        return Facade.of(type, new Search(this, type));
    }

    /** Returns the model of a process definition, which never changes. */
    public BpmnModelInstance model(String definition) {
        BpmnModelInstance model = models.get(required("processDefinitionId", definition));
        if (model == null) {
            if (models.size() >= MAX_MODELS) {
                models.clear();
            }
            model = Bpmn.readModelFromStream(
                    configuration.getRepositoryService().getProcessModel(definition));
            models.put(definition, model);
        }
        return model;
    }

    /** Writes an argument of a service or a builder as a request's body has it. */
    JsonNode json(Object argument) {
        if (argument instanceof Query<?, ?>) {
            return Facade.target(argument, Search.class).criteria();
        } else if (argument instanceof Map<?, ?> map) {
            @SuppressWarnings("unchecked")
            Map<String, ?> variables = (Map<String, ?>) map;
            return values.writeAll(variables);
        }
        return Json.of(argument);
    }

    /** Returns a body with the given names and arguments in turn, but for those that are null. */
    ObjectNode body(Object... pairs) {
        for (int i = 1; i < pairs.length; i += 2) {
            pairs[i] = pairs[i] == null ? null : json(pairs[i]);
        }
        return Json.object(pairs);
    }
}
