package runner

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// Ref names a definition: by key, or by tenant and id.
type Ref = store.Ref

// view returns the catalog as it was at the work's first lookup.
func (w *work) view() *catalog.View {
	if w.usedView == nil {
		w.usedView = w.catalog.View()
	}
	return w.usedView
}

// need returns a definition with which the actor may do an action.
func (w *work) need(kind store.Kind, ref Ref, action access.Action) (*store.Definition, error) {
	if ref.Key == 0 {
		if err := w.actor.Allow(ref.Tenant, action); err != nil {
			return nil, err
		}
	}
	d, err := w.view().Find(w.ctx, kind, ref)
	if err != nil {
		return nil, err
	}
	if d == nil || !w.actor.Member(d.Tenant) {
		return nil, catalog.NotDeployed(kind, ref)
	}
	return d, w.actor.Allow(d.Tenant, action)
}

// Definition returns a deployed definition. With a key, kind may be empty.
func (r *Runner) Definition(
	ctx context.Context, actor access.Actor, kind store.Kind, ref Ref,
) (def store.Definition, err error) {
	err = r.do(ctx, actor, func(w *work) error {
		d, err := w.need(kind, ref, access.ReadDefinitions)
		if err == nil {
			def = *d
		}
		return err
	})
	return def, err
}

// startable returns the graph of a process that is not suspended.
func (w *work) startable(d *store.Definition) (*core.Definition, error) {
	if d.Suspended {
		return nil, fault.New(fault.ErrSuspended, "version %d of process %q is suspended, so it cannot be started",
			d.Version, d.ID)
	}
	return w.Graph(w.ctx, d.Key)
}

// triggered returns the graph that a start event belongs to, or nil if that is suspended.
func (w *work) triggered(t store.Trigger) (*core.Definition, error) {
	d, err := w.view().Find(w.ctx, store.Process, Ref{Key: t.Definition})
	if d == nil || d.Suspended {
		return nil, err
	}
	return w.Graph(w.ctx, d.Key)
}
