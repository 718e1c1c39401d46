package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/catalog"
)

// Act is something that was done to the engine's contents other than by
// running a process, such as "deploy" or "cancel instance".
type Act struct{ Action, Tenant, Target, Detail string }

// audit records an act in the transaction that does it.
func (r *Runner) audit(ctx context.Context, tx db.Tx, actor access.Actor, act Act) error {
	if r.opts.Audit == nil {
		return nil
	}
	return r.opts.Audit(ctx, tx, actor, act)
}

// auditStep has a command recorded with the work's commit, if it is an operator's.
func (w *work) auditStep(tenant string, cmd core.Command) {
	actor := w.actor // the next call of a shared turn has another
	if act, ok := actOf(actor, tenant, cmd); ok {
		w.change.Also(func(ctx context.Context, tx db.Tx) error { return w.audit(ctx, tx, actor, act) })
	}
}

// editAudited changes the catalog by fn, and records that as an act.
func (r *Runner) editAudited(ctx context.Context, actor access.Actor, act Act, fn func(*catalog.Editor) error) error {
	if err := r.closed(); err != nil {
		return err
	}
	err := r.catalog.Edit(ctx, func(e *catalog.Editor) error {
		if err := fn(e); err != nil {
			return err
		}
		return r.audit(ctx, e.Tx(), actor, act)
	})
	if err == nil {
		r.catalogChanged(act.Tenant)
	}
	return err
}

func (r *Runner) catalogChanged(tenant string) {
	r.timers.starts.set(1) // a start timer may be due
	if r.opts.CatalogChanged != nil {
		r.opts.CatalogChanged(tenant)
	}
}

// actOf describes a command, if it is an operator's.
func actOf(actor access.Actor, tenant string, cmd core.Command) (Act, bool) {
	act := func(action string, target int64, detail string) (Act, bool) {
		return Act{action, tenant, fmt.Sprint(target), detail}, true
	}
	switch c := cmd.(type) {
	case core.Cancel:
		return act("cancel instance", c.Instance, c.Reason)
	case core.Suspend:
		if c.Resume {
			return act("resume instance", c.Instance, "")
		}
		return act("suspend instance", c.Instance, "")
	case core.Resolve:
		return act("retry incident", c.Incident, "")
	case core.Modify:
		return act("move tokens", c.Instance, c.Annotation)
	case core.Migrate:
		return act("migrate instance", c.Instance, "to "+c.Target.Ref())
	case core.SetVariables:
		if actor.Can(tenant, access.Operate) && actor.Name != "" {
			return act("set variables", c.Scope,
				strings.Join(slices.Concat(c.Variables.Names(), c.Local.Names(), c.Delete, c.DeleteLocal), ", "))
		}
	}
	return Act{}, false
}
