package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// JobStandings tells a worker what has become of the jobs that it holds.
type JobStandings struct {
	// Cancelled are to be stopped. Their outcome is then refused, but kept in history.
	Cancelled []int64
	// Waiting should not begin yet, since a worker is still at a cancelled job of the same tree.
	Waiting []int64
}

// Standings looks up jobs that the actor holds.
func (r *Runner) Standings(ctx context.Context, actor access.Actor, jobs []int64) (out JobStandings, err error) {
	if err := actor.AllowSomewhere(access.WorkJobs); err != nil {
		return out, err
	}
	held, err := r.store.HeldJobs(ctx, jobs, core.At(r.Now()))
	for _, j := range held {
		switch {
		case !actor.Can(j.Tenant, access.WorkJobs):
		case j.Cancelled:
			out.Cancelled = append(out.Cancelled, j.Key)
		default:
			out.Waiting = append(out.Waiting, j.Key)
		}
	}
	return out, r.store.Classify(err)
}

// ForgetWorker notes that a worker has died, so nothing waits for its cancelled jobs to stop.
func (r *Runner) ForgetWorker(ctx context.Context, worker string) error {
	return r.store.Classify(r.store.ForgetWorker(ctx, worker))
}

// cancelledJob returns the job of a fence if it was cancelled while the actor held it, or nil.
func (r *Runner) cancelledJob(ctx context.Context, actor access.Actor, f Fence) (*store.CancelledJob, error) {
	j, err := r.store.CancelledJob(ctx, f.Job)
	if j == nil || !actor.Can(j.Tenant, access.WorkJobs) || !j.HeldBy(f) {
		return nil, err
	}
	return j, nil
}

// keepRunning takes a change of lease for a cancelled job as a sign of life, or as its worker's last word.
func (r *Runner) keepRunning(ctx context.Context, actor access.Actor, f Fence, until core.Time) error {
	j, err := r.cancelledJob(ctx, actor, f)
	if j == nil {
		return err
	}
	return r.store.KeepRunning(ctx, j.Key, min(until, core.At(r.Now().Add(store.MaxStopping))))
}

// NoteIfLate keeps a worker's outcome in history if it was refused because the
// job had been cancelled. It returns the refusal, unless it cannot keep it.
func (r *Runner) NoteIfLate(
	ctx context.Context, actor access.Actor, f Fence, outcome core.Command, refusal error,
) error {
	if !errors.Is(refusal, fault.ErrNotFound) {
		return refusal
	}
	late, isOutcome := lateResult(outcome)
	if !isOutcome {
		return refusal
	}
	j, err := r.cancelledJob(ctx, actor, f)
	if j != nil {
		late.Instance, late.Key, late.Element, late.Name = j.Instance, j.Key, j.Element, j.Type
		err = r.do(ctx, actor, func(w *work) error {
			w.change.ForgetCancelled(j.Key)
			return w.noteLate(j.Root, late)
		})
	}
	if err != nil {
		return r.store.Classify(err)
	}
	return refusal
}

func lateResult(outcome core.Command) (e core.Event, ok bool) {
	var vars value.Vars
	switch c := outcome.(type) {
	case core.CompleteJob:
		e.Text, vars = "completed", c.Variables
	case core.CompleteTask:
		e.Text, vars = "completed", c.Variables
	case core.Throw:
		e.Text, vars = fmt.Sprintf("threw %.200s", c.Code), c.Variables
	case core.FailJob:
		e.Text = fmt.Sprintf("failed: %.2000s", c.Message)
	default:
		return e, false
	}
	e.Kind = core.LateResult
	if len(vars) > 0 {
		e.Value = new(vars.Object())
	}
	return e, true
}

// noteLate adds an event to the history of a tree, also of one that has ended.
func (w *work) noteLate(root int64, late core.Event) error {
	s, err := w.openRoot(root, nil)
	if s != nil {
		_, err = w.step(s, core.NoteLate{Event: late})
	}
	if s != nil || err != nil {
		return err
	}
	head, err := w.store.Head(w.ctx, root)
	if head != nil {
		w.change.Step(store.Step{Result: &core.Result{
			Root: root, Tenant: head.Tenant, Revision: head.Revision + 1, Time: core.At(w.now), User: w.actor.Name,
			Events: []core.Event{late},
		}}, store.Latest{})
	}
	return err
}
