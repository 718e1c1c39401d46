package builtin

import (
	"cmp"
	"context"
	"slices"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/engines"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
)

// Summarise implements [desk.Engine].
func (e *Engine) Summarise(ctx context.Context, instances []string) (map[string]string, error) {
	marks, actor := engines.Marks{}, e.as("")
	for some := range slices.Chunk(instances, 500) {
		roots := make([]int64, len(some))
		for i, instance := range some {
			roots[i] = key(instance)
		}
		running, err := e.Local.Query.Instances.List(ctx, actor, query.And(query.In("root", roots...), query.Open()))
		tasks, err2 := e.Local.Query.Tasks.List(ctx, actor, query.And(query.In("root", roots...), query.Open()))
		variables, err3 := e.Local.Query.Variables.List(ctx, actor, query.In("instance", roots...))
		if err := cmp.Or(err, err2, err3); err != nil {
			return nil, err
		}
		for _, in := range running {
			marks.Add(id(in.Root), in)
		}
		for _, task := range tasks {
			marks.Add(id(task.Root), task)
		}
		for _, v := range variables {
			marks.Add(id(v.Root), v)
		}
	}
	return marks.Text(), nil
}

// Observe implements [desk.Engine]. The state is read first, so the rest is no older.
func (e *Engine) Observe(ctx context.Context, instance string) (seen desk.Observation, err error) {
	actor, root := e.as(""), query.Eq("root", key(instance))
	in, err := e.Local.Query.Instances.Get(ctx, actor, key(instance))
	if err != nil {
		return seen, classify(err)
	}
	seen.Definition = id(in.Definition)
	seen.State = cmp.Or(map[core.InstanceState]desk.State{
		core.Active: desk.StateOpen, core.Completed: desk.StateResolved,
	}[in.State], desk.StateCancelled)
	elements, err := e.Local.Query.Elements.Search(ctx, actor,
		query.Search{Filter: root, Sort: []query.Sort{{Field: "position", Desc: true}}, Limit: desk.MaxVisits})
	tasks, err2 := e.Local.Query.Tasks.List(ctx, actor, query.And(root, query.Open()))
	incidents, err3 := e.Local.Query.Incidents.List(ctx, actor, query.And(root, query.Open()))
	variables, err4 := e.Local.Query.Variables.List(ctx, actor, query.Eq("instance", in.Key))
	suspended, err5 := e.Local.Query.Instances.Count(ctx, actor,
		query.And(root, query.Open(), query.Eq("suspended", true)))
	seen.Suspended = suspended > 0
	for _, el := range slices.Backward(elements.Items) {
		seen.Visits = append(seen.Visits, desk.Visit{ID: id(el.Key), Definition: id(el.Definition), Element: el.Element,
			Active: el.State == core.Active, Cancelled: el.State != core.Active && el.State != core.Completed,
			Started: el.Started.Time(), Ended: el.Ended.Time()})
	}
	for _, t := range tasks {
		if t.State != core.TaskCreating {
			seen.Tasks = append(seen.Tasks, desk.EngineTask{ID: id(t.Key), Definition: id(t.Definition),
				Element: t.Element, Name: t.Name, Assignee: t.Assignee,
				CandidateUsers: t.CandidateUsers, CandidateGroups: t.CandidateGroups, Priority: t.Priority,
				Due: t.Due.Time(), Created: t.Created.Time(),
				Suspended: t.Suspended})
		}
	}
	for _, incident := range incidents {
		seen.Incidents = append(seen.Incidents,
			desk.EngineIncident{Element: incident.Element, Message: incident.Message})
	}
	seen.Variables = engine.ByName(variables)
	return seen, cmp.Or(err, err2, err3, err4, err5)
}
