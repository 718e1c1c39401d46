package worker

import (
	"context"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
)

// Local returns the jobs of an engine in this program, of every tenant.
func Local(e *engine.Engine) Source { return local{e} }

type local struct{ *engine.Engine }

func (s local) Open(jobType string, h Handler) (Feed, error) {
	topic := engine.Topic{Type: jobType, Lease: h.Lease, Variables: h.Reads, AnyCase: true, Documents: true}
	request := engine.JobRequest{Worker: engine.LocalWorker, Max: h.Concurrency, Topics: []engine.Topic{topic}}
	return s.Feed(access.System, request)
}

func (s local) Report(ctx context.Context, job *Job, outcome core.Outcome) error {
	return s.FinishJob(ctx, access.System, job.Fence(), outcome)
}

func (s local) Extend(ctx context.Context, job *Job, d time.Duration) error {
	if d == 0 {
		return s.Unlock(ctx, access.System, job.Fence())
	}
	_, err := s.Engine.Extend(ctx, access.System, job.Fence(), d)
	return err
}

func (s local) Standings(ctx context.Context, jobs []int64) (engine.JobStandings, error) {
	return s.Engine.Standings(ctx, access.System, jobs)
}
