package potok

import (
	"context"
	"strings"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

// Task is an open user task.
type Task struct {
	Key, Instance       int64
	Process, Element    string
	BusinessKey, Tenant string
	Name, Description   string
	Assignee            string
	// CandidateUsers and Roles say who may work the task. If it has neither, and
	// no assignee, anyone may.
	CandidateUsers, Roles []string
	Priority              int
	Created, Due          time.Time
	FormKey               string
}

func taskOf(t core.Task) Task {
	return Task{
		Key: t.Key, Instance: t.Instance, Process: t.Process, Element: t.Element, BusinessKey: t.BusinessKey,
		Tenant: t.Tenant,
		Name:   t.Name, Description: t.Description, Assignee: t.Assignee, CandidateUsers: t.CandidateUsers,
		Roles:    t.CandidateGroups,
		Priority: t.Priority, Created: t.Created.Time(), Due: t.Due.Time(), FormKey: t.FormKey,
	}
}

// TaskFilter selects the open tasks that meet all of its conditions. A zero
// field is no condition.
type TaskFilter struct {
	// Instance also covers the instances that it has called, if it is the outermost.
	Instance         int64
	Process, Element string
	BusinessKey      string
	Assignee, Role   string
	Unassigned       bool
	DueBefore        time.Time
}

// Tasks lists the open user tasks that match. After [Engine.As], it lists only
// those that the user may work.
func (e *Engine) Tasks(ctx context.Context, f TaskFilter, page ...Page) ([]Task, error) {
	c := conditions{query.Open()}
	c.when(f.Instance != 0, ofTree(f.Instance))
	c.when(f.Process != "", query.Eq("process", f.Process))
	c.when(f.Element != "", query.Eq("element", f.Element))
	c.when(f.BusinessKey != "", query.Eq("businessKey", f.BusinessKey))
	c.when(f.Assignee != "", query.Eq("assignee", f.Assignee))
	c.when(f.Role != "", query.Eq("candidateGroups", f.Role))
	c.when(f.Unassigned, query.Missing("assignee"))
	c.when(!f.DueBefore.IsZero(), query.Lt("due", f.DueBefore))
	return list(ctx, e.inbox(), e.core.Query.Tasks, c, one(page), taskOf)
}

func ofTree(instance int64) query.Filter {
	return query.Or(query.Eq("instance", instance), query.Eq("root", instance))
}

// Claim assigns a task to the user of [Engine.As]. It fails with [ErrState] if
// someone else has it, and with [ErrForbidden] if the user is not a candidate.
func (e *Engine) Claim(ctx context.Context, task int64) error {
	if e.actor.Name == "" {
		return invalid("a task is claimed by a user; call As first")
	}
	return e.explain(e.core.UpdateTask(ctx, e.actor,
		core.UpdateTask{Key: task, Claim: true, TaskChange: core.TaskChange{Assignee: &e.actor.Name}}))
}

// Assign gives a task to a user, or with "" back to its candidates.
func (e *Engine) Assign(ctx context.Context, task int64, user string) error {
	return e.explain(e.core.UpdateTask(ctx, e.actor,
		core.UpdateTask{Key: task, TaskChange: core.TaskChange{Assignee: &user}}))
}

// CompleteTask finishes a user task, with variables or a [Result], and runs the
// instance until every token waits or ends. If the task has a form, the variables
// are its answers, and what it refuses gives [ErrInvalid].
//
// After [Engine.As], a user who is neither the assignee nor a candidate gets
// [ErrForbidden]. When two callers race, one succeeds and the other gets
// [ErrNotFound]. A later step that fails raises an incident, but in a Camunda 7
// model it is returned, and the task stays open.
//
// It waits for the task listeners of a Camunda 8 model: see [ErrDenied] and [ErrPending].
func (e *Engine) CompleteTask(ctx context.Context, task int64, result any) error {
	data, next, err := encodeResult(result)
	if err != nil {
		return err
	}
	answers := core.CompleteTask{Key: task, Data: data, Next: next}
	return e.explain(e.core.CompleteTask(ctx, e.actor, engine.TaskCompletion{CompleteTask: answers}))
}

// Amend appends a [Document] to an instance and completes the user task at which
// it waits, in one step. To also choose the next step, give a [Result] in place
// of the document. It fails with [ErrState] unless exactly one task is open, and
// otherwise as [Engine.CompleteTask] does.
func (e *Engine) Amend(ctx context.Context, instance int64, document any) error {
	tasks, err := list(ctx, e, e.core.Query.Tasks, conditions{query.Open(), ofTree(instance)}, Page{Limit: 10}, taskOf)
	if err != nil {
		return err
	}
	if len(tasks) == 0 {
		in, err := e.Instance(ctx, instance)
		if err != nil {
			return err
		}
		return fault.New(ErrState, "instance %d has no open user task; it is %s", instance, in.standing())
	}
	if len(tasks) > 1 {
		names := strings.Join(each(tasks, func(t Task) string { return t.Element }), ", ")
		return fault.New(ErrState, "instance %d has several open user tasks (%s); complete one by its key", instance,
			names)
	}
	result, ok := document.(Result)
	if !ok {
		result.Documents = []any{document}
	}
	return e.CompleteTask(ctx, tasks[0].Key, result)
}

// standing completes "the instance is".
func (in Instance) standing() string {
	at := strings.Join(in.At, ", ")
	switch {
	case in.State != Active:
		return string(in.State)
	case in.Suspended:
		return "suspended at " + at
	case in.Incidents > 0:
		return "at " + at + ", with an incident"
	}
	return "at " + at
}
