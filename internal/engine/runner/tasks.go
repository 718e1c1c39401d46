package runner

import (
	"context"
	"slices"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// AwaitListeners waits for the listener jobs that may still deny what a committed
// step has done to a task, and gives [fault.ErrDenied] if one does. If the wait ends
// first, for whatever reason, it gives [fault.ErrPending].
func (r *Runner) AwaitListeners(ctx context.Context, res *core.Result, task int64, patience time.Duration) error {
	i := slices.IndexFunc(res.Tasks, func(c core.Change[core.Task]) bool { return c.Record.Key == task })
	if i < 0 || settled(&res.Tasks[i].Record) || !r.mayDeny(res.Tasks[i].Record) {
		return nil
	}
	pending := fault.New(fault.ErrPending,
		"the listeners of user task %d have not answered in time; the change takes effect when they do", task)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 2 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return pending
		case <-r.life.Done():
			return pending
		}
		if t, err := r.store.Task(ctx, task); err != nil || t != nil && !settled(t) {
			continue
		}
		if events, err := r.store.Events(ctx, store.Revision{Root: res.Root, Revision: res.Revision}); err == nil {
			return verdict(events, task)
		}
	}
}

// mayDeny is false for a Camunda 7 model, whose listeners have no way to deny.
func (r *Runner) mayDeny(task core.Task) bool {
	def, err := r.Graph(r.life, task.Definition)
	return err != nil || def.Dialect != graph.Camunda7
}

func settled(t *core.Task) bool { return t.State == core.TaskOpen || t.Ended != 0 }

// verdict finds in history what became of a change to a task.
func verdict(events []core.Event, task int64) error {
	for _, e := range events {
		switch {
		case e.Key != task:
		case e.Kind == core.TaskDenied:
			return fault.New(fault.ErrDenied, "a task listener denied the change to user task %d: %s", task, e.Text)
		case e.Kind == core.TaskDropped:
			return fault.New(fault.ErrState, "user task %d was cancelled while its listeners ran", task)
		default:
			return nil
		}
	}
	return nil
}
