package catalog

import (
	"context"
	"strconv"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/form"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

// Form is a form together with what is deployed of it.
type Form struct {
	form.Form
	// Ways are those out of a task among which a person chooses.
	Ways []graph.Way
	// Definition is the form that the model refers to by its id, if that is deployed.
	Definition *store.Definition
	// Markup is the file that the form key names, if it is not a form-js schema.
	Markup []byte
}

// TaskForm returns the form of a task.
func (c *Catalog) TaskForm(ctx context.Context, task core.Task) (Form, error) {
	def, err := c.Graph(ctx, task.Definition)
	if err != nil {
		return Form{}, err
	}
	f := form.Of(def.Nodes[task.Element], expr.Static{Time: c.opts.Now()})
	f.Key, f.ID, f.Version = task.FormKey, task.FormID, task.FormVersion
	resolved, err := c.resolveForm(ctx, def, f)
	resolved.Ways = def.Nodes[task.Element].Ways()
	return resolved, err
}

// StartForm returns the start form of a process.
func (c *Catalog) StartForm(ctx context.Context, definition int64) (Form, error) {
	def, err := c.Graph(ctx, definition)
	if err != nil {
		return Form{}, err
	}
	if len(def.Root.Starts) == 0 {
		return Form{}, nil
	}
	return c.resolveForm(ctx, def, form.Of(def.Root.Starts[0], expr.Static{Time: c.opts.Now()}))
}

// resolveForm looks up the file that a form of the process names.
func (c *Catalog) resolveForm(ctx context.Context, def *core.Definition, named form.Form) (f Form, err error) {
	f.Form = named
	stored, resource := c.store.Catalog(), int64(0)
	file, isSchema := f.File()
	switch {
	case f.Schema != nil:
	case f.Ref != nil:
		l := core.Lookup{
			ID: f.ID, Tenant: def.Tenant, Binding: f.Ref.Binding, Tag: f.Version, Deployment: def.Deployment,
		}
		l.Version, _ = strconv.Atoi(f.Version) // any other text matches no version
		if f.Definition, err = stored.Find(ctx, store.Form, Bind(l)); f.Definition != nil {
			resource, isSchema = f.Definition.Resource, true
		}
	case file != "":
		var resources []store.Resource
		resources, err = stored.Resources(ctx, def.Deployment)
		for _, res := range resources {
			if res.Name == file {
				resource = res.Key
			}
		}
	}
	if resource != 0 {
		f.Markup, err = stored.Data(ctx, resource)
	}
	if resource != 0 && isSchema && err == nil {
		f.Schema, err = form.UTF8(f.Markup)
		f.Markup = nil
	}
	return f, c.store.Classify(err)
}
