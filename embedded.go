package potok

import (
	"context"
	"maps"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/value"
)

// embedded is the jobs of an engine in this program.
type embedded struct{ *node }

func (s embedded) open(jobType string, h handler) (feed, error) {
	topic := runner.Topic{Type: jobType, Lease: h.Lease, Variables: h.reads, AnyCase: true, Documents: true}
	f, err := s.core.Feed(access.System, runner.JobRequest{Worker: engine.LocalWorker, Max: h.Concurrency, Topics: []runner.Topic{topic}})
	return embeddedFeed{f}, err
}

func (s embedded) report(ctx context.Context, job *leasedJob, outcome core.Outcome) error {
	if job.inTx.Load() {
		// If its transaction has committed, this closes the job, and the report finds none.
		if err := s.core.FinishCompletion(ctx, job.Key); err != nil {
			return s.explain(err)
		}
		if _, failed := outcome.(core.FailJob); !failed {
			outcome = core.FailJob{Key: job.Key, Pause: backoff(job.Attempt), Message: "the transaction that completes it was not committed"}
		}
	}
	return s.explain(s.core.FinishJob(ctx, access.System, runner.Fence{Job: job.Key, Lease: job.lease}, outcome))
}

func (s embedded) extend(ctx context.Context, job *leasedJob, d time.Duration) (err error) {
	if fence := (runner.Fence{Job: job.Key, Lease: job.lease}); d == 0 {
		err = s.core.Unlock(ctx, access.System, fence)
	} else {
		_, err = s.core.Extend(ctx, access.System, fence, d)
	}
	return s.explain(err)
}

func (s embedded) standings(ctx context.Context, jobs []int64) (runner.JobStandings, error) {
	return s.core.Standings(ctx, access.System, jobs)
}

type embeddedFeed struct{ *runner.Feed }

func (f embeddedFeed) release() { f.Release(1) }
func (f embeddedFeed) close()   { f.Close() }

func (f embeddedFeed) next(ctx context.Context) ([]*leasedJob, error) {
	jobs, err := f.Next(ctx)
	return each(jobs, func(j runner.Job) *leasedJob {
		return &leasedJob{lease: j.Lease, afterCancel: j.AfterCancel, Job: Job[value.Vars]{
			Key: j.Key, Input: j.Variables, Documents: each(j.Documents, documentOf), Headers: maps.Clone(j.Headers),
			Attempt: j.Failures + 1, Attempts: j.Failures + j.Retries,
			Instance: j.Instance, Type: j.Type, Process: j.Process, Element: j.Element, BusinessKey: j.BusinessKey, Tenant: j.Tenant,
		}}
	}), err
}
