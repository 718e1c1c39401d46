package camunda7

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

type userRequest struct{ UserID text }

func (d *door) addTasks() {
	d.addTaskSearches()
	d.addComments()
	d.addAttachments()
	absent := ifMissing(nullValue)
	d.handle("POST /task/{id}/complete", withBody(completeTask), wrapped)
	d.handle("POST /task/{id}/submit-form", withBody(submitTaskForm), wrapped)
	d.handle("POST /task/{id}/claim", withBody(claim), absent)
	d.handle("POST /task/{id}/unclaim", func(c *call) (any, error) {
		return nil, c.change(core.TaskChange{Assignee: new("")})
	}, ifMissing(badReference))
	d.handle("POST /task/{id}/assignee", withBody(func(c *call, body *userRequest) (any, error) {
		return nil, c.change(core.TaskChange{Assignee: (*string)(&body.UserID)})
	}), ifMissing(badReference))
	d.handle("POST /task/{id}/delegate", withBody(delegate), absent)
	d.handle("POST /task/{id}/resolve", withBody(resolveTask), absent)
	d.handle("PUT /task/{id}", withBody(updateTask))
	d.handle("POST /task/create", withBody(createTask))
	d.handle("DELETE /task/{id}", orElse(nil, deleteTask))
	gone := ifMissing(restNotFound.withCode())
	d.handle("POST /task/{id}/bpmnError", withBody(func(c *call, body *throwRequest) (any, error) {
		return nil, c.throwFromTask("errorCode",
			core.Throw{Code: string(body.ErrorCode), Message: string(body.ErrorMessage)}, body.Variables)
	}), gone)
	d.handle("POST /task/{id}/bpmnEscalation", withBody(func(c *call, body *throwRequest) (any, error) {
		return nil, c.throwFromTask("escalationCode", core.Throw{Code: string(body.EscalationCode), Escalation: true},
			body.Variables)
	}), gone)
	d.handle("GET /task/{id}/identity-links", identityLinks, absent)
	d.handle("POST /task/{id}/identity-links", withBody(changeLink(true)), ifMissing(badReference))
	d.handle("POST /task/{id}/identity-links/delete", withBody(changeLink(false)), absent)
	d.handle("GET /task/{id}/form", ofTask(formKey, false), ifMissing(badRest))
	d.handle("GET /task/{id}/deployed-form", ofTask(deployedForm, false), ifMissing(nullPointer))
	d.handle("GET /task/{id}/rendered-form", ofTask(renderedForm, true), absent)
	d.handle("GET /task/{id}/form-variables", ofTask(formVariables, true), ifMissing(badUserRequest))
}

// task returns the open task that the path names.
func (c *call) task() (core.Task, error) {
	if engine.InStep(c.ctx) {
		t, err := c.uncommittedTask()
		return t, c.named("task", err)
	}
	t, err := c.Query.Tasks.First(c.ctx, c.actor, query.And(query.Eq("key", c.key()), query.Open()))
	return t, c.named("task", err)
}

// anyTask returns the task that the path names, which may have ended.
func (c *call) anyTask() (core.Task, error) {
	t, err := c.Query.Tasks.Get(c.ctx, c.actor, c.key())
	return t, c.named("task", err)
}

func (c *call) update(command core.UpdateTask) error {
	command.Key = c.key()
	return c.taskChanged(c.Engine.UpdateTask(c.ctx, c.actor, command))
}

func (c *call) change(change core.TaskChange) error {
	return c.update(core.UpdateTask{TaskChange: change})
}

type completeRequest struct {
	Variables             variables
	WithVariablesInReturn flag
}

// completeTask is the route "complete", which in Camunda takes no notice of the form.
func completeTask(c *call, body *completeRequest) (any, error) {
	return c.complete(body, engine.SkipForm)
}

func submitTaskForm(c *call, body *completeRequest) (any, error) {
	return c.complete(body, engine.Camunda7Answers)
}

func (c *call) complete(body *completeRequest, form engine.FormUse) (any, error) {
	var after value.Vars
	completion := engine.TaskCompletion{
		CompleteTask: core.CompleteTask{Key: c.key(), Data: body.Variables.data()}, Form: form,
	}
	if body.WithVariablesInReturn {
		completion.Variables = &after
	}
	if err := c.taskChanged(c.Engine.CompleteTask(c.ctx, c.actor, completion)); err != nil || after == nil {
		return nil, err
	}
	return showVariables(withTransient(after, body.Variables), false), nil
}

// taskChanged takes a change that listeners have yet to answer as made, since Camunda has no reply for it.
func (c *call) taskChanged(err error) error {
	if errors.Is(err, fault.ErrPending) {
		return nil
	}
	return c.named("task", err)
}

// edit makes a change that depends on what the task is now.
func (c *call) edit(data core.Data, decide func(core.Task) core.TaskChange) error {
	return c.taskChanged(c.Engine.UpdateTaskBy(c.ctx, c.actor, c.key(), data, decide))
}

func claim(c *call, body *userRequest) (any, error) {
	err := c.update(core.UpdateTask{TaskChange: core.TaskChange{Assignee: (*string)(&body.UserID)}, Claim: true})
	if errors.Is(err, fault.ErrState) {
		err = style{500, "TaskAlreadyClaimedException", true}.say("Task '%s' is already claimed by someone else: %v",
			c.id(), err)
	}
	return nil, err
}

func delegate(c *call, body *userRequest) (any, error) {
	return nil, c.edit(core.Data{}, func(t core.Task) core.TaskChange {
		return core.TaskChange{
			Assignee: (*string)(&body.UserID), Owner: new(cmp.Or(t.Owner, t.Assignee)), Delegation: new("pending"),
		}
	})
}

func resolveTask(c *call, body *completeRequest) (any, error) {
	return nil, c.edit(body.Variables.data(), func(t core.Task) core.TaskChange {
		return core.TaskChange{Assignee: &t.Owner, Delegation: new("resolved")}
	})
}

type taskAttributes struct {
	Name, Description, Assignee, Owner, DelegationState, ParentTaskID text
	Priority                                                          number
	Due, FollowUp                                                     date
	// Only names the attributes that an application changes, so that it undoes nobody's change to the others.
	Only []text
}

func (a *taskAttributes) delegation() (string, error) {
	state := strings.ToLower(string(a.DelegationState))
	if !slices.Contains([]string{"", "pending", "resolved"}, state) {
		return "", badRequest.say("delegationState is '%s'; it takes PENDING or RESOLVED", a.DelegationState)
	}
	return state, nil
}

// updateTask replaces the attributes: one that is left out is cleared.
func updateTask(c *call, body *taskAttributes) (any, error) {
	delegation, err := body.delegation()
	if err != nil {
		return nil, err
	}
	if body.ParentTaskID != "" {
		t, err := c.tasks.one(c, c.id())
		if err != nil {
			return nil, err
		}
		if textOf(t.get("parentTaskId")) != string(body.ParentTaskID) {
			return nil,
				badRequest.say("Potok does not support changing 'parentTaskId'; give it when the task is created")
		}
	}
	sets := func(name text) bool { return c.direct() == nil || slices.Contains(body.Only, name) }
	return nil, c.change(core.TaskChange{
		Name:        pointerIf(sets("name"), string(body.Name)),
		Description: pointerIf(sets("description"), string(body.Description)),
		Assignee:    pointerIf(sets("assignee"), string(body.Assignee)),
		Owner:       pointerIf(sets("owner"), string(body.Owner)),
		Delegation:  pointerIf(sets("delegationState"), delegation),
		Priority:    pointerIf(sets("priority"), int(body.Priority)),
		Due:         pointerIf(sets("due"), core.Time(body.Due)),
		FollowUp:    pointerIf(sets("followUp"), core.Time(body.FollowUp)),
	})
}

func pointerIf[T any](wanted bool, v T) *T {
	if !wanted {
		return nil
	}
	return &v
}

type throwRequest struct {
	ErrorCode, ErrorMessage, EscalationCode text
	Variables                               variables
}

func (c *call) throwFromTask(codeField string, command core.Throw, vars variables) error {
	if command.Code == "" {
		return badRest.say("%s is null", codeField)
	}
	t, err := c.task()
	if err == nil {
		command.Key, command.Variables = t.Key, vars.data().Variables
		err = c.Engine.ThrowFromTask(c.ctx, c.actor, command)
	}
	return err
}

func identityLinks(c *call) (any, error) {
	t, err := c.task()
	wanted := c.r.URL.Query().Get("type")
	var links []object
	add := func(kind, user, group string) {
		if user+group != "" && (wanted == "" || wanted == kind) {
			links = append(links, object{{"userId", optional(user)}, {"groupId", optional(group)}, {"type", kind}})
		}
	}
	for _, user := range t.CandidateUsers {
		add("candidate", user, "")
	}
	for _, group := range t.CandidateGroups {
		add("candidate", "", group)
	}
	add("assignee", t.Assignee, "")
	add("owner", t.Owner, "")
	return links, err
}

type identityLink struct{ UserID, GroupID, Type text }

func changeLink(add bool) func(*call, *identityLink) (any, error) {
	return func(c *call, link *identityLink) (any, error) {
		if (link.UserID == "") == (link.GroupID == "") {
			return nil, badRequest.say("An identity link requires a userId or a groupId, but not both.")
		}
		name := string(link.UserID + link.GroupID)
		edited := func(names []string) *[]string {
			if names = slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name }); add {
				names = append(names, name)
			}
			return &names
		}
		holder := new("")
		if add {
			holder = &name
		}
		switch {
		case link.Type == "candidate":
			return nil, c.edit(core.Data{}, func(t core.Task) core.TaskChange {
				if link.UserID != "" {
					return core.TaskChange{CandidateUsers: edited(t.CandidateUsers)}
				}
				return core.TaskChange{CandidateGroups: edited(t.CandidateGroups)}
			})
		case link.Type != "assignee" && link.Type != "owner":
			return nil, badRequest.say(
				"Potok does not support the identity link type '%s'; it takes candidate, assignee or owner", link.Type)
		case link.UserID == "":
			return nil, badUserRequest.say("Incompatible usage: cannot use type '%s' together with a groupId",
				link.Type)
		case link.Type == "owner":
			return nil, c.change(core.TaskChange{Owner: holder})
		}
		return nil, c.change(core.TaskChange{Assignee: holder})
	}
}
