package runner

import (
	"context"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/expr"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/store"
)

// Form is how a user task or a start event asks for data. Any part may be empty.
type Form struct {
	// Key is the form key or external reference, and ID that of a deployed form.
	Key, ID string
	// Definition is that form, if it is deployed.
	Definition *store.Definition
	// Schema is the JSON of a form-js form, deployed or embedded.
	Schema []byte
	// Fields are Camunda 7's generated ones.
	Fields []graph.FormField
}

// TaskForm returns the form of a task that the actor has been shown.
func (r *Runner) TaskForm(ctx context.Context, task core.Task) (Form, error) {
	def, err := r.Graph(ctx, task.Definition)
	if err != nil {
		return Form{}, err
	}
	return r.form(ctx, def, def.Nodes[task.Element], Form{Key: task.FormKey, ID: task.FormID}, task.FormVersion)
}

// StartForm returns the start form of a process that the actor has been shown.
func (r *Runner) StartForm(ctx context.Context, definition int64) (Form, error) {
	def, err := r.Graph(ctx, definition)
	if err != nil || len(def.Root.Starts) == 0 || def.Root.Starts[0].Form == nil {
		return Form{}, err
	}
	text := func(p expr.Program) string {
		if p == nil {
			return ""
		}
		v, _ := p.Eval(expr.Static{Time: r.Now()}) // what needs a variable names no form
		s, _ := v.AsText()
		return s
	}
	n, version := def.Root.Starts[0], ""
	f := Form{Key: text(n.Form.Key)}
	if ref := n.Form.Ref; ref != nil {
		f.ID, version = text(ref.ID), text(ref.Version)
	}
	return r.form(ctx, def, n, f, version)
}

func (r *Runner) form(ctx context.Context, def *core.Definition, n *graph.Node, f Form, version string) (_ Form, err error) {
	if n == nil || n.Form == nil {
		return f, nil
	}
	if f.Fields = n.Form.Fields; n.Form.Schema != "" {
		f.Schema = []byte(n.Form.Schema)
		return f, nil
	}
	catalog, resource := r.store.Catalog(), int64(0)
	if name, ok := strings.CutPrefix(f.Key, "camunda-forms:deployment:"); ok {
		var resources []store.Resource
		resources, err = catalog.Resources(ctx, def.Deployment)
		for _, res := range resources {
			if res.Name == name {
				resource = res.Key
			}
		}
	} else if n.Form.Ref != nil {
		l := core.Lookup{ID: f.ID, Tenant: def.Tenant, Binding: n.Form.Ref.Binding, Tag: version, Deployment: def.Deployment}
		l.Version, _ = strconv.Atoi(version) // any other text matches no version
		if f.Definition, err = catalog.Find(ctx, store.Form, refOf(l)); f.Definition != nil {
			resource = f.Definition.Resource
		}
	}
	if resource != 0 {
		if f.Schema, err = catalog.Data(ctx, resource); err == nil {
			f.Schema, err = formText(f.Schema)
		}
	}
	return f, r.store.Classify(err)
}
