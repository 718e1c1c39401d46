package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/form"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// TaskForm returns the form of a task that the actor has been shown.
func (r *Runner) TaskForm(ctx context.Context, task core.Task) (catalog.Form, error) {
	return r.taskForm(ctx, task, r.invokeAlone(ctx))
}

// StartForm returns the start form of a process that the actor has been shown.
func (r *Runner) StartForm(ctx context.Context, definition int64) (catalog.Form, error) {
	return r.startForm(ctx, definition, r.invokeAlone(ctx))
}

func (r *Runner) taskForm(ctx context.Context, task core.Task, java expr.Java) (catalog.Form, error) {
	f, err := r.catalog.TaskForm(ctx, task)
	if err != nil {
		return f, err
	}
	return r.hostForm(ctx, f, task.Place, java)
}

func (r *Runner) startForm(ctx context.Context, definition int64, java expr.Java) (catalog.Form, error) {
	f, err := r.catalog.StartForm(ctx, definition)
	if err != nil {
		return f, err
	}
	return r.hostForm(ctx, f, core.Place{Definition: definition}, java)
}

// hostForm lets the defaults in the form of a hosted model call its application.
func (r *Runner) hostForm(ctx context.Context, f catalog.Form, at core.Place, java expr.Java) (catalog.Form, error) {
	def, err := r.Graph(ctx, at.Definition)
	if err == nil && def.Application != "" {
		f.Form = f.WithJava(java, expr.Context{
			Key: at.Token, Instance: at.Instance, BusinessKey: at.BusinessKey, Element: at.Element,
			DefinitionID: def.Ref(), Deployment: def.Deployment, Tenant: def.Tenant,
		})
	}
	return f, err
}

// SubmitTask is a command for [Tx.Step] that completes a user task with the
// answers to its form. If the form refuses them, the error is [form.Faults].
type SubmitTask struct {
	core.CompleteTask
	// Camunda7 reads the answers as Camunda's submit-form does. It also hands a
	// delegated task back to its owner, instead of completing it.
	Camunda7 bool
}

// submit checks the answers against the variables that the completion itself will see.
func (t *Tx) submit(answers SubmitTask) (core.Command, error) {
	cmd := answers.CompleteTask
	if err := t.work.allow(t.slot, cmd); err != nil {
		return nil, err
	}
	task, err := t.Task(cmd.Key)
	if err != nil || task.State != core.TaskOpen {
		return cmd, nil // the core says what is wrong
	}
	f, err := t.work.taskForm(t.work.ctx, task, t.work.invoke)
	if err == nil && !f.Empty() {
		var visible []core.Variable
		if visible, err = t.Variables(cmd.Key, false, nil); err != nil {
			return nil, err
		}
		cmd.Variables, err = f.Submit(form.Submission{
			Answers: cmd.Variables, Current: byName(visible), Now: t.work.Now(), Camunda7: answers.Camunda7,
		})
	}
	if answers.Camunda7 && task.Delegation == "pending" {
		back := core.TaskChange{Assignee: &task.Owner, Delegation: new("resolved")}
		return core.UpdateTask{Key: task.Key, TaskChange: back, Data: cmd.Data}, err
	}
	return cmd, err
}

// checkTaskWrites holds one who may only work a task to its form, also when they
// write variables through the task without submitting it.
func (t *Tx) checkTaskWrites(cmd core.Command) error {
	if t.work.actor.Can(t.Tenant, access.SetVariables) {
		return nil
	}
	key, written := taskWrites(cmd)
	if len(written) == 0 {
		return nil
	}
	task, err := t.Task(key)
	if err != nil {
		return nil // the core says what is wrong
	}
	f, err := t.work.taskForm(t.work.ctx, task, t.work.invoke)
	if err != nil || f.Empty() {
		return err
	}
	visible, err := t.Variables(key, false, nil)
	if err != nil {
		return err
	}
	return f.CheckSome(form.Submission{Answers: written, Current: byName(visible), Now: t.work.Now()})
}

// taskWrites returns the variables that a command writes beside a form's answers. A deletion writes null.
func taskWrites(cmd core.Command) (key int64, written value.Vars) {
	var data core.Data
	var deleted []string
	switch c := cmd.(type) {
	case core.SetVariables:
		key, data, deleted = c.Scope, c.Data, slices.Concat(c.Delete, c.DeleteLocal)
	case core.UpdateTask:
		key, data = c.Key, c.Data
	case core.Throw:
		key, data.Variables = c.Key, c.Variables
	case core.CompleteTask:
		key, data.Local = c.Key, c.Local
	}
	written = value.Vars{}
	for _, name := range deleted {
		written[name] = value.Value{}
	}
	maps.Copy(written, data.Variables)
	maps.Copy(written, data.Local)
	return key, written
}

// submitStart replaces the variables of a start by what its form makes of them.
func (w *work) submitStart(def *core.Definition, req *Start) error {
	f, err := w.startForm(w.ctx, def.Key, w.invoke)
	if err != nil || f.Empty() {
		return err
	}
	req.Variables, err = f.Submit(form.Submission{Answers: req.Variables, Now: w.Now(), Camunda7: req.Camunda7})
	if !req.Camunda7 {
		req.BusinessKey = f.TakeBusinessKey(req.Variables, req.BusinessKey)
	}
	return err
}
