package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/desk/engines"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/restore"
	"github.com/potok/potok/internal/graph"
)

// versioned is a definition of any kind.
type versioned struct {
	definition
	kind       engine.Kind
	historyTTL string
}

// series names all versions of a definition, in Potok's tenant.
type series struct {
	kind       engine.Kind
	tenant, id string
}

// readDefinitions reads what is deployed, without the files.
func (r *run) readDefinitions(ctx context.Context) error {
	deployments, err1 := read[deployment](ctx, r.source, "")
	processes, err2 := read[processDefinition](ctx, r.source, "")
	decisions, err3 := read[decisionDefinition](ctx, r.source, "")
	files, err4 := read[requirementsDefinition](ctx, r.source, "")
	forms, err5 := read[formDefinition](ctx, r.source, "")
	r.deployments = slices.DeleteFunc(deployments, func(d deployment) bool {
		return !r.wants(d.Tenant) || r.Workspace != "" && strings.HasPrefix(d.Name, engines.LauncherPrefix)
	})
	slices.SortFunc(r.deployments, func(a, b deployment) int {
		return cmp.Or(cmp.Compare(a.Deployed, b.Deployed), older(a.ID, b.ID))
	})
	r.defined, r.latest, r.processes = map[string][]versioned{}, map[series]versioned{}, map[string]processDefinition{}
	for _, d := range r.deployments {
		r.defined[d.ID] = []versioned{}
	}
	add := func(d versioned) (wanted bool) {
		if r.defined[d.Deployment] == nil {
			return false
		}
		r.defined[d.Deployment] = append(r.defined[d.Deployment], d)
		if s := (series{d.kind, r.tenantOf(d.Tenant), d.Key}); d.Version > r.latest[s].Version {
			r.latest[s] = d
		}
		return true
	}
	for _, d := range processes {
		if wanted := add(versioned{d.definition, engine.ProcessKind, d.HistoryTTL}); wanted {
			r.processes[d.ID] = d
		}
	}
	for _, d := range decisions {
		add(versioned{d.definition, engine.DecisionKind, d.HistoryTTL})
	}
	for _, d := range files {
		add(versioned{definition: d.definition, kind: engine.RequirementsKind})
	}
	for _, d := range forms {
		add(versioned{definition: d.definition, kind: engine.FormKind})
	}
	return cmp.Or(err1, err2, err3, err4, err5)
}

// checkFree refuses to import a definition whose version numbers Potok has already begun to use.
func (r *run) checkFree(others []engine.Definition) error {
	for _, d := range others {
		if _, taken := r.latest[series{d.Kind, d.Tenant, d.ID}]; taken {
			return fmt.Errorf("the store already has the %s %q in the tenant %q, so Camunda's versions cannot keep "+
				"their numbers; delete it, or import into an empty store", d.Kind, d.ID, d.Tenant)
		}
	}
	return nil
}

// importDeployments stores those that are missing, and finds the keys of all definitions.
func (r *run) importDeployments(ctx context.Context) (err error) {
	var ids []string
	for _, d := range r.deployments {
		ids = append(ids, d.ID)
		for _, def := range r.defined[d.ID] {
			ids = append(ids, def.ID)
		}
	}
	known, err := r.target.KeysOf(ctx, ids)
	if err != nil {
		return err
	}
	reasons := map[string]string{}
	for i, d := range r.deployments {
		if r.progress("deployments", i, len(r.deployments)); known[d.ID] == 0 && r.imported.State == restore.Importing {
			if err := r.importDeployment(ctx, d, reasons); err != nil {
				return fmt.Errorf("deployment %s: %w", d.ID, err)
			}
		}
	}
	if r.definitionKeys, err = r.target.KeysOf(ctx, ids); err != nil {
		return err
	}
	for _, d := range r.deployments {
		r.report.add(Deployments, 1, count(r.definitionKeys[d.ID] != 0))
		for _, def := range r.defined[d.ID] {
			if r.report.add(Definitions, 1, count(r.definitionKeys[def.ID] != 0)); r.definitionKeys[def.ID] == 0 {
				r.leave(string(def.kind), def.ID, cmp.Or(reasons[def.ID], "Potok does not accept its file "+def.File))
			}
		}
	}
	return nil
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// importDeployment notes in reasons why a definition was left out.
func (r *run) importDeployment(ctx context.Context, d deployment, reasons map[string]string) error {
	restored := catalog.Restored{Dialect: graph.Camunda7, Deployment: engine.Deployment{
		Tenant: r.tenantOf(d.Tenant), Name: d.Name, Source: d.Source, Deployed: d.Deployed,
	}}
	if r.Application != "" {
		restored.Hosting = graph.Hosting{Application: r.Application, Events: !r.NoEvents}
	}
	resources, err := read[resource](ctx, r.source, "WHERE t.DEPLOYMENT_ID_ = ? ORDER BY t.NAME_", d.ID)
	if err != nil {
		return err
	}
	for _, res := range resources {
		data, err := r.source.bytes(ctx, res.Content)
		if err != nil {
			return err
		}
		restored.Files = append(restored.Files, catalog.File{Name: res.Name, Data: data})
	}
	checked := r.target.Check(restored)
	for _, def := range r.defined[d.ID] {
		for _, p := range slices.Backward(checked.Problems) {
			if p.File == def.File || p.File == "" {
				reasons[def.ID] = fmt.Sprintf("%s, line %d: %s", def.File, p.Line, p.Message)
			}
		}
	}
	if err := r.checkJava(checked.Processes); err != nil {
		return err
	}
	find := func(p *engine.Definition) (versioned, bool) {
		i := slices.IndexFunc(r.defined[d.ID], func(v versioned) bool { return v.kind == p.Kind && v.Key == p.ID })
		if i < 0 {
			return versioned{}, false
		}
		return r.defined[d.ID][i], true
	}
	restored.Number = func(p *engine.Definition) bool {
		old, found := find(p)
		p.Version, p.HistoryTTL = old.Version, old.historyTTL
		return found || p.Kind != engine.ProcessKind // a process can be deleted from its deployment
	}
	restored.Floor = func(p *engine.Definition) int { return r.latest[series{p.Kind, p.Tenant, p.ID}].Version }
	return r.target.Deploy(ctx, r.imported, restored, checked, func(out *catalog.Deployed) []restore.OldID {
		ids := []restore.OldID{{ID: d.ID, Key: out.Key, Shown: true}}
		for i, res := range out.Resources {
			ids = append(ids, restore.OldID{ID: resources[i].Content.id, Key: res.Key, Shown: true})
		}
		for _, p := range out.Definitions {
			if old, found := find(&p); found {
				ids = append(ids, restore.OldID{ID: old.ID, Key: p.Key, Shown: true})
			}
		}
		return ids
	})
}

var errWhoRunsJava = errors.New("give --application NAME if an application with the starter will run it, " +
	"or --workers if external workers will")

// checkJava has the operator say who will run the Java code that Camunda ran itself.
func (r *run) checkJava(processes []*graph.Process) error {
	if r.Application != "" || r.Workers || r.Workspace != "" {
		return nil
	}
	for _, p := range processes {
		for _, job := range p.JobTypes() {
			if job.Kind == graph.JavaJob {
				return fmt.Errorf("the process %q calls the Java code %q; %w", p.ID, job.Type, errWhoRunsJava)
			}
		}
	}
	return nil
}
