package native

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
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
	reply(a, op{
		id: "listTokens", route: "GET /instances/{key}/tokens",
		summary: "List an instance's live tokens, parents first",
	}, a.tokens)
	reply(a, op{
		id: "getVariables", route: "GET /instances/{key}/variables",
		summary: "Get the variables of an instance, running or ended",
	}, a.variables)
	act(a, op{id: "changeVariables", route: "PATCH /instances/{key}/variables", summary: "Set and delete variables"},
		func(ctx context.Context, actor access.Actor, in *keyed[VariableChange]) error {
			if err := a.checkScope(ctx, actor, in.Key, in.Body.Scope); err != nil {
				return err
			}
			change := core.SetVariables{
				Scope: cmp.Or(in.Body.Scope, in.Key), Data: in.Body.data(), Delete: in.Body.Delete,
			}
			return a.noteEnded(ctx, actor, in.Key, a.Engine.SetVariables(ctx, actor, change))
		})
	act(a, op{id: "commentOnInstance", route: "POST /instances/{key}/comments", summary: "Add a remark to the history"},
		func(ctx context.Context, actor access.Actor, in *keyed[Comment]) error {
			if err := a.checkScope(ctx, actor, in.Key, 0); err != nil {
				return err
			}
			_, err := a.Engine.Comment(ctx, actor, core.Comment{Key: in.Key, Text: in.Body.Text})
			return a.noteEnded(ctx, actor, in.Key, err)
		})
	reply(a, op{id: "cancelInstance", route: "POST /instances/{key}/cancel", summary: "End an instance"},
		func(ctx context.Context, actor access.Actor, in *keyedOptional[Cancellation]) (Instance, error) {
			err := a.Engine.Cancel(ctx, actor, core.Cancel{Instance: in.Key, Reason: in.body().Reason})
			return a.instanceAfter(ctx, actor, in.Key, err)
		})
	reply(a, op{
		id: "suspendInstance", route: "POST /instances/{key}/suspend",
		summary: "Pause an instance's jobs, timers, tasks and subscriptions",
	},
		func(ctx context.Context, actor access.Actor, in *keyedOptional[Suspension]) (Instance, error) {
			err := a.Engine.Suspend(ctx, actor, core.Suspend{Instance: in.Key, Called: in.body().Called})
			return a.instanceAfter(ctx, actor, in.Key, err)
		})
	reply(a, op{id: "resumeInstance", route: "POST /instances/{key}/resume", summary: "Continue a suspended instance"},
		func(ctx context.Context, actor access.Actor, in *keyedOptional[Suspension]) (Instance, error) {
			err := a.Engine.Suspend(ctx, actor, core.Suspend{Instance: in.Key, Resume: true, Called: in.body().Called})
			return a.instanceAfter(ctx, actor, in.Key, err)
		})
	reply(a, op{id: "moveTokens", route: "POST /instances/{key}/move", summary: "Add and remove tokens"},
		func(ctx context.Context, actor access.Actor, in *keyed[TokenMoves]) (Instance, error) {
			err := a.Engine.MoveTokens(ctx, actor,
				core.Modify{Instance: in.Key, Moves: movesOf(in.Body.Moves), Annotation: in.Body.Reason})
			return a.instanceAfter(ctx, actor, in.Key, err)
		})
	reply(a, op{
		id: "migrateInstance", route: "POST /instances/{key}/migrate",
		summary: "Move an instance to another definition, or change nothing",
	}, a.migrate)
}

func (a *API) incidentCommands() {
	act(a, op{
		id: "retryIncident", route: "POST /incidents/{key}/retry",
		summary: "Resolve an incident and repeat what failed",
	}, a.retry)
	act(a, op{id: "updateIncident", route: "PATCH /incidents/{key}", summary: "Annotate an open incident"},
		func(ctx context.Context, actor access.Actor, in *keyed[IncidentChange]) error {
			return a.Engine.AnnotateIncident(ctx, actor, core.Annotate{Incident: in.Key, Text: in.Body.Annotation})
		})
}

func (a *API) timerCommands() {
	act(a, op{id: "fireTimer", route: "POST /timers/{key}/fire", summary: "Fire a timer now"},
		func(ctx context.Context, actor access.Actor, in *ByKey) error {
			_, err := a.Engine.FireTimer(ctx, actor, core.Fire{Key: in.Key})
			return err
		})
	act(a, op{id: "updateTimer", route: "PATCH /timers/{key}", summary: "Move a timer"},
		func(ctx context.Context, actor access.Actor, in *keyed[TimerChange]) error {
			return a.Engine.AdjustTimer(ctx, actor, core.Adjust{Key: in.Key, Due: &in.Body.Due})
		})
}

// errEnded is the kind of refusal for an instance that is in the history.
var errEnded = fault.New(fault.ErrState, "ended")

// inScope reads a running instance. fn gets its token scope, or else its own key.
func (a *API) inScope(
	ctx context.Context, actor access.Actor, instance, scope int64, fn func(tree *core.Tree, scope int64) error,
) error {
	err := a.Engine.Read(ctx, actor, instance, func(tree *core.Tree) error {
		if _, err := tree.Instance(instance); err != nil {
			return err
		}
		if scope != 0 {
			if token, err := tree.Token(scope); err != nil || token.Instance != instance {
				return fault.New(fault.ErrNotFound, "instance %d has no live token %d", instance, scope)
			}
		}
		return fn(tree, cmp.Or(scope, instance))
	})
	return a.noteEnded(ctx, actor, instance, err)
}

// checkScope refuses a key that is not a running instance's, or a scope that is not in it.
func (a *API) checkScope(ctx context.Context, actor access.Actor, instance, scope int64) error {
	return a.inScope(ctx, actor, instance, scope, func(*core.Tree, int64) error { return nil })
}

// noteEnded tells an instance that has ended from one that does not exist.
func (a *API) noteEnded(ctx context.Context, actor access.Actor, instance int64, err error) error {
	if errors.Is(err, fault.ErrNotFound) {
		if in, lookup := a.Engine.Instance(ctx, actor, instance); errors.Is(lookup, fault.ErrNotFound) {
			return lookup
		} else if in.Ended != 0 {
			return fault.New(errEnded, "instance %d has ended: it is %s", instance, in.State)
		}
	}
	return err
}

// instanceAfter answers with an instance as a verb has left it, or with the verb's error.
func (a *API) instanceAfter(ctx context.Context, actor access.Actor, key int64, err error) (Instance, error) {
	if err != nil {
		return Instance{}, a.noteEnded(ctx, actor, key, err)
	}
	in, err := a.Engine.Instance(context.WithoutCancel(ctx), actor, key) // the change is committed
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
	err = a.Engine.Migrate(ctx, actor,
		core.Migrate{Instance: in.Key, Target: target, Plan: in.Body.plan(), Variables: in.Body.Variables})
	return a.instanceAfter(ctx, actor, in.Key, err)
}

func (a *API) retry(ctx context.Context, actor access.Actor, in *keyedOptional[IncidentRetry]) error {
	retry := core.Resolve{Incident: in.Key, Retries: cmp.Or(in.body().Retries, 1)}
	return a.Engine.ResolveIncident(ctx, actor, retry, in.body().Variables)
}

func (a *API) tokens(ctx context.Context, actor access.Actor, in *ByKey) (out Items[Token], err error) {
	var tokens []core.Token
	if _, err := a.Engine.Instance(ctx, actor, in.Key); err != nil {
		return out, err
	}
	err = a.inScope(ctx, actor, in.Key, 0, func(tree *core.Tree, _ int64) (err error) {
		tokens, err = tree.Tokens(in.Key)
		return err
	})
	if errors.Is(err, errEnded) {
		err = nil
	}
	return Items[Token]{each(tokens, tokenOf)}, err
}

func (a *API) variables(ctx context.Context, actor access.Actor, in *variableQuery) (Variables, error) {
	var found []core.Variable
	err := a.inScope(ctx, actor, in.Key, in.Scope, func(tree *core.Tree, scope int64) (err error) {
		found, err = tree.Variables(scope, in.Local, in.Name)
		return err
	})
	if errors.Is(err, errEnded) && in.Scope == 0 {
		found, err = a.Query.Variables.List(ctx, actor,
			conditions{query.Eq("instance", in.Key)}.oneOf("name", in.Name).all())
	}
	return Variables{engine.ByName(found)}, err
}
