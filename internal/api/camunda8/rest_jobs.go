package camunda8

import (
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
)

func (g *Gateway) jobRoutes() map[string]route {
	// A job that has ended is not kept, so only two states can be asked for.
	failed := query.Exists("incident")
	jobs := source[engine.JobRecord]{records: g.query.Jobs, show: showOpenJob, columns: placed(columns{
		"jobKey": numberColumn("key"), "type": textColumn("type"), "worker": textColumn("worker"),
		"retries":  numberColumn("retries"),
		"deadline": timeColumn("deadline"), "creationTime": timeColumn("created"),
		"state": only(choice(map[string]query.Filter{"CREATED": query.Not(failed), "FAILED": failed})),
	})}
	return map[string]route{
		"POST /jobs/search":           jobs.search,
		"POST /jobs/activation":       with((*call).activate),
		"POST /jobs/{key}/completion": with((*call).completeJob),
		"PATCH /jobs/{key}":           with((*call).updateJob),
		"POST /jobs/{key}/failure": with(func(c *call, body struct {
			Retries      int32
			RetryBackOff int64
			ErrorMessage string
			Variables    document
		}) (any, error) {
			return done(g.FailJob(c.ctx,
				&wire.Fail{
					Key: c.key, Retries: body.Retries, Pause: body.RetryBackOff, Message: body.ErrorMessage,
					Variables: string(body.Variables),
				}))
		}),
		"POST /jobs/{key}/error": with(func(c *call, body struct {
			ErrorCode, ErrorMessage string
			Variables               document
		}) (any, error) {
			if err := required("errorCode", body.ErrorCode); err != nil {
				return nil, err
			}
			return done(g.ThrowError(c.ctx, &wire.Throw{
				Key: c.key, Code: body.ErrorCode, Message: body.ErrorMessage, Variables: string(body.Variables),
			}))
		}),
	}
}

func showOpenJob(c *call, j engine.JobRecord) object {
	kind, listener, err := c.jobKind(c.ctx, &j.Job)
	c.note(unlessGone(err))
	state := "CREATED"
	if j.Incident != 0 {
		state = "FAILED"
	}
	return located(j.Place, object{
		"jobKey": key(j.Key), "type": j.Type, "kind": kind.String(), "listenerEventType": listener.String(),
		"state":         state,
		"customHeaders": headersOf(j.Headers), "worker": j.Worker, "deadline": date(j.Deadline), "retries": j.Retries,
		"errorMessage": optional(j.Error), "hasFailedWithRetriesLeft": j.Failures > 0 && j.Retries > 0,
		"creationTime": date(j.Created),
		"errorCode":    nil, "deniedReason": nil, "isDenied": nil, "endTime": nil, "lastUpdateTime": nil,
	})
}

// activatedJob is a struct where other replies are maps, as it is on the busiest path.
type activatedJob struct {
	Key        key      `json:"jobKey"`
	Type       string   `json:"type"`
	Kind       string   `json:"kind"`
	Listener   string   `json:"listenerEventType"`
	Instance   key      `json:"processInstanceKey"`
	Root       key      `json:"rootProcessInstanceKey"`
	Definition key      `json:"processDefinitionKey"`
	Process    string   `json:"processDefinitionId"`
	Version    int32    `json:"processDefinitionVersion"`
	Element    string   `json:"elementId"`
	Token      key      `json:"elementInstanceKey"`
	Tenant     string   `json:"tenantId"`
	Worker     string   `json:"worker"`
	Retries    int32    `json:"retries"`
	Deadline   int64    `json:"deadline"`
	Tags       []string `json:"tags"`
	Task       object   `json:"userTask"`
	Headers    document `json:"customHeaders"`
	Variables  document `json:"variables"`
}

func (c *call) activate(body struct {
	Type, Worker, TenantFilter string
	Timeout, RequestTimeout    int64
	MaxJobsToActivate          int32
	FetchVariable, TenantIDs   []string
}) (any, error) {
	from, ok := wire.Tenants_value[body.TenantFilter]
	if !ok && body.TenantFilter != "" {
		return nil, invalid("tenantFilter is PROVIDED or ASSIGNED, not %.40q", body.TenantFilter)
	}
	jobs, shown, err := c.poll(c.ctx, &wire.Poll{
		Type: body.Type, Worker: body.Worker, Timeout: body.Timeout, Max: body.MaxJobsToActivate,
		Fetch: body.FetchVariable,
		Wait:  body.RequestTimeout, Tenants: body.TenantIDs, From: wire.Tenants(from),
	})
	if len(jobs) > 0 {
		c.undelivered = func() { c.giveBack(c.ctx, jobs) }
	}
	items := make([]activatedJob, len(shown))
	for i, j := range shown {
		items[i] = activatedJob{
			Key: key(j.Key), Type: j.Type, Kind: j.Kind.String(), Listener: j.Listener.String(),
			Instance: key(j.Instance), Root: key(jobs[i].Root),
			Definition: key(j.Definition), Process: j.Process, Version: j.Version, Element: j.Element,
			Token: key(j.Token), Tenant: j.Tenant,
			Worker: j.Worker, Retries: j.Retries, Deadline: j.Deadline, Tags: j.Tags, Headers: document(j.Headers),
			Variables: document(j.Variables),
		}
		if t := j.Task; t != nil {
			items[i].Task = object{
				"userTaskKey": key(t.GetKey()), "action": t.Action, "assignee": t.Assignee,
				"changedAttributes": list(t.Changed),
				"candidateGroups":   t.CandidateGroups, "candidateUsers": t.CandidateUsers,
				"dueDate": t.Due, "followUpDate": t.FollowUp, "formKey": key(t.GetForm()), "priority": t.Priority,
			}
		}
	}
	return object{"jobs": items}, err
}

type activationBody struct {
	ElementID string
	Variables document
}

func (a activationBody) wire() *wire.Complete_Activation {
	return &wire.Complete_Activation{Element: a.ElementID, Variables: string(a.Variables)}
}

// taskChangeBody is the changeset of a task, and the corrections of its listener.
type taskChangeBody struct {
	Assignee, DueDate, FollowUpDate *string
	CandidateUsers, CandidateGroups []string
	Priority                        *int32
}

func (t taskChangeBody) wire() *wire.Complete_Corrections {
	c := &wire.Complete_Corrections{
		Assignee: t.Assignee, Due: t.DueDate, FollowUp: t.FollowUpDate, Priority: t.Priority,
	}
	if t.CandidateUsers != nil {
		c.CandidateUsers = &wire.Complete_Names{Names: t.CandidateUsers}
	}
	if t.CandidateGroups != nil {
		c.CandidateGroups = &wire.Complete_Names{Names: t.CandidateGroups}
	}
	return c
}

func (c *call) completeJob(body struct {
	Variables document
	Result    struct {
		Denied                                                     bool
		DeniedReason                                               string
		Corrections                                                taskChangeBody
		ActivateElements                                           []activationBody
		IsCompletionConditionFulfilled, IsCancelRemainingInstances bool
	}
}) (any, error) {
	r := body.Result
	return done(c.CompleteJob(c.ctx,
		&wire.Complete{Key: c.key, Variables: string(body.Variables), Result: &wire.Complete_Result{
			Denied: r.Denied, DeniedReason: r.DeniedReason, Corrections: r.Corrections.wire(),
			Activate:  each(r.ActivateElements, activationBody.wire),
			Fulfilled: r.IsCompletionConditionFulfilled, CancelRemaining: r.IsCancelRemainingInstances,
		}}))
}

func (c *call) updateJob(body struct {
	Changeset struct {
		Retries *int32
		Timeout *int64
	}
}) (_ any, err error) {
	change := body.Changeset
	switch {
	case change.Retries == nil && change.Timeout == nil:
		return nil, invalid("changeset must have retries or timeout")
	case change.Retries != nil:
		err = positive("retries", int64(*change.Retries))
	}
	// The timeout goes first, as only it can be refused for the job's state.
	if err == nil && change.Timeout != nil {
		_, err = c.UpdateJobTimeout(c.ctx, &wire.SetTimeout{Key: c.key, Timeout: *change.Timeout})
	}
	if err == nil && change.Retries != nil {
		_, err = c.UpdateJobRetries(c.ctx, &wire.SetRetries{Key: c.key, Retries: *change.Retries})
	}
	return nil, err
}
