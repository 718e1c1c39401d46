package camunda7

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/desk/engines"
	"github.com/potok/potok/internal/steps"
	"github.com/potok/potok/internal/value"
)

// attempts is what an external task gets, which has no retries until its first failure.
const attempts = 3

// FetchJobs implements [desk.JobEngine].
func (e *Engine) FetchJobs(ctx context.Context, topic string, processes []string, limit int) ([]*steps.Job, error) {
	wanted := object{
		"topicName": topic, "lockDuration": steps.Lease.Milliseconds(), "processDefinitionKeyIn": processes,
	}
	if e.tenant == "" {
		wanted["withoutTenantId"] = true
	} else {
		wanted["tenantIdIn"] = []string{e.tenant}
	}
	var tasks []struct {
		ID, ActivityID, BusinessKey, ProcessDefinitionID, ProcessDefinitionKey string
		Retries                                                                *int
		CreateTime                                                             date
		Variables                                                              map[string]variable
	}
	err := e.Call(ctx, "POST /external-task/fetchAndLock", object{"workerId": engines.Worker, "maxTasks": limit,
		"asyncResponseTimeout": engines.JobWait.Milliseconds(), "topics": []object{wanted}}, &tasks)
	var jobs []*steps.Job
	for _, t := range tasks {
		job := &steps.Job{ID: t.ID, Type: topic, BusinessKey: t.BusinessKey, Process: t.ProcessDefinitionKey,
			Created:    t.CreateTime.Time,
			Definition: t.ProcessDefinitionID, Element: t.ActivityID, Retries: *cmp.Or(t.Retries, new(attempts)),
			Variables: value.Vars{}}
		job.Failures = max(attempts-job.Retries, 0)
		for name, v := range t.Variables {
			v.addTo(job.Variables, name)
		}
		jobs = append(jobs, job)
	}
	return jobs, err
}

// FinishJob implements [desk.JobEngine].
func (e *Engine) FinishJob(ctx context.Context, job *steps.Job, outcome core.Outcome) error {
	path, body := "/external-task/"+url.PathEscape(job.ID), object{"workerId": engines.Worker}
	switch o := outcome.(type) {
	case core.CompleteJob:
		return e.post(ctx, path+"/complete", body, "variables", o.Variables)
	case core.Throw:
		body["errorCode"], body["errorMessage"] = o.Code, o.Message
		return e.post(ctx, path+"/bpmnError", body, "variables", o.Variables)
	case core.FailJob:
		body["errorMessage"], body["errorDetails"] = o.Message, o.Details
		body["retries"], body["retryTimeout"] = *cmp.Or(o.Retries, new(max(job.Retries-1, 0))), o.Pause.Milliseconds()
		return e.post(ctx, path+"/failure", body, "localVariables", o.Local)
	}
	return fmt.Errorf("a job cannot end with %T", outcome)
}

// ExtendJob implements [desk.JobEngine].
func (e *Engine) ExtendJob(ctx context.Context, job *steps.Job, d time.Duration) error {
	return e.Call(ctx, "POST /external-task/"+url.PathEscape(job.ID)+"/extendLock",
		object{"workerId": engines.Worker, "newDuration": max(d.Milliseconds(), 1)}, nil)
}
