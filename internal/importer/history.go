package importer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/potok/potok/internal/core"
)

// Camunda's history has a row for each thing that began and ended. Potok's is a series of events.

// event is an entry of history.
type event struct {
	core.Event
	at   core.Time
	user string
}

// visit is an activity instance or, under the instance's id, the instance.
type visit struct {
	pastActivity
	// live says that a token stands for it, and shown that it goes into history.
	live, shown bool
}

// The ACT_INST_STATE_ of a cancelled activity, and the INCIDENT_STATE_ of an incident that went with its execution.
const activityCancelled, incidentDeleted = 2, 2

func (p *process) readVisits() {
	whole := pastActivity{ID: p.id, Started: p.record.Started, Ended: p.record.Ended}
	p.visits = map[string]*visit{p.id: {whole, p.record.Ended == 0, true}}
	p.openVisits = map[[2]string]string{}
	for _, a := range p.activities {
		if a.Ended == 0 {
			p.openVisits[[2]string{a.Execution, a.Activity}] = a.ID
		}
		if a.ID != p.id {
			p.visits[a.ID] = &visit{pastActivity: a, shown: a.Ended != 0}
		}
	}
}

// clamp returns the time within a visit that is nearest to t.
func (v *visit) clamp(t core.Time) core.Time {
	if v.Ended != 0 {
		t = min(t, v.Ended)
	}
	return max(t, v.Started)
}

// note records an event that happened within the token or instance with a key.
func (p *process) note(scope int64, at core.Time, e core.Event) {
	p.inside[scope] = append(p.inside[scope], event{Event: e, at: at})
}

// noteAt records an event about a wait.
func (p *process) noteAt(place core.Place, at core.Time, e core.Event) {
	e.Key, e.Element = place.Key, place.Element
	p.note(place.Token, at, e)
}

// finishedWaits translates the tasks and the incidents that have ended.
func (p *process) finishedWaits() error {
	for _, row := range p.pastTasks {
		t := row.record()
		t.Place = p.pastPlace(p.name(row.ID), row.Visit, row.Activity, row.Started)
		t.State, t.Ended = core.TaskCompleted, max(row.Ended, row.Started)
		end := core.Event{Kind: core.TaskDone}
		if row.Reason != "completed" {
			if t.State = core.TaskCancelled; row.Reason != "deleted" { // which stands for no reason
				t.Reason = row.Reason
			}
			end = core.Event{Kind: core.TaskDropped, Text: t.Reason}
		}
		p.addTask(t)
		p.noteAt(t.Place, t.Ended, end)
	}
	for _, row := range p.pastIncidents {
		i := p.incidentRecord(row.incidentDetails)
		i.Place = p.pastPlace(p.name(row.ID), "", row.Activity, row.Created)
		i.Ended, i.Dropped = max(row.Ended, row.Created), row.State == incidentDeleted
		end := core.Event{Kind: core.IncidentResolved}
		if i.Dropped {
			end.Kind = core.IncidentDropped
		}
		p.addIncident(i)
		p.noteAt(i.Place, i.Ended, end)
	}
	return nil
}

func (p *process) pastPlace(key int64, visit, element string, created core.Time) core.Place {
	return core.Place{
		Key: key, Instance: p.record.Key, Token: p.keys.Of(cmp.Or(visit, p.id)), Element: element, Created: created,
	}
}

// translateRemarks translates comments and attachments.
func (p *process) translateRemarks() error {
	add := func(e core.Event, id, task, user string, at core.Time) {
		e.Key, e.Scope = p.name(id), p.keys.ByID[task]
		p.inside[p.record.Key] = append(p.inside[p.record.Key], event{e, cmp.Or(at, p.record.Started), user})
	}
	for _, c := range p.comments {
		add(core.Event{Kind: core.Commented, Text: cmp.Or(c.Text, c.Summary)}, c.ID, c.Task, c.User, c.Time)
	}
	return each(p.attachments, func(a attachment) error {
		data, err := p.source.bytes(p.ctx, a.Content)
		file := core.Attachment{Name: a.Name, Description: a.Description, Type: a.Type, URL: a.URL, Content: data}
		add(file.Added(), a.ID, a.Task, a.User, a.Created)
		return err
	})
}

var endEvents = map[core.InstanceState]core.EventKind{
	core.Completed: core.InstanceCompleted, core.Cancelled: core.InstanceCancelled,
	core.Terminated: core.InstanceTerminated,
}

// narrator puts the events of an instance in an order that also holds within one millisecond.
type narrator struct {
	*process
	children map[string][]*visit
	callees  map[string][]*instance
}

// tell adds the instance's events to the tree's, and translates each called instance where it began.
func (p *process) tell() error {
	n, err := p.narrator()
	if err != nil {
		return err
	}
	in := p.record
	n.emit(event{core.Event{
		Kind: core.InstanceStarted, Key: in.Key, Scope: in.Caller, Number: in.Definition, Name: in.Process,
	}, in.Started, in.StartedBy})
	if err := n.within(p.visits[p.id]); err != nil {
		return err
	}
	for _, scope := range slices.Sorted(maps.Keys(p.inside)) { // such as a token before an async marker
		n.emit(p.inside[scope]...)
	}
	if in.Ended != 0 {
		n.emit(event{Event: core.Event{Kind: endEvents[in.State], Key: in.Key, Text: in.Reason}, at: in.Ended})
	}
	return nil
}

func (p *process) narrator() (narrator, error) {
	n := narrator{p, map[string][]*visit{}, map[string][]*instance{}}
	callers := map[string]string{}
	for _, v := range p.visits {
		if !v.shown || v.ID == p.id {
			continue
		}
		if parent := p.visits[v.Parent]; parent == nil || !parent.shown || parent == v {
			v.Parent = p.id
		}
		n.children[v.Parent], callers[v.Called] = append(n.children[v.Parent], v), v.ID
	}
	for _, callee := range p.called {
		caller := cmp.Or(callers[callee.id], p.id)
		if callee.caller != "" {
			t := p.leaves[callee.caller]
			if t == nil || t.visit == nil || t.node.Call == nil {
				return n, errStray("called instance", callee.id)
			}
			caller = t.visit.ID
		}
		n.callees[caller] = append(n.callees[caller], callee)
	}
	return n, nil
}

func (n narrator) emit(events ...event) {
	for _, e := range events {
		e.Instance = n.record.Key
		n.events = append(n.events, e)
	}
}

// within tells what happened during a visit.
func (n narrator) within(v *visit) error {
	key := n.keys.Of(v.ID)
	n.emit(n.inside[key]...)
	delete(n.inside, key)
	for _, callee := range n.callees[v.ID] {
		called := core.Instance{Parent: n.record.Key, Caller: key, CallerElement: v.Activity}
		if err := n.translateInstance(callee, called); err != nil {
			return err
		}
	}
	children := n.children[v.ID]
	slices.SortFunc(children, func(a, b *visit) int {
		return cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.Sequence, b.Sequence), older(a.ID, b.ID))
	})
	return each(children, func(child *visit) error {
		e := core.Event{Kind: core.ElementEntered, Key: n.keys.Of(child.ID), Scope: key, Element: child.Activity}
		if e.EnteredIn = n.record.Definition; !child.live {
			e.EnteredIn = n.definitionKey(child.Definition)
		}
		n.emit(event{Event: e, at: child.Started})
		if err := n.within(child); err != nil || child.live {
			return err
		}
		end := core.Event{Kind: core.ElementCompleted, Key: e.Key, Element: e.Element}
		if child.State == activityCancelled {
			end.Kind = core.ElementTerminated
		}
		n.emit(event{Event: end, at: max(child.Started, child.Ended)})
		return nil
	})
}

// steps groups the events by their time and user.
func (t *translation) steps() (steps []core.PastStep) {
	slices.SortStableFunc(t.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for i, e := range t.events {
		if i == 0 || e.at != t.events[i-1].at || e.user != t.events[i-1].user {
			steps = append(steps, core.PastStep{Time: e.at, User: e.user})
		}
		last := &steps[len(steps)-1]
		last.Events = append(last.Events, e.Event)
	}
	return steps
}
