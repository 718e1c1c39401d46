package builtin

import (
	"cmp"
	"context"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/engine"
)

// Summarise implements [desk.Engine], for the instances of any tenant. A mark is the revision of a tree.
func (e *Engine) Summarise(ctx context.Context, instances []string) (map[string]string, error) {
	roots := make([]int64, len(instances))
	for i, instance := range instances {
		roots[i] = key(instance)
	}
	revisions, err := e.Local.Query.Revisions(ctx, roots)
	marks := make(map[string]string, len(revisions))
	for root, revision := range revisions {
		marks[id(root)] = id(revision)
	}
	return marks, err
}

// Observe implements [desk.Engine].
func (e *Engine) Observe(ctx context.Context, instance string) (seen desk.Observation, err error) {
	tree, err := e.Local.Query.Tree(ctx, e.Tenant, key(instance), desk.MaxVisits)
	if err != nil {
		return seen, classify(err)
	}
	seen.Definition, seen.Mark, seen.Suspended = id(tree.Root.Definition), id(tree.Revision), tree.Suspended
	seen.State = cmp.Or(map[core.InstanceState]desk.State{
		core.Active: desk.StateOpen, core.Completed: desk.StateResolved,
	}[tree.Root.State], desk.StateCancelled)
	for _, el := range tree.Elements {
		seen.Visits = append(seen.Visits, desk.Visit{ID: id(el.Key), Definition: id(el.Definition), Element: el.Element,
			Active: el.State == core.Active, Cancelled: el.State != core.Active && el.State != core.Completed,
			Started: el.Started.Time(), Ended: el.Ended.Time()})
	}
	for _, t := range tree.Tasks {
		if t.State != core.TaskCreating {
			seen.Tasks = append(seen.Tasks, desk.EngineTask{ID: id(t.Key), Definition: id(t.Definition),
				Element: t.Element, Name: t.Name, Assignee: t.Assignee,
				CandidateUsers: t.CandidateUsers, CandidateGroups: t.CandidateGroups, Priority: t.Priority,
				Due: t.Due.Time(), Created: t.Created.Time(),
				Suspended: t.Suspended})
		}
	}
	for _, incident := range tree.Incidents {
		seen.Incidents = append(seen.Incidents,
			desk.EngineIncident{Element: incident.Element, Message: incident.Message})
	}
	seen.Variables = engine.ByName(tree.Variables)
	return seen, nil
}
