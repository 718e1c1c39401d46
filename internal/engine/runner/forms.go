package runner

import (
	"context"
	"strconv"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/form"
	"github.com/potok/potok/internal/lang/expr"
)

// Form is a form together with what is deployed of it.
type Form struct {
	form.Form
	// Definition is the form that the model refers to by its id, if that is deployed.
	Definition *store.Definition
	// Markup is the file that the form key names, if it is not a form-js schema.
	Markup []byte
}

// TaskForm returns the form of a task that the actor has been shown.
func (r *Runner) TaskForm(ctx context.Context, task core.Task) (Form, error) {
	def, err := r.Graph(ctx, task.Definition)
	if err != nil {
		return Form{}, err
	}
	f := form.Of(def.Nodes[task.Element], expr.Static{Time: r.Now()})
	f.Key, f.ID, f.Version = task.FormKey, task.FormID, task.FormVersion
	return r.resolveForm(ctx, def, f)
}

// StartForm returns the start form of a process that the actor has been shown.
func (r *Runner) StartForm(ctx context.Context, definition int64) (Form, error) {
	def, err := r.Graph(ctx, definition)
	if err != nil {
		return Form{}, err
	}
	return r.startForm(ctx, def)
}

func (r *Runner) startForm(ctx context.Context, def *core.Definition) (Form, error) {
	if len(def.Root.Starts) == 0 {
		return Form{}, nil
	}
	return r.resolveForm(ctx, def, form.Of(def.Root.Starts[0], expr.Static{Time: r.Now()}))
}

// resolveForm looks up the file that a form of the process names.
func (r *Runner) resolveForm(ctx context.Context, def *core.Definition, named form.Form) (f Form, err error) {
	f.Form = named
	catalog, resource := r.store.Catalog(), int64(0)
	file, isSchema := f.File()
	switch {
	case f.Schema != nil:
	case f.Ref != nil:
		l := core.Lookup{ID: f.ID, Tenant: def.Tenant, Binding: f.Ref.Binding, Tag: f.Version, Deployment: def.Deployment}
		l.Version, _ = strconv.Atoi(f.Version) // any other text matches no version
		if f.Definition, err = catalog.Find(ctx, store.Form, refOf(l)); f.Definition != nil {
			resource, isSchema = f.Definition.Resource, true
		}
	case file != "":
		var resources []store.Resource
		resources, err = catalog.Resources(ctx, def.Deployment)
		for _, res := range resources {
			if res.Name == file {
				resource = res.Key
			}
		}
	}
	if resource != 0 {
		f.Markup, err = catalog.Data(ctx, resource)
	}
	if resource != 0 && isSchema && err == nil {
		f.Schema, err = form.UTF8(f.Markup)
		f.Markup = nil
	}
	return f, r.store.Classify(err)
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
	f, err := w.startForm(w.ctx, def)
	if err != nil || f.Empty() {
		return err
	}
	req.Variables, err = f.Submit(form.Submission{Answers: req.Variables, Now: w.Now()})
	req.BusinessKey = f.TakeBusinessKey(req.Variables, req.BusinessKey)
	return err
}
