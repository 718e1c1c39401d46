package catalog

import (
	"context"

	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// Remove deletes a definition that has no running instance. The start events of the version before it take over.
func (e *Editor) Remove(ctx context.Context, d store.Definition) error {
	running, err := e.Running(ctx, d.Key)
	if running != 0 {
		return fault.New(fault.ErrState,
			"version %d of process %q has running instances, such as %d; cancel or migrate them first", d.Version, d.ID,
			running)
	}
	if err == nil {
		err = e.RemoveDefinition(ctx, d.Key)
	}
	if err != nil || d.Kind != store.Process {
		return err
	}
	latest, err := e.Find(ctx, store.Process, store.Ref{Tenant: d.Tenant, ID: d.ID})
	switch {
	case err != nil || latest != nil && latest.Version > d.Version:
		return err
	case latest == nil:
		return e.SetTriggers(ctx, d.Tenant, d.ID, nil)
	}
	def, err := e.catalog.Graph(ctx, latest.Key)
	if err != nil {
		return err
	}
	return e.arm(ctx, def)
}

// RemoveFileIfUnused deletes the file of a definition that has been removed, unless it defines another.
func (e *Editor) RemoveFileIfUnused(ctx context.Context, d store.Definition) error {
	left, err := e.definitionsIn(ctx, &store.Resource{Key: d.Resource, Deployment: d.Deployment})
	if err != nil || len(left) > 0 {
		return err
	}
	return e.RemoveResource(ctx, d.Resource)
}
