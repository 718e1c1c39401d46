package importer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/restore"
	"github.com/potok/potok/internal/graph"
)

// importStarts arms the start events that Camunda has armed, and no others: a timer that has fired stays spent.
func (r *run) importStarts(ctx context.Context) error {
	subscriptions, err1 := read[subscription](ctx, r.source, "WHERE EXECUTION_ID_ IS NULL")
	jobs, err2 := read[job](ctx, r.source, "WHERE PROCESS_INSTANCE_ID_ IS NULL")
	jobDefinitions, err3 := read[jobDefinition](ctx, r.source, "")
	if err := cmp.Or(err1, err2, err3); err != nil {
		return err
	}
	activities := map[string]string{}
	for _, d := range jobDefinitions {
		activities[d.ID] = d.Activity
		r.checkJobDefinition(d)
	}
	triggers := map[string][]engine.StartTrigger{}
	for _, s := range subscriptions {
		triggers[s.Configuration] = append(triggers[s.Configuration],
			engine.StartTrigger{Element: s.Activity, Kind: eventKinds[s.Type], Name: s.Name, Created: s.Created})
	}
	for _, j := range jobs {
		if _, wanted := r.processes[j.Definition]; j.Handler == "timer-start-event" && wanted {
			t, err := r.startTimer(j, activities[j.JobDefinition])
			if err != nil {
				r.leave("start timer", j.ID, err.Error())
				continue
			}
			triggers[j.Definition] = append(triggers[j.Definition], t)
		} else if strings.HasSuffix(j.Handler, "definition") && r.wants(j.Tenant) {
			r.leave("job", j.ID, "it is set to "+j.Handler+" at a later date, which Potok cannot")
		}
	}
	return each(slices.Sorted(maps.Keys(triggers)), func(id string) error { return r.arm(ctx, id, triggers[id]) })
}

func (r *run) checkJobDefinition(d jobDefinition) {
	process, wanted := r.processes[d.Definition]
	switch {
	case !wanted:
	case d.Suspension == suspended && process.Suspension != suspended:
		r.leave("job definition", d.ID,
			"the jobs of "+d.Activity+" in "+d.Definition+" are suspended, and would run in Potok")
	case d.Priority != nil:
		r.leave("job definition", d.ID,
			"the jobs of "+d.Activity+" in "+d.Definition+" have a priority that is not the model's")
	}
}

func (r *run) startTimer(j job, element string) (t engine.StartTrigger, err error) {
	switch {
	case j.Suspension == suspended && r.processes[j.Definition].Suspension != suspended:
		return t, errors.New("it has been suspended apart from its process " + j.Definition)
	case j.Retries <= 0 || strings.HasSuffix(j.Configuration, repeated):
		return t, errors.New("it has failed to start " + j.Definition + "; let Camunda run it again, or delete it")
	}
	t = engine.StartTrigger{Element: element, Kind: graph.Timer, Created: j.Created, Due: j.Due, Error: j.Error}
	if t.Name, err = j.cycle(r.source.zone); t.Name == "" {
		t.TimerKind, t.Name = graph.TimeDate, j.Due.Time().Format("2006-01-02T15:04:05.000Z")
	} else {
		t.TimerKind = graph.TimeCycle
	}
	return t, err
}

func (r *run) arm(ctx context.Context, id string, triggers []engine.StartTrigger) error {
	d, wanted := r.processes[id]
	if !wanted {
		return nil
	}
	r.report.add(StartEvents, len(triggers), 0)
	if r.definitionKeys[id] == 0 {
		return nil // the definition has been reported
	}
	if r.latest[series{engine.ProcessKind, r.tenantOf(d.Tenant), d.Key}].ID != id {
		r.leave("start event", id, "it is armed, although its process has a later version")
		return nil
	}
	model, err := r.target.Graph(ctx, r.definitionKeys[id])
	if err != nil {
		return err
	}
	triggers = slices.DeleteFunc(triggers, func(t engine.StartTrigger) bool { return !r.fits(model, id, t) })
	r.report.add(StartEvents, 0, len(triggers))
	if r.imported.State != restore.Importing {
		return nil
	}
	return r.target.Arm(ctx, r.imported, model, triggers)
}

// fits reports a start event that the model lacks.
func (r *run) fits(model *core.Definition, id string, t engine.StartTrigger) bool {
	n := model.Nodes[t.Element]
	if n == nil || n.Parent != model.Root || n.Event(t.Kind) == nil {
		r.leave("start event", id, "the model has no such event as "+t.Element)
		return false
	}
	return true
}

// reportStrays names the work that belongs to no process instance, and so cannot move.
func (r *run) reportStrays(ctx context.Context) error {
	if r.Workspace != "" {
		return nil
	}
	tasks, err1 := read[task](ctx, r.source, "WHERE PROC_INST_ID_ IS NULL")
	batches, err2 := read[batchOperation](ctx, r.source, "")
	cases, err3 := read[caseExecution](ctx, r.source, "WHERE PARENT_ID_ IS NULL")
	for _, t := range tasks {
		if r.wants(t.Tenant) {
			r.leave("task", t.ID, "it belongs to no process instance")
		}
	}
	for _, b := range batches {
		if r.wants(b.Tenant) {
			r.leave("batch", b.ID, "its work ("+b.Type+") is not done; let Camunda finish it")
		}
	}
	for _, c := range cases {
		if r.wants(c.Tenant) {
			r.leave("case instance", c.ID, "Potok does not run CMMN")
		}
	}
	return cmp.Or(err1, err2, err3)
}
