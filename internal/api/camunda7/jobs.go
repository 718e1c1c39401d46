package camunda7

import (
	"cmp"
	"errors"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

// Camunda's jobs are Potok's timers, and the timers of start events.
func (d *door) addJobs() {
	due := onlyIf(func(a arg) query.Filter { return query.Le("due", a.now()) })
	shared := tenants("includeJobsWithoutTenantId").and(filters{
		"jobId": keyIs("key"), "jobIds": keyIn("key"), "processDefinitionId": definitionIs("definition"),
		"processDefinitionKey": is("process"),
		"activityId":           is("element"), "withException": only(query.Exists("error")),
		"exceptionMessage": is("error"),
		"acquired":         only(nothing),
	})
	timed := query.In("kind", core.EventTimer, core.TaskTimeout)
	ofTimers := shared.and(placed).and(suspension).and(priorityFilters).and(retriesFilters).and(filters{
		"rootProcessInstanceId": keyIs("root"), "processInstanceIds": keyIn("instance"), "timers": only(timed),
		"messages": only(query.Not(timed)),
		"executable": onlyIf(func(a arg) query.Filter {
			return query.And(due(a), query.Gt("retries", 0), query.Eq("suspended", false))
		}),
	})
	ofStarts := shared.and(filters{
		"timers": neutral, "messages": only(nothing), "withRetriesLeft": neutral, "noRetriesLeft": neutral,
		"executable": due,
		"active":     only(query.Has("definition", query.Eq("suspended", false))),
		"suspended":  only(query.Has("definition", query.Eq("suspended", true))),
	})
	hasRetries := showsTrue(func(o object) bool { return o.get("retries") != 0 })
	l := d.search("/job", &listing{
		noun: "Job", idFilter: "jobId",
		sources: []source{
			stored(d.Query.Timers, everything, ofTimers, simply(showJob)).
				sortedBy(map[string]string{"id": "key", "priority": "priority", "retries": "retries"}),
			derived(d.Query.Triggers, query.And(query.Eq("kind", "timer"), query.Exists("due")), ofStarts,
				showStartJob),
		},
		tests: tests{
			"jobDefinitionId": shows("jobDefinitionId"), "failedActivityId": shows("failedActivityId"),
			"withRetriesLeft": hasRetries, "executable": hasRetries,
			"noRetriesLeft":              showsTrue(func(o object) bool { return o.get("retries") == 0 }),
			"priorityHigherThanOrEquals": showsBeyond("priority", 1, arg.number),
			"priorityLowerThanOrEquals":  showsBeyond("priority", -1, arg.number),
			"dueDates":                   showsDates("dueDate"), "createTimes": showsDates("createTime"),
		},
		sortsReplies: true, sorts: map[string]string{
			"jobId": "id", "executionId": "executionId", "processInstanceId": "processInstanceId",
			"processDefinitionId":  "processDefinitionId",
			"processDefinitionKey": "processDefinitionKey", "jobPriority": "priority", "jobRetries": "retries",
			"jobDueDate": "dueDate", "tenantId": "tenantId",
		},
	}, "POST")
	d.jobs = l
	d.handle("GET /job/{id}", l.get)
	d.handle("GET /job/{id}/stacktrace", func(c *call) (any, error) {
		job, err := l.one(c, c.id())
		return plainText(cmp.Or(textOf(job.get(hidden+"trace")), textOf(job.get("exceptionMessage")))), err
	})
	d.handle("POST /job/{id}/execute", executeJob, styles{refused: notFound})
	adjust := func(c *call, command core.Adjust) (any, error) {
		err := c.changeableJob()
		if command.Key = c.key(); err == nil {
			err = c.Engine.AdjustTimer(c.ctx, c.actor, command)
		}
		return nil, err
	}
	failure := style{500, "InvalidRequestException", false}
	d.handle("PUT /job/{id}/retries", withBody(func(c *call, body *jobChange) (any, error) {
		if body.Retries == nil {
			return nil, badRequest.say("The number of retries cannot be null.")
		}
		return adjust(c, core.Adjust{Retries: new(int(*body.Retries)), Due: body.due()})
	}), styles{missing: failure, invalid: failure})
	d.handle("PUT /job/{id}/duedate", withBody(func(c *call, body *jobChange) (any, error) {
		return adjust(c, core.Adjust{Due: new(core.Time(body.DueDate).Time()), KeepCycle: !bool(body.Cascade)})
	}), ifMissing(failure))
	d.handleDirect("POST /job/{id}/duedate/recalculate", func(c *call) (any, error) {
		return adjust(c, core.Adjust{Recalculate: true, FromCreation: c.option("creationDateBased", true)})
	})
	d.handle("PUT /job/{id}/priority", withBody(func(c *call, body *jobChange) (any, error) {
		if body.Priority == nil {
			return nil, badRequest.say("Priority for job '%s' cannot be null.", c.id())
		}
		return adjust(c, core.Adjust{Priority: (*int64)(body.Priority)})
	}))
	d.handle("DELETE /job/{id}", deleteJob, ifMissing(notFound))
	d.handle("PUT /job/{id}/suspended", withBody(func(c *call, body *jobSuspension) (any, error) {
		return nil, body.apply(c, c.by("jobId", c.id()))
	}))
	d.handle("PUT /job/suspended", withBody(suspendJobs))
}

var errStartJob = badRequest.say(
	"Potok cannot change the job of a timer start event; deploy a new version, or suspend the definition")

func isStartJob(job object) bool { return job.get("processInstanceId") == id(0) }

// changeableJob refuses the job that the path names if it is missing, or is that of a timer start event.
func (c *call) changeableJob() error {
	job, err := c.jobs.one(c, c.id())
	if err == nil && isStartJob(job) {
		return errStartJob
	}
	return err
}

func deleteJob(c *call) (any, error) {
	if err := c.changeableJob(); err != nil {
		return nil, err
	}
	return nil, c.Engine.DropTimer(c.ctx, c.actor, core.DropTimer{Key: c.key()})
}

type jobSuspension struct {
	JobDefinitionID, ProcessInstanceID                                   text
	ProcessDefinitionID, ProcessDefinitionKey, ProcessDefinitionTenantID text
	Suspended, ProcessDefinitionWithoutTenantID                          flag
}

func suspendJobs(c *call, s *jobSuspension) (any, error) {
	var wanted []string
	for name, given := range map[string]text{
		"jobDefinitionId": s.JobDefinitionID, "processInstanceId": s.ProcessInstanceID,
		"processDefinitionId": s.ProcessDefinitionID, "processDefinitionKey": s.ProcessDefinitionKey,
	} {
		if given != "" {
			wanted = append(wanted, name, string(given))
		}
	}
	if len(wanted) != 2 {
		return nil, badRequest.say("Give exactly one of jobDefinitionId, processInstanceId, processDefinitionId and " +
			"processDefinitionKey to update the suspension state.")
	}
	return nil, s.apply(c, c.by(wanted...))
}

// apply changes the jobs that p finds in the request's tenant, or none if one is that of a timer start event.
func (s *jobSuspension) apply(c *call, p *params) error {
	anyTenant := s.ProcessDefinitionTenantID == "" && !bool(s.ProcessDefinitionWithoutTenantID)
	var timers []int64
	err := c.jobs.find(p, whole)(func(job object) error {
		switch {
		case !anyTenant && textOf(job.get("tenantId")) != string(s.ProcessDefinitionTenantID):
		case !isStartJob(job):
			timers = append(timers, parseKey(textOf(job.get("id"))))
		case job.get("suspended") != bool(s.Suspended):
			return errStartJob
		}
		return nil
	})
	for i := 0; err == nil && i < len(timers); i++ {
		err = unlessMissing(c.Engine.HoldTimer(c.ctx, c.actor, core.HoldTimer{Key: timers[i], Held: bool(s.Suspended)}))
	}
	return err
}

func executeJob(c *call) (any, error) {
	result, err := c.Engine.FireTimer(c.ctx, c.actor, core.Fire{Key: c.key()})
	if errors.Is(err, fault.ErrNotFound) {
		return nil, c.named("Job", c.Engine.FireStart(c.ctx, c.actor, c.key()))
	} else if err != nil {
		return nil, err
	}
	for _, e := range result.Events {
		if e.Kind == core.TimerFailure && e.Key == c.key() {
			c.noteCause(result.Failure)
			return nil, notFound.say("%s", e.Text)
		}
	}
	return nil, nil
}

var retriesFilters = filters{
	"withRetriesLeft": only(query.Gt("retries", 0)), "noRetriesLeft": only(query.Le("retries", 0)),
}

var priorityFilters = filters{"priorityHigherThanOrEquals": numeric("priority",
	query.OpGe), "priorityLowerThanOrEquals": numeric("priority", query.OpLe)}

type jobChange struct {
	Retries, Priority *number
	DueDate           date
	Cascade           flag
}

func (j *jobChange) due() *time.Time {
	if j.DueDate == 0 {
		return nil
	}
	return new(core.Time(j.DueDate).Time())
}

func showJob(t core.Timer) object {
	if t.Kind != core.EventTimer && t.Kind != core.TaskTimeout && t.Due == t.Created {
		t.Due = 0 // an asynchronous step has no due date until it is put off
	}
	return object{
		{"id", id(t.Key)}, {"jobDefinitionId", jobDefinitionID(t.Definition, t.Element, t.Kind)},
		{"processInstanceId", id(t.Instance)},
		{"processDefinitionId", definitionID(t.Process, t.Version, t.Definition)}, {"processDefinitionKey", t.Process},
		{"executionId", id(t.Token)},
		{"exceptionMessage", optional(t.Error)}, {"failedActivityId", optional(t.FailedElement)},
		{"retries", t.Retries}, {"dueDate", t.Due},
		{"suspended", t.Suspended}, {"priority", t.Priority}, {"tenantId", optional(t.Tenant)},
		{"createTime", t.Created}, {"batchId", nil},
		{hidden + "trace", t.Details}, {hidden + "failures", t.Failures},
	}
}

func showStartJob(p *params, t engine.StartTrigger) ([]object, error) {
	def, err := p.findDefinition(engine.ProcessKind, engine.Ref{Key: t.Definition})
	process, err2 := p.processOrNone(t.Definition)
	job := core.Timer{
		Place: core.Place{
			Key: t.Key, Definition: t.Definition, Process: t.Process, Version: def.Version, Tenant: t.Tenant,
			Element: t.Element, Created: t.Created, Suspended: def.Suspended,
		},
		Kind: core.EventTimer, Due: t.Due, Retries: defaultRetries, Error: t.Error,
	}
	if n := process.Nodes[t.Element]; n != nil {
		job.Priority, job.Retries = modelledPriority(n.Priority), modelledRetries(n)
	}
	job.Retries = max(job.Retries-t.Failures, 0)
	return []object{showJob(job)}, errors.Join(unlessMissing(err), err2)
}
