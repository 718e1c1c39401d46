package native

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// Cancellation ends an instance.
type Cancellation struct {
	Reason string `json:"reason,omitempty" maxLength:"4000"`
}

// Suspension suspends or resumes an instance.
type Suspension struct {
	Called bool `json:"called,omitempty" doc:"Also the instances that it has called."`
}

// TokenMoves are applied all or none: first the removals, and then the others in order.
type TokenMoves struct {
	Moves  []Move `json:"moves" minItems:"1" maxItems:"1000"`
	Reason string `json:"reason,omitempty" maxLength:"4000"`
}

// Migration moves an instance to another definition.
type Migration struct {
	Target int64 `json:"target" minimum:"1" doc:"The definition to move to."`
	Mapping
	Variables value.Vars `json:"variables,omitempty"`
}

// VariableChange sets and deletes variables.
type VariableChange struct {
	Scope int64 `json:"scope,omitempty" doc:"A token of the instance. By default, the instance itself."`
	Input
	Delete []string `json:"delete,omitempty" doc:"Each is deleted from the nearest scope that has it."`
}

// IncidentRetry resolves an incident.
type IncidentRetry struct {
	Retries   int        `json:"retries,omitempty" minimum:"1" doc:"The attempts to give a job or timer that has none left. By default 1."`
	Variables value.Vars `json:"variables,omitempty" doc:"Set first, from the incident's token."`
}

// IncidentChange changes an open incident.
type IncidentChange struct {
	Annotation string `json:"annotation" maxLength:"4000"`
}

// TimerChange moves a timer.
type TimerChange struct {
	Due time.Time `json:"due"`
}

// Comment is a remark for the history.
type Comment struct {
	Text string `json:"text" minLength:"1" maxLength:"10000"`
}

type variableQuery struct {
	ByKey
	Scope int64    `query:"scope" doc:"A live token of the instance: the variables seen from it."`
	Local bool     `query:"local" doc:"Only the scope's own."`
	Name  []string `query:"name,explode" doc:"Only these."`
}

func (a *API) instanceCommands() {
	reply(a, op{id: "listTokens", route: "GET /instances/{key}/tokens", summary: "List an instance's live tokens, parents first"}, a.tokens)
	reply(a, op{id: "getVariables", route: "GET /instances/{key}/variables", summary: "Get the variables of an instance, running or ended"}, a.variables)
	act(a, op{id: "changeVariables", route: "PATCH /instances/{key}/variables", summary: "Set and delete variables"},
		func(ctx context.Context, actor access.Actor, in *keyed[VariableChange]) error {
			return a.inScope(ctx, actor, in.Key, in.Body.Scope, func(tx *runner.Tx, scope int64) error {
				_, err := tx.Step(core.SetVariables{Scope: scope, Data: in.Body.data(), Delete: in.Body.Delete})
				return err
			})
		})
	act(a, op{id: "commentOnInstance", route: "POST /instances/{key}/comments", summary: "Add a remark to the history"},
		func(ctx context.Context, actor access.Actor, in *keyed[Comment]) error {
			_, err := a.operate(ctx, actor, in.Key, core.Comment{Key: in.Key, Text: in.Body.Text})
			return err
		})
	reply(a, op{id: "cancelInstance", route: "POST /instances/{key}/cancel", summary: "End an instance"},
		func(ctx context.Context, actor access.Actor, in *keyedOptional[Cancellation]) (Instance, error) {
			return a.operate(ctx, actor, in.Key, core.Cancel{Instance: in.Key, Reason: in.body().Reason})
		})
	reply(a, op{id: "suspendInstance", route: "POST /instances/{key}/suspend", summary: "Pause an instance's jobs, timers, tasks and subscriptions"},
		func(ctx context.Context, actor access.Actor, in *keyedOptional[Suspension]) (Instance, error) {
			return a.operate(ctx, actor, in.Key, core.Suspend{Instance: in.Key, Called: in.body().Called})
		})
	reply(a, op{id: "resumeInstance", route: "POST /instances/{key}/resume", summary: "Continue a suspended instance"},
		func(ctx context.Context, actor access.Actor, in *keyedOptional[Suspension]) (Instance, error) {
			return a.operate(ctx, actor, in.Key, core.Suspend{Instance: in.Key, Resume: true, Called: in.body().Called})
		})
	reply(a, op{id: "moveTokens", route: "POST /instances/{key}/move", summary: "Add and remove tokens"},
		func(ctx context.Context, actor access.Actor, in *keyed[TokenMoves]) (Instance, error) {
			return a.operate(ctx, actor, in.Key, core.Modify{Instance: in.Key, Moves: movesOf(in.Body.Moves), Annotation: in.Body.Reason})
		})
	reply(a, op{id: "migrateInstance", route: "POST /instances/{key}/migrate", summary: "Move an instance to another definition, or change nothing"}, a.migrate)
}

func (a *API) incidentCommands() {
	act(a, op{id: "retryIncident", route: "POST /incidents/{key}/retry", summary: "Resolve an incident and repeat what failed"}, a.retry)
	act(a, op{id: "updateIncident", route: "PATCH /incidents/{key}", summary: "Annotate an open incident"},
		func(ctx context.Context, actor access.Actor, in *keyed[IncidentChange]) error {
			return a.step(ctx, actor, openIncident, in.Key, core.Annotate{Incident: in.Key, Text: in.Body.Annotation})
		})
}

func (a *API) timerCommands() {
	act(a, op{id: "fireTimer", route: "POST /timers/{key}/fire", summary: "Fire a timer now"},
		func(ctx context.Context, actor access.Actor, in *ByKey) error {
			return a.step(ctx, actor, openTimer, in.Key, core.Fire{Key: in.Key})
		})
	act(a, op{id: "updateTimer", route: "PATCH /timers/{key}", summary: "Move a timer"},
		func(ctx context.Context, actor access.Actor, in *keyed[TimerChange]) error {
			return a.step(ctx, actor, openTimer, in.Key, core.Adjust{Key: in.Key, Due: &in.Body.Due})
		})
}

// recordKind is what a route's key must name.
type recordKind struct {
	name string
	is   func(tree *core.Tree, key int64) bool
}

func kindBy[T any](name string, view func(*core.Tree, int64) (T, error)) recordKind {
	return recordKind{name, func(tree *core.Tree, key int64) bool { _, err := view(tree, key); return err == nil }}
}

var (
	openJob      = kindBy("open job", (*core.Tree).Job)
	openTask     = kindBy("open user task", (*core.Tree).Task)
	openTimer    = kindBy("waiting timer", (*core.Tree).Timer)
	openIncident = kindBy("open incident", (*core.Tree).Incident)
)

// with calls fn with the tree that holds a record.
func (a *API) with(ctx context.Context, actor access.Actor, kind recordKind, key int64, fn func(*runner.Tx) error) error {
	found := false
	err := a.Engine.Do(ctx, actor, key, func(tx *runner.Tx) error {
		if found = kind.is(tx.Tree, key); !found {
			return fault.ErrNotFound
		}
		return fn(tx)
	})
	if !found && errors.Is(err, fault.ErrNotFound) {
		return fault.New(fault.ErrNotFound, "no %s has the key %d", kind.name, key)
	}
	return err
}

// step applies a command to a record.
func (a *API) step(ctx context.Context, actor access.Actor, kind recordKind, key int64, cmd core.Command) error {
	return a.with(ctx, actor, kind, key, func(tx *runner.Tx) error {
		_, err := tx.Step(cmd)
		return err
	})
}

// errEnded is the kind of refusal for an instance that is in the history.
var errEnded = fault.New(fault.ErrState, "ended")

// inScope calls fn with a running instance, and with its token scope or else its own key.
func (a *API) inScope(ctx context.Context, actor access.Actor, instance, scope int64, fn func(tx *runner.Tx, scope int64) error) error {
	err := a.Engine.Do(ctx, actor, instance, func(tx *runner.Tx) error {
		if _, err := tx.Instance(instance); err != nil {
			return err
		}
		if scope != 0 {
			if token, err := tx.Token(scope); err != nil || token.Instance != instance {
				return fault.New(fault.ErrNotFound, "instance %d has no live token %d", instance, scope)
			}
		}
		return fn(tx, cmp.Or(scope, instance))
	})
	if errors.Is(err, fault.ErrNotFound) {
		if in, lookup := a.Engine.Instance(ctx, actor, instance); errors.Is(lookup, fault.ErrNotFound) {
			return lookup
		} else if in.Ended != 0 {
			return fault.New(errEnded, "instance %d has ended: it is %s", instance, in.State)
		}
	}
	return err
}

// operate applies a command to an instance, and returns that as it then is.
func (a *API) operate(ctx context.Context, actor access.Actor, key int64, cmd core.Command) (Instance, error) {
	err := a.inScope(ctx, actor, key, 0, func(tx *runner.Tx, _ int64) error {
		_, err := tx.Step(cmd)
		return err
	})
	if err != nil {
		return Instance{}, err
	}
	in, err := a.Engine.Instance(ctx, actor, key)
	return instanceOf(in), err
}

func (a *API) migrate(ctx context.Context, actor access.Actor, in *keyed[Migration]) (Instance, error) {
	if _, err := a.Query.Definitions.Get(ctx, actor, in.Body.Target); err != nil {
		return Instance{}, err
	}
	target, err := a.Engine.Graph(ctx, in.Body.Target)
	if err != nil {
		return Instance{}, err
	}
	return a.operate(ctx, actor, in.Key, core.Migrate{Instance: in.Key, Target: target, Plan: in.Body.plan(), Variables: in.Body.Variables})
}

func (a *API) retry(ctx context.Context, actor access.Actor, in *keyedOptional[IncidentRetry]) error {
	retry := in.body()
	return a.with(ctx, actor, openIncident, in.Key, func(tx *runner.Tx) error {
		incident, err := tx.Incident(in.Key)
		if err == nil && len(retry.Variables) > 0 {
			_, err = tx.Step(core.SetVariables{Scope: cmp.Or(incident.Token, incident.Instance), Data: core.Data{Variables: retry.Variables}})
		}
		if err == nil {
			_, err = tx.Step(core.Resolve{Incident: in.Key, Retries: cmp.Or(retry.Retries, 1)})
		}
		return err
	})
}

func (a *API) tokens(ctx context.Context, actor access.Actor, in *ByKey) (out Items[Token], err error) {
	var tokens []core.Token
	if _, err := a.Engine.Instance(ctx, actor, in.Key); err != nil {
		return out, err
	}
	err = a.inScope(ctx, actor, in.Key, 0, func(tx *runner.Tx, _ int64) (err error) {
		tokens, err = tx.Tokens(in.Key)
		return err
	})
	if errors.Is(err, errEnded) {
		err = nil
	}
	return Items[Token]{each(tokens, tokenOf)}, err
}

func (a *API) variables(ctx context.Context, actor access.Actor, in *variableQuery) (Variables, error) {
	var found []core.Variable
	err := a.inScope(ctx, actor, in.Key, in.Scope, func(tx *runner.Tx, scope int64) (err error) {
		found, err = tx.Variables(scope, in.Local, in.Name)
		return err
	})
	if errors.Is(err, errEnded) && in.Scope == 0 {
		found, err = a.Query.Variables.List(ctx, actor, conditions{query.Eq("instance", in.Key)}.oneOf("name", in.Name).all())
	}
	return Variables{byName(found)}, err
}

func byName(variables []core.Variable) value.Vars {
	vars := make(value.Vars, len(variables))
	for _, v := range variables {
		vars[v.Name] = v.Value
	}
	return vars
}
