package camunda8

import (
	"fmt"
	"maps"
	"slices"

	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/query"
)

var (
	batchTypes = map[ops.Kind]string{
		ops.Cancel: "CANCEL_PROCESS_INSTANCE", ops.Retry: "RESOLVE_INCIDENT", ops.Migrate: "MIGRATE_PROCESS_INSTANCE",
		ops.Modify: "MODIFY_PROCESS_INSTANCE", ops.DeleteHistory: "DELETE_PROCESS_INSTANCE",
	}
	batchStates = map[string]string{
		string(ops.Running): "ACTIVE", "paused": "SUSPENDED", string(ops.Completed): "COMPLETED",
		string(ops.Cancelled): "CANCELED",
	}
	itemStates = map[query.ItemState]string{
		query.ItemOpen: "ACTIVE", query.ItemDone: "COMPLETED", query.ItemSkipped: "SKIPPED", query.ItemFailed: "FAILED",
		query.ItemCancelled: "CANCELED",
	}
	batchTypeColumn = column{"kind", choice(named("kind", batchTypes, "ADD_VARIABLE", "UPDATE_VARIABLE",
		"DELETE_DECISION_DEFINITION", "DELETE_DECISION_INSTANCE", "DELETE_PROCESS_DEFINITION"))}
)

type elementMapping struct{ SourceElementID, TargetElementID string }

type batchBody struct {
	Filter        any
	MigrationPlan struct {
		TargetProcessDefinitionKey key
		MappingInstructions        []elementMapping
	}
	MoveInstructions   []elementMapping
	OperationReference any
}

func (g *Gateway) batchRoutes() map[string]route {
	batches := source[query.Operation]{records: g.query.BulkOperations, show: showBatch, columns: columns{
		"batchOperationKey": numberColumn("key"), "operationType": batchTypeColumn, "actorId": textColumn("createdBy"),
		"state":     {"state", choice(named("state", batchStates, "CREATED", "FAILED", "PARTIALLY_COMPLETED"))},
		"startDate": timeColumn("created"), "endDate": timeColumn("ended"),
		"actorType": only(choice(map[string]query.Filter{
			"USER": query.Exists("createdBy"), "ANONYMOUS": query.Missing("createdBy"), "CLIENT": nothing,
			"UNKNOWN": nothing,
		})),
	}}
	items := source[query.OperationItem]{records: g.query.OperationItems, show: showBatchItem, columns: columns{
		"batchOperationKey": numberColumn("operation"), "itemKey": numberColumn("target"),
		"processInstanceKey": numberColumn("instance"), "processedDate": timeColumn("tried"),
		"operationType": batchTypeColumn, "state": {"state", choice(named("state", itemStates))},
	}}
	pause := func(paused bool) route {
		return func(c *call) (any, error) { return nil, g.ops.Pause(c.ctx, c.actor, c.key, paused) }
	}
	submit := func(kind ops.Kind) route { return func(c *call) (any, error) { return c.submitBatch(kind) } }
	return map[string]route{
		"POST /process-instances/cancellation":        submit(ops.Cancel),
		"POST /process-instances/incident-resolution": submit(ops.Retry),
		"POST /process-instances/deletion":            submit(ops.DeleteHistory),
		"POST /process-instances/migration":           submit(ops.Migrate),
		"POST /process-instances/modification":        submit(ops.Modify),
		"GET /batch-operations/{key}":                 batches.get,
		"POST /batch-operations/search":               batches.search,
		"POST /batch-operation-items/search":          items.search,
		"POST /batch-operations/{key}/suspension":     pause(true),
		"POST /batch-operations/{key}/resumption":     pause(false),
		"POST /batch-operations/{key}/cancellation": func(c *call) (any, error) {
			return done(g.ops.Stop(c.ctx, c.actor, c.key))
		},
	}
}

func (c *call) submitBatch(kind ops.Kind) (any, error) {
	var body batchBody
	if err := c.readStrictly(&body); err != nil {
		return nil, err
	}
	selected, err := instanceFilter(instanceColumns())(body.Filter)
	if err == nil {
		err = checkOperands(body.Filter)
	}
	if err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	if kind != ops.Retry && !hasCondition(body.Filter) {
		return nil, invalid(`filter: give at least one condition; {"state": {"$exists": true}} selects every instance`)
	}
	r := ops.Request{Change: ops.Change{Kind: kind, Itemised: true}, Instances: selected, All: true}
	switch kind {
	case ops.Cancel: // a called instance ends with its caller
		r.Instances = query.And(selected, query.Missing("parent"))
	case ops.Migrate:
		err = body.planMigration(&r.Change)
	case ops.Modify:
		r.Relocations = each(body.MoveInstructions, func(m elementMapping) ops.Relocation {
			return ops.Relocation{From: m.SourceElementID, To: m.TargetElementID}
		})
		if slices.ContainsFunc(r.Relocations, func(m ops.Relocation) bool { return m.From == "" || m.To == "" }) {
			err = invalid("each of moveInstructions needs a sourceElementId and a targetElementId")
		}
	}
	if err != nil {
		return nil, err
	}
	o, err := c.ops.Submit(c.ctx, c.actor, r)
	return object{"batchOperationKey": key(o.Key), "batchOperationType": batchTypes[kind]}, err
}

func (b *batchBody) planMigration(change *ops.Change) error {
	change.Target, change.AnySource = int64(b.MigrationPlan.TargetProcessDefinitionKey), true
	change.Plan.Elements = map[string]string{}
	for _, m := range b.MigrationPlan.MappingInstructions {
		if change.Plan.Elements[m.SourceElementID] != "" {
			return invalid("the element %q is mapped twice", m.SourceElementID)
		}
		change.Plan.Elements[m.SourceElementID] = m.TargetElementID
	}
	return positive("migrationPlan.targetProcessDefinitionKey", change.Target)
}

// hasCondition reports whether a filter is more than the nulls and empty lists that stand for what is not set.
func hasCondition(given any) bool {
	switch v := given.(type) {
	case []any:
		return slices.ContainsFunc(v, hasCondition)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), hasCondition)
	}
	return given != nil
}

// checkOperands refuses a condition such as {"$in": []}. A search passes over it, and a batch that did so would
// reach every instance when its caller's list is empty.
func checkOperands(given any) error {
	members, _ := given.(map[string]any)
	for name, v := range members {
		parts, isList := v.([]any)
		if !isList {
			parts = []any{v}
		}
		for _, part := range parts {
			if _, isObject := part.(map[string]any); isObject && !hasCondition(part) {
				return invalid("%.64s: the condition is empty, so it would select every instance", name)
			}
			if isList {
				if err := checkOperands(part); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func showBatch(_ *call, o query.Operation) object {
	actorType := "USER"
	if o.CreatedBy == "" {
		actorType = "ANONYMOUS"
	}
	return object{
		"batchOperationKey": key(o.Key), "batchOperationType": batchTypes[ops.Kind(o.Kind)],
		"state": batchStates[o.State], "startDate": date(o.Created), "endDate": date(o.Ended),
		"actorType": actorType, "actorId": optional(o.CreatedBy), "operationsTotalCount": o.Total,
		"operationsCompletedCount": o.Done + o.Skipped, "operationsFailedCount": o.Failed, "errors": []object{},
	}
}

func showBatchItem(_ *call, i query.OperationItem) object {
	return object{
		"batchOperationKey": key(i.Operation), "operationType": batchTypes[ops.Kind(i.Kind)], "itemKey": key(i.Target),
		"processInstanceKey": key(i.Instance), "rootProcessInstanceKey": key(i.Root), "state": itemStates[i.State],
		"processedDate": date(i.Tried), "errorMessage": optional(i.Failure),
	}
}
