package potoktest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
)

// Instance makes assertions on a process instance, and plays its other parties.
// An element is named by its id or its name, and may be in a called process.
// Each method returns the instance, so that calls can be chained.
type Instance struct {
	Key    int64
	engine *Engine
}

// visits are the element instances of a tree, in the order entered.
type visits []query.Element

func named(name string) func(query.Element) bool {
	return func(v query.Element) bool { return v.Element == name || v.Name == name }
}

func (vs visits) String() string {
	ids := make([]string, len(vs))
	for i, v := range vs {
		ids[i] = v.Element
	}
	return "[" + strings.Join(ids, ", ") + "]"
}

// waiting returns the active elements that have nothing active inside.
func (vs visits) waiting() (leaves visits) {
	busy := map[int64]bool{}
	for _, v := range vs {
		if v.State == core.Active {
			busy[v.Parent], busy[v.Instance] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(vs), func(v query.Element) bool {
		return v.State != core.Active || busy[v.Key] || busy[v.Called]
	})
}

func (vs visits) passed() visits {
	return slices.DeleteFunc(slices.Clone(vs), func(v query.Element) bool { return v.State != core.Completed })
}

// look lets the engine settle, and returns the instance with its visits.
func (in *Instance) look() (core.Instance, visits) {
	e := in.engine
	e.t.Helper()
	e.Settle()
	record, err := e.core.Instance(e.t.Context(), access.System, in.Key)
	e.must(err)
	all, err := e.core.Query.Elements.List(e.t.Context(), access.System, in.tree(), query.Asc("position"))
	e.must(err)
	return record, all
}

func (in *Instance) tree() query.Filter {
	return query.Or(query.Eq("instance", in.Key), query.Eq("root", in.Key))
}

func (in *Instance) incidents() []core.Incident {
	e := in.engine
	e.t.Helper()
	incidents, err := e.core.Query.Incidents.List(e.t.Context(), access.System, query.And(query.Open(), in.tree()))
	e.must(err)
	return incidents
}

// check fails the test, with how things stand, unless the condition holds.
func (in *Instance) check(holds bool, format string, args ...any) *Instance {
	in.engine.t.Helper()
	if holds {
		return in
	}
	record, all := in.look()
	var report strings.Builder
	fmt.Fprintf(&report, "instance %d of %s should %s\nit is %s", in.Key, record.Process, fmt.Sprintf(format, args...),
		record.State)
	if record.State == core.Active {
		fmt.Fprintf(&report, ", and waits at %v", all.waiting())
	}
	fmt.Fprintf(&report, "\nit has passed %v", all.passed())
	for _, incident := range in.incidents() {
		fmt.Fprintf(&report, "\nit has an incident at %s: %s", incident.Element, incident.Message)
	}
	in.engine.t.Fatal(report.String())
	return in
}

// WaitsAt asserts that the tokens are at these elements and no others, in any
// order. Name an element once for each token, and leave out the subprocesses
// and call activities around them. A token that waits before a join has not
// entered it, and is left out too.
func (in *Instance) WaitsAt(elements ...string) *Instance {
	in.engine.t.Helper()
	_, all := in.look()
	rest := all.waiting()
	holds := len(rest) == len(elements)
	for _, name := range elements {
		if i := slices.IndexFunc(rest, named(name)); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return in.check(holds && len(rest) == 0, "wait at %q", elements)
}

// HasPassed asserts that these elements were entered in this order, and were
// completed. Others may lie between them.
func (in *Instance) HasPassed(elements ...string) *Instance {
	in.engine.t.Helper()
	_, all := in.look()
	rest := elements
	for _, v := range all.passed() {
		if len(rest) > 0 && named(rest[0])(v) {
			rest = rest[1:]
		}
	}
	return in.check(len(rest) == 0, "have passed %q", elements)
}

// HasNotPassed asserts that none of these elements was completed. A name that
// no process of the instance has fails the test, so a misspelling cannot pass.
func (in *Instance) HasNotPassed(elements ...string) *Instance {
	in.engine.t.Helper()
	_, all := in.look()
	known := map[string]bool{}
	for _, v := range slices.CompactFunc(slices.Clone(all), func(a, b query.Element) bool {
		return a.Definition == b.Definition
	}) {
		for id, n := range v.Node.Process.Nodes {
			known[id], known[n.Name] = true, true
		}
	}
	for _, name := range elements {
		in.check(known[name], "have an element %q", name)
		in.check(!slices.ContainsFunc(all.passed(), named(name)), "not have passed %q", name)
	}
	return in
}

// Is asserts the state, such as [potok.Completed].
func (in *Instance) Is(state potok.State) *Instance {
	in.engine.t.Helper()
	in.engine.Settle()
	record, err := in.engine.Instance(in.engine.t.Context(), in.Key)
	in.engine.must(err)
	return in.check(record.State == state, "be %s", state)
}

// HasIncident asserts that an incident is open at the element, with a message
// that contains the text.
func (in *Instance) HasIncident(element, text string) *Instance {
	in.engine.t.Helper()
	_, all := in.look()
	return in.check(slices.ContainsFunc(in.incidents(), func(i core.Incident) bool {
		return strings.Contains(i.Message, text) && (i.Element == element || all.holds(i.Token, element))
	}), "have an incident at %q that says %q", element, text)
}

// holds reports whether a token is at the named element.
func (vs visits) holds(token int64, name string) bool {
	return slices.ContainsFunc(vs, func(v query.Element) bool { return v.Key == token && named(name)(v) })
}

// HasVars asserts that the process has these variables, compared as JSON. It may have others too.
func (in *Instance) HasVars(want potok.Vars) *Instance {
	e := in.engine
	e.t.Helper()
	e.Settle()
	encoded, _, err := potok.Driver{}.Encode(want)
	e.must(err)
	vars, err := e.Vars(e.t.Context(), in.Key)
	e.must(err)
	for _, name := range encoded.Variables.Names() {
		got, found := vars[name]
		in.check(found, "have a variable %q", name)
		text, _ := json.Marshal(got)
		wanted, _ := encoded.Variables[name].Decode()
		in.check(reflect.DeepEqual(got, wanted), "have %s=%s, but has %s", name, encoded.Variables[name].Bytes(), text)
	}
	return in
}

// Complete finishes the oldest user task at the element, or a job there that has
// no handler, with variables or a [potok.Result].
func (in *Instance) Complete(element string, result any) *Instance {
	e := in.engine
	e.t.Helper()
	data, next, err := potok.Driver{}.Encode(result)
	e.must(err)
	key, isJob := in.work(element)
	if isJob {
		return in.finishJob(key, core.CompleteJob{Key: key, Data: data, Next: next})
	}
	completion := engine.TaskCompletion{
		CompleteTask: core.CompleteTask{Key: key, Data: data, Next: next}, Form: engine.SkipForm,
	}
	return in.goesOn(e.core.CompleteTask(e.t.Context(), access.System, completion))
}

// Throw ends what [Instance.Complete] would finish with a BPMN error instead.
func (in *Instance) Throw(element, code string) *Instance {
	e := in.engine
	e.t.Helper()
	key, isJob := in.work(element)
	if isJob {
		return in.finishJob(key, core.Throw{Key: key, Code: code})
	}
	return in.goesOn(e.core.ThrowFromTask(e.t.Context(), access.System, core.Throw{Key: key, Code: code}))
}

// Send delivers a message that the instance waits for.
func (in *Instance) Send(message string, vars any, documents ...any) *Instance {
	e := in.engine
	e.t.Helper()
	e.Settle()
	_, err := e.Send(e.t.Context(), potok.Message{Name: message, Instance: in.Key, Vars: vars, Documents: documents})
	return in.check(err == nil, "take the message %q: %v", message, err)
}

// work returns the oldest job at an element or, if it has none, the oldest user task.
func (in *Instance) work(element string) (key int64, isJob bool) {
	e := in.engine
	e.t.Helper()
	_, all := in.look()
	jobs, err := e.core.Query.Jobs.List(e.t.Context(), access.System, in.tree())
	e.must(err)
	for _, job := range jobs {
		if job.Element == element || all.holds(job.Token, element) {
			return job.Key, true
		}
	}
	for _, v := range all.waiting() {
		if named(element)(v) && v.Task != 0 {
			return v.Task, false
		}
	}
	in.check(false, "have a job or a user task at %q", element)
	return 0, false
}

func (in *Instance) finishJob(key int64, outcome core.Outcome) *Instance {
	e := in.engine
	e.t.Helper()
	return in.goesOn(e.core.FinishJob(e.t.Context(), access.System, engine.Fence{Job: key}, outcome))
}

func (in *Instance) goesOn(err error) *Instance {
	in.engine.t.Helper()
	return in.check(err == nil, "go on, but: %v", err)
}
