package runner

import (
	"context"
	"errors"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// Evaluated is the record of an evaluation, and the decision that it was of.
type Evaluated struct {
	store.Evaluation
	Of store.Definition
}

// Evaluate evaluates a decision outside any instance, and keeps that in
// history. A decision that fails is no error: see its Failure.
func (r *Runner) Evaluate(
	ctx context.Context, actor access.Actor, ref Ref, vars value.Vars,
) (out Evaluated, err error) {
	if err := checkVariables(vars); err != nil {
		return out, err
	}
	err = r.do(ctx, actor, func(w *work) error {
		d, err := w.need(store.Decision, ref, access.Evaluate)
		if err != nil {
			return err
		}
		decision, err := r.catalog.Decision(ctx, d)
		if err != nil {
			return err
		}
		e := store.Evaluation{
			Tenant: d.Tenant, Decision: d.Key, DecisionID: d.ID, Time: core.At(w.now), User: actor.Name,
		}
		e.Outcome, err = decision.Decide(w.decisionEnv(decision, d.Tenant, vars))
		if errors.Is(err, fault.ErrNoApplication) {
			return err
		} else if err != nil {
			e.Failure = err.Error()
		}
		if e.Key, err = r.store.NewKey(ctx); err != nil {
			return err
		}
		w.change.Evaluate(e)
		out = Evaluated{e, *d}
		return nil
	})
	return out, err
}

// hostedDecision is the [expr.Hosted] of a decision that is evaluated outside any instance.
type hostedDecision struct {
	expr.WithJava
	application string
}

func (e hostedDecision) Application() string { return e.application }

func (w *work) decisionEnv(decision *core.Decision, tenant string, vars value.Vars) expr.Env {
	if decision.Application == "" {
		return w.static(vars)
	}
	return hostedDecision{expr.WithJava{Static: w.static(vars), Tenant: tenant, Java: w.invoke}, decision.Application}
}

func (w *work) static(vars value.Vars) expr.Static {
	return expr.Static{Vars: vars, Time: w.now, Rand: w.opts.Random}
}

// checkVariables refuses now what a step would refuse later.
func checkVariables(vars value.Vars) error {
	if len(vars) > core.MaxVariables {
		return invalid("there are %d variables; the limit is %d", len(vars), core.MaxVariables)
	}
	for name, v := range vars {
		if err := value.Check(name, v); err != nil {
			return invalid("%v", err)
		}
	}
	return nil
}
