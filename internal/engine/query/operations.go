package query

import (
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
)

// Operation is a bulk operation that keeps its items. Package ops has the kinds and states, to which this adds
// "paused".
type Operation struct {
	Key                          int64
	Kind, State                  string
	Created, Ended               core.Time
	CreatedBy                    string
	Total, Done, Skipped, Failed int64
}

// ItemState is what has become of a target of an operation.
type ItemState string

// The states of an item. One that is cancelled was still open when its operation was stopped.
const (
	ItemOpen      ItemState = "open"
	ItemDone      ItemState = "done"
	ItemSkipped   ItemState = "skipped"
	ItemFailed    ItemState = "failed"
	ItemCancelled ItemState = "cancelled"
)

// OperationItem is one target of an operation: an instance, or an incident.
type OperationItem struct {
	Operation, Target, Instance, Root int64
	Kind                              string
	State                             ItemState
	Tried                             core.Time
	Failure                           string
}

const (
	operationState = "(CASE WHEN paused AND state = 'running' THEN 'paused' ELSE state END)"
	ofOperation    = " FROM potok_operations o WHERE o.key = operation)"
	itemKind       = "(SELECT o.kind" + ofOperation
	itemState      = "(CASE WHEN state = 'open' AND (SELECT o.state" + ofOperation +
		" = 'cancelled' THEN 'cancelled' ELSE state END)"

	operationColumns = "key, kind, " + operationState + ", created, ended, created_by, total, done, skipped, failed"
	itemColumns      = "operation, target, instance, root, " + itemKind + ", " + itemState + ", tried, failure"
)

func scanOperation(row db.Row) (o Operation, err error) {
	err = row.Scan(&o.Key, &o.Kind, &o.State, (*int64)(&o.Created), (*int64)(&o.Ended), &o.CreatedBy, &o.Total,
		&o.Done, &o.Skipped, &o.Failed)
	return o, err
}

func scanOperationItem(row db.Row) (i OperationItem, err error) {
	err = row.Scan(&i.Operation, &i.Target, &i.Instance, &i.Root, &i.Kind, (*string)(&i.State), (*int64)(&i.Tried),
		&i.Failure)
	return i, err
}

var bulkOperations = define(&kind{
	name: "bulk operation", table: "potok_operations", visible: visibleOperations,
	fields: map[string]*field{
		"key": column(Number, "key"), "kind": column(Text, "kind"), "state": computed(Text, operationState),
		"created": column(Time, "created"), "ended": column(Time, "ended"), "createdBy": column(Text, "created_by"),
		"total": column(Number, "total"), "itemised": column(Flag, "itemised"),
	},
	relations: map[string]relation{
		"items": {kind: "operation item", from: "key", to: "operation", probe: true, implied: true},
	},
})

// visibleOperations are those in all of whose tenants the actor may operate, and the actor's own empty ones.
func visibleOperations(actor access.Actor) (Filter, error) {
	listed := And(Eq("itemised", true), Ne("state", "preparing"))
	tenants, all := actor.Tenants(access.Operate)
	if all {
		return listed, nil
	}
	return And(listed, Not(Has("items", Not(In("tenant", tenants...)))),
		Or(Gt("total", 0), Eq("createdBy", actor.Name))), actor.AllowSomewhere(access.Operate)
}

var operationItems = define(&kind{
	name: "operation item", table: "potok_operation_items", order: []string{"operation", "target"},
	visible: visibleTo(grant{action: access.Operate}),
	fields: map[string]*field{
		"operation": column(Number, "operation"), "target": column(Number, "target"),
		"instance": column(Number, "instance"), "tenant": column(Text, "tenant"), "tried": column(Time, "tried"),
		"root": column(Number, "root"), "kind": computed(Text, itemKind), "state": computed(Text, itemState),
	},
})
