package native

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/engine"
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
	reply(a, op{
		id: "getTaskForm", route: "GET /tasks/{key}/form",
		summary: "Get an open task's form, with the variables that it sees",
	}, a.taskForm)
	reply(a, op{id: "claimTask", route: "POST /tasks/{key}/claim", summary: "Take a task that nobody else has"},
		a.claimTask)
	changeTask(a,
		op{id: "releaseTask", route: "POST /tasks/{key}/release", summary: "Give a task back to its candidates"},
		func(ctx context.Context, actor access.Actor, in *ByKey) error {
			release := core.UpdateTask{Key: in.Key, TaskChange: core.TaskChange{Assignee: new("")}}
			return a.noteTaskEnded(ctx, actor, in.Key, a.Engine.UpdateTask(ctx, actor, release))
		})
	changeTask(a, op{id: "updateTask", route: "PATCH /tasks/{key}", summary: "Assign or change a task"}, a.updateTask)
	changeTask(a, op{
		id: "completeTask", route: "POST /tasks/{key}/complete",
		summary: "Complete a task with the answers to its form",
	},
		func(ctx context.Context, actor access.Actor, in *keyedOptional[TaskResult]) error {
			answers := core.CompleteTask{Key: in.Key, Data: in.body().data(), Next: in.body().Next}
			err := a.Engine.CompleteTask(ctx, actor, engine.TaskCompletion{CompleteTask: answers})
			return a.noteTaskEnded(ctx, actor, in.Key, err)
		})
	act(a, op{id: "throwTaskError", route: "POST /tasks/{key}/throw", summary: "End a task with a BPMN error"},
		func(ctx context.Context, actor access.Actor, in *keyed[BusinessError]) error {
			return a.noteTaskEnded(ctx, actor, in.Key, a.Engine.ThrowFromTask(ctx, actor, in.Body.thrownAt(in.Key)))
		})
}

type statusReply struct{ Status int }

// changeTask adds a route that answers 204, or 202 while the task's listeners have not answered.
func changeTask[I any](a *API, o op, handle func(context.Context, access.Actor, *I) error) {
	raw(a, o, func(ctx context.Context, actor access.Actor, in *I) (*statusReply, error) {
		err := handle(ctx, actor, in)
		if errors.Is(err, fault.ErrPending) {
			return &statusReply{http.StatusAccepted}, nil
		}
		return &statusReply{http.StatusNoContent}, err
	})
	_, path, _ := strings.Cut(o.route, " ")
	item := a.Document().Paths[Prefix+path]
	cmp.Or(item.Post, item.Patch).Responses["202"] = &huma.Response{
		Description: "The task's listeners have not answered yet",
	}
}

func (a *API) claimTask(ctx context.Context, actor access.Actor, in *ByKey) (Task, error) {
	claim := core.UpdateTask{Key: in.Key, Claim: true, TaskChange: core.TaskChange{Assignee: &actor.Name}}
	// The state in the reply shows a claim that is still pending.
	if err := a.Engine.UpdateTask(ctx, actor, claim); err != nil && !errors.Is(err, fault.ErrPending) {
		return Task{}, a.noteTaskEnded(ctx, actor, in.Key, err)
	}
	task, err := a.Query.Tasks.Get(context.WithoutCancel(ctx), actor, in.Key) // the claim is committed
	return taskOf(task), err
}

// noteTaskEnded tells a task that has ended from one that does not exist.
func (a *API) noteTaskEnded(ctx context.Context, actor access.Actor, key int64, err error) error {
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
	err = a.Engine.UpdateTask(ctx, actor,
		core.UpdateTask{Key: in.Key, TaskChange: core.TaskChange{Name: c.Name, Description: c.Description,
			Assignee: c.Assignee, CandidateUsers: c.CandidateUsers, CandidateGroups: c.CandidateGroups, Due: due,
			FollowUp: followUp, Priority: c.Priority}})
	return a.noteTaskEnded(ctx, actor, in.Key, err)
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
	if _, err := a.Query.Tasks.Get(ctx, actor, in.Key); err != nil {
		return Form{}, err
	}
	task, variables, err := a.Engine.OpenTask(ctx, actor, in.Key)
	if err != nil {
		return Form{}, err
	}
	form, err := a.Engine.TaskForm(ctx, task)
	shown := formOf(form, form.Shown(variables, a.Engine.Now()))
	shown.Ways = desk.TaskWays(form.Ways)
	return shown, err
}
