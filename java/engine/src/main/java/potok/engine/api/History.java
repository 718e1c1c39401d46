package potok.engine.api;

import java.util.List;
import org.camunda.bpm.engine.batch.Batch;
import org.camunda.bpm.engine.history.HistoricProcessInstanceQuery;
import org.camunda.bpm.engine.history.HistoricTaskInstance;
import org.camunda.bpm.engine.history.HistoricTaskInstanceQuery;
import org.camunda.bpm.engine.runtime.Job;
import potok.engine.NotServedException;
import potok.engine.wire.Json;

/** Serves {@link HistoryService}. */
public final class History extends Service {
    public History(Api api) {
        super(api);
    }

    public void deleteHistoricProcessInstance(String id) {
        api.at("DELETE /history/process-instance/{historicProcessInstanceId}", id)
                .send();
    }

    public void deleteHistoricProcessInstanceIfExists(String id) {
        api.at("DELETE /history/process-instance/{historicProcessInstanceId}", id)
                .with("failIfNotExists", false)
                .send();
    }

    public void deleteHistoricProcessInstances(List<String> ids) {
        Api.required("processInstanceIds", ids).forEach(this::deleteHistoricProcessInstance);
    }

    public void deleteHistoricProcessInstancesBulk(List<String> ids) {
        deleteHistoricProcessInstances(ids);
    }

    public void deleteHistoricProcessInstancesIfExists(List<String> ids) {
        Api.required("processInstanceIds", ids).forEach(this::deleteHistoricProcessInstanceIfExists);
    }

    public Batch deleteHistoricProcessInstancesAsync(
            List<String> ids, HistoricProcessInstanceQuery query, String reason) {
        return batch(
                "POST /history/process-instance/delete",
                "historicProcessInstanceIds",
                ids,
                "historicProcessInstanceQuery",
                query,
                "deleteReason",
                reason);
    }

    public void deleteHistoricVariableInstance(String id) {
        api.at("DELETE /history/variable-instance/{variableInstanceId}", id).send();
    }

    public void deleteHistoricTaskInstance(String id) {
        HistoricTaskInstance task = api.query(HistoricTaskInstanceQuery.class)
                .taskId(Api.required("taskId", id))
                .singleResult();
        if (task == null) {
            return;
        }
        if (task.getProcessInstanceId() != null || task.getEndTime() == null) {
            throw new NotServedException(
                    "HistoryService.deleteHistoricTaskInstance for a task that is open or part of a process");
        }
        api.configuration().getTaskService().deleteTask(id, true);
    }

    public void deleteHistoricBatch(String id) {
        api.at("DELETE /history/batch/{batchId}", id).send();
    }

    public String getHistoricJobLogExceptionStacktrace(String id) {
        return api.at("GET /history/job-log/{historicJobLogId}/stacktrace", id).text();
    }

    public String getHistoricExternalTaskLogErrorDetails(String id) {
        return api.at("GET /history/external-task-log/{logId}/error-details", id)
                .text();
    }

    public void setAnnotationForOperationLogById(String id, String annotation) {
        api.at("PUT /history/user-operation/{operationId}/set-annotation", id)
                .body(Json.object("annotation", annotation))
                .send();
    }

    public void clearAnnotationForOperationLogById(String id) {
        api.at("PUT /history/user-operation/{operationId}/clear-annotation", id).send();
    }

    /** Potok removes old history without jobs. */
    public List<Job> findHistoryCleanupJobs() {
        return List.of();
    }
}
