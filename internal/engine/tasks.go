package engine

import (
	"context"
	"maps"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

// FormUse says what a task's form does with the variables of a completion.
type FormUse uint8

const (
	// Answers are checked by the form, and converted to the types of its fields.
	Answers FormUse = iota
	// Camunda7Answers are read as Camunda's submit-form reads them. A delegated
	// task goes back to its owner with them, and stays open.
	Camunda7Answers
	// SkipForm takes the variables as they are, if the actor may operate instances
	// and so could set them anyway. From anyone else they are Answers.
	SkipForm
)

// TaskCompletion is the result of a user task.
type TaskCompletion struct {
	core.CompleteTask
	Form FormUse
	// Variables, unless nil, receives those of the instance after the step. It
	// stays as it is if the task went back to its owner.
	Variables *value.Vars
}

// CompleteTask finishes a user task, and runs its instance until every token waits
// or ends. What the form refuses gives [form.Faults]. Like every change to a task, it
// waits for the listeners that may deny it: see [fault.ErrDenied] and [fault.ErrPending].
func (e *Engine) CompleteTask(ctx context.Context, by access.Actor, c TaskCompletion) error {
	return e.changeTask(ctx, by, c.Key, true, func(tx *runner.Tx, task core.Task) (*core.Result, error) {
		var cmd core.Command = runner.SubmitTask{CompleteTask: c.CompleteTask, Camunda7: c.Form == Camunda7Answers}
		if c.Form == SkipForm && by.Can(tx.Tenant, access.Operate) {
			cmd = c.CompleteTask
		}
		if c.Variables == nil || c.Form == Camunda7Answers && task.Delegation == "pending" {
			return tx.Step(cmd)
		}
		before, err := tx.Variables(task.Instance, false, nil)
		if err != nil {
			return nil, err
		}
		res, err := tx.Step(cmd)
		if err == nil {
			*c.Variables = variablesAfter(res, task.Instance, ByName(before))
		}
		if after, ended := tx.Task(c.Key); err == nil && ended == nil && after.State != core.TaskOpen {
			maps.Copy(*c.Variables, c.CompleteTask.Variables) // they are held back for the listeners
		}
		return res, err
	})
}

// variablesAfter brings variables up to date from a step, since their instance may have ended in it.
func variablesAfter(res *core.Result, instance int64, vars value.Vars) value.Vars {
	for _, change := range res.Variables {
		switch v := change.Record; {
		case v.Instance != instance:
		case change.Op == core.Removed:
			delete(vars, v.Name)
		default:
			vars[v.Name] = v.Value
		}
	}
	return vars
}

// UpdateTask claims, assigns or changes an open task.
func (e *Engine) UpdateTask(ctx context.Context, by access.Actor, c core.UpdateTask) error {
	return e.changeTask(ctx, by, c.Key, false, func(tx *runner.Tx, _ core.Task) (*core.Result, error) {
		return tx.Step(c)
	})
}

// UpdateTaskBy is [Engine.UpdateTask] for a change that depends on what the task is now.
func (e *Engine) UpdateTaskBy(
	ctx context.Context, by access.Actor, key int64, data core.Data, decide func(core.Task) core.TaskChange,
) error {
	return e.changeTask(ctx, by, key, false, func(tx *runner.Tx, task core.Task) (*core.Result, error) {
		return tx.Step(core.UpdateTask{Key: key, TaskChange: decide(task), Data: data})
	})
}

// TaskGuard may refuse to let a named actor change or complete a task. It gets the
// tenant and the business key of the task's root instance, and the task's element.
type TaskGuard func(
	ctx context.Context, by access.Actor, tenant, businessKey string, element *graph.Node, completes bool,
) error

// GuardTasks has every later change to a task pass through guard.
func (e *Engine) GuardTasks(guard TaskGuard) { e.taskGuard.Store(&guard) }

func (e *Engine) guardTask(ctx context.Context, by access.Actor, tx *runner.Tx, task core.Task, completes bool) error {
	guard := e.taskGuard.Load()
	if guard == nil || by.Name == "" {
		return nil
	}
	definition, err := e.runner.Graph(ctx, task.Definition)
	if err != nil {
		return err
	}
	root, err := tx.Instance(task.Root)
	if err != nil {
		return err
	}
	return (*guard)(ctx, by, tx.Tenant, root.BusinessKey, definition.Nodes[task.Element], completes)
}

func (e *Engine) changeTask(
	ctx context.Context, by access.Actor, key int64, completes bool,
	change func(*runner.Tx, core.Task) (*core.Result, error),
) error {
	var res *core.Result
	var amends bool // the caller may be the very listener that the task waits for
	err := e.with(ctx, by, openTask, key, func(tx *runner.Tx) error {
		task, err := tx.Task(key)
		amends = task.State != core.TaskOpen && !completes
		if err == nil {
			err = e.guardTask(ctx, by, tx, task, completes)
		}
		if err == nil {
			res, err = change(tx, task)
		}
		return err
	})
	if err != nil || e.opts.NoListenerWait || amends {
		return err
	}
	return e.runner.AwaitListeners(ctx, res, key, completes)
}

// ThrowFromTask raises a BPMN error or an escalation at a user task.
func (e *Engine) ThrowFromTask(ctx context.Context, by access.Actor, c core.Throw) error {
	return e.send(ctx, by, openTask, c.Key, c)
}

// Attach adds a file or a link to a task. Its key is the result's Created.
func (e *Engine) Attach(ctx context.Context, by access.Actor, c core.Attach) (*core.Result, error) {
	return e.step(ctx, by, taskOrInstance, c.Task, c)
}

// Detach removes an attachment.
func (e *Engine) Detach(ctx context.Context, by access.Actor, c core.Detach) error {
	return e.send(ctx, by, taskOrInstance, c.Task, c)
}

// OpenTask returns an open task with the variables that it sees.
func (e *Engine) OpenTask(
	ctx context.Context, by access.Actor, key int64,
) (task core.Task, vars value.Vars, err error) {
	err = e.with(ctx, by, openTask, key, func(tx *runner.Tx) (err error) {
		if task, err = tx.Task(key); err != nil {
			return err
		}
		visible, err := tx.Variables(key, false, nil)
		vars = ByName(visible)
		return err
	})
	return task, vars, err
}
