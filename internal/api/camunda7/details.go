package camunda7

import (
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

// Camunda's historic details are the writes of variables. Potok keeps no separate record of a form's fields.
func (d *door) addDetails() {
	own := tenants("").and(nevers("caseInstanceId caseExecutionId")).and(filters{
		"detailId": entryIs, "processInstanceId": keyIs("instance"), "processInstanceIdIn": keyIn("instance"),
		"executionId": keyIs("scope"), "activityInstanceId": keyIs("during"), "variableInstanceId": keyIs("key"),
		"variableNameLike": likeAnyCase("name"), "variableUpdates": neutral, "initial": only(query.Eq("initial", true)),
		"occurredBefore": timed("time", query.OpLe), "occurredAfter": timed("time", query.OpGe),
		"excludeTaskDetails": only(query.Missing("task")),
		"taskId": func(a arg) query.Filter {
			tasks, err := a.Query.Tasks.List(a.ctx, a.actor, taskIs(a))
			a.fail(err)
			return query.In("task", mapped(tasks, func(t core.Task) int64 { return t.Key })...)
		},
	})
	l := &listing{
		noun: "Historic detail", idFilter: "detailId", unsupported: "formFields userOperationId",
		sources: []source{stored(d.Query.VariableWrites, everything, own, showDetail)},
		tests:   tests{"variableTypeIn": showsType("variableType")},
		sorts: map[string]string{
			"processInstanceId": "instance", "variableName": "name", "variableRevision": "earlier", "time": "time",
			"occurrence": "position", "tenantId": "tenant",
		},
	}
	d.search("/history/detail", l)
	d.handle("POST /history/detail", l.list)
	d.handle("GET /history/detail/{id}", l.get)
	d.handle("GET /history/detail/{id}/data", l.download)
}

func showDetail(p *params, w query.VariableWrite) (object, error) {
	var v value.Value
	if w.Value != nil {
		v = *w.Value
	}
	typed := showValue(v, p.deserialises())
	if v.Type == value.Bytes && p.direct() == nil && p.id() == "" {
		typed[1].value = nil // a list leaves them to the route "data"
	}
	return hideInstance(object{
		{"type", "variableUpdate"}, {"id", entryID(w.Event)}, {"time", w.Time}, {"revision", w.Earlier},
		{"variableName", w.Name}, {"variableInstanceId", id(w.Key)}, {"variableType", typed.get("type")},
		{"value", typed.get("value")}, {"valueInfo", typed.get("valueInfo")}, {"initial", w.Initial},
		{"processDefinitionKey", w.Process}, {"processDefinitionId", definitionID(w.Process, w.Version, w.Definition)},
		{"processInstanceId", id(w.Instance)}, {"rootProcessInstanceId", id(w.Root)},
		{"activityInstanceId", id(w.During)}, {"executionId", id(w.Scope)}, {"taskId", taskIDIn(w.Origin, w.Task)},
		{"tenantId", optional(w.Tenant)}, {hidden + "value", v},
	}, w.Process).nulls("caseDefinitionKey", "caseDefinitionId", "caseInstanceId", "caseExecutionId", "userOperationId",
		"removalTime", "errorMessage"), nil
}

// operation is how Camunda's log of user operations names an event.
type operation struct{ entity, name, category string }

var userOperations = map[core.EventKind]operation{
	core.InstanceStarted:   {"ProcessInstance", "Create", "Operator"},
	core.InstanceCancelled: {"ProcessInstance", "Delete", "Operator"},
	core.InstanceSuspended: {"ProcessInstance", "Suspend", "Operator"},
	core.InstanceResumed:   {"ProcessInstance", "Activate", "Operator"},
	core.InstanceMigrated:  {"ProcessInstance", "Migrate", "Operator"},
	core.InstanceModified:  {"ProcessInstance", "ModifyProcessInstance", "Operator"},
	core.VariableCreated:   {"Variable", "SetVariable", "Operator"},
	core.VariableUpdated:   {"Variable", "SetVariable", "Operator"},
	core.VariableDeleted:   {"Variable", "RemoveVariable", "Operator"},
	core.TimerFired:        {"Job", "Execute", "Operator"},
	core.TaskAssigned:      {"Task", "Assign", "TaskWorker"},
	core.TaskUpdated:       {"Task", "Update", "TaskWorker"},
	core.TaskDone:          {"Task", "Complete", "TaskWorker"},
	core.AttachmentAdded:   {"Attachment", "AddAttachment", "TaskWorker"},
	core.AttachmentDeleted: {"Attachment", "DeleteAttachment", "TaskWorker"},
}

func (d *door) addUserOperations() {
	own := tenants("").and(nevers("caseDefinitionId caseInstanceId caseExecutionId")).and(filters{
		"operationId": func(a arg) query.Filter {
			instance, revision, _ := strings.Cut(a.text(), ":")
			return query.And(query.Eq("root", parseKey(instance)), query.Eq("revision", parseKey(revision)))
		},
		"processInstanceId": keyIs("instance"), "processDefinitionId": definitionIs("definition"),
		"processDefinitionKey": is("process"), "deploymentId": has("instance", has("definition", keyIs("deployment"))),
		"userId": is("user"), "jobId": keyIs("key"),
		"afterTimestamp": timed("time", query.OpGt), "beforeTimestamp": timed("time", query.OpLt),
		"taskId": func(a arg) query.Filter {
			t, err := a.Query.Tasks.First(a.ctx, a.actor, taskIs(a), query.Desc("key"))
			a.fail(unlessMissing(err))
			return query.And(query.In("instance", t.Instance),
				query.Or(query.Eq("key", t.Key), query.Eq("scope", t.Key),
					query.Eq("scope", t.Token)))
		},
	})
	d.search("/history/user-operation", &listing{
		unsupported: "executionId jobDefinitionId externalTaskId batchId",
		sources: []source{
			derived(d.Query.Operations, everything, own, showOperation).
				sortedBy(map[string]string{"timestamp": "time"}),
		},
		tests: tests{
			"operationType": shows("operationType"), "property": shows("property"), "entityType": shows("entityType"),
			"entityTypeIn": showsAny("entityType"), "category": shows("category"), "categoryIn": showsAny("category"),
		},
		sortsReplies: true, sorts: map[string]string{"timestamp": "timestamp"},
	})
}

// showOperation returns an entry for each property that an operation has changed.
func showOperation(p *params, e query.Event) ([]object, error) {
	op := userOperations[e.Kind]
	var task int64
	var before, after optional
	properties := []string{""}
	switch e.Kind {
	case core.TaskAssigned:
		task, properties, before, after = e.Key, []string{"assignee"}, optional(e.Text), optional(e.Name)
		if e.Name == e.User {
			op.name = "Claim"
		}
	case core.TaskUpdated:
		task, properties = e.Key, strings.Split(e.Text, ",")
	case core.TaskDone:
		task, properties, before, after = e.Key, []string{"delete"}, "false", "true"
	case core.AttachmentAdded, core.AttachmentDeleted:
		task, properties = e.Scope, []string{"name"}
	case core.InstanceSuspended:
		properties, after = []string{"suspensionState"}, "suspended"
	case core.InstanceResumed:
		properties, after = []string{"suspensionState"}, "active"
	}
	process, err := p.processOrNone(e.Definition)
	if e.Process == standaloneProcess && op.entity == "ProcessInstance" {
		op.entity, op.category = "Task", "TaskWorker"
		if t, err := p.Query.Tasks.First(p.ctx, p.actor, query.Eq("instance", e.Instance)); err == nil {
			task = t.Key
		}
	}
	return mapped(properties, func(property string) object {
		return hideInstance(object{
			{"id", strings.TrimSuffix(entryID(e)+":"+property, ":")},
			{"operationId", id(e.Root).String() + ":" + id(e.Revision).String()}, {"userId", e.User},
			{"timestamp", e.Time}, {"operationType", op.name}, {"entityType", op.entity}, {"category", op.category},
			{"property", optional(property)}, {"orgValue", before}, {"newValue", after},
			{"deploymentId", id(process.Deployment)}, {"processDefinitionKey", e.Process},
			{"processDefinitionId", definitionID(e.Process, e.Version, e.Definition)},
			{"processInstanceId", id(e.Instance)}, {"rootProcessInstanceId", id(e.Root)},
			{"taskId", taskIDIn(e.Origin, task)},
			{"jobId", when(e.Kind == core.TimerFired, id(e.Key))}, {"tenantId", optional(e.Tenant)},
			{"annotation", when(e.Kind == core.InstanceModified, optional(e.Text))},
		}, e.Process).nulls("executionId", "caseDefinitionId", "caseInstanceId", "caseExecutionId", "jobDefinitionId",
			"batchId", "externalTaskId", "removalTime")
	}), err
}
