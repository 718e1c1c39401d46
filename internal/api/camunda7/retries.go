package camunda7

import (
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/query"
)

// addRetries adds the routes that set the retries of many external tasks or jobs.
func (d *door) addRetries() {
	d.handle("PUT /external-task/retries", withBody(func(c *call, r *externalRetries) (any, error) {
		f, err := r.tasks(c)
		if err != nil {
			return nil, err
		}
		return nil, eachMatch(c, c.Query.Jobs, f, func(job engine.JobRecord) error {
			return c.Engine.AdjustJob(c.ctx, c.actor, core.Adjust{Key: job.Key, Retries: new(int(*r.Retries))})
		})
	}))
	d.handle("POST /external-task/retries-async", withBody(func(c *call, r *externalRetries) (any, error) {
		f, err := r.tasks(c)
		if err != nil {
			return nil, err
		}
		op, err := c.Ops.Submit(c.ctx, c.actor,
			ops.Request{Change: ops.Change{Kind: ops.JobRetries, Retries: int(*r.Retries)}, Waits: f, All: true})
		return showNewBatch(op), err
	}))
	d.handle("POST /job/retries", withBody(retriesByJob))
	d.handle("POST /process-instance/job-retries", withBody(func(c *call, r *instanceRetries) (any, error) {
		return r.within(c,
			selection{ProcessInstanceIDs: r.ProcessInstances, ProcessInstanceQuery: r.ProcessInstanceQuery})
	}))
	d.handle("POST /process-instance/job-retries-historic-query-based",
		withBody(func(c *call, r *instanceRetries) (any, error) {
			return r.within(c, selection{
				ProcessInstanceIDs: r.ProcessInstances, HistoricProcessInstanceQuery: r.HistoricProcessInstanceQuery,
			})
		}))
}

type externalRetries struct {
	Retries           *number
	ExternalTaskIDs   []text
	ExternalTaskQuery criteria
	selection
}

// tasks checks the request, and matches the external tasks that any part of it names.
func (r *externalRetries) tasks(c *call) (query.Filter, error) {
	if err := checkRetries(r.Retries); err != nil {
		return nothing, err
	}
	instances, err := r.filter(c)
	f := query.Or(query.In("key", keys(r.ExternalTaskIDs)...), query.Has("instance", instances))
	if err == nil && r.ExternalTaskQuery != nil {
		var more query.Filter
		more, err = c.externalTasks.filter(c, r.ExternalTaskQuery)
		f = query.Or(f, more)
	}
	if err == nil {
		err = needSome(c, c.Query.Jobs, f, "external task")
	}
	return f, err
}

type jobRetries struct {
	Retries *number
	DueDate date
}

// submit starts a batch on the matching timers. unnamed says that the request has neither ids nor a query.
func (r jobRetries) submit(c *call, f query.Filter, unnamed bool) (any, error) {
	switch {
	case r.Retries == nil:
		return nil, badRequest.say("The number of retries cannot be null.")
	case *r.Retries < 0:
		return nil, engineFailure.say("The number of retries cannot be negative")
	case unnamed:
		return nil, engineFailure.say("The request names no jobs; give ids or a query")
	}
	if err := needSome(c, c.Query.Timers, f, "job of a running process instance"); err != nil {
		return nil, err
	}
	change := ops.Change{Kind: ops.TimerRetries, Retries: int(*r.Retries), Due: core.Time(r.DueDate)}
	op, err := c.Ops.Submit(c.ctx, c.actor, ops.Request{Change: change, Waits: f, All: true})
	return showNewBatch(op), err
}

type instanceRetries struct {
	jobRetries
	ProcessInstances                                   []text
	ProcessInstanceQuery, HistoricProcessInstanceQuery criteria
}

func (r jobRetries) within(c *call, s selection) (any, error) {
	instances, err := s.filter(c)
	if err != nil {
		return nil, err
	}
	return r.submit(c, query.Has("instance", instances), s.empty())
}

func retriesByJob(c *call, body *struct {
	jobRetries
	JobIDs   []text
	JobQuery criteria
}) (any, error) {
	f := query.In("key", keys(body.JobIDs)...)
	if body.JobQuery != nil {
		more, err := c.timersMatching(body.JobQuery)
		if err != nil {
			return nil, err
		}
		f = query.Or(f, more)
	}
	return body.submit(c, f, len(body.JobIDs) == 0 && body.JobQuery == nil)
}

// timersMatching translates a query for jobs. Some of its criteria are decided
// on replies, and then the filter lists the keys of those that pass.
func (c *call) timersMatching(given criteria) (query.Filter, error) {
	p, timers := c.paramsOf(given), c.jobs.sources[0]
	f, checks := c.jobs.where(p, timers)
	if p.err != nil || len(checks) == 0 {
		return f, p.err
	}
	var found []int64
	err := timers.matches(p, query.Search{Filter: f}, checks)(func(job object) error {
		if found = append(found, parseKey(textOf(job.get("id")))); len(found) > query.MaxLimit {
			return badRequest.say(
				"A jobQuery with dates, jobDefinitionId or failedActivityId may match at most %d jobs; narrow it",
				query.MaxLimit)
		}
		return nil
	})
	return query.In("key", found...), err
}
