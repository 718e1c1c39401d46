package runner

import (
	"context"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// StepTask is Step for an UpdateTask or a CompleteTask that also waits for the
// task's listener jobs. It gives [fault.ErrDenied] if one denies the change. If ctx
// ends first, the change is still under way.
func (r *Runner) StepTask(ctx context.Context, actor access.Actor, task int64, cmd core.Command) error {
	res, err := r.Step(ctx, actor, task, cmd)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(res.Tasks, func(c core.Change[core.Task]) bool { return c.Record.Key == task })
	if i < 0 || settled(&res.Tasks[i].Record) {
		return nil
	}
	for pause := 2 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		case <-r.life.Done():
			return fault.ErrClosed
		}
		t, err := r.store.Task(ctx, task)
		if err == nil && (t == nil || settled(t)) {
			return r.store.Classify(r.verdict(ctx, store.Revision{Root: res.Root, Revision: res.Revision}, task))
		}
		if err != nil {
			return r.store.Classify(err)
		}
	}
}

func settled(t *core.Task) bool { return t.State == core.TaskOpen || t.Ended != 0 }

// verdict finds in history what became of a change to a task.
func (r *Runner) verdict(ctx context.Context, after store.Revision, task int64) error {
	events, err := r.store.Events(ctx, after)
	for _, e := range events {
		switch {
		case e.Key != task:
		case e.Kind == core.TaskDenied:
			return fault.New(fault.ErrDenied, "%s", e.Text)
		case e.Kind == core.TaskDropped:
			return fault.New(fault.ErrState, "user task %d was cancelled while its listeners ran", task)
		default:
			return nil
		}
	}
	return err
}
