package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.camunda.bpm.engine.ProcessEngineException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import potok.engine.wire.Client;
import potok.engine.wire.Frame;
import potok.engine.wire.Json;

/** One request to /engine-rest. */
final class Request {
    private static final Logger LOG = LoggerFactory.getLogger(Request.class);
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{(\\w+)}");

    private final Client client;
    private final String method;
    private final StringBuilder path = new StringBuilder();
    /** The first name in the path, and its value, which is what may not exist. */
    private String subject;

    private Object subjectId;
    private byte[] body = {};
    private String contentType;
    private Function<String, ProcessEngineException> ifMissing;

    Request(Client client, String route, Object... ids) {
        this.client = client;
        method = route.substring(0, route.indexOf(' '));
        Matcher names = PLACEHOLDER.matcher(route.substring(method.length() + 1));
        for (int i = 0; names.find(); i++) {
            // A segment that is empty or only dots would lead to another route.
            String id = Api.required(names.group(1), ids[i]).toString();
            names.appendReplacement(path, id.isEmpty() ? "%20" : encode(id).replace(".", "%2E"));
            if (i == 0) {
                subject = names.group(1);
                subjectId = id;
            }
        }
        names.appendTail(path);
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
    }

    /** Adds to the query string the given names and values in turn, but for those that are null. */
    Request with(Object... pairs) {
        Json.object(pairs).properties().forEach(pair -> path.append(path.indexOf("?") < 0 ? '?' : '&')
                .append(pair.getKey())
                .append('=')
                .append(encode(pair.getValue().asText())));
        return this;
    }

    /** Chooses the exception for a subject that does not exist, where Camunda's method has another than the usual. */
    Request ifMissing(Function<String, ProcessEngineException> exception) {
        ifMissing = exception;
        return this;
    }

    Request body(JsonNode json) {
        body = Json.bytes(json);
        return this;
    }

    /** Makes the body a form of fields, but for those that are null, and of files by field and name. */
    Request form(ObjectNode fields, Map<List<String>, byte[]> files) {
        String boundary = UUID.randomUUID().toString();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        BiConsumer<String, byte[]> part = (disposition, bytes) -> {
            out.writeBytes(("--" + boundary + "\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n")
                    .getBytes(StandardCharsets.UTF_8));
            out.writeBytes(bytes);
            out.writeBytes(new byte[] {'\r', '\n'});
        };
        fields.properties()
                .forEach(field -> part.accept(
                        "name=\"" + field.getKey() + '"',
                        field.getValue().asText().getBytes(StandardCharsets.UTF_8)));
        files.forEach((names, bytes) -> part.accept(
                "name=\"" + names.get(0) + "\"; filename*=UTF-8''"
                        + encode(names.get(1)).replace("*", "%2A"),
                bytes));
        out.writeBytes(("--" + boundary + "--\r\n").getBytes(StandardCharsets.UTF_8));
        body = out.toByteArray();
        contentType = "multipart/form-data; boundary=" + boundary;
        return this;
    }

    /** Returns the response, or null if it says that the subject does not exist and that is allowed. */
    Frame send(boolean mayBeMissing) {
        Frame request = Frame.of("request", body);
        request.head().put("method", method).put("path", path.toString()).put("contentType", contentType);
        Frame response = client.request(request);
        if (response.head().path("status").asInt() < 300) {
            response.head().path("warnings").forEach(warning -> LOG.warn("{}", warning.asText()));
            return response;
        } else if (mayBeMissing && Refusals.isMissing(response)) {
            return null;
        }
        ProcessEngineException refusal = Refusals.exception(response, subject, subjectId);
        throw ifMissing != null && Refusals.isMissing(response) ? ifMissing.apply(refusal.getMessage()) : refusal;
    }

    JsonNode send() {
        return json(send(false));
    }

    /** Like send, but it gives null if the subject does not exist. */
    JsonNode find() {
        return json(send(true));
    }

    InputStream stream() {
        Frame response = send(false);
        return response.head().path("status").asInt() == 204 ? null : new ByteArrayInputStream(response.body());
    }

    String text() {
        byte[] text = send(false).body();
        return text.length == 0 ? null : new String(text, StandardCharsets.UTF_8);
    }

    private static JsonNode json(Frame response) {
        return response == null ? null : Json.parse(response.body());
    }
}
