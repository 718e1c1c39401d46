package importer

import (
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/graph"
)

// Camunda remembers a finished activity by a subscription that names its handler. For a finished scope
// the subscription leads to an event scope: an execution with the scope's variables and subscriptions.

func throwsCompensation(n *graph.Node) bool {
	return n != nil && (n.Kind == graph.ThrowEvent || n.Kind == graph.EndEvent) &&
		(n.Event(graph.Compensate) != nil || n.Event(graph.Cancel) != nil)
}

// finishedActivities places a token for each activity within a scope that can be compensated.
func (p *process) finishedActivities(e *execution, scope *token) error {
	return each(p.compensable[e.ID], func(s subscription) error {
		t := &token{parent: scope}
		t.Standing, t.Started = core.Finished, s.Created
		snapshot := p.executionByID[s.Configuration]
		switch {
		case s.Configuration == "":
			t.node = compensatedBy(scope.node, s.Activity)
		case snapshot != nil:
			// If it names the scope itself, it compensates what is inside, and a handler has a subscription of its own.
			t.node, t.NoHandler = p.model.Nodes[snapshot.Activity], snapshot.Activity == s.Activity
		}
		if t.node == nil {
			return refuse("its model has no activity that %q compensates", s.Activity)
		}
		p.add(t, nil)
		if snapshot == nil {
			return nil
		}
		p.scopes[snapshot.ID] = t
		return p.finishedActivities(snapshot, t)
	})
}

// compensatedBy returns an activity of a scope that has a handler. To Camunda, those that share one are alike.
func compensatedBy(scope *graph.Node, handler string) *graph.Node {
	for _, n := range append([]*graph.Node{scope.Inner}, scope.Children...) {
		if n != nil && n.Compensation != nil && (n.Compensation.ID == handler || n.Compensation.Outer().ID == handler) {
			return n
		}
	}
	return nil
}

// compensation places the tokens of a compensation under way, for which e stands.
func (p *process) compensation(e *execution, parent *token) error {
	t := &token{parent: parent}
	t.Standing = core.Compensating
	if n := p.model.Nodes[e.Activity]; n != nil && len(p.below[e.ID]) > 0 && !throwsCompensation(n) {
		t.node, p.scopes[e.ID] = n, t // a scope, within which each activity is compensated
		p.add(t, nil)
		return each(p.below[e.ID], func(c *execution) error { return p.compensation(c, t) })
	}
	at, err := p.innermost(e)
	if err != nil {
		return err
	}
	for handler := at; handler.Parent != nil; handler = handler.Parent {
		if handler.Kind == graph.EventSubprocess && handler.Parent.Compensation == handler {
			t.node = handler.Parent
			p.add(t, nil)
			return p.fill(e, t)
		}
		if t.node = p.activityOf(handler); t.node != nil {
			p.add(t, nil)
			_, err := p.enterAt(e, handler.Outer(), t)
			return err
		}
	}
	return refuse("its execution %s compensates at %s, which belongs to no handler", e.ID, at.Label())
}

// activityOf returns an activity that a node is the handler of, or nil.
func (p *process) activityOf(handler *graph.Node) (found *graph.Node) {
	for _, n := range p.model.Nodes {
		if n.Compensation != nil && n.Compensation.Outer() == handler.Outer() && (found == nil || n.ID < found.ID) {
			found = n
		}
	}
	return found
}
