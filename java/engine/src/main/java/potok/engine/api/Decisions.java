package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.camunda.bpm.dmn.engine.DmnDecisionResult;
import org.camunda.bpm.dmn.engine.DmnDecisionResultEntries;
import org.camunda.bpm.dmn.engine.DmnDecisionTableResult;
import org.camunda.bpm.dmn.engine.impl.DmnDecisionResultEntriesImpl;
import org.camunda.bpm.dmn.engine.impl.DmnDecisionResultImpl;
import org.camunda.bpm.dmn.engine.impl.DmnDecisionTableResultImpl;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.dmn.DecisionEvaluationBuilder;
import org.camunda.bpm.engine.dmn.DecisionsEvaluationBuilder;
import org.camunda.bpm.engine.exception.NotFoundException;
import org.camunda.bpm.engine.variable.VariableMap;
import org.camunda.bpm.engine.variable.Variables;
import org.camunda.bpm.engine.variable.value.TypedValue;
import potok.engine.wire.Json;

/** Serves {@link DecisionService}. */
public final class Decisions extends Service {
    public Decisions(Api api) {
        super(api);
    }

    public DmnDecisionTableResult evaluateDecisionTableById(String id, Map<String, Object> variables) {
        return evaluateDecisionTableById(id).variables(variables).evaluate();
    }

    public DmnDecisionTableResult evaluateDecisionTableByKey(String key, Map<String, Object> variables) {
        return evaluateDecisionTableByKey(key).variables(variables).evaluate();
    }

    public DmnDecisionTableResult evaluateDecisionTableByKeyAndVersion(
            String key, Integer version, Map<String, Object> variables) {
        return evaluateDecisionTableByKey(key)
                .version(version)
                .variables(variables)
                .evaluate();
    }

    public DecisionEvaluationBuilder evaluateDecisionTableById(String id) {
        return Facade.of(
                DecisionEvaluationBuilder.class, new Evaluation(api, id, null, DmnDecisionTableResultImpl::wrap));
    }

    public DecisionEvaluationBuilder evaluateDecisionTableByKey(String key) {
        return Facade.of(
                DecisionEvaluationBuilder.class, new Evaluation(api, null, key, DmnDecisionTableResultImpl::wrap));
    }

    public DecisionsEvaluationBuilder evaluateDecisionById(String id) {
        return Facade.of(DecisionsEvaluationBuilder.class, new Evaluation(api, id, null, result -> result));
    }

    public DecisionsEvaluationBuilder evaluateDecisionByKey(String key) {
        return Facade.of(DecisionsEvaluationBuilder.class, new Evaluation(api, null, key, result -> result));
    }

    /** Returns the result that has these rows. */
    public static DmnDecisionResult result(List<? extends Map<String, ?>> rows) {
        List<DmnDecisionResultEntries> all = new ArrayList<>();
        for (Map<String, ?> row : rows) {
            DmnDecisionResultEntriesImpl entries = new DmnDecisionResultEntriesImpl();
            row.keySet()
                    .forEach(name -> entries.putValue(
                            name, row instanceof VariableMap typed ? typed.getValueTyped(name) : typed(row.get(name))));
            all.add(entries);
        }
        return new DmnDecisionResultImpl(all);
    }

    private static TypedValue typed(Object value) {
        return value instanceof String text ? Variables.stringValue(text) : Variables.untypedValue(value);
    }

    static final class Evaluation extends Builder {
        private final String id;
        private final String key;
        private final Function<DmnDecisionResult, Object> present;

        Evaluation(Api api, String id, String key, Function<DmnDecisionResult, Object> present) {
            super(
                    api,
                    "decisionDefinitionTenantId=tenantIdIn decisionDefinitionWithoutTenantId=withoutTenantId version variables");
            this.id = id;
            this.key = key;
            this.present = present;
        }

        public Object evaluate() {
            JsonNode rows = api.at(
                            "POST /decision-definition/{decisionDefinitionId}/evaluate", id != null ? id : find())
                    .body(body)
                    .send();
            return present.apply(result(Json.list(rows, row -> api.values().readAll(row, true))));
        }

        private String find() {
            ObjectNode criteria = body.deepCopy()
                    .put("key", Api.required("either decision definition id or key must be set: key", key));
            criteria.put("latestVersion", !body.hasNonNull("version")).remove("variables");
            JsonNode found = api.at("GET /decision-definition").body(criteria).send();
            if (found.isEmpty()) {
                throw new NotFoundException("no decision definition deployed with key '" + key + "' and " + criteria);
            } else if (found.size() > 1) {
                throw new ProcessEngineException("Cannot resolve a unique decision definition for key '" + key
                        + "' because it exists for multiple tenants.");
            }
            return found.get(0).get("id").asText();
        }
    }
}
