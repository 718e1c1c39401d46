package camunda8

import (
	"slices"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

var taskStates = map[core.TaskState]string{
	core.TaskCreating: "CREATING", core.TaskOpen: "CREATED", core.TaskAssigning: "ASSIGNING",
	core.TaskUpdating:   "UPDATING",
	core.TaskCompleting: "COMPLETING", core.TaskCompleted: "COMPLETED", core.TaskCancelling: "CANCELING",
	core.TaskCancelled: "CANCELED",
}

func (g *Gateway) taskRoutes() map[string]route {
	tasks := source[core.Task]{records: g.query.Tasks, show: showTask, columns: placed(columns{
		"userTaskKey": numberColumn("key"), "name": textColumn("name"), "assignee": textColumn("assignee"),
		"priority":      numberColumn("priority"),
		"state":         {"state", choice(named("state", taskStates, "FAILED"))},
		"candidateUser": only(text("candidateUsers")), "candidateGroup": only(text("candidateGroups")),
		"creationDate": timeColumn("created"), "completionDate": timeColumn("ended"), "dueDate": timeColumn("due"),
		"followUpDate":             timeColumn("followUp"),
		"processInstanceVariables": only(variablesFilter("variables")),
		"localVariables":           only(variablesFilter("locals")),
		"tags":                     only(has("instance", tagsFilter)),
	})}
	variables := func(c *call) (any, error) {
		task, err := tasks.one(c)
		if err != nil {
			return nil, err
		}
		return c.taskVariables(task)
	}
	return map[string]route{
		"POST /user-tasks/search":                           tasks.search,
		"GET /user-tasks/{key}":                             tasks.get,
		"POST /user-tasks/{key}/variables/search":           variables,
		"POST /user-tasks/{key}/effective-variables/search": variables,
		"GET /user-tasks/{key}/form": func(c *call) (any, error) {
			task, err := tasks.one(c)
			if err != nil {
				return nil, err
			}
			return showForm(g.engine.TaskForm(c.ctx, task))
		},
		"POST /user-tasks/{key}/assignment": with(func(c *call, body struct {
			Assignee      string
			AllowOverride *bool
		}) (any, error) {
			if err := required("assignee", body.Assignee); err != nil {
				return nil, err
			}
			claim := body.AllowOverride != nil && !*body.AllowOverride
			return nil, c.changeTask(core.UpdateTask{
				Key: c.key, TaskChange: core.TaskChange{Assignee: &body.Assignee}, Claim: claim,
			})
		}),
		"DELETE /user-tasks/{key}/assignee": func(c *call) (any, error) {
			return nil, c.changeTask(core.UpdateTask{Key: c.key, TaskChange: core.TaskChange{Assignee: new("")}})
		},
		"PATCH /user-tasks/{key}": with(func(c *call, body struct{ Changeset taskChangeBody }) (any, error) {
			return c.updateTask(body.Changeset)
		}),
		"PATCH /user-tasks/{key}/update": with((*call).updateTask), // as @camunda8/sdk 8.8 sends it
		"POST /user-tasks/{key}/completion": with(func(c *call, body struct{ Variables document }) (any, error) {
			variables, err := readVariables(string(body.Variables))
			if err != nil {
				return nil, err
			}
			answers := core.CompleteTask{Key: c.key, Data: core.Data{Variables: variables}}
			return nil, listenerFault(c.engine.CompleteTask(c.ctx, c.actor,
				engine.TaskCompletion{CompleteTask: answers}))
		}),
	}
}

// formUse is what decides which form a task has.
type formUse struct {
	definition           int64
	element, id, version string
}

func showTask(c *call, t core.Task) object {
	use := formUse{t.Definition, t.Element, t.FormID, t.FormVersion}
	form, known := c.forms[use]
	if !known {
		var err error
		form, err = c.formKey(c.ctx, t)
		c.note(err)
		remember(&c.forms, use, form)
	}
	return located(t.Place, object{
		"userTaskKey": key(t.Key), "name": optional(t.Name), "state": taskStates[t.State],
		"assignee":        optional(t.Assignee),
		"candidateGroups": list(t.CandidateGroups), "candidateUsers": list(t.CandidateUsers), "priority": t.Priority,
		"creationDate": date(t.Created), "completionDate": date(t.Ended), "dueDate": date(t.Due),
		"followUpDate": date(t.FollowUp),
		"formKey":      key(form), "externalFormReference": optional(t.FormKey), "customHeaders": headersOf(t.Headers),
		"processDefinitionVersion": t.Version, "processName": optional(c.definition(t.Definition).Name),
		"tags": list(c.instance(t.Instance).Tags),
	})
}

// showForm shows a deployed form. Without one there is no content.
func showForm(form catalog.Form, err error) (any, error) {
	d := form.Definition
	switch {
	case err != nil:
		return nil, err
	case d == nil && form.ID != "":
		return nil, refuse(codes.NotFound, "the form %q is not deployed", form.ID)
	case d == nil:
		return nil, nil
	}
	return object{
		"formKey": key(d.Key), "formId": d.ID, "version": d.Version, "tenantId": tenantID(d.Tenant),
		"schema": string(form.Schema),
	}, nil
}

// taskVariables searches the variables that a task sees: of each name, the innermost.
// Whoever may see the task may see those.
func (c *call) taskVariables(task core.Task) (any, error) {
	c.actor = access.System
	own := query.Eq("instance", task.Instance)
	variables := c.scopedVariables()
	scopes := []int64{task.Token}
	for scope := task.Token; scope != task.Instance; scopes = append(scopes, scope) {
		element, err := c.query.Elements.Get(c.ctx, c.actor, scope)
		if err != nil {
			return nil, err
		}
		scope = element.Parent
	}
	all, err := variables.records.List(c.ctx, c.actor, query.And(own, variables.base, query.In("scope", scopes...)))
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b query.ScopedVariable) int {
		return slices.Index(scopes, a.Scope) - slices.Index(scopes, b.Scope)
	})
	var hidden []int64
	seen := map[string]bool{}
	for _, v := range all {
		if seen[v.Name] {
			hidden = append(hidden, v.Key)
		}
		seen[v.Name] = true
	}
	return variables.within(c, query.And(own, query.In("scope", scopes...), query.Not(query.In("key", hidden...))))
}

func (c *call) updateTask(changeset taskChangeBody) (any, error) {
	if changeset.Assignee != nil {
		return nil, invalid("a changeset cannot set the assignee; use the task's assignment")
	}
	change, err := readTaskChange(changeset.wire())
	if err != nil {
		return nil, err
	}
	return nil, c.changeTask(core.UpdateTask{Key: c.key, TaskChange: change})
}

func (c *call) changeTask(change core.UpdateTask) error {
	return listenerFault(c.engine.UpdateTask(c.ctx, c.actor, change))
}

// listenerFault gives the answer of a task's listeners the code that Zeebe has for it.
func listenerFault(err error) error {
	return recode(recode(err, fault.ErrDenied, codes.FailedPrecondition), fault.ErrPending, codes.DeadlineExceeded)
}
