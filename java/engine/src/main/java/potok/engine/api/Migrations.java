package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collections;
import org.camunda.bpm.engine.batch.Batch;
import org.camunda.bpm.engine.migration.MigrationPlan;
import org.camunda.bpm.engine.migration.MigrationPlanValidationException;
import org.camunda.bpm.engine.migration.MigrationPlanValidationReport;
import potok.engine.wire.Json;

/** Serves {@link MigrationPlanExecutionBuilder}. */
final class Migrations extends Builder {
    Migrations(Api api, MigrationPlan plan) {
        super(api, "processInstanceIds processInstanceQuery skipCustomListeners skipIoMappings");
        body.set("migrationPlan", Facade.target(Api.required("migration plan", plan), Record.class).json);
    }

    public void execute() {
        api.at("POST /migration/execute").body(body).send();
    }

    public Batch executeAsync() {
        return api.record(
                Batch.class, api.at("POST /migration/executeAsync").body(body).send());
    }

    /** Serves {@link MigrationPlanBuilder}. */
    static final class Plan extends Builder {
        private final ArrayNode explicit = Json.MAPPER.createArrayNode();

        Plan(Api api, String source, String target) {
            super(api, "mapEqualActivities updateEventTriggers setVariables=variables");
            body.put("sourceProcessDefinitionId", source)
                    .put("targetProcessDefinitionId", target)
                    .putObject("variables");
        }

        public void mapActivities(String source, String target) {
            explicit.add(Json.object(
                    "sourceActivityIds",
                    Collections.singleton(source),
                    "targetActivityIds",
                    Collections.singleton(target),
                    "updateEventTrigger",
                    false));
        }

        public void updateEventTrigger() {
            ((ObjectNode) explicit.get(explicit.size() - 1)).put("updateEventTrigger", true);
        }

        public MigrationPlan build() {
            ObjectNode plan = body.deepCopy();
            ArrayNode instructions = plan.putArray("instructions");
            if (body.has("mapEqualActivities")) {
                api.at("POST /migration/generate")
                        .body(body)
                        .send()
                        .get("instructions")
                        .forEach(instructions::add);
            }
            instructions.addAll(explicit);
            JsonNode faults =
                    api.at("POST /migration/validate").body(plan).send().path("instructionReports");
            if (!faults.isEmpty()) {
                JsonNode report = Json.object(
                        "migrationPlan",
                        plan,
                        "instructionReports",
                        Json.list(
                                faults,
                                fault -> Json.object(
                                        "migrationInstruction",
                                        fault.get("instruction"),
                                        "failures",
                                        fault.get("failures"))));
                throw new MigrationPlanValidationException(
                        "The migration plan is not valid: " + faults.findValues("failures"),
                        api.record(MigrationPlanValidationReport.class, report));
            }
            return api.record(MigrationPlan.class, plan);
        }
    }
}
