package runner

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// Ref names a definition: by key, or by tenant and id.
type Ref = store.Ref

// catalog remembers lookups that were made at one epoch or after it. A step
// that used one is committed only while that epoch lasts.
type catalog struct {
	epoch   int64
	answers sync.Map
	size    atomic.Int64
}

// maxAnswers bounds a catalog, as callers choose the names that are looked up.
const maxAnswers = 20_000

// refreshCatalog returns the catalog of the current epoch.
func (r *Runner) refreshCatalog(ctx context.Context) (*catalog, error) {
	epoch, err := r.store.Catalog().Epoch(ctx)
	if err != nil {
		return nil, err
	}
	return r.catalogAt(epoch), nil
}

func (r *Runner) catalogAt(epoch int64) *catalog {
	for {
		old := r.catalog.Load()
		if old != nil && old.epoch >= epoch {
			return old
		}
		r.catalog.CompareAndSwap(old, &catalog{epoch: epoch})
	}
}

// recall returns the remembered answer to a question, or asks.
func recall[T any](w *work, question any, ask func(store.Catalog) (T, error)) (T, error) {
	if w.view == nil {
		w.view = w.catalog.Load()
	}
	if answer, ok := w.view.answers.Load(question); ok {
		return answer.(T), nil
	}
	answer, err := ask(w.store.Catalog())
	if err == nil {
		if w.view.size.Add(1)%maxAnswers == 0 {
			w.view.answers.Clear()
		}
		w.view.answers.Store(question, answer)
	}
	return answer, err
}

// find returns a definition, or nil.
func (w *work) find(kind store.Kind, ref Ref) (*store.Definition, error) {
	type question struct {
		kind store.Kind
		ref  Ref
	}
	if len(ref.ID)+len(ref.Tag)+len(ref.Tenant) > 3*core.MaxName {
		return nil, nil
	}
	return recall(w, question{kind, ref}, func(c store.Catalog) (*store.Definition, error) { return c.Find(w.ctx, kind, ref) })
}

// triggers returns the start events of a kind and name, in all tenants.
func (w *work) triggers(kind graph.EventKind, name string) ([]store.Trigger, error) {
	type question struct {
		kind graph.EventKind
		name string
	}
	return recall(w, question{kind, name}, func(c store.Catalog) ([]store.Trigger, error) { return c.Triggers(w.ctx, kind, name) })
}

func (w *work) triggersOf(tenant, process string) ([]store.Trigger, error) {
	return recall(w, [2]string{tenant, process}, func(c store.Catalog) ([]store.Trigger, error) { return c.TriggersOf(w.ctx, tenant, process) })
}

func refOf(l core.Lookup) Ref {
	ref := Ref{Tenant: l.Tenant, ID: l.ID}
	switch l.Binding {
	case graph.SameDeployment:
		ref.Deployment = l.Deployment
	case graph.ByVersion:
		if ref.Version = l.Version; l.Version == 0 {
			ref.Version = -1 // there is no version 0
		}
	case graph.ByVersionTag:
		ref.Tag = l.Tag
	}
	return ref
}

// need returns a definition with which the actor may do an action.
func (w *work) need(kind store.Kind, ref Ref, action access.Action) (*store.Definition, error) {
	if ref.Key == 0 {
		if err := w.actor.Allow(ref.Tenant, action); err != nil {
			return nil, err
		}
	}
	d, err := w.find(kind, ref)
	if err != nil {
		return nil, err
	}
	if d == nil || !w.actor.Member(d.Tenant) {
		return nil, errNotDeployed(kind, ref)
	}
	return d, w.actor.Allow(d.Tenant, action)
}

func errNotDeployed(kind store.Kind, ref Ref) error {
	if kind == "" {
		kind = "definition"
	}
	if ref.Key != 0 {
		return notFound("no %s with the key %d is deployed", kind, ref.Key)
	}
	what := fmt.Sprintf("%s %.200q", kind, ref.ID)
	if ref.Version != 0 {
		what = fmt.Sprintf("version %d of the %s", ref.Version, what)
	}
	if ref.Tag != "" {
		what += fmt.Sprintf(" with the version tag %.200q", ref.Tag)
	}
	if ref.Tenant != "" {
		return notFound("no %s is deployed in tenant %.200q", what, ref.Tenant)
	}
	return notFound("no %s is deployed", what)
}

// Definition returns a deployed definition. With a key, kind may be empty.
func (r *Runner) Definition(ctx context.Context, actor access.Actor, kind store.Kind, ref Ref) (def store.Definition, err error) {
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
		return nil, fault.New(fault.ErrSuspended, "version %d of process %q is suspended, so it cannot be started", d.Version, d.ID)
	}
	return w.Graph(w.ctx, d.Key)
}

// triggered returns the graph that a start event belongs to, or nil if that is suspended.
func (w *work) triggered(t store.Trigger) (*core.Definition, error) {
	d, err := w.find(store.Process, Ref{Key: t.Definition})
	if d == nil || d.Suspended {
		return nil, err
	}
	return w.Graph(w.ctx, d.Key)
}
