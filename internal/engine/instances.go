package engine

import (
	"cmp"
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/value"
)

// Cancel ends an instance, with those that it has called.
func (e *Engine) Cancel(ctx context.Context, by access.Actor, c core.Cancel) error {
	return e.send(ctx, by, runningInstance, c.Instance, c)
}

// Suspend pauses an instance, or resumes it.
func (e *Engine) Suspend(ctx context.Context, by access.Actor, c core.Suspend) error {
	return e.send(ctx, by, runningInstance, c.Instance, c)
}

// Migrate moves an instance to another definition, or changes nothing.
func (e *Engine) Migrate(ctx context.Context, by access.Actor, c core.Migrate) error {
	return e.send(ctx, by, runningInstance, c.Instance, c)
}

// MoveTokens adds and removes tokens, all or none.
func (e *Engine) MoveTokens(ctx context.Context, by access.Actor, c core.Modify) error {
	return e.send(ctx, by, runningInstance, c.Instance, c)
}

// MoveTokensBy is [Engine.MoveTokens] for moves that depend on where the tokens
// are. plan is bound as the function of [Engine.Read] is.
func (e *Engine) MoveTokensBy(
	ctx context.Context, by access.Actor, instance int64, plan func(*core.Tree) ([]core.Move, error),
) error {
	return e.with(ctx, by, runningInstance, instance, func(tx *runner.Tx) error {
		moves, err := plan(tx.Tree)
		if err == nil {
			_, err = tx.Step(core.Modify{Instance: instance, Moves: moves})
		}
		return err
	})
}

// SetVariables sets and deletes variables from the scope of an instance, a token or a task.
func (e *Engine) SetVariables(ctx context.Context, by access.Actor, c core.SetVariables) error {
	return e.send(ctx, by, anyRecord, c.Scope, c)
}

// CancelOnce is [Engine.Cancel] for a sender that retries: of the calls that have
// one name, only the first does anything.
func (e *Engine) CancelOnce(ctx context.Context, by access.Actor, name string, c core.Cancel) error {
	return e.runner.Apply(ctx, by, c.Instance, name, c)
}

// SetVariablesOnce is to [Engine.SetVariables] what [Engine.CancelOnce] is to Cancel.
func (e *Engine) SetVariablesOnce(ctx context.Context, by access.Actor, name string, c core.SetVariables) error {
	return e.runner.Apply(ctx, by, c.Scope, name, c)
}

// Activate starts elements of an ad-hoc subprocess.
func (e *Engine) Activate(ctx context.Context, by access.Actor, c core.Activate) error {
	return e.send(ctx, by, anyRecord, c.Key, c)
}

// Trigger makes a waiting token go on.
func (e *Engine) Trigger(ctx context.Context, by access.Actor, c core.Trigger) error {
	return e.send(ctx, by, anyRecord, c.Token, c)
}

// Deliver hands a message or a signal to one subscription.
func (e *Engine) Deliver(ctx context.Context, by access.Actor, c core.Deliver) error {
	return e.send(ctx, by, anyRecord, c.Subscription, c)
}

// FireTimer fires a timer now. A failure of what follows is among the events of the result.
func (e *Engine) FireTimer(ctx context.Context, by access.Actor, c core.Fire) (*core.Result, error) {
	return e.step(ctx, by, waitingTimer, c.Key, c)
}

// AdjustTimer changes a timer's date, attempts or priority.
func (e *Engine) AdjustTimer(ctx context.Context, by access.Actor, c core.Adjust) error {
	return e.send(ctx, by, waitingTimer, c.Key, c)
}

// HoldTimer suspends one timer, or lets it go on.
func (e *Engine) HoldTimer(ctx context.Context, by access.Actor, c core.HoldTimer) error {
	return e.send(ctx, by, waitingTimer, c.Key, c)
}

// DropTimer removes a timer, so that it never fires.
func (e *Engine) DropTimer(ctx context.Context, by access.Actor, c core.DropTimer) error {
	return e.send(ctx, by, waitingTimer, c.Key, c)
}

// CreateIncident raises an incident by hand. Its key is the result's Created.
func (e *Engine) CreateIncident(ctx context.Context, by access.Actor, c core.CreateIncident) (*core.Result, error) {
	return e.step(ctx, by, anyRecord, c.Scope, c)
}

// AnnotateIncident replaces the note on an open incident.
func (e *Engine) AnnotateIncident(ctx context.Context, by access.Actor, c core.Annotate) error {
	return e.send(ctx, by, openIncident, c.Incident, c)
}

// ResolveIncident repeats what failed. In the same commit it first sets the
// variables, if there are any, from the incident's token.
func (e *Engine) ResolveIncident(ctx context.Context, by access.Actor, c core.Resolve, vars value.Vars) error {
	return e.with(ctx, by, openIncident, c.Incident, func(tx *runner.Tx) error {
		incident, err := tx.Incident(c.Incident)
		if err == nil && len(vars) > 0 {
			scope := cmp.Or(incident.Token, incident.Instance)
			_, err = tx.Step(core.SetVariables{Scope: scope, Data: core.Data{Variables: vars}})
		}
		if err == nil {
			_, err = tx.Step(c)
		}
		return err
	})
}

// Comment adds a remark to an instance or a task. Its key is the result's Created.
func (e *Engine) Comment(ctx context.Context, by access.Actor, c core.Comment) (*core.Result, error) {
	return e.step(ctx, by, anyRecord, c.Key, c)
}

// EditComment replaces the text of a remark.
func (e *Engine) EditComment(ctx context.Context, by access.Actor, c core.EditComment) error {
	return e.send(ctx, by, anyRecord, c.Key, c)
}

// DeleteComments removes remarks.
func (e *Engine) DeleteComments(ctx context.Context, by access.Actor, c core.DeleteComments) error {
	return e.send(ctx, by, anyRecord, c.Key, c)
}
