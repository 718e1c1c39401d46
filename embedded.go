package potok

import (
	"context"
	"maps"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/value"
)

// embedded is the jobs of an engine in this program.
type embedded struct{ *node }

// workerName is what operators see on the jobs that handlers hold.
const workerName = "embedded"

// reclaim frees the jobs that handlers held when the program died. It is for
// SQLite, where no other engine can be running them.
func (s embedded) reclaim(ctx context.Context) error {
	held, err := s.queries.Jobs.List(ctx, access.System, query.And(query.Eq("ready", false), query.Eq("worker", workerName), query.Exists("deadline")))
	if err == nil {
		err = s.runner.ForgetWorker(ctx, workerName)
	}
	if err != nil {
		return err
	}
	return s.runner.GiveBack(ctx, each(held, func(j store.Job) runner.Job { return runner.Job{Job: j} }))
}

func (s embedded) open(jobType string, h handler) (feed, error) {
	topic := runner.Topic{Type: jobType, Lease: h.Lease, Variables: h.reads, AnyCase: true, Documents: true}
	f, err := s.runner.Feed(access.System, runner.JobRequest{Worker: workerName, Max: h.Concurrency, Topics: []runner.Topic{topic}})
	return embeddedFeed{f}, err
}

func (s embedded) report(ctx context.Context, job *leasedJob, outcome core.Command) error {
	if job.inTx.Load() {
		// If its transaction has committed, this closes the job, and the report finds none.
		if err := s.runner.FinishCompletion(ctx, job.Key); err != nil {
			return s.explain(err)
		}
		if _, failed := outcome.(core.FailJob); !failed {
			outcome = core.FailJob{Key: job.Key, Pause: backoff(job.Attempt), Message: "the transaction that completes it was not committed"}
		}
	}
	_, err := s.runner.Fenced(ctx, access.System, runner.Fence{Job: job.Key, Lease: job.lease}, outcome)
	return s.explain(err)
}

func (s embedded) extend(ctx context.Context, job *leasedJob, d time.Duration) (err error) {
	if fence := (runner.Fence{Job: job.Key, Lease: job.lease}); d == 0 {
		err = s.runner.Unlock(ctx, access.System, fence)
	} else {
		_, err = s.runner.Extend(ctx, access.System, fence, d)
	}
	return s.explain(err)
}

func (s embedded) standings(ctx context.Context, jobs []int64) (runner.JobStandings, error) {
	return s.runner.Standings(ctx, access.System, jobs)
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
