package native

import (
	"context"
	"net/http"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/value"
)

// NewOperation asks for one change to every instance that meets all of keys and filter.
type NewOperation struct {
	Kind   string         `json:"kind" enum:"suspend,resume,cancel,retry,move,migrate,set-variables,delete-history"`
	Keys   []int64        `json:"keys,omitempty" maxItems:"10000" doc:"Instances."`
	Filter InstanceFilter `json:"filter,omitzero"`
	All    bool           `json:"all,omitempty" doc:"Must be true if there are no keys and no filter."`

	Reason  string `json:"reason,omitempty" doc:"For cancel and move."`
	Called  bool   `json:"called,omitempty" doc:"For suspend and resume: also the instances that were called."`
	Retries int    `json:"retries,omitempty" minimum:"0" doc:"For retry: the attempts to give a job or timer that has none left. By default 1."`
	Moves   []Move `json:"moves,omitempty" doc:"For move."`
	Target  int64  `json:"target,omitempty" doc:"For migrate: the definition to move to."`
	Mapping
	Variables value.Vars `json:"variables,omitempty" doc:"For set-variables and migrate."`
}

// Operation is a bulk operation and its progress.
type Operation struct {
	Key       int64     `json:"key"`
	Kind      string    `json:"kind" enum:"suspend,resume,cancel,retry,move,migrate,set-variables,delete-history,job-retries,timer-retries" doc:"The last two come from Camunda 7's API."`
	State     string    `json:"state" enum:"running,completed,cancelled" doc:"Completed means that every target was tried."`
	Created   time.Time `json:"created"`
	CreatedBy string    `json:"createdBy"`
	Ended     time.Time `json:"ended,omitzero"`
	Total     int64     `json:"total"`
	Done      int64     `json:"done"`
	Skipped   int64     `json:"skipped" doc:"Targets that had ended by their turn."`
	Failed    int64     `json:"failed" doc:"For a retry, this includes the steps that have failed again."`
	Waiting   int64     `json:"waiting,omitempty" doc:"Among those that a retry has done, the jobs and timers that have yet to run."`
}

func operationOf(o ops.Operation) Operation {
	kind := string(o.Kind)
	if o.Kind == ops.Modify {
		kind = "move"
	}
	return Operation{o.Key, kind, string(o.State), o.Created.Time(), o.CreatedBy, o.Ended.Time(), o.Total, o.Done,
		o.Skipped, o.Failed, o.Waiting}
}

// OperationFailure is a target that an operation could not change.
type OperationFailure struct {
	Target   int64  `json:"target" doc:"The instance or, for a retry, the incident, job or timer."`
	Instance int64  `json:"instance"`
	Message  string `json:"message"`
}

// Mapping says which element of a new version takes the place of which.
type Mapping struct {
	Elements   map[string]string `json:"elements,omitempty" doc:"Target ids by source id."`
	OnlyListed bool              `json:"onlyListed,omitempty" doc:"Do not map the other elements to those with the same id."`
	Rearm      []string          `json:"rearm,omitempty" doc:"Source events whose time or name is evaluated anew."`
}

func (m Mapping) plan() core.Plan {
	return core.Plan{Elements: m.Elements, SameIDs: !m.OnlyListed, Rearm: m.Rearm}
}

// MigrationPlan is a mapping between two definitions.
type MigrationPlan struct {
	Source int64 `json:"source"`
	Target int64 `json:"target"`
	Mapping
}

func (a *API) bulkRoutes() {
	reply(a, op{
		id: "createOperation", route: "POST /operations", summary: "Change many instances in the background",
		status: http.StatusAccepted,
	}, a.submit)
	reply(a, op{id: "listOperations", route: "GET /operations", summary: "List bulk operations, newest first"},
		func(ctx context.Context, actor access.Actor, in *Paging) (Page[Operation], error) {
			return paged(*in, func(o Operation) int64 { return o.Key }, func(p auth.Page[int64]) ([]Operation, error) {
				found, err := a.Ops.List(ctx, actor, p.After, p.Limit)
				return each(found, operationOf), err
			})
		})
	reply(a, op{id: "getOperation", route: "GET /operations/{key}", summary: "Get a bulk operation's progress"},
		func(ctx context.Context, actor access.Actor, in *ByKey) (Operation, error) {
			o, err := a.Ops.Get(ctx, actor, in.Key)
			return operationOf(o), err
		})
	reply(a, op{
		id: "listOperationFailures", route: "GET /operations/{key}/failures",
		summary: "List what a bulk operation could not change",
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByKey
			Paging
		}) (Page[OperationFailure], error) {
			return paged(in.Paging, func(f OperationFailure) int64 { return f.Target },
				func(p auth.Page[int64]) ([]OperationFailure, error) {
					found, err := a.Ops.Failures(ctx, actor, in.Key, p.After, p.Limit)
					return each(found, func(f ops.Failure) OperationFailure { return OperationFailure(f) }), err
				})
		})
	reply(a, op{
		id: "stopOperation", route: "POST /operations/{key}/stop",
		summary: "Stop a bulk operation; what it has done stays done",
	},
		func(ctx context.Context, actor access.Actor, in *ByKey) (Operation, error) {
			o, err := a.Ops.Stop(ctx, actor, in.Key)
			return operationOf(o), err
		})
	reply(a, op{
		id: "checkMigration", route: "POST /migrations/check",
		summary: "Check a mapping and spell it out, without migrating",
	},
		func(ctx context.Context, actor access.Actor, in *body[MigrationPlan]) (MigrationPlan, error) {
			plan, err := a.Ops.CheckMigration(ctx, actor, in.Body.Source, in.Body.Target, in.Body.plan())
			return MigrationPlan{in.Body.Source, in.Body.Target, Mapping{plan.Elements, true, plan.Rearm}}, err
		})
}

func (a *API) submit(ctx context.Context, actor access.Actor, in *body[NewOperation]) (Operation, error) {
	n := in.Body
	where, err := a.instanceConditions(ctx, n.Filter)
	if err != nil {
		return Operation{}, err
	}
	r := ops.Request{Keys: n.Keys, Instances: where.all(), All: n.All, Change: ops.Change{
		Kind: ops.Kind(n.Kind), Reason: n.Reason, Called: n.Called, Retries: n.Retries,
		Source: n.Filter.Definition, Target: n.Target, Plan: n.plan(), Variables: n.Variables}}
	// An empty selection in a caller's list must not widen to all that the filter matches.
	if n.Keys != nil && len(n.Keys) == 0 {
		return Operation{}, invalid("the list of keys is empty")
	}
	if n.Kind == "move" {
		r.Kind, r.Moves = ops.Modify, movesOf(n.Moves)
	}
	o, err := a.Ops.Submit(ctx, actor, r)
	return operationOf(o), err
}
