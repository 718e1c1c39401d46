package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.camunda.bpm.engine.AuthorizationException;
import org.camunda.bpm.engine.BadUserRequestException;
import org.camunda.bpm.engine.MismatchingMessageCorrelationException;
import org.camunda.bpm.engine.OptimisticLockingException;
import org.camunda.bpm.engine.ParseException;
import org.camunda.bpm.engine.Problem;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.SuspendedEntityInteractionException;
import org.camunda.bpm.engine.TaskAlreadyClaimedException;
import org.camunda.bpm.engine.exception.NotFoundException;
import org.camunda.bpm.engine.exception.NotValidException;
import org.camunda.bpm.engine.exception.NullValueException;
import org.camunda.bpm.engine.impl.form.validator.FormFieldValidatorException;
import potok.engine.NotServedException;
import potok.engine.wire.Frame;
import potok.engine.wire.Json;

/** Turns a refusal into the exception that Camunda's Java API throws for it. */
final class Refusals {
    /** Camunda's words for what does not exist, by the name that a route gives it. */
    private static final Map<String, String> MISSING = Map.of(
            "taskId", "Cannot find task with id %s: task is null, task %<s doesn't exist",
            "executionId", "execution %s doesn't exist: execution is null",
            "processInstanceId", "No process instance found for id '%s'",
            "jobId", "No job found with id '%s'",
            "externalTaskId", "Cannot find external task with id %s: externalTask is null",
            "processDefinitionId", "no deployed process definition found with id '%s'",
            "processDefinitionKey", "no processes deployed with key '%s'",
            "decisionDefinitionId", "no deployed decision definition found with id '%s'",
            "decisionDefinitionKey", "no decision definition deployed with key '%s'");

    private static final Set<String> NULL_VALUES = Set.of("taskId", "executionId", "processDefinitionKey", "jobId");
    private static final String MISMATCH = MismatchingMessageCorrelationException.class.getName() + ": ";

    private static final Pattern INVALID_ANSWER = Pattern.compile("Invalid value submitted for form field '(.*?)': ");
    /** The constraints of a form field, by the server's complaints. */
    private static final Map<String, String> CONSTRAINTS = Map.of(
            "is required",
            "required",
            "cannot be changed",
            "readonly",
            "must be at least",
            "min",
            "must be less than",
            "max",
            "must have at least",
            "minlength",
            "must have at most",
            "maxlength");

    private Refusals() {}

    static boolean isMissing(Frame response) {
        return "missing".equals(kind(response))
                || response.head().path("status").asInt() == 404
                        && kind(response).isEmpty();
    }

    private static String kind(Frame response) {
        return response.head().path("kind").asText();
    }

    static ProcessEngineException exception(Frame response, String subject, Object id) {
        boolean isJson = response.body().length > 0 && response.body()[0] == '{';
        JsonNode fault = isJson
                ? Json.parse(response.body())
                : Json.object("message", new String(response.body(), StandardCharsets.UTF_8));
        String message = fault.has("details")
                ? fault.path("message").asText()
                : Wordings.of(fault.path("message").asText());
        int status = response.head().path("status").asInt();
        if (isMissing(response)) {
            String words = subject != null && MISSING.containsKey(subject)
                    ? MISSING.get(subject).formatted(id) + ". " + message
                    : message;
            return subject != null && NULL_VALUES.contains(subject)
                    ? new NullValueException(words)
                    : new NotFoundException(words);
        } else if (message.startsWith(MISMATCH)) {
            return new MismatchingMessageCorrelationException(message.substring(MISMATCH.length()));
        } else if (INVALID_ANSWER.matcher(message).lookingAt()) {
            return invalidAnswer(message);
        } else if (status == 501 || message.startsWith("Potok does not support")) {
            return new NotServedException(message.replaceFirst("^Potok does not \\w+ ", ""));
        }
        return switch (kind(response).isEmpty() ? fault.path("type").asText() : kind(response)) {
            case "conflict" -> new OptimisticLockingException(message);
            case "suspended" -> new SuspendedEntityInteractionException(message);
            case "ParseException" -> parseException(message, fault.path("details"));
            case "TaskAlreadyClaimedException" ->
                new TaskAlreadyClaimedException(
                        String.valueOf(id), fault.path("assignee").textValue());
            case "AuthorizationException" -> new AuthorizationException(message);
            case "NullValueException" -> new NullValueException(message);
            case "NotValidException" -> new NotValidException(message);
            default -> status == 400 ? new BadUserRequestException(message) : new ProcessEngineException(message);
        };
    }

    private static ProcessEngineException invalidAnswer(String message) {
        String field = INVALID_ANSWER
                .matcher(message)
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
        return CONSTRAINTS.keySet().stream()
                .filter(message::contains)
                .min(Comparator.comparingInt(message::indexOf))
                .<ProcessEngineException>map(
                        words -> new FormFieldValidatorException(field, CONSTRAINTS.get(words), null, null, message))
                .orElseGet(() -> new ProcessEngineException(message));
    }

    private static ParseException parseException(String message, JsonNode details) {
        Function<JsonNode, Problem> problem =
                json -> Facade.of(Problem.class, new Record(null, Problem.class, (ObjectNode) json));
        Map.Entry<String, JsonNode> file = details.properties().stream()
                .filter(entry -> !entry.getValue().path("errors").isEmpty())
                .findFirst()
                .orElseThrow();
        String worded = Pattern.compile("(?m)(?<=^\\* ).*")
                .matcher(message)
                .replaceAll(line -> Matcher.quoteReplacement(Wordings.of(line.group())));
        return new ParseException(
                worded,
                file.getKey(),
                Json.list(file.getValue().path("errors"), problem),
                Json.list(file.getValue().path("warnings"), problem));
    }
}
