package runner

import (
	"context"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/form"
)

// TaskForm returns the form of a task that the actor has been shown.
func (r *Runner) TaskForm(ctx context.Context, task core.Task) (catalog.Form, error) {
	return r.catalog.TaskForm(ctx, task)
}

// StartForm returns the start form of a process that the actor has been shown.
func (r *Runner) StartForm(ctx context.Context, definition int64) (catalog.Form, error) {
	return r.catalog.StartForm(ctx, definition)
}

// SubmitTask is a command for [Tx.Step] that completes a user task with the
// answers to its form. If the form refuses them, the error is [form.Faults].
type SubmitTask struct{ core.CompleteTask }

// submit checks the answers against the variables that the completion itself will see.
func (t *Tx) submit(cmd core.CompleteTask) (core.Command, error) {
	if err := t.work.allow(t.slot, cmd); err != nil {
		return nil, err
	}
	task, err := t.Task(cmd.Key)
	if err != nil || task.State != core.TaskOpen {
		return cmd, nil // the core says what is wrong
	}
	f, err := t.work.TaskForm(t.work.ctx, task)
	if err != nil || f.Empty() {
		return cmd, err
	}
	visible, err := t.Variables(cmd.Key, false, nil)
	if err != nil {
		return nil, err
	}
	cmd.Variables, err = f.Submit(form.Submission{Answers: cmd.Variables, Current: byName(visible), Now: t.work.Now()})
	return cmd, err
}

// submitStart replaces the variables of a start by what its form makes of them.
func (w *work) submitStart(def *core.Definition, req *Start) error {
	f, err := w.StartForm(w.ctx, def.Key)
	if err != nil || f.Empty() {
		return err
	}
	req.Variables, err = f.Submit(form.Submission{Answers: req.Variables, Now: w.Now()})
	req.BusinessKey = f.TakeBusinessKey(req.Variables, req.BusinessKey)
	return err
}
