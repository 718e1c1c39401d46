package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.exception.NullValueException;
import org.camunda.bpm.engine.task.Attachment;
import org.camunda.bpm.engine.task.Comment;
import org.camunda.commons.utils.IoUtil;
import potok.engine.wire.Frame;
import potok.engine.wire.Json;

/** The task service's methods for comments and attachments. */
class Remarks extends VariableService {
    Remarks(Api api) {
        super(api, "/task/{taskId}/variables", "/task/{taskId}/localVariables");
    }

    public Comment createComment(String task, String instance, String message) {
        Request request = task != null
                ? api.at("POST /task/{taskId}/comment/create", task)
                : api.at("POST /process-instance/{processInstanceId}/comment/create", instance);
        return api.record(
                Comment.class,
                request.body(Json.object("message", message, "processInstanceId", instance))
                        .send());
    }

    public void addComment(String task, String instance, String message) {
        createComment(task, instance, message);
    }

    public List<Comment> getTaskComments(String task) {
        return all(Comment.class, api.at("GET /task/{taskId}/comment", task));
    }

    public List<Comment> getProcessInstanceComments(String id) {
        return all(Comment.class, api.at("GET /process-instance/{processInstanceId}/comment", id));
    }

    private <T> List<T> all(Class<T> type, Request request) {
        JsonNode found = request.find();
        return found == null ? new ArrayList<>() : api.records(type, found);
    }

    public Comment getTaskComment(String task, String comment) {
        return api.record(
                Comment.class,
                api.at("GET /task/{taskId}/comment/{commentId}", task, comment).find());
    }

    private static JsonNode edit(String comment, String message) {
        return Json.object("id", Api.required("commentId", comment), "message", Api.required("message", message));
    }

    public void updateTaskComment(String task, String comment, String message) {
        api.at("PUT /task/{taskId}/comment", task).body(edit(comment, message)).send();
    }

    public void updateProcessInstanceComment(String id, String comment, String message) {
        api.at("PUT /process-instance/{processInstanceId}/comment", id)
                .body(edit(comment, message))
                .send();
    }

    public void deleteTaskComment(String task, String comment) {
        api.at("DELETE /task/{taskId}/comment/{commentId}", task, comment).send();
    }

    public void deleteTaskComments(String task) {
        api.at("DELETE /task/{taskId}/comment", task).send();
    }

    public void deleteProcessInstanceComment(String id, String comment) {
        api.at("DELETE /process-instance/{processInstanceId}/comment/{commentId}", id, comment)
                .send();
    }

    public void deleteProcessInstanceComments(String id) {
        api.at("DELETE /process-instance/{processInstanceId}/comment", id).send();
    }

    public Attachment createAttachment(
            String type,
            String task,
            String instance,
            String name,
            String description,
            InputStream content,
            String url) {
        Request request = task != null
                ? api.at("POST /task/{taskId}/attachment/create", task)
                : api.at("POST /process-instance/{processInstanceId}/attachment/create", instance);
        ObjectNode fields = Json.object(
                "attachment-type", type, "attachment-name", name, "attachment-description", description, "url", url);
        Map<List<String>, byte[]> files = content == null
                ? Map.of()
                : Map.of(List.of("content", "content"), IoUtil.inputStreamAsByteArray(content));
        return api.record(
                Attachment.class, ((ObjectNode) request.form(fields, files).send()).put("processInstanceId", instance));
    }

    public List<Attachment> getTaskAttachments(String task) {
        return task == null ? new ArrayList<>() : all(Attachment.class, api.at("GET /task/{taskId}/attachment", task));
    }

    public List<Attachment> getProcessInstanceAttachments(String id) {
        return all(Attachment.class, api.at("GET /process-instance/{processInstanceId}/attachment", id));
    }

    public Attachment getAttachment(String id) {
        return api.record(
                Attachment.class, api.at("GET /attachment/{attachmentId}", id).find());
    }

    public Attachment getTaskAttachment(String task, String id) {
        if (task == null || id == null) {
            return null;
        }
        return api.record(
                Attachment.class,
                api.at("GET /task/{taskId}/attachment/{attachmentId}", task, id).find());
    }

    private static InputStream content(Request request) {
        Frame content = request.send(true);
        return content == null ? null : new ByteArrayInputStream(content.body());
    }

    public InputStream getAttachmentContent(String id) {
        return content(api.at("GET /attachment/{attachmentId}/data", id));
    }

    public InputStream getTaskAttachmentContent(String task, String id) {
        return task == null || id == null
                ? null
                : content(api.at("GET /task/{taskId}/attachment/{attachmentId}/data", task, id));
    }

    public void deleteAttachment(String id) {
        api.at("DELETE /attachment/{attachmentId}", id)
                .ifMissing(NullValueException::new)
                .send();
    }

    public void deleteTaskAttachment(String task, String id) {
        api.at("DELETE /task/{taskId}/attachment/{attachmentId}", task, id).send();
    }
}
