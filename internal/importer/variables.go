package importer

import (
	"cmp"
	"slices"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

type scopedName struct {
	scope int64
	name  string
}

// translateVariables gives each variable to a token, and each multi-instance activity its progress.
func (p *process) translateVariables() error {
	created := map[string]core.Time{}
	for _, v := range p.pastVariables {
		created[v.ID] = v.Created
	}
	// A loop's variables come last, so that an input mapping of the same name replaces one, as it does in Potok.
	var ofLoops []func() error
	for _, v := range p.variables {
		t, ofLoop := p.holder(v)
		if t == nil {
			continue // its execution has finished, and nothing can see it
		}
		t.count(v)
		place := func() error { return p.give(t, v, cmp.Or(created[v.ID], t.Started), ofLoop) }
		if ofLoop {
			ofLoops = append(ofLoops, place)
		} else if err := place(); err != nil {
			return err
		}
	}
	return cmp.Or(each(ofLoops, func(place func() error) error { return place() }), p.checkLoops())
}

// holder returns the token that gets a variable, and whether that is an instance of a loop which gets it from outside.
func (p *process) holder(v variable) (t *token, ofLoop bool) {
	if v.Task != "" {
		return p.tokenOf[v.Task], false
	}
	if t := p.branches[v.Execution]; t != nil {
		return t, t.parent.node.IsBody()
	}
	t = p.scopes[v.Execution]
	if t == nil || t.node.Kind != graph.MultiInstance || !t.node.Loop.Sequential || t.Standing != core.Within ||
		t.first == nil {
		return t, false
	}
	// The instances of a sequential loop run in the execution of its body.
	isInput := slices.ContainsFunc(t.node.Inner.Inputs, func(m graph.Mapping) bool { return m.Target == v.Name })
	if v.Name == "loopCounter" || v.Name == t.node.Loop.Element || isInput && p.leaves[v.Execution] == t.first {
		return t.first, true
	}
	return t, false
}

// count notes the variables in which Camunda keeps the progress of a loop.
func (t *token) count(v variable) {
	if v.Long == nil || v.Task != "" {
		return
	}
	switch n := int(*v.Long); {
	case v.Name == "loopCounter" && t.node.Outer() != t.node:
		t.Slot = n
	case !t.node.IsBody():
	case v.Name == "nrOfInstances":
		t.Loop.Total = n
	case v.Name == "nrOfCompletedInstances":
		t.Loop.Completed = n
	case v.Name == "nrOfActiveInstances":
		t.active = n
	}
}

func (p *process) checkLoops() error {
	for _, t := range p.scopes {
		if t.node.Kind != graph.MultiInstance || t.Standing != core.Within || t.first == nil {
			continue
		}
		l := &t.Loop
		if t.node.Loop.Sequential {
			l.Started = t.first.Slot + 1
		} else {
			l.Started, l.Cancelled = l.Total, l.Total-l.Completed-t.active
		}
		if l.Started < 1 || l.Started > l.Total || l.Completed < 0 || l.Cancelled < 0 {
			return refuse("the counters of %s have been changed, and no longer add up", t.node.Inner.Label())
		}
	}
	return nil
}

func (p *process) give(t *token, v variable, created core.Time, yields bool) error {
	if yields && p.named[scopedName{t.Key, v.Name}] {
		return nil
	}
	converted, err := p.value(p.ctx, v.Name, v.Type, v.content)
	if err != nil {
		return err
	}
	p.named[scopedName{t.Key, v.Name}] = true
	key := p.keys.Of(v.ID)
	p.out.Variables = append(p.out.Variables, core.Variable{Key: key, Scope: t.Key, Name: v.Name, Value: converted})
	if v.Task != "" {
		p.out.OfTasks[key] = true
	}
	if t.Standing == core.Within || t.Standing == core.Before {
		p.noteVariable(max(created, t.Started), t.Key, t.Element, key, v.Name, converted)
	}
	return nil
}

func (p *process) noteVariable(at core.Time, scope int64, element string, key int64, name string, v value.Value) {
	p.note(scope, at,
		core.Event{Kind: core.VariableCreated, Key: key, Scope: scope, Element: element, Name: name, Value: &v})
}

// finishedVariables puts into history the last values of the variables that are gone.
func (p *process) finishedVariables() error {
	for _, v := range slices.Backward(p.pastVariables) {
		scope := p.visits[v.Visit]
		if p.keys.ByID[v.ID] != 0 || scope == nil || !scope.shown {
			continue
		}
		name := scopedName{p.keys.Of(scope.ID), v.Name}
		if p.named[name] {
			continue // a later one has taken its name
		}
		p.named[name] = true
		converted, err := p.value(p.ctx, v.Name, v.Type, v.content)
		if err != nil {
			return err
		}
		key, scopeKey, at := p.keys.Of(v.ID), p.keys.Of(scope.ID), scope.clamp(v.Created)
		p.noteVariable(at, scopeKey, scope.Activity, key, v.Name, converted)
		switch {
		case v.State == "DELETED" || scope.live:
			p.note(scopeKey, at, core.Event{Kind: core.VariableDeleted, Key: key, Scope: scopeKey, Name: v.Name})
		case scope.ID == p.id:
			p.out.Variables = append(p.out.Variables,
				core.Variable{Key: key, Scope: scopeKey, Name: v.Name, Value: converted})
		}
	}
	return nil
}
