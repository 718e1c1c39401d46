package core

import (
	"cmp"
	"slices"

	"github.com/potok/potok/internal/graph"
)

// waits restores the jobs, tasks, timers, subscriptions and incidents.
func (r restoration) waits() error {
	return cmp.Or(eachOf(r.Jobs, r.job), eachOf(r.Tasks, r.task), eachOf(r.Timers, r.timer),
		eachOf(r.Subscriptions, r.subscription), eachOf(r.Incidents, r.incident))
}

func eachOf[T any](records []T, restore func(T) error) error {
	for _, record := range records {
		if err := restore(record); err != nil {
			return err
		}
	}
	return nil
}

// put is addWait for one that has its key and its time.
func (r restoration) put(p Place, w *wait) {
	t := r.token(p.Token)
	w.Key, w.Token, w.Element, w.Created = p.Key, p.Token, p.Element, p.Created
	page := r.page(w.Key)
	page.Waits, t.Waits = append(page.Waits, w), append(t.Waits, w.Key)
	r.tally(w, 1)
	r.noteWait(Added, w, t)
}

// pastPlace completes the place of a record that has ended.
func (r restoration) pastPlace(p Place) Place {
	in := r.byKey[p.Instance]
	p.Root, p.Definition, p.Process, p.Version = r.root, in.Definition, in.Process, in.Version
	p.Tenant, p.BusinessKey = in.Tenant, in.BusinessKey
	return p
}

func (r restoration) job(job Job) (err error) {
	t := r.token(job.Token)
	n := r.node(t)
	spec := workSpec(n)
	if spec == nil || t.Phase != waiting {
		return misfit("the model has no job at %s", n.Label())
	}
	if job.Headers, err = r.env(t).headers(spec.Headers); err != nil {
		return failure(n, err)
	}
	job.Kind, job.Error, job.Details = spec.Kind, clip(job.Error, maxMessage), clip(job.Details, maxDetails)
	r.put(job.Place, &wait{Job: &job})
	return checkName("a job's type", job.Type)
}

func (r restoration) task(task Task) (err error) {
	if task.Ended != 0 {
		task.Place = r.pastPlace(task.Place)
		r.res.Tasks = append(r.res.Tasks, Change[Task]{Added, task})
		return nil
	}
	t := r.token(task.Token)
	n := r.node(t)
	if n.Kind != graph.UserTask || t.Phase != waiting || r.taskOf(t) != nil {
		return misfit("the model has no user task at %s", n.Label())
	}
	if err := (TaskChange{}).applyTo(&task); err != nil {
		return err
	}
	if err := planForm(r.env(t), n, &task); err != nil {
		return failure(n, err)
	}
	task.State = TaskOpen
	r.put(task.Place, &wait{Task: &task})
	return nil
}

func (r restoration) timer(given RestoredTimer) error {
	timer, t := given.Timer, r.token(given.Token)
	n, index := r.node(t), -1
	switch {
	case timer.Kind == EventTimer:
		index = r.eventIndex(t, timer.Element, graph.Timer)
	case timer.Kind == TaskTimeout && r.taskOf(t) != nil:
		index = slices.IndexFunc(n.Task.Listeners, func(l graph.TaskListener) bool {
			return l.Event == graph.TaskTimeout && l.ID == given.Listener
		})
	case timer.Kind == AsyncBefore && t.Phase == beforeAsync, timer.Kind == AsyncAfter && t.Phase == afterAsync:
		index = 0
	}
	if index < 0 {
		return misfit("the model has no timer %q for the token at %s", timer.Element, n.Label())
	}
	timer.Error, timer.Details = clip(timer.Error, maxMessage), clip(timer.Details, maxDetails)
	r.put(timer.Place, &wait{Index: index, Timer: &timer})
	return nil
}

func (r restoration) subscription(sub Subscription) error {
	t := r.token(sub.Token)
	index := r.eventIndex(t, sub.Element, sub.Kind)
	if index < 0 {
		return misfit("the model has no event %q for the token at %s", sub.Element, r.node(t).Label())
	}
	r.put(sub.Place, &wait{Index: index, Sub: &sub})
	return checkName("an event's name", sub.Name)
}

// eventIndex returns the place of an event among those of its element, or -1 if t cannot wait for it.
func (r restoration) eventIndex(t *token, element string, kind graph.EventKind) int {
	at, n := r.node(t), r.element(t, element)
	guardsTheWayOut := t.Phase == afterAsync && !t.Behind && slices.Contains(at.Boundaries, n)
	if !guardsTheWayOut && (t.Phase != waiting || !slices.Contains(slices.Concat(guards(at), awaited(at)), n)) {
		return -1
	}
	return slices.IndexFunc(n.Events, func(ev *graph.Event) bool { return ev.Kind == kind })
}

func (r restoration) incident(incident Incident) error {
	incident.Message = clip(incident.Message, maxMessage)
	if incident.Ended != 0 {
		incident.Place = r.pastPlace(incident.Place)
		r.res.Incidents = append(r.res.Incidents, Change[Incident]{Added, incident})
		return nil
	}
	if !incident.Custom {
		source := r.wait(incident.Source)
		if source == nil || source.Token != incident.Token || source.Job == nil && source.Timer == nil {
			return misfit("the incident at %q is about no job", incident.Element)
		}
		_, blocker := source.attempts()
		*blocker = incident.Key
	}
	r.put(incident.Place, &wait{Incident: &incident})
	r.noteInstance(r.token(incident.Token)).Incidents++
	return nil
}
