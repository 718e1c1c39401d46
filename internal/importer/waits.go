package importer

import (
	"cmp"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/restore"
	"github.com/potok/potok/internal/graph"
)

// translateWaits translates the open tasks, external tasks, jobs, subscriptions and incidents.
func (p *process) translateWaits() error {
	links, blocked := map[string][]identityLink{}, map[string]bool{}
	for _, link := range p.links {
		links[link.Task] = append(links[link.Task], link)
	}
	for _, i := range p.incidents {
		blocked[i.Configuration] = blocked[i.Configuration] || incidentKinds[i.Type] != ""
	}
	return cmp.Or(
		each(p.tasks, func(t task) error { return p.task(t, links[t.ID]) }),
		each(p.externalTasks, func(t externalTask) error { return p.externalTask(t, blocked[t.ID]) }),
		each(p.jobs, func(j job) error { return p.job(j, blocked[j.ID]) }),
		each(p.subscriptions, p.subscription),
		each(p.incidents, p.incident))
}

func placeAt(t *token, key int64, created core.Time) core.Place {
	return core.Place{
		Key: key, Instance: t.Instance, Token: t.Key, Element: t.Element, Created: cmp.Or(created, t.Started),
	}
}

func errStray(what, id string) error {
	return refuse("its %s %s belongs to no activity that waits", what, id)
}

func (d taskDetails) record() core.Task {
	return core.Task{
		Name: d.Name, Description: d.Description, Assignee: d.Assignee, Owner: d.Owner, Priority: d.Priority,
		Due:      d.Due,
		FollowUp: d.FollowUp,
	}
}

func (p *process) task(row task, links []identityLink) error {
	t := p.leaves[row.Execution]
	if t == nil {
		return errStray("task", row.ID)
	}
	record := row.record()
	record.Place, record.Updated = placeAt(t, p.name(row.ID), row.Created), row.Updated
	record.Delegation = strings.ToLower(row.Delegation)
	for _, link := range links {
		if link.Type != "candidate" {
			return refuse("its task %s has an identity link of the type %q, which Potok does not have", row.ID,
				link.Type)
		}
		if link.User != "" {
			record.CandidateUsers = append(record.CandidateUsers, link.User)
		}
		if link.Group != "" {
			record.CandidateGroups = append(record.CandidateGroups, link.Group)
		}
	}
	p.tokenOf[row.ID], t.OldID = t, p.kept(row.ID)
	p.addTask(record)
	return nil
}

func (p *process) addTask(t core.Task) {
	p.out.Tasks = append(p.out.Tasks, t)
	p.noteAt(t.Place, t.Created, core.Event{Kind: core.TaskCreated, Scope: t.Token, Name: t.Name})
	if t.Assignee != "" {
		p.noteAt(t.Place, t.Created, core.Event{Kind: core.TaskAssigned, Name: t.Assignee})
	}
}

// defaultRetries stands for those of an external task on which none have been set.
const defaultRetries = 3

func (p *process) externalTask(row externalTask, hasIncident bool) error {
	t := p.leaves[row.Execution]
	if t == nil {
		return errStray("external task", row.ID)
	}
	details, err := p.source.bytes(p.ctx, row.Details)
	if err != nil {
		return err
	}
	j := core.Job{
		Place: placeAt(t, p.name(row.ID), row.Created), Type: row.Topic, Retries: defaultRetries,
		Priority: row.Priority,
		Error:    row.Error, Details: string(details),
	}
	if row.Retries != nil {
		j.Retries, j.Failures = max(0, int(*row.Retries)), 1
	}
	// The pause after a failure is a lock too.
	if row.Worker != "" {
		p.out.Leases[j.Key] = restore.Lease{Worker: row.Worker, Deadline: row.LockedUntil}
	} else {
		j.Available = row.LockedUntil
	}
	p.out.Jobs, p.tokenOf[row.ID] = append(p.out.Jobs, j), t
	p.noteAt(j.Place, j.Created, core.Event{Kind: core.JobCreated, Scope: t.Key, Name: j.Type})
	if j.Retries == 0 && !hasIncident {
		p.block(j.Place, core.JobFailed, j.Error)
	}
	return nil
}

// block raises the incident that Camunda was set not to, since in Potok that is what keeps a job from running.
func (p *process) block(job core.Place, kind core.IncidentKind, message string) {
	i := core.Incident{Place: job, Kind: kind, Message: message, Source: job.Key}
	i.Key = p.keys.New()
	p.addIncident(i)
}

// waiter returns the token that waits for an event on behalf of an execution, and the event.
func (p *process) waiter(execution, element string) (*token, string) {
	n := p.model.Nodes[element]
	if n != nil && n.Kind == graph.EventSubprocess {
		n = n.Starts[0]
	}
	if n != nil && (n.Kind == graph.BoundaryEvent || n.Kind == graph.StartEvent) {
		return p.scopes[execution], n.ID
	}
	return p.leaves[execution], element
}

var eventKinds = map[string]graph.EventKind{
	"message": graph.Message, "signal": graph.Signal, "conditional": graph.Conditional,
}

func (p *process) subscription(row subscription) error {
	if row.Type == "compensate" {
		return nil
	}
	t, element := p.waiter(row.Execution, row.Activity)
	if t == nil || eventKinds[row.Type] == 0 {
		return errStray(row.Type+" subscription", row.ID)
	}
	s := core.Subscription{Place: placeAt(t, p.keys.New(), row.Created), Kind: eventKinds[row.Type], Name: row.Name}
	s.Element = element
	p.out.Subscriptions = append(p.out.Subscriptions, s)
	if s.Kind == graph.Message {
		p.noteAt(s.Place, s.Created, core.Event{Kind: core.MessageAwaited, Scope: t.Key, Name: s.Name})
	}
	return nil
}

var incidentKinds = map[string]core.IncidentKind{"failedJob": core.TimerFailed, "failedExternalTask": core.JobFailed}

func (p *process) incidentRecord(d incidentDetails) core.Incident {
	i := core.Incident{
		Kind: incidentKinds[d.Type], Message: d.Message, FailedElement: d.FailedActivity, Annotation: d.Annotation,
	}
	if i.Kind == "" {
		i.Kind, i.Custom, i.Configuration = core.IncidentKind(d.Type), true, d.Configuration
	} else {
		i.Source = p.keys.Of(d.Configuration)
	}
	return i
}

func (p *process) incident(row incident) error {
	i := p.incidentRecord(row.incidentDetails)
	t := cmp.Or(p.leaves[row.Execution], p.scopes[row.Execution], p.branches[row.Execution])
	if !i.Custom {
		t = p.tokenOf[row.Configuration]
	}
	if t == nil {
		return errStray("incident", row.ID)
	}
	i.Place = placeAt(t, p.name(row.ID), row.Created)
	i.Element = cmp.Or(row.Activity, i.Element)
	p.addIncident(i)
	return nil
}

func (p *process) addIncident(i core.Incident) {
	p.out.Incidents = append(p.out.Incidents, i)
	p.noteAt(i.Place, i.Created,
		core.Event{Kind: core.IncidentRaised, Scope: i.Token, Name: string(i.Kind), Text: i.Message})
}
