package potok

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

// State says whether an instance runs, or how it ended.
type State string

// The states of an instance. One that is suspended, or has an incident, is Active.
const (
	Active     State = "active"
	Completed  State = "completed"  // also by a terminate end event
	Cancelled  State = "cancelled"  // by a call
	Terminated State = "terminated" // by the model of the instance that called it
	Failed     State = "failed"     // at a [Process.Fail], or after its steps were undone
)

func stateOf(in core.Instance) State {
	if in.State == core.Terminated && in.Parent == 0 {
		return Failed
	}
	return State(in.State)
}

// Instance is one run of a process.
type Instance struct {
	Key int64
	// Parent is the instance that called this one, or 0.
	Parent      int64
	Process     string
	Version     int
	BusinessKey string
	Tenant      string
	State       State
	Suspended   bool
	// At has the ids of the elements that hold a token, sorted. A subprocess is
	// among them while anything inside it is.
	At []string
	// Incidents counts the open ones.
	Incidents      int
	Started, Ended time.Time
	StartedBy      string
	// Reason says why it was cancelled, or has failed.
	Reason string
}

func instanceOf(in core.Instance) Instance {
	return Instance{
		Key: in.Key, Parent: in.Parent, Process: in.Process, Version: in.Version, BusinessKey: in.BusinessKey,
		Tenant: in.Tenant,
		State:  stateOf(in), Suspended: in.Suspended, At: slices.Sorted(maps.Keys(in.Tokens)), Incidents: in.Incidents,
		Started: in.Started.Time(), Ended: in.Ended.Time(), StartedBy: in.StartedBy, Reason: in.Reason,
	}
}

// Filter selects the instances that meet all of its conditions. A zero field is
// no condition.
type Filter struct {
	// Keys that is empty but not nil matches nothing.
	Keys        []int64
	Process     string
	Version     int
	BusinessKey string
	State       State
	// At is the id of an element that holds a token.
	At string
	// HasIncident selects those with an open incident.
	HasIncident bool
	// Vars are variables that must have these values: text, numbers or booleans.
	Vars Vars
	// StartedBefore and EndedBefore are exclusive.
	StartedBefore, EndedBefore time.Time
	// All must be set for a bulk operation with no other condition, so that a
	// forgotten filter cannot cancel everything.
	All bool
}

// conditions gathers the parts of a filter.
type conditions []query.Filter

func (c *conditions) when(given bool, f query.Filter) {
	if given {
		*c = append(*c, f)
	}
}

func (f Filter) conditions() (c conditions) {
	c.when(f.Keys != nil, query.In("key", f.Keys...))
	c.when(f.Process != "", query.Eq("process", f.Process))
	c.when(f.Version != 0, query.Eq("version", f.Version))
	c.when(f.BusinessKey != "", query.Eq("businessKey", f.BusinessKey))
	c.when(f.State != "" && f.State != Failed, query.Eq("state", string(f.State)))
	c.when(f.State == Failed, query.And(query.Eq("state", string(Terminated)), query.Missing("parent")))
	c.when(f.State == Terminated, query.Exists("parent"))
	c.when(f.At != "", query.Eq("activeElements", f.At))
	c.when(f.HasIncident, query.Gt("incidents", 0))
	c.when(!f.StartedBefore.IsZero(), query.Lt("started", f.StartedBefore))
	c.when(!f.EndedBefore.IsZero(), query.Lt("ended", f.EndedBefore))
	for name, v := range f.Vars {
		c = append(c, query.Var(name, query.OpEq, v))
	}
	return c
}

// Page asks for a part of a list. Lists are in the order of their keys, so the
// next page is the one after the key of the last item. With no Page, a list is whole.
type Page struct {
	After int64
	Limit int // 0 is no limit
}

// list returns the records of a collection that meet the conditions.
func list[Record, Item any](
	ctx context.Context, e *Engine, from *query.Collection[Record], c conditions, page Page, convert func(Record) Item,
) ([]Item, error) {
	if page.Limit < 0 {
		return nil, invalid("the limit of a page cannot be negative")
	}
	c.when(page.After != 0, query.Gt("key", page.After))
	e.core.CatchUp(ctx)
	var items []Item
	for record, err := range from.All(ctx, e.actor, query.Search{Filter: query.And(c...), Limit: page.Limit}) {
		if err != nil {
			return nil, e.explain(err)
		}
		items = append(items, convert(record))
	}
	return items, nil
}

// Instance returns an instance, running or ended, or [ErrNotFound].
func (e *Engine) Instance(ctx context.Context, key int64) (Instance, error) {
	e.core.CatchUp(ctx)
	in, err := e.core.Instance(ctx, e.actor, key)
	return instanceOf(in), e.explain(err)
}

// Instances lists the instances that match.
func (e *Engine) Instances(ctx context.Context, f Filter, page ...Page) ([]Instance, error) {
	return list(ctx, e, e.core.Query.Instances, f.conditions(), one(page), instanceOf)
}

// Vars returns the variables of an instance, also after its end. Those that are
// local to an element are not among them.
func (e *Engine) Vars(ctx context.Context, instance int64) (Vars, error) {
	vars := value.Vars{}
	_, err := ofInstance(ctx, e, e.core.Query.Variables, instance, func(v core.Variable) struct{} {
		vars[v.Name] = v.Value
		return struct{}{}
	})
	if err != nil {
		return nil, err
	}
	return decodeVars(vars)
}

// ofInstance lists the records of one instance, or returns ErrNotFound if there is no such instance.
func ofInstance[Record, Item any](
	ctx context.Context, e *Engine, from *query.Collection[Record], instance int64, convert func(Record) Item,
) ([]Item, error) {
	items, err := list(ctx, e, from, conditions{query.Eq("instance", instance)}, Page{}, convert)
	if err == nil && len(items) == 0 {
		_, err = e.Instance(ctx, instance)
	}
	return items, err
}

// SetVars writes variables of a running instance. Conditional events see the change.
func (e *Engine) SetVars(ctx context.Context, instance int64, vars any) error {
	data, err := encodeData(vars, nil)
	if err != nil {
		return err
	}
	return e.explain(e.core.SetVariables(ctx, e.actor, core.SetVariables{Scope: instance, Data: data}))
}

// Documents returns the documents of an instance, oldest first, also after its end.
func (e *Engine) Documents(ctx context.Context, instance int64) ([]Document, error) {
	return ofInstance(ctx, e, e.core.Query.Documents, instance, func(ev query.Event) Document {
		return documentOf(core.Document{Type: ev.Name, Value: *ev.Value})
	})
}

// Event is an entry in the history of an instance.
type Event struct {
	Time time.Time
	// Kind is a word such as "element-entered", "variable-updated" or "job-failed".
	Kind    string
	Element string
	// Name is that of the variable, message, signal, job type, document type or assignee.
	Name string
	// Text is a failure's message, a reason or a comment.
	Text string
	// Value is that of a variable, a document or a decision, as JSON.
	Value json.RawMessage
	// User is who caused it, if [Engine.As] named anyone.
	User string
}

// History returns all that has happened in an instance, in order.
func (e *Engine) History(ctx context.Context, instance int64) ([]Event, error) {
	return ofInstance(ctx, e, e.core.Query.Events, instance, func(ev query.Event) Event {
		event := Event{
			Time: ev.Time.Time(), Kind: ev.Kind.String(), Element: ev.Element, Name: ev.Name, Text: ev.Text,
			User: ev.User,
		}
		if ev.Value != nil {
			event.Value = ev.Value.Bytes()
		} else if ev.Decision != nil {
			event.Value = ev.Decision.Value.Bytes()
		}
		return event
	})
}

// Incident is a path that has stopped until someone mends the cause and calls [Engine.Retry].
type Incident struct {
	Key, Instance    int64
	Process, Element string
	Tenant           string
	// Kind is what failed: "job", "timer", "condition", "mapping", "expression",
	// "call", "decision", "uncaught-error" or "limit".
	Kind    string
	Message string
	Created time.Time
}

// Incidents lists the open incidents of the instances that match.
func (e *Engine) Incidents(ctx context.Context, f Filter, page ...Page) ([]Incident, error) {
	c := conditions{query.Open(), query.Has("instance", f.conditions()...)}
	return list(ctx, e, e.core.Query.Incidents, c, one(page), incidentOf)
}

func incidentOf(i core.Incident) Incident {
	return Incident{i.Key, i.Instance, i.Process, i.Element, i.Tenant, string(i.Kind), i.Message, i.Created.Time()}
}
