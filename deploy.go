package potok

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/xmltree"
)

// File is a model, a decision or a form. Its name ends in .bpmn, .dmn or .form.
type File struct {
	Name string
	Data []byte
}

// Soundness says whether a process can get stuck, whatever its data.
type Soundness string

// The verdicts of the soundness check.
const (
	Sound   Soundness = "sound"
	Unsound Soundness = "unsound"
	// Unproven means that the check ran out of time, or that the model has errors.
	Unproven Soundness = "unknown"
)

// Report is what checking files has found.
type Report struct {
	// Problems has errors, which stop a deployment, and warnings, which include
	// the findings of the soundness check. Problems.Err tells which there are.
	Problems  bpmn.Problems
	Soundness Soundness
	// JobTypes are those that need a handler or a worker, sorted. Types that an
	// expression gives are left out.
	JobTypes []string
}

// Check says whether files would deploy together, and whether their processes
// can get stuck. It needs no engine, so it suits a unit test.
func Check(files ...File) Report {
	checked := catalog.Check(runnerFiles(files), catalog.CheckOptions{})
	report := Report{Problems: checked.Problems, Soundness: Soundness(checked.Soundness.Verdict)}
	for _, p := range checked.Processes {
		for _, job := range p.JobTypes() {
			if !job.Dynamic {
				report.JobTypes = append(report.JobTypes, job.Type)
			}
		}
	}
	slices.Sort(report.JobTypes)
	report.JobTypes = slices.Compact(report.JobTypes)
	return report
}

func runnerFiles(files []File) []catalog.File {
	return each(files, func(f File) catalog.File { return catalog.File(f) })
}

// Check is like the function [Check], for the process.
func (p *Process) Check() Report {
	if problems := p.faults(); len(problems) > 0 {
		return Report{Problems: problems, Soundness: Unproven}
	}
	report := Check(p.file())
	report.Problems = append(report.Problems, p.warnings()...)
	return report
}

func (p *Process) file() File { return File{p.id + ".bpmn", export(p).Bytes()} }

// Deployment is the outcome of deploying.
type Deployment struct {
	// Versions has the version that each process in the files has, by its id.
	Versions map[string]int
	// Unchanged says that the files were the latest already, so no version was made.
	Unchanged bool
	// Superseded names the files that were left out because they are earlier
	// versions, as when an old program restarts during a rollout. See [Engine.Revert].
	Superseded []string
	// Unserved are job types that the files do not have and this engine has no handler for,
	// but that running instances of other versions need, or a newer version that stays the latest.
	Unserved  []string
	Warnings  bpmn.Problems
	Soundness Soundness
}

// Deploy checks files and makes them the latest versions of what they define,
// all or none. Running instances keep their versions. Deploying the same files
// again changes nothing, and a file that has been replaced is never brought back,
// so a program can deploy whenever it starts.
//
// If the files have faults, the error is an [ErrInvalid] and, by [errors.As], a
// [bpmn.Problems] that lists them all.
func (e *Engine) Deploy(ctx context.Context, files ...File) (Deployment, error) {
	d, err := e.deploy(ctx, runnerFiles(files), catalog.NeverGoBack)
	if err != nil {
		return d, err
	}
	return e.withUnserved(ctx, d)
}

// Revert deploys the file of an earlier version of a process again, as the latest.
func (e *Engine) Revert(ctx context.Context, process string, version int) (Deployment, error) {
	if version < 1 {
		return Deployment{}, invalid("versions count from 1")
	}
	def, err := e.core.Definition(ctx, e.actor, engine.ProcessKind,
		engine.Ref{Tenant: e.tenant, ID: process, Version: version})
	if err != nil {
		return Deployment{}, e.explain(err)
	}
	file, err := e.core.Query.Resource(ctx, e.actor, def.Resource)
	if err != nil {
		return Deployment{}, e.explain(err)
	}
	d, err := e.deploy(ctx, []catalog.File{{Name: def.File, Data: file.Data}}, catalog.SkipIfLatest)
	if err != nil {
		return d, err
	}
	return e.withUnserved(ctx, d)
}

func (e *Engine) deploy(ctx context.Context, files []catalog.File, repeats catalog.Repeats) (Deployment, error) {
	deployed, err := e.core.Deploy(ctx, e.actor,
		catalog.Deployment{Tenant: e.tenant, Files: files, Strict: e.strict, Repeats: repeats})
	if err != nil {
		return Deployment{}, e.explain(err)
	}
	d := Deployment{
		Versions: map[string]int{}, Unchanged: deployed.Unchanged, Superseded: deployed.Superseded,
		Warnings: deployed.Warnings, Soundness: Soundness(deployed.Soundness.Verdict),
	}
	if len(d.Superseded) > 0 {
		e.log.WarnContext(ctx, "newer versions are deployed, and stay the latest; to go back, call Revert", "files",
			d.Superseded)
	}
	for _, def := range deployed.Definitions {
		if def.Kind == engine.ProcessKind {
			d.Versions[def.ID] = def.Version
		}
	}
	if len(d.Warnings) > 0 && !d.Unchanged {
		e.log.WarnContext(ctx, "deployed with warnings", "count", len(d.Warnings), "first", d.Warnings[0].String())
	}
	return d, nil
}

var deployable = regexp.MustCompile(`(?i)\.(bpmn|dmn|form|(bpmn20|dmn11|dmn)\.xml)$`)

// DeployFS is [Engine.Deploy] for the files that match the [fs.Glob] patterns,
// in an embed.FS or an [os.DirFS]. With no pattern, it takes every model,
// decision and form, in any folder.
func (e *Engine) DeployFS(ctx context.Context, fsys fs.FS, patterns ...string) (Deployment, error) {
	names, err := findFiles(fsys, patterns)
	if err != nil {
		return Deployment{}, err
	}
	var files []File
	size := 0
	for _, name := range names {
		f, err := fsys.Open(name)
		if err != nil {
			return Deployment{}, err
		}
		data, err := xmltree.ReadAll(f)
		if err = errors.Join(err, f.Close()); err != nil {
			return Deployment{}, err
		}
		if size += len(data); len(data) > xmltree.MaxBytes || size > catalog.MaxDeploymentBytes {
			return Deployment{}, invalid("%s is over the limit of %d MiB for a file, or %d MiB for a deployment", name,
				xmltree.MaxBytes>>20, catalog.MaxDeploymentBytes>>20)
		}
		files = append(files, File{name, data})
	}
	return e.Deploy(ctx, files...)
}

func findFiles(fsys fs.FS, patterns []string) (names []string, err error) {
	if len(patterns) == 0 {
		err = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && deployable.MatchString(name) {
				names = append(names, name)
			}
			return err
		})
	}
	for _, pattern := range patterns {
		matches, _ := fs.Glob(fsys, pattern) // a malformed pattern matches nothing
		if len(matches) == 0 {
			return nil, invalid("no file matches %q", pattern)
		}
		names = append(names, matches...)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// DeployProcess deploys a process that was built in Go, as [Engine.Deploy] does,
// and serves its handlers. They replace those of an earlier call for the same
// process, and serve the instances of all its versions.
func (e *Engine) DeployProcess(ctx context.Context, p *Process) (Deployment, error) {
	if problems := p.faults(); len(problems) > 0 {
		return Deployment{}, faulty{problems}
	}
	d, err := e.deploy(ctx, runnerFiles([]File{p.file()}), catalog.NeverGoBack)
	if err == nil {
		err = e.pool.attach(p.id, p.handlersByType())
	}
	if err != nil {
		return d, err
	}
	for _, warning := range p.warnings() {
		d.Warnings = append(d.Warnings, warning)
		e.log.WarnContext(ctx, "a step may lead where it should not", "warning", warning.String())
	}
	return e.withUnserved(ctx, d)
}

// faulty is a built process with mistakes.
type faulty struct{ bpmn.Problems }

func (f faulty) Unwrap() []error { return []error{ErrInvalid, f.Problems} }

// definition returns a version of a process, or with 0 the latest.
func (e *Engine) definition(ctx context.Context, tenant, process string, version int) (*core.Definition, error) {
	d, err := e.core.Definition(ctx, e.actor, engine.ProcessKind,
		engine.Ref{Tenant: tenant, ID: process, Version: version})
	if err != nil {
		return nil, e.explain(err)
	}
	def, err := e.core.Graph(ctx, d.Key)
	return def, e.explain(err)
}
