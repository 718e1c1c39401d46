package camunda7

import (
	_ "embed"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

// A standalone task is the only task of an instance of a built-in process, which this API does
// not show. The instance's business key is the id that the task's creator chose, if any, and its
// tag is the id of the task's parent.

const standaloneProcess = "potok-standalone-task"

//go:embed standalone.bpmn
var standaloneModel []byte

var standalone = query.Eq("process", standaloneProcess)

// unlessStandalone keeps out of a listing the records whose field has the name of the built-in process.
func unlessStandalone(field string) func(*params) query.Filter {
	return func(*params) query.Filter { return query.Ne(field, standaloneProcess) }
}

// isChosenID reports whether an id cannot be a key, which are never below the first block.
func isChosenID(id string) bool { return parseKey(id) < core.BlockSize }

func tasksWithIDs(ids ...string) query.Filter {
	byKey := query.In("key", mapped(ids, parseKey)...)
	chosen := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !isChosenID(id) })
	if len(chosen) == 0 {
		return byKey
	}
	return query.Or(byKey, query.And(standalone, oneOf("businessKey", chosen...)))
}

func taskIs(a arg) query.Filter { return tasksWithIDs(a.text()) }
func taskIn(a arg) query.Filter { return tasksWithIDs(a.list()...) }

func parentIs(a arg) query.Filter { return subtasksOf(a.text()) }

var isSubtask = query.And(standalone, query.Has("instance", query.Exists("tags")))

func subtasksOf(parent string) query.Filter {
	return query.And(standalone, query.Has("instance", oneOf("tags", parent)))
}

func taskID(t core.Task) string {
	return textOf(taskIDIn(query.Origin{Process: t.Process, BusinessKey: t.BusinessKey}, t.Key))
}

// taskIDIn returns the id of the task with that key, which may be 0, in a record's instance.
func taskIDIn(in query.Origin, key int64) any {
	if key != 0 && in.Process == standaloneProcess && in.BusinessKey != "" {
		return in.BusinessKey
	}
	return id(key)
}

// byChosenID puts the key of a task in the place of an id that its creator chose.
func byChosenID(h handler) handler {
	return func(c *call) (any, error) {
		if !isChosenID(c.id()) {
			return h(c)
		}
		chosen := query.And(standalone, oneOf("businessKey", c.id()))
		if t, err := c.Query.Tasks.First(c.ctx, c.actor, chosen, query.Desc("key")); err == nil {
			c.r.SetPathValue("id", id(t.Key).String())
		} else if unlessMissing(err) != nil {
			return nil, err
		}
		return h(c)
	}
}

var instanceFields = []string{
	"executionId", "activityInstanceId", "processInstanceId", "rootProcessInstanceId", "processDefinitionId",
	"processDefinitionKey", "taskDefinitionKey",
}

// hideInstance clears, in a reply about a record of the given process, what a standalone task does not have.
func hideInstance(o object, process string) object {
	for i := range o {
		if process == standaloneProcess && slices.Contains(instanceFields, o[i].name) {
			o[i].value = nil
		}
	}
	return o
}

// parentOf returns the id of a task's parent, or "".
func (c *call) parentOf(t core.Task) (string, error) {
	if t.Process != standaloneProcess {
		return "", nil
	}
	in, err := c.Query.Instances.Get(c.ctx, access.System, t.Instance) // who sees a task sees its parent's id
	return strings.Join(in.Tags, ""), unlessMissing(err)
}

func createTask(c *call, body *struct {
	taskAttributes
	ID, TenantID, CaseInstanceID text
}) (any, error) {
	delegation, err := body.delegation()
	switch tenant := string(body.TenantID); {
	case err != nil:
		return nil, err
	case !c.actor.Can(tenant, access.WorkTasks):
		return nil, c.actor.Allow(tenant, access.WorkTasks)
	case body.CaseInstanceID != "":
		return nil, badRequest.say("Potok does not support 'caseInstanceId', as it runs no CMMN")
	case !isChosenID(string(body.ID)):
		return nil, badRequest.say("The id '%s' could be one of Potok's own; put a letter in it, or give none", body.ID)
	}
	start := engine.Start{
		Ref: engine.Ref{Tenant: string(body.TenantID), ID: standaloneProcess}, BusinessKey: string(body.ID),
		Unique: true, Data: core.Data{Variables: body.variables()},
	}
	if body.ParentTaskID != "" {
		parent, err := c.Query.Tasks.First(c.ctx, c.actor,
			query.And(tasksWithIDs(string(body.ParentTaskID)), query.Open()))
		if errors.Is(err, fault.ErrNotFound) {
			return nil, badRequest.withCode().say("Parent task with id '%s' does not exist", body.ParentTaskID)
		} else if err != nil {
			return nil, err
		}
		start.Tags = []string{taskID(parent)}
		if body.TenantID == "" {
			start.Tenant = parent.Tenant
		}
	}
	task, err := c.startStandalone(start)
	if err == nil && delegation != "" {
		err = c.Engine.UpdateTask(c.ctx, c.actor,
			core.UpdateTask{Key: task.Key, TaskChange: core.TaskChange{Delegation: &delegation}})
	}
	if err == nil {
		c.w.Header().Set("Location", c.prefix+"/task/"+url.PathEscape(taskID(task)))
	}
	return nil, err
}

// variables returns what the built-in process reads. They last only for its first step.
func (a *taskAttributes) variables() value.Vars {
	when := func(d date) value.Value {
		if d == 0 {
			return value.Value{}
		}
		return value.Time(core.Time(d).Time())
	}
	vars := value.Vars{
		"name": value.Text(string(a.Name)), "description": value.Text(string(a.Description)),
		"assignee": value.Text(string(a.Assignee)), "owner": value.Text(string(a.Owner)),
		"priority": value.Int(int64(a.Priority)), "due": when(a.Due), "followUp": when(a.FollowUp),
	}
	for name, v := range vars {
		v.Transient = true
		vars[name] = v
	}
	return vars
}

// startStandalone deploys the built-in process when a tenant first needs it.
func (c *call) startStandalone(start engine.Start) (core.Task, error) {
	started, err := c.Engine.Start(c.ctx, c.actor, start)
	if errors.Is(err, fault.ErrNotFound) {
		_, err = c.Engine.Deploy(c.ctx, access.System, catalog.Deployment{
			Tenant: start.Tenant, Name: "Standalone tasks", Source: standaloneProcess, Dialect: graph.Camunda7,
			Files: []catalog.File{{Name: standaloneProcess + ".bpmn", Data: standaloneModel}},
		})
		if err == nil {
			started, err = c.Engine.Start(c.ctx, c.actor, start)
		}
	}
	switch {
	case errors.Is(err, fault.ErrExists):
		return core.Task{}, style{500, "ProcessEnginePersistenceException",
			true}.say("A task with the id '%s' exists already", start.BusinessKey)
	case err != nil:
		return core.Task{}, err
	case len(started.Tasks) != 1:
		return core.Task{}, engineFailure.say("The process '%s' has not created one task", standaloneProcess)
	}
	return started.Tasks[0].Record, nil
}

func deleteTask(c *call) (any, error) {
	t, err := c.anyTask()
	switch {
	case err != nil:
		return nil, err
	case t.Process == standaloneProcess:
		return nil, c.deleteStandalone(t)
	case t.Ended == 0:
		return nil, engineFailure.say("The task cannot be deleted because is part of a running process")
	}
	return nil, nil
}

// deleteStandalone ends a task and its subtasks. With the option cascade, their history goes too.
func (c *call) deleteStandalone(t core.Task, above ...int64) error {
	above = append(above, t.Key) // a chosen id can be used again, so parents can form a ring
	subtasks, err := c.Query.Tasks.List(c.ctx, c.actor, query.And(subtasksOf(taskID(t)),
		query.Eq("tenant", t.Tenant), query.Not(query.In("key", above...))))
	for i := 0; err == nil && i < len(subtasks); i++ {
		err = c.deleteStandalone(subtasks[i], above...)
	}
	if err == nil && t.Ended == 0 {
		err = c.Engine.Cancel(c.ctx, c.actor,
			core.Cancel{Instance: t.Instance, Reason: c.r.URL.Query().Get("deleteReason")})
	}
	if err == nil && c.option("cascade", false) {
		err = c.Ops.DeleteHistory(c.ctx, c.actor, t.Instance)
	}
	return err
}
