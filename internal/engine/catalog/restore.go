package catalog

import (
	"context"
	"slices"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

// Restored is a deployment as another engine had it.
type Restored struct {
	store.Deployment
	Dialect graph.Dialect
	Files   []File
	// Number gives a definition its version, and whatever else the other engine knows better than the
	// file. It reports whether to store it. Version 0 takes the next that is free and above Floor's.
	Number func(*store.Definition) bool
	Floor  func(*store.Definition) int
}

// Readable checks a deployment for [Editor.Restore]. A file with an error defines nothing, and spoils no other.
func (c *Catalog) Readable(d Restored) *Checked {
	opts := CheckOptions{Dialect: d.Dialect, NoScripts: c.opts.NoScripts, Hosting: d.Hosting, NoSoundness: true}
	files, errors := slices.Clone(d.Files), bpmn.Problems{}
	for {
		checked, before := Check(files, opts), len(files)
		for _, p := range checked.Problems {
			if p.Severity == bpmn.Error && len(files) > 0 {
				errors = append(errors, p)
				files = slices.DeleteFunc(files, func(f File) bool { return f.Name == p.File })
			}
		}
		if len(files) == before || len(files) == 0 {
			if checked.Problems.Err() != nil {
				checked = &Checked{}
			}
			checked.Problems = errors
			return checked
		}
	}
}

// Restore stores a deployment with the versions that it had. Its processes are suspended,
// and none of their start events is armed.
func (e *Editor) Restore(ctx context.Context, d Restored, checked *Checked) (out *Deployed, err error) {
	out = &Deployed{Deployment: d.Deployment}
	if out.Key, err = e.Keys(ctx, 1+len(d.Files)+len(checked.parts)); err != nil {
		return nil, err
	}
	resources, err := e.addFiles(ctx, d.Files, d.Dialect, out)
	if err != nil {
		return nil, err
	}
	var requirements int64
	for i, part := range checked.parts {
		p := part.Definition
		p.Key, p.Resource = out.Key+int64(1+len(d.Files)+i), resources[p.File]
		p.Tenant, p.Deployment, p.Deployed, p.Suspended = d.Tenant, out.Key, d.Deployed, p.Kind == store.Process
		if !d.Number(&p) {
			continue
		}
		switch p.Kind {
		case store.Requirements:
			requirements = p.Key
		case store.Decision:
			p.Parent = requirements
		}
		if p.Version == 0 {
			last, err := e.Find(ctx, p.Kind, store.Ref{Tenant: d.Tenant, ID: p.ID})
			if err != nil {
				return nil, err
			}
			if p.Version = d.Floor(&p) + 1; last != nil {
				p.Version = max(p.Version, last.Version+1)
			}
		}
		if err := e.AddDefinition(ctx, p); err != nil {
			return nil, err
		}
		out.Definitions = append(out.Definitions, p)
	}
	return out, nil
}

// CheckReleased refuses to touch a deployment whose import is held. It must stay as the other engine has it, since
// that engine may yet be started again.
func (c *Catalog) CheckReleased(ctx context.Context, deployment int64) error {
	held, err := c.store.Catalog().IsHeld(ctx, deployment)
	if held {
		return fault.New(fault.ErrState, "deployment %d belongs to an import that has not been released", deployment)
	}
	return c.store.Classify(err)
}

// checkSuccessor refuses a new version of a definition whose import is held.
func (e *Editor) checkSuccessor(ctx context.Context, last *store.Definition) error {
	held, err := e.IsHeld(ctx, last.Deployment)
	if held {
		return fault.New(fault.ErrState,
			"%q belongs to an import that has not been released; deploy its next version after the release", last.ID)
	}
	return err
}
