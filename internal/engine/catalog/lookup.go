package catalog

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// View caches the lookups that were made at one epoch of the catalog or after it.
// A step that used one may be committed only while that epoch lasts.
type View struct {
	Epoch   int64
	stored  store.Catalog
	answers sync.Map
	size    atomic.Int64
}

// maxAnswers bounds a view, as callers choose the names that are looked up.
const maxAnswers = 20_000

// View returns the view of the latest epoch that this node knows of.
func (c *Catalog) View() *View { return c.view.Load() }

// Refresh returns the view of the database's epoch.
func (c *Catalog) Refresh(ctx context.Context) (*View, error) {
	epoch, err := c.store.Catalog().Epoch(ctx)
	if err != nil {
		return nil, err
	}
	return c.viewAt(epoch), nil
}

func (c *Catalog) viewAt(epoch int64) *View {
	for {
		old := c.view.Load()
		if old != nil && old.Epoch >= epoch {
			return old
		}
		c.view.CompareAndSwap(old, &View{Epoch: epoch, stored: c.store.Catalog()})
	}
}

func cached[T any](v *View, key any, read func() (T, error)) (T, error) {
	if answer, ok := v.answers.Load(key); ok {
		return answer.(T), nil
	}
	answer, err := read()
	if err != nil {
		return answer, err
	}
	if size := v.size.Add(1); size%maxAnswers == 0 {
		v.answers.Clear()
	}
	v.answers.Store(key, answer)
	return answer, nil
}

// Find returns a definition, or nil.
func (v *View) Find(ctx context.Context, kind store.Kind, ref store.Ref) (*store.Definition, error) {
	type key struct {
		kind store.Kind
		ref  store.Ref
	}
	if len(ref.ID)+len(ref.Tag)+len(ref.Tenant) > 3*core.MaxName {
		return nil, nil
	}
	return cached(v, key{kind, ref}, func() (*store.Definition, error) { return v.stored.Find(ctx, kind, ref) })
}

// Triggers returns the start events of a kind and name, in all tenants.
func (v *View) Triggers(ctx context.Context, kind graph.EventKind, name string) ([]store.Trigger, error) {
	type key struct {
		kind graph.EventKind
		name string
	}
	return cached(v, key{kind, name}, func() ([]store.Trigger, error) { return v.stored.Triggers(ctx, kind, name) })
}

// TriggersOf returns the start events of a process's latest version.
func (v *View) TriggersOf(ctx context.Context, tenant, process string) ([]store.Trigger, error) {
	read := func() ([]store.Trigger, error) { return v.stored.TriggersOf(ctx, tenant, process) }
	return cached(v, [2]string{tenant, process}, read)
}

// Bind returns the version that a model's reference to a process, decision or form means.
func Bind(l core.Lookup) store.Ref {
	ref := store.Ref{Tenant: l.Tenant, ID: l.ID}
	switch l.Binding {
	case graph.SameDeployment:
		ref.Deployment = l.Deployment
	case graph.ByVersion:
		ref.Version = l.Version
		if l.Version == 0 {
			ref.Version = -1 // there is no version 0
		}
	case graph.ByVersionTag:
		ref.Tag = l.Tag
	}
	return ref
}

// NotDeployed returns the fault.ErrNotFound for a reference.
func NotDeployed(kind store.Kind, ref store.Ref) error {
	if kind == "" {
		kind = "definition"
	}
	if ref.Key != 0 {
		return fault.New(fault.ErrNotFound, "no %s with the key %d is deployed", kind, ref.Key)
	}
	what := fault.Errorf("%s %.200q", kind, ref.ID)
	switch kind {
	case "process":
		what = fault.Errorf("process %.200q", ref.ID)
	case "decision":
		what = fault.Errorf("decision %.200q", ref.ID)
	case "form":
		what = fault.Errorf("form %.200q", ref.ID)
	}
	if ref.Version != 0 {
		what = fault.Errorf("version %d of the %v", ref.Version, what)
	}
	if ref.Tag != "" {
		what = fault.Errorf("%v with the version tag %.200q", what, ref.Tag)
	}
	if ref.Tenant != "" {
		return fault.New(fault.ErrNotFound, "no %s is deployed in tenant %.200q", what, ref.Tenant)
	}
	return fault.New(fault.ErrNotFound, "no %s is deployed", what)
}
