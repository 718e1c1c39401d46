package steps

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
)

// local is Potok's own engine as a source.
type local struct {
	*Service
	engine *engine.Engine
}

// ServeLocal is [Service.Serve] for the engine in this program.
func (s *Service) ServeLocal(ctx context.Context, e *engine.Engine) { s.Serve(ctx, local{s, e}) }

func (l local) Fetch(ctx context.Context, limit int) ([]*Job, error) {
	// The wait is short, so that a change of the settings soon counts.
	const wait = time.Second
	topics, err := l.Topics(ctx)
	if err != nil || len(topics) == 0 {
		sleep(ctx, wait)
		return nil, err
	}
	request := engine.JobRequest{Worker: engine.LocalWorker, Max: limit, Unlisted: true}
	for _, t := range topics {
		// "mail" is a likely topic of users' own workers.
		filter := engine.JobFilter{Connectors: t.Type == camunda7Mail}
		request.Topics = append(request.Topics,
			engine.Topic{Type: t.Type, Tenants: t.Tenants, Lease: Lease, Filter: filter})
	}
	fetched, err := l.engine.Fetch(ctx, access.System, request, wait)
	jobs := make([]*Job, len(fetched))
	for i, j := range fetched {
		vars := maps.Collect(maps.All(j.Variables))
		maps.Copy(vars, j.Own)
		jobs[i] = &Job{ID: strconv.FormatInt(j.Key, 10), Lease: j.Lease,
			Key:  StableKey(j.Key, int64(j.Created), j.BusinessKey),
			Type: j.Type, Tenant: j.Tenant, BusinessKey: j.BusinessKey, Process: j.Process,
			Definition: strconv.FormatInt(j.Definition, 10), Element: j.Element, Retries: j.Retries,
			Failures: j.Failures, Trace: j.Trace,
			Created: j.Created.Time(), Variables: vars, Headers: j.Headers}
	}
	return jobs, err
}

func number(id string) int64 {
	n, _ := strconv.ParseInt(id, 10, 64) // Fetch wrote it; another engine's id may give 0
	return n
}

func fence(job *Job) engine.Fence { return engine.Fence{Job: number(job.ID), Lease: job.Lease} }

func (l local) Prepare(ctx context.Context, job *Job) error {
	definition, err := l.engine.Graph(ctx, number(job.Definition))
	if err == nil {
		job.Node = definition.Nodes[job.Element]
	}
	return err
}

func (l local) Finish(ctx context.Context, job *Job, outcome core.Outcome) error {
	switch o := outcome.(type) {
	case core.CompleteJob:
		o.Key = number(job.ID)
		outcome = o
	case core.FailJob:
		o.Key = number(job.ID)
		outcome = o
	case core.Throw:
		o.Key = number(job.ID)
		outcome = o
	}
	return l.engine.FinishJob(ctx, access.System, fence(job), outcome)
}

func (l local) Extend(ctx context.Context, job *Job, d time.Duration) error {
	_, err := l.engine.Extend(ctx, access.System, fence(job), d)
	return err
}
