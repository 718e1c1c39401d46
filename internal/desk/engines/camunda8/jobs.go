package camunda8

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/desk/engines"
	"github.com/potok/potok/internal/steps"
	"github.com/potok/potok/internal/tracing"
	"github.com/potok/potok/internal/value"
)

// FetchJobs implements [desk.JobEngine]. Camunda 8 cannot narrow jobs by their process.
func (e *Engine) FetchJobs(ctx context.Context, jobType string, _ []string, limit int) ([]*steps.Job, error) {
	request := object{"type": jobType, "worker": engines.Worker, "timeout": steps.Lease.Milliseconds(),
		"maxJobsToActivate": limit, "requestTimeout": engines.JobWait.Milliseconds()}
	if e.tenant != "" {
		request["tenantIds"] = []string{e.tenant}
	}
	var reply struct {
		Jobs []struct {
			JobKey, ProcessDefinitionID, ProcessDefinitionKey, ElementID string
			Retries                                                      int
			CustomHeaders                                                map[string]string
			Variables                                                    value.Vars
		}
	}
	err := e.Call(ctx, "POST /jobs/activation", request, &reply)
	var jobs []*steps.Job
	for _, j := range reply.Jobs {
		// It tells neither a job's age nor its failures, so these are those of a job with the usual three attempts.
		jobs = append(jobs,
			&steps.Job{ID: j.JobKey, Type: jobType, Process: j.ProcessDefinitionID, Definition: j.ProcessDefinitionKey,
				Element: j.ElementID, Retries: j.Retries, Failures: max(3-j.Retries, 0), Created: time.Now().
						Add(-time.Minute),
				Headers: j.CustomHeaders, Variables: j.Variables, Trace: j.CustomHeaders[tracing.Header]})
	}
	return jobs, err
}

// FinishJob implements [desk.JobEngine].
func (e *Engine) FinishJob(ctx context.Context, job *steps.Job, outcome core.Outcome) error {
	path := "POST /jobs/" + url.PathEscape(job.ID)
	switch o := outcome.(type) {
	case core.CompleteJob:
		return e.Call(ctx, path+"/completion", object{"variables": o.Variables.Object()}, nil)
	case core.Throw:
		return e.Call(ctx, path+"/error",
			object{"errorCode": o.Code, "errorMessage": o.Message, "variables": o.Variables.Object()}, nil)
	case core.FailJob:
		return e.Call(ctx, path+"/failure", object{"errorMessage": o.Message, "variables": o.Local.Object(),
			"retries": *cmp.Or(o.Retries, new(max(job.Retries-1, 0))), "retryBackOff": o.Pause.Milliseconds()}, nil)
	}
	return fmt.Errorf("a job cannot end with %T", outcome)
}

// ExtendJob implements [desk.JobEngine].
func (e *Engine) ExtendJob(ctx context.Context, job *steps.Job, d time.Duration) error {
	return e.Call(ctx, "PATCH /jobs/"+url.PathEscape(job.ID),
		object{"changeset": object{"timeout": max(d.Milliseconds(), 1)}}, nil)
}
