package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/spelling"
)

// maxLookups bounds the definitions that the engine is asked about for one file.
const maxLookups = 200

// reference is a call of a process or a decision, or the use of a form, by a constant id.
type reference struct {
	definitionID
	node    *graph.Node
	binding graph.Binding
}

func referencesOf(processes []*graph.Process) (refs []reference) {
	add := func(n *graph.Node, kind string, ref *graph.Ref) {
		if id, constant := ref.ID.(expr.Constant); constant && ref.Tenant == nil {
			refs = append(refs, reference{definitionID{kind, id.Source()}, n, ref.Binding})
		}
	}
	for _, p := range processes {
		for _, n := range p.Nodes {
			if n.Call != nil && n.Call.Job == nil {
				add(n, KindProcess, &n.Call.Ref)
			}
			if n.Decision != nil {
				add(n, KindDecision, &n.Decision.Ref)
			}
			if n.Form != nil && n.Form.Ref != nil {
				add(n, KindForm, n.Form.Ref)
			}
		}
	}
	slices.SortFunc(refs, func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.node.Line, b.node.Line), cmp.Compare(a.node.ID, b.node.ID))
	})
	return refs[:min(len(refs), maxLookups)]
}

// checkReferences warns of each reference that neither the files nor the workspace can meet.
func (c *catalog) checkReferences(ctx context.Context, files []File) (problems bpmn.Problems) {
	beside, refs := map[definitionID]bool{}, make([][]reference, len(files))
	for i, f := range files {
		ids, processes := contents(c.ws, f)
		for _, id := range ids {
			beside[id] = true
		}
		refs[i] = referencesOf(processes)
	}
	for i, f := range files {
		for _, ref := range refs[i] {
			warn := func(code, fault string) {
				problems = append(problems, bpmn.Problem{File: f.Name, Severity: bpmn.Warning, Code: code,
					Element: ref.node.ID, Line: ref.node.Line,
					Message: fmt.Sprintf("%s: the %s %.80q %s", ref.node.Label(), ref.kind, ref.key, fault)})
			}
			if beside[ref.definitionID] {
				continue
			}
			switch published, err := c.has(ctx, ref.definitionID); {
			case err != nil:
				warn("references-unchecked", "and those after it could not be looked up: "+err.Error())
				return problems
			case !published:
				warn("not-published", "is not published in this workspace; publish it, or correct the id")
			case ref.binding == graph.SameDeployment:
				warn("not-published", "is bound to the same deployment, which does not hold it; bind it to the latest version")
			}
		}
	}
	return problems
}

// CheckReferences returns a warning for each process, decision or form that a file uses and the workspace lacks.
func (d *Desk) CheckReferences(ctx context.Context, actor access.Actor, workspace string, f File) (bpmn.Problems, error) {
	ws, err := d.enter(ctx, actor, workspace, access.Deploy)
	if err != nil {
		return nil, err
	}
	return append(d.catalog(ws).checkReferences(ctx, []File{f}), d.checkCalendars(ctx, ws, []File{f})...), nil
}

// ModelSetting is what a workspace's models are compiled and run with.
type ModelSetting struct {
	Dialect graph.Dialect
	Strict  bool
	Zone    *time.Location
	// Variables are the fields of the workspace's ticket types.
	Variables map[string]dmn.Variable
}

// ModelSetting is for checking or trying a file that is being edited.
func (d *Desk) ModelSetting(ctx context.Context, actor access.Actor, workspace string) (ModelSetting, error) {
	ws, err := d.enter(ctx, actor, workspace, access.Deploy)
	if err != nil {
		return ModelSetting{}, err
	}
	types, err := d.Types(ctx, access.System, workspace)
	return ModelSetting{ws.Engine.dialect(), ws.Strict, d.options.Zone, variablesOf(types)}, err
}

var kindsOfFields = map[string]feel.Kind{
	"text": feel.KindString, "choice": feel.KindString, "number": feel.KindNumber, "boolean": feel.KindBoolean,
}

// variablesOf keeps of a field only what holds in all types that have it.
func variablesOf(types []TicketType) map[string]dmn.Variable {
	variables := map[string]dmn.Variable{}
	for _, t := range types {
		for _, f := range t.Fields {
			v := dmn.Variable{Kind: kindsOfFields[f.Type]}
			if f.Type == "choice" && len(f.Options) > 0 {
				v.Options = f.Options
			}
			switch old, seen := variables[f.Name]; {
			case !seen:
			case old.Kind != v.Kind:
				v = dmn.Variable{}
			case old.Options == nil || v.Options == nil:
				v.Options = nil
			default:
				v.Options = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.Options, v.Options))))
			}
			variables[f.Name] = v
		}
	}
	return variables
}

// WorkspaceCheck compares what a workspace refers to and has published with what its engine has.
type WorkspaceCheck struct {
	Missing  []MissingDefinition `json:"missing"`
	Replaced []int64             `json:"replaced" doc:"The drafts whose last publication is not, or not wholly, what is live."`
}

// MissingDefinition is a reference to something that is not published.
type MissingDefinition struct {
	From  string `json:"from" enum:"workspace,type,draft"`
	Name  string `json:"name" doc:"Of the workspace, ticket type or draft that refers to it."`
	Kind  string `json:"kind" enum:"process,decision,form"`
	Key   string `json:"key"`
	Meant string `json:"meant,omitempty" doc:"A published id with nearly the same spelling."`
}

// CheckWorkspace asks the engine about the workspace's process, its ticket types and its published drafts.
func (d *Desk) CheckWorkspace(ctx context.Context, actor access.Actor, workspace string) (WorkspaceCheck, error) {
	check := WorkspaceCheck{Missing: []MissingDefinition{}, Replaced: []int64{}}
	ws, err := d.enter(ctx, actor, workspace, access.Deploy)
	if err != nil {
		return check, err
	}
	types, err := d.Types(ctx, access.System, workspace)
	if err != nil {
		return check, err
	}
	uses := []MissingDefinition{{From: "workspace", Name: ws.Name, Kind: KindProcess, Key: ws.ProcessKey}}
	for _, t := range types {
		uses = append(uses, MissingDefinition{From: "type", Name: t.Name, Kind: KindProcess, Key: t.ProcessKey})
	}
	c := d.catalog(ws)
	err = d.eachPublished(ctx, workspace, func(draft Draft) error {
		ids, processes := contents(ws, draft.file())
		if live, err := c.isLive(ctx, draft.file(), ids); err != nil || !live {
			check.Replaced = append(check.Replaced, draft.ID)
			return err
		}
		for _, ref := range referencesOf(processes) {
			uses = append(uses, MissingDefinition{From: "draft", Name: draft.Name, Kind: ref.kind, Key: ref.key})
		}
		return nil
	})
	if err != nil {
		return check, err
	}
	for _, use := range uses {
		if use.Key == "" || slices.Contains(check.Missing, use) {
			continue
		}
		published, err := c.has(ctx, definitionID{use.Kind, use.Key})
		if err != nil {
			return check, err
		}
		if !published {
			check.Missing = append(check.Missing, use)
		}
	}
	for i, use := range check.Missing {
		check.Missing[i].Meant = c.closest(definitionID{use.Kind, use.Key})
	}
	return check, nil
}

// isLive reports whether a file holds the latest version of all that it defines.
func (c *catalog) isLive(ctx context.Context, f File, ids []definitionID) (bool, error) {
	for _, id := range ids[:min(len(ids), maxLookups)] {
		_, live, err := c.latest(ctx, id, true)
		if err != nil && !errors.Is(err, fault.ErrNotFound) {
			return false, err
		}
		if c.published[id] = err == nil; !sameFile(f, live) {
			return false, nil
		}
	}
	return true, nil
}

// closest looks among the definitions that the catalog has seen to be published.
func (c *catalog) closest(missing definitionID) string {
	var keys []string
	for id, published := range c.published {
		if published && id.kind == missing.kind {
			keys = append(keys, id.key)
		}
	}
	return spelling.Closest(missing.key, slices.Values(keys))
}
