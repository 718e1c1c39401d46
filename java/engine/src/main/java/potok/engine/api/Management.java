package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import java.lang.reflect.Method;
import java.util.Date;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.camunda.bpm.engine.ProcessEngineException;
import org.camunda.bpm.engine.batch.Batch;
import org.camunda.bpm.engine.history.HistoricProcessInstanceQuery;
import org.camunda.bpm.engine.management.ActivityStatistics;
import org.camunda.bpm.engine.management.ActivityStatisticsQuery;
import org.camunda.bpm.engine.management.ProcessDefinitionStatistics;
import org.camunda.bpm.engine.management.ProcessDefinitionStatisticsQuery;
import org.camunda.bpm.engine.management.SetJobRetriesBuilder;
import org.camunda.bpm.engine.management.UpdateJobDefinitionSuspensionStateSelectBuilder;
import org.camunda.bpm.engine.management.UpdateJobSuspensionStateSelectBuilder;
import org.camunda.bpm.engine.runtime.JobQuery;
import org.camunda.bpm.engine.runtime.ProcessInstanceQuery;
import potok.engine.NotServedException;
import potok.engine.wire.Json;

/** Serves {@link ManagementService}. */
public final class Management extends Service {
    public Management(Api api) {
        super(api);
    }

    @Override
    public Object call(Method method, Object[] arguments) {
        return Suspension.serve(api, method, arguments) ? null : super.call(method, arguments);
    }

    public UpdateJobSuspensionStateSelectBuilder updateJobSuspensionState() {
        return Facade.of(UpdateJobSuspensionStateSelectBuilder.class, new Suspension(api, "job"));
    }

    public UpdateJobDefinitionSuspensionStateSelectBuilder updateJobDefinitionSuspensionState() {
        return Facade.of(UpdateJobDefinitionSuspensionStateSelectBuilder.class, new Suspension(api, "job-definition"));
    }

    private void put(String route, String id, Object... pairs) {
        api.at("PUT " + route, id).body(Json.object(pairs)).send();
    }

    public int getHistoryLevel() {
        return api.configuration().getHistoryLevel().getId();
    }

    public void executeJob(String job) {
        api.at("POST /job/{jobId}/execute", job).send();
    }

    public void deleteJob(String job) {
        api.at("DELETE /job/{jobId}", job).send();
    }

    public String getJobExceptionStacktrace(String job) {
        return api.at("GET /job/{jobId}/stacktrace", job).text();
    }

    public void setJobRetries(String job, int retries) {
        put("/job/{jobId}/retries", job, "retries", retries);
    }

    public void setJobRetries(List<String> jobs, int retries) {
        Api.required("job ids", jobs).forEach(job -> setJobRetries(job, retries));
    }

    public SetJobRetriesBuilder setJobRetries(int retries) {
        return Facade.of(SetJobRetriesBuilder.class, new Builder(api, "jobId jobIds jobDefinitionId dueDate") {
            public void execute() {
                if (Stream.of("jobId", "jobIds", "jobDefinitionId")
                                .filter(body::hasNonNull)
                                .count()
                        != 1) {
                    throw new ProcessEngineException(
                            "You must specify exactly one of jobId, jobIds or jobDefinitionId as parameter.");
                }
                Object[] change = {"retries", retries, "dueDate", body.get("dueDate")};
                body.path("jobIds").forEach(job -> put("/job/{jobId}/retries", job.asText(), change));
                if (body.hasNonNull("jobId")) {
                    put("/job/{jobId}/retries", body.get("jobId").asText(), change);
                } else if (body.hasNonNull("jobDefinitionId")) {
                    put(
                            "/job-definition/{jobDefinitionId}/retries",
                            body.get("jobDefinitionId").asText(),
                            change);
                }
            }
        });
    }

    public void setJobRetriesByJobDefinitionId(String id, int retries) {
        put("/job-definition/{jobDefinitionId}/retries", id, "retries", retries);
    }

    public Batch setJobRetriesAsync(List<String> jobs, JobQuery query, int retries) {
        return batch("POST /job/retries", "jobIds", jobs, "jobQuery", query, "retries", retries);
    }

    public Batch setJobRetriesAsync(
            List<String> instances, ProcessInstanceQuery query, HistoricProcessInstanceQuery past, int retries) {
        if (query != null && past != null) {
            throw new NotServedException("ManagementService.setJobRetriesAsync with both kinds of query");
        }
        return batch(
                "POST /process-instance/job-retries" + (past == null ? "" : "-historic-query-based"),
                "processInstances",
                instances,
                "processInstanceQuery",
                query,
                "historicProcessInstanceQuery",
                past,
                "retries",
                retries);
    }

    public void setJobDuedate(String job, Date due, boolean cascade) {
        put("/job/{jobId}/duedate", job, "duedate", due, "cascade", cascade);
    }

    public void recalculateJobDuedate(String job, boolean fromCreation) {
        api.at("POST /job/{jobId}/duedate/recalculate", job)
                .with("creationDateBased", fromCreation)
                .send();
    }

    public void setJobPriority(String job, long priority) {
        put("/job/{jobId}/priority", job, "priority", priority);
    }

    public void setOverridingJobPriorityForJobDefinition(String id, long priority, boolean cascade) {
        put("/job-definition/{jobDefinitionId}/jobPriority", id, "priority", priority, "includeJobs", cascade);
    }

    public void clearOverridingJobPriorityForJobDefinition(String id) {
        put("/job-definition/{jobDefinitionId}/jobPriority", id);
    }

    public Set<String> getRegisteredDeployments() {
        return new HashSet<>(Json.list(api.at("GET /deployment/registered").send(), JsonNode::asText));
    }

    public void deleteBatch(String batch, boolean cascade) {
        api.at("DELETE /batch/{batchId}", batch).with("cascade", cascade).send();
    }

    public void suspendBatchById(String batch) {
        put("/batch/{batchId}/suspended", batch, "suspended", true);
    }

    public void activateBatchById(String batch) {
        put("/batch/{batchId}/suspended", batch, "suspended", false);
    }

    public ProcessDefinitionStatisticsQuery createProcessDefinitionStatisticsQuery() {
        return Facade.of(
                ProcessDefinitionStatisticsQuery.class,
                new Statistics(api, ProcessDefinitionStatistics.class, "GET /process-definition/statistics", null));
    }

    public ActivityStatisticsQuery createActivityStatisticsQuery(String definition) {
        return Facade.of(
                ActivityStatisticsQuery.class,
                new Statistics(
                        api,
                        ActivityStatistics.class,
                        "GET /process-definition/{processDefinitionId}/statistics",
                        definition));
    }

    /** A query whose route has no paging and no count. */
    static final class Statistics extends Builder {
        private final Class<?> type;
        private final String route;
        private final String id;

        Statistics(Api api, Class<?> type, String route, String id) {
            super(
                    api,
                    "includeFailedJobs=failedJobs includeIncidents=incidents includeRootIncidents=rootIncidents includeIncidentsForType=incidentsForType");
            this.type = type;
            this.route = route;
            this.id = id;
        }

        public List<?> list() {
            Request request = api.at(route, id);
            body.properties().forEach(option -> request.with(option.getKey(), option.getValue()));
            return api.records(type, request.send());
        }

        public List<?> listPage(int first, int size) {
            return list().stream().skip(first).limit(size).toList();
        }

        public long count() {
            return list().size();
        }

        public Object singleResult() {
            List<?> all = list();
            if (all.size() > 1) {
                throw new ProcessEngineException("Query return " + all.size() + " results instead of max 1");
            }
            return all.isEmpty() ? null : all.get(0);
        }
    }
}
