package native

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/fault"
)

// TaskResult completes a user task.
type TaskResult struct {
	Input
	Next string `json:"next,omitempty" doc:"Chooses the flow out of the task, or of the exclusive gateway after it, by the id or name of the flow or its target."`
}

// TaskChange changes an open user task. What is left out stays as it is.
type TaskChange struct {
	Name            *string   `json:"name,omitempty"`
	Description     *string   `json:"description,omitempty"`
	Assignee        *string   `json:"assignee,omitempty" doc:"Empty for nobody."`
	CandidateUsers  *[]string `json:"candidateUsers,omitempty"`
	CandidateGroups *[]string `json:"candidateGroups,omitempty"`
	Due             *string   `json:"due,omitempty" doc:"A time in RFC 3339, or empty for none."`
	FollowUp        *string   `json:"followUp,omitempty" doc:"A time in RFC 3339, or empty for none."`
	Priority        *int      `json:"priority,omitempty"`
}

func (a *API) taskCommands() {
	reply(a, op{id: "getTaskForm", route: "GET /tasks/{key}/form", summary: "Get an open task's form, with the variables that it sees"}, a.taskForm)
	reply(a, op{id: "claimTask", route: "POST /tasks/{key}/claim", summary: "Take a task that nobody else has"},
		func(ctx context.Context, actor access.Actor, in *ByKey) (Task, error) {
			if err := a.workTask(ctx, actor, in.Key, core.UpdateTask{Key: in.Key, Claim: true, TaskChange: core.TaskChange{Assignee: &actor.Name}}); err != nil {
				return Task{}, err
			}
			task, err := a.Query.Tasks.Get(ctx, actor, in.Key)
			return taskOf(task), err
		})
	act(a, op{id: "releaseTask", route: "POST /tasks/{key}/release", summary: "Give a task back to its candidates"},
		func(ctx context.Context, actor access.Actor, in *ByKey) error {
			return a.workTask(ctx, actor, in.Key, core.UpdateTask{Key: in.Key, TaskChange: core.TaskChange{Assignee: new("")}})
		})
	act(a, op{id: "updateTask", route: "PATCH /tasks/{key}", summary: "Assign or change a task"}, a.updateTask)
	act(a, op{id: "completeTask", route: "POST /tasks/{key}/complete", summary: "Complete a task with the answers to its form"},
		func(ctx context.Context, actor access.Actor, in *keyedOptional[TaskResult]) error {
			answers := core.CompleteTask{Key: in.Key, Data: in.body().data(), Next: in.body().Next}
			return a.workTask(ctx, actor, in.Key, runner.SubmitTask{CompleteTask: answers})
		})
	act(a, op{id: "throwTaskError", route: "POST /tasks/{key}/throw", summary: "End a task with a BPMN error"},
		func(ctx context.Context, actor access.Actor, in *keyed[BusinessError]) error {
			return a.workTask(ctx, actor, in.Key, in.Body.thrownAt(in.Key))
		})
}

func (a *API) workTask(ctx context.Context, actor access.Actor, key int64, cmd core.Command) error {
	err := a.step(ctx, actor, openTask, key, cmd)
	if errors.Is(err, fault.ErrNotFound) {
		if task, _ := a.Query.Tasks.Get(ctx, actor, key); task.Ended != 0 {
			return fault.New(fault.ErrState, "user task %d has ended: it is %s", key, task.State)
		}
	}
	return err
}

func (a *API) updateTask(ctx context.Context, actor access.Actor, in *keyed[TaskChange]) error {
	c := in.Body
	due, err := timeChange("due", c.Due)
	followUp, err2 := timeChange("followUp", c.FollowUp)
	if err := cmp.Or(err, err2); err != nil {
		return err
	}
	return a.workTask(ctx, actor, in.Key, core.UpdateTask{Key: in.Key, TaskChange: core.TaskChange{Name: c.Name, Description: c.Description,
		Assignee: c.Assignee, CandidateUsers: c.CandidateUsers, CandidateGroups: c.CandidateGroups, Due: due, FollowUp: followUp, Priority: c.Priority}})
}

func timeChange(name string, text *string) (*core.Time, error) {
	if text == nil {
		return nil, nil
	}
	t, err := time.Parse(time.RFC3339, *text)
	if err != nil && *text != "" {
		return nil, invalid("%s: %.50q is not a time such as 2030-01-31T17:00:00+01:00", name, *text)
	}
	return new(core.At(t)), nil
}

func (a *API) taskForm(ctx context.Context, actor access.Actor, in *ByKey) (Form, error) {
	task, err := a.Query.Tasks.Get(ctx, actor, in.Key)
	if err != nil {
		return Form{}, err
	}
	var variables []core.Variable
	err = a.with(ctx, actor, openTask, in.Key, func(tx *runner.Tx) (err error) {
		variables, err = tx.Variables(in.Key, false, nil)
		return err
	})
	if err != nil {
		return Form{}, err
	}
	form, err := a.Engine.TaskForm(ctx, task)
	return formOf(form, form.Shown(byName(variables), a.Engine.Now())), err
}
