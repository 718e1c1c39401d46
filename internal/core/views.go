package core

import (
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

// The lookups below abort with fault.ErrNotFound, for commands and views alike.

func (tr *Tree) mustInstance(key int64) *token {
	t := tr.token(key)
	if t == nil || !t.isProcess() {
		tr.abort(fault.New(fault.ErrNotFound, "no running process instance has the key %d", key))
	}
	return t
}

func (tr *Tree) mustToken(key int64) *token {
	t := tr.token(key)
	if t == nil || !t.visible() {
		tr.abort(fault.New(fault.ErrNotFound, "no active element instance has the key %d", key))
	}
	return t
}

func (tr *Tree) mustWait(key int64, what string, is func(*wait) bool) (*wait, *token) {
	w := tr.wait(key)
	if w == nil || !is(w) {
		tr.abort(fault.New(fault.ErrNotFound, "no open %s has the key %d", what, key))
	}
	return w, tr.token(w.Token)
}

func (tr *Tree) mustJob(key int64) (*wait, *token) {
	return tr.mustWait(key, "job", func(w *wait) bool { return w.Job != nil })
}

func (tr *Tree) mustTask(key int64) (*wait, *token) {
	return tr.mustWait(key, "user task", func(w *wait) bool { return w.Task != nil })
}

func (tr *Tree) mustTimer(key int64) (*wait, *token) {
	return tr.mustWait(key, "timer", func(w *wait) bool { return w.Timer != nil })
}

func (tr *Tree) mustSubscription(key int64) (*wait, *token) {
	return tr.mustWait(key, "subscription", func(w *wait) bool { return w.Sub != nil })
}

func (tr *Tree) mustIncident(key int64) (*wait, *token) {
	return tr.mustWait(key, "incident", func(w *wait) bool { return w.Incident != nil })
}

// mustScope returns the token that key names or belongs to, and the token that
// holds its local variables.
func (tr *Tree) mustScope(key int64) (t, local *token) {
	if w := tr.wait(key); w != nil {
		t = tr.token(w.Token)
		if w.Task != nil {
			return t, t
		}
	} else if t = tr.token(key); t == nil || t.Phase != closing {
		t = tr.mustToken(key)
	}
	return t, tr.localScope(t)
}

func (tr *Tree) instanceRecord(t *token) Instance {
	def, in := tr.definition(t), *t.Info
	in.Key, in.Root, in.Caller = t.Key, tr.root, t.Parent
	in.Process, in.Version, in.Tenant = def.ID, def.Version, def.Tenant
	in.Tokens = maps.Clone(in.Tokens)
	if in.State == "" {
		in.State = Active
	}
	return in
}

func (tr *Tree) place(w *wait, t *token) Place {
	def, info := tr.definition(t), tr.process(t).Info
	element := w.Element
	if element == "" {
		element = def.ID
	}
	return Place{
		Key: w.Key, Root: tr.root, Instance: t.Instance, Token: t.Key,
		Definition: def.Key, Process: def.ID, Version: def.Version, Tenant: def.Tenant,
		BusinessKey: info.BusinessKey, Element: element, Created: w.Created, Suspended: info.Suspended,
	}
}

func (tr *Tree) jobRecord(w *wait, t *token) Job {
	r := *w.Job
	r.Place, r.Tags = tr.place(w, t), tr.process(t).Info.Tags
	return r
}

func (tr *Tree) taskRecord(w *wait, t *token) Task {
	r := *w.Task
	r.Place = tr.place(w, t)
	return r
}

func (tr *Tree) timerRecord(w *wait, t *token) Timer {
	r := *w.Timer
	r.Place = tr.place(w, t)
	r.Suspended = r.Suspended || r.Held
	return r
}

func (tr *Tree) subscriptionRecord(w *wait, t *token) Subscription {
	r := *w.Sub
	r.Place = tr.place(w, t)
	return r
}

func (tr *Tree) incidentRecord(w *wait, t *token) Incident {
	r := *w.Incident
	r.Place = tr.place(w, t)
	return r
}

func (tr *Tree) tokenRecord(t *token) Token {
	r := Token{
		Key: t.Key, Instance: t.Instance, Node: tr.node(t), Started: t.Started, Flow: t.Flow,
		Before: t.is(approaching), Joining: t.Phase == joining,
		After: t.Phase == afterAsync || t.Phase == leaving,
	}
	parent := tr.token(t.Parent)
	for parent != nil && !parent.visible() && !parent.isProcess() {
		parent = tr.token(parent.Parent)
	}
	if parent != nil {
		r.Parent = parent.Key
	}
	if r.Node.Kind == graph.CallActivity {
		r.Called = t.Children.First
	}
	for _, w := range tr.waits(t) {
		if w.Incident != nil {
			r.Incidents = append(r.Incidents, w.Key)
		}
	}
	return r
}

// Instance returns a running instance. Like every view, it gives fault.ErrNotFound
// for a key that the tree does not hold.
func (tr *Tree) Instance(key int64) (_ Instance, err error) {
	defer tr.rescue(&err)
	return tr.instanceRecord(tr.mustInstance(key)), nil
}

// Job returns an open job.
func (tr *Tree) Job(key int64) (_ Job, err error) {
	defer tr.rescue(&err)
	return tr.jobRecord(tr.mustJob(key)), nil
}

// Task returns an open user task.
func (tr *Tree) Task(key int64) (_ Task, err error) {
	defer tr.rescue(&err)
	return tr.taskRecord(tr.mustTask(key)), nil
}

// Timer returns a timer that has not fired.
func (tr *Tree) Timer(key int64) (_ Timer, err error) {
	defer tr.rescue(&err)
	return tr.timerRecord(tr.mustTimer(key)), nil
}

// Subscription returns an open subscription.
func (tr *Tree) Subscription(key int64) (_ Subscription, err error) {
	defer tr.rescue(&err)
	return tr.subscriptionRecord(tr.mustSubscription(key)), nil
}

// Incident returns an open incident.
func (tr *Tree) Incident(key int64) (_ Incident, err error) {
	defer tr.rescue(&err)
	return tr.incidentRecord(tr.mustIncident(key)), nil
}

// Token returns a live element instance. An instance's key gives its process.
func (tr *Tree) Token(key int64) (_ Token, err error) {
	defer tr.rescue(&err)
	return tr.tokenRecord(tr.mustToken(key)), nil
}

// Tokens returns the live element instances of an instance, parents first,
// without the process itself.
func (tr *Tree) Tokens(instance int64) (tokens []Token, err error) {
	defer tr.rescue(&err)
	tr.walkInstance(tr.mustInstance(instance), func(t *token) {
		if t.visible() && !t.isProcess() {
			tokens = append(tokens, tr.tokenRecord(t))
		}
	})
	return tokens, nil
}

// Variables returns, by name, the variables seen from an instance, a token, a
// task or a job, or only its local ones. Nil names ask for all. A job also sees
// its Own, which have no key.
func (tr *Tree) Variables(scope int64, local bool, names []string) ([]Variable, error) {
	return tr.VariablesWhere(scope, local, func(name string) bool {
		return names == nil || slices.Contains(names, name)
	})
}

// VariablesWhere is like Variables, with a test of their names.
func (tr *Tree) VariablesWhere(scope int64, local bool, test func(name string) bool) (vars []Variable, err error) {
	defer tr.rescue(&err)
	t, home := tr.mustScope(scope)
	seen := map[string]bool{}
	wanted := func(name string) bool {
		ok := !seen[name] && test(name)
		if ok {
			seen[name] = true
		}
		return ok
	}
	if w := tr.wait(scope); w != nil && w.Job != nil {
		for _, own := range []value.Vars{w.Job.Own, tr.heldResult(t)} {
			for name, v := range own {
				if wanted(name) {
					vars = append(vars,
						Variable{Root: tr.root, Instance: t.Instance, Scope: t.Key, Name: name, Value: v})
				}
			}
		}
	}
	for ; t != nil; t = tr.outerScope(t) {
		for name, v := range t.Vars {
			if wanted(name) {
				vars = append(vars, tr.variableRecord(t, name, v))
			}
		}
		if local && t == home {
			break
		}
	}
	slices.SortFunc(vars, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	return vars, nil
}

// Documents returns the documents of a running instance, oldest first, after those that its callers show it.
func (tr *Tree) Documents(instance int64) (docs []Document, err error) {
	defer tr.rescue(&err)
	for p := tr.mustInstance(instance); ; {
		docs = append(tr.documents(p), docs...)
		caller := tr.token(p.Parent)
		if caller == nil || !tr.node(caller).Call.In.Documents {
			return docs, nil
		}
		p = tr.process(caller)
	}
}

func (tr *Tree) documents(process *token) (docs []Document) {
	for _, ref := range process.Docs {
		doc := Document{Type: ref.Type}
		tr.decode(tr.read(ref.Key), &doc.Value)
		docs = append(docs, doc)
	}
	return docs
}
