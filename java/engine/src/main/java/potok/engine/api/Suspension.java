package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.reflect.Method;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.camunda.bpm.engine.batch.Batch;
import potok.engine.wire.Json;

/** Suspends and activates instances, definitions, jobs and job definitions. */
final class Suspension extends Builder {
    private static final Pattern METHOD =
            Pattern.compile("(suspend|activate)(ProcessInstance|ProcessDefinition|JobDefinition|Job)By(\\w+)");

    private final String resource;

    Suspension(Api api, String resource) {
        super(
                api,
                """
                byProcessInstanceId=processInstanceId byProcessDefinitionId=processDefinitionId byJobId=jobId
                byProcessDefinitionKey=processDefinitionKey byJobDefinitionId=jobDefinitionId processDefinitionTenantId
                processDefinitionWithoutTenantId includeProcessInstances includeJobs executionDate
                byProcessInstanceIds=processInstanceIds byProcessInstanceQuery=processInstanceQuery
                byHistoricProcessInstanceQuery=historicProcessInstanceQuery""");
        this.resource = resource;
    }

    /** Serves a service's method such as suspendJobByProcessInstanceId, and reports whether the method is one. */
    static boolean serve(Api api, Method method, Object[] arguments) {
        Matcher name = METHOD.matcher(method.getName());
        if (!name.matches()) {
            return false;
        }
        String noun = name.group(2);
        String field = lowerFirst(name.group(3).matches("Id|Key") ? noun + name.group(3) : name.group(3));
        Suspension change =
                new Suspension(api, lowerFirst(noun).replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT));
        change.body.set(field, Json.of(Api.required(field, arguments[0])));
        if (arguments.length > 1) {
            change.body.set(noun.startsWith("Job") ? "includeJobs" : "includeProcessInstances", Json.of(arguments[1]));
        }
        if (arguments.length > 2) {
            change.body.set("executionDate", Json.of(arguments[2]));
        }
        change.send("suspend".equals(name.group(1)));
        return true;
    }

    private void send(boolean suspended) {
        String own =
                Pattern.compile("-(.)").matcher(resource).replaceAll(dash -> dash.group(1)
                                .toUpperCase(Locale.ROOT)) + "Id";
        ObjectNode request = body.deepCopy().put("suspended", suspended);
        JsonNode id = request.remove(own);
        (id == null
                        ? api.at("PUT /" + resource + "/suspended")
                        : api.at("PUT /" + resource + "/{" + own + "}/suspended", id.textValue()))
                .body(request)
                .send();
    }

    public void suspend() {
        send(true);
    }

    public void activate() {
        send(false);
    }

    public Batch suspendAsync() {
        return submit(true);
    }

    public Batch activateAsync() {
        return submit(false);
    }

    private Batch submit(boolean suspended) {
        return api.record(
                Batch.class,
                api.at("POST /process-instance/suspended-async")
                        .body(body.put("suspended", suspended))
                        .send());
    }
}
