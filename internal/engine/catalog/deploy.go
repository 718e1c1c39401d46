package catalog

import (
	"context"
	"slices"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/soundness"
)

// Repeats says what becomes of files that have been deployed before.
type Repeats uint8

// The ways with repeats. SkipIfSame and DeployChanged are Camunda 7's: they compare
// only with deployments of the same name and source.
const (
	// SkipIfLatest deploys nothing if each file is already the latest version of
	// what it defines. Otherwise all get new versions.
	SkipIfLatest Repeats = iota
	// DeployAlways makes new versions in any case.
	DeployAlways
	// SkipIfSame deploys nothing if no file has changed, and otherwise all.
	SkipIfSame
	// DeployChanged deploys only the files that have changed.
	DeployChanged
	// NeverGoBack is SkipIfLatest, and also leaves out each file that was deployed
	// before and has been replaced since. It suits a program that deploys as it starts.
	NeverGoBack
)

// Deployment is a request to deploy files, all or none.
type Deployment struct {
	Tenant, Name, Source string
	Files                []File
	// Dialect and Strict are as in [CheckOptions].
	Dialect graph.Dialect
	Strict  bool
	Repeats Repeats
	// Suspended keeps the new processes from being started.
	Suspended bool
	graph.Hosting
}

// Deployed is the outcome of a deployment.
type Deployed struct {
	store.Deployment
	// Unchanged says that nothing was new. The rest is then as it was deployed before.
	Unchanged bool
	// Superseded names the files that [NeverGoBack] left out.
	Superseded  []string
	Resources   []store.Resource // without their data
	Definitions []store.Definition
	Warnings    bpmn.Problems
	Soundness   soundness.Report
}

// Deploy checks and stores files in the name of a user. It calls record in the same
// transaction, unless nothing was new. If the files have faults, the error is both
// a fault.ErrInvalid and, by errors.As, the bpmn.Problems.
func (c *Catalog) Deploy(
	ctx context.Context, user string, d Deployment, record func(db.Tx, *Deployed) error,
) (*Deployed, error) {
	checked := Check(d.Files,
		CheckOptions{Dialect: d.Dialect, Strict: d.Strict, NoScripts: c.opts.NoScripts, Hosting: d.Hosting})
	if checked.Problems.Err() != nil {
		return nil, refused{checked.Problems}
	}
	var out *Deployed
	err := c.Edit(ctx, func(e *Editor) error {
		out = &Deployed{Warnings: checked.Problems, Soundness: checked.Soundness, Deployment: store.Deployment{
			Tenant: d.Tenant, Name: d.Name, Source: d.Source, Deployed: core.At(c.opts.Now()), DeployedBy: user,
			Hosting: d.Hosting,
		}}
		if err := e.deploy(ctx, d, checked.parts, out); err != nil || out.Unchanged {
			return err
		}
		return record(e.Tx(), out)
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// deploy stores the files that d.Repeats selects.
func (e *Editor) deploy(ctx context.Context, d Deployment, parts []part, out *Deployed) error {
	files, same, err := e.changedFiles(ctx, d, &out.Deployment)
	if err != nil {
		return err
	}
	if d.Repeats == NeverGoBack {
		old, err := e.supersededFiles(ctx, d.Tenant, files)
		if err != nil {
			return err
		}
		for _, res := range old {
			out.Superseded = append(out.Superseded, res.Name)
		}
		superseded := func(f File) bool { return slices.Contains(out.Superseded, f.Name) }
		files, same = slices.DeleteFunc(files, superseded), append(same, old...)
		d.Files = slices.DeleteFunc(slices.Clone(d.Files), superseded)
	}
	if len(files) == 0 {
		return e.describeEarlier(ctx, same, out)
	}
	if d.Repeats == DeployChanged {
		d.Files = files
	}
	return e.add(ctx, d, parts, out)
}

// refused is a deployment with faults.
type refused struct{ problems bpmn.Problems }

func (r refused) Error() string   { return r.problems.Error() }
func (r refused) Unwrap() []error { return []error{fault.ErrInvalid, r.problems} }

// changedFiles returns the files that are new, and the resources that equal the others.
func (e *Editor) changedFiles(
	ctx context.Context, d Deployment, like *store.Deployment,
) (changed []File, same []store.Resource, err error) {
	switch d.Repeats {
	case DeployAlways:
		return d.Files, nil, nil
	case SkipIfLatest, NeverGoBack:
		like = nil
	}
	for _, f := range d.Files {
		old, err := e.Newest(ctx, d.Tenant, f.Name, like)
		ok := old != nil && old.Digest == store.Digest(f.Data)
		if ok && like == nil {
			ok, err = e.isLatest(ctx, old)
		} else if ok {
			ok, err = e.hostedAs(ctx, old, d.Hosting)
		}
		if err != nil {
			return nil, nil, err
		}
		if ok {
			same = append(same, *old)
		} else {
			changed = append(changed, f)
		}
	}
	return changed, same, nil
}

// hostedAs reports whether a file was deployed with that hosting. With another, it means something else.
func (e *Editor) hostedAs(ctx context.Context, res *store.Resource, hosting graph.Hosting) (bool, error) {
	old, err := e.Deployment(ctx, res.Deployment)
	return old != nil && old.Hosting == hosting, err
}

// supersededFiles returns the earlier deployments of files that are not the latest.
func (e *Editor) supersededFiles(ctx context.Context, tenant string, changed []File) (old []store.Resource, err error) {
	for _, f := range changed {
		res, err := e.NewestWith(ctx, tenant, f.Name, store.Digest(f.Data))
		if err != nil {
			return nil, err
		}
		if res == nil {
			continue
		}
		defs, err := e.definitionsIn(ctx, res)
		if err != nil {
			return nil, err
		}
		if len(defs) > 0 { // else they have been deleted
			old = append(old, *res)
		}
	}
	return old, nil
}

func (e *Editor) definitionsIn(ctx context.Context, res *store.Resource) ([]store.Definition, error) {
	all, err := e.Definitions(ctx, res.Deployment)
	return slices.DeleteFunc(all, func(d store.Definition) bool { return d.Resource != res.Key }), err
}

func (e *Editor) isLatest(ctx context.Context, res *store.Resource) (bool, error) {
	defs, err := e.definitionsIn(ctx, res)
	for _, d := range defs {
		latest, err := e.Find(ctx, d.Kind, store.Ref{Tenant: d.Tenant, ID: d.ID})
		if err != nil || latest.Key != d.Key && d.Kind != store.Requirements {
			return false, err
		}
	}
	return true, err
}

// describeEarlier fills in the earlier deployment of resources.
func (e *Editor) describeEarlier(ctx context.Context, resources []store.Resource, out *Deployed) error {
	out.Unchanged, out.Resources = true, resources
	var newest int64
	for _, res := range resources {
		defs, err := e.definitionsIn(ctx, &res)
		if err != nil {
			return err
		}
		out.Definitions, newest = append(out.Definitions, defs...), max(newest, res.Deployment)
	}
	old, err := e.Deployment(ctx, newest)
	if old != nil {
		out.Deployment = *old
	}
	return err
}

func (e *Editor) add(ctx context.Context, d Deployment, parts []part, out *Deployed) (err error) {
	if out.Key, err = e.Keys(ctx, 1+len(d.Files)+len(parts)); err != nil {
		return err
	}
	resources, err := e.addFiles(ctx, d.Files, d.Dialect, out)
	if err != nil {
		return err
	}
	key := out.Key + int64(len(d.Files))
	var requirements int64
	var processes []*core.Definition
	for _, p := range parts {
		p.Resource = resources[p.File]
		if p.Resource == 0 {
			continue
		}
		key++
		p.Key, p.Tenant, p.Deployment, p.Deployed, p.Version = key, d.Tenant, out.Key, out.Deployed, 1
		switch p.Kind {
		case store.Requirements:
			requirements = key
		case store.Decision:
			p.Parent = requirements
		case store.Process:
			p.Suspended = d.Suspended
		}
		last, err := e.Find(ctx, p.Kind, store.Ref{Tenant: d.Tenant, ID: p.ID})
		if last != nil {
			p.Version, err = last.Version+1, e.checkSuccessor(ctx, last)
		}
		if err == nil {
			err = e.AddDefinition(ctx, p.Definition)
		}
		if err == nil && p.process != nil {
			processes = append(processes, definitionOf(&p.Definition, p.process))
			err = e.SetTriggers(ctx, d.Tenant, p.ID, nil) // a start message may move between processes
		}
		if err != nil {
			return err
		}
		out.Definitions = append(out.Definitions, p.Definition)
	}
	for _, def := range processes {
		if err := e.arm(ctx, def); err != nil {
			file := out.Definitions[slices.IndexFunc(out.Definitions, func(d store.Definition) bool {
				return d.Key == def.Key
			})].File
			return inFile(file, err)
		}
	}
	return nil
}

// addFiles stores a deployment, and its files under the keys that follow its own. It returns those by name.
func (e *Editor) addFiles(
	ctx context.Context, files []File, dialect graph.Dialect, out *Deployed,
) (map[string]int64, error) {
	if err := e.AddDeployment(ctx, out.Deployment); err != nil {
		return nil, err
	}
	keys := map[string]int64{}
	for i, f := range files {
		res := store.Resource{
			Key: out.Key + int64(i+1), Deployment: out.Key, Tenant: out.Tenant, Name: f.Name, Dialect: dialect,
			Digest: store.Digest(f.Data),
		}
		out.Resources, keys[f.Name], res.Data = append(out.Resources, res), res.Key, f.Data
		if err := e.AddResource(ctx, res); err != nil {
			return nil, err
		}
	}
	return keys, nil
}
