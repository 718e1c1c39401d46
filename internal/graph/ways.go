package graph

import (
	"cmp"
	"slices"
	"strings"
)

// ChosenByName is the condition of a flow that is taken only when whoever
// completes the task before its gateway names it.
const ChosenByName = "false /* taken only when chosen by name */"

// Onward returns the flows among which whoever completes n can choose: its own,
// or those of the exclusive gateway after it.
func (n *Node) Onward() []*Flow {
	flows := n.Out
	if len(flows) == 1 && flows[0].Target.FollowsUp {
		flows = flows[0].Target.Out
	}
	if len(flows) == 1 && flows[0].Target.Kind == ExclusiveGateway {
		return flows[0].Target.Out
	}
	return n.Out
}

// Way is a way out of a user task that a person is offered.
type Way struct {
	Name string
	// Next is what chooses it. It is "" for the way that leaves the choice to the conditions.
	Next string
}

// Ways returns what a person must choose from to complete n, or nil if the model decides alone.
func (n *Node) Ways() []Way {
	byName := func(f *Flow) bool {
		return f.Condition != nil && strings.HasSuffix(f.Condition.Source(), ChosenByName)
	}
	flows := n.Onward()
	if !slices.ContainsFunc(flows, byName) {
		return nil
	}
	conditional := slices.ContainsFunc(flows, func(f *Flow) bool { return f.Condition != nil && !byName(f) })
	var ways []Way
	for _, f := range flows {
		way := Way{Name: cmp.Or(f.Name, f.Target.Name, f.Target.ID), Next: f.ID}
		if f.Condition == nil && conditional {
			way.Next = ""
		}
		if f.Condition == nil || byName(f) {
			ways = append(ways, way)
		}
	}
	return ways
}

// JobTypesAhead returns the fixed types of the jobs that an instance may still
// create if its tokens stand at these elements, sorted.
func (p *Process) JobTypesAhead(elements []string) (types []string) {
	ahead := map[string]bool{}
	var reach func(n *Node, inside bool)
	reach = func(n *Node, inside bool) {
		if n == nil || ahead[n.ID] && inside {
			return
		}
		next := slices.Concat(n.Boundaries, n.EventSubprocesses, []*Node{n.Inner})
		if inside {
			next = append(next, n.Children...)
		}
		ahead[n.ID] = ahead[n.ID] || inside || !n.IsScope()
		for _, f := range n.Out {
			ahead[f.ID], next = true, append(next, f.Target)
		}
		for _, other := range next {
			reach(other, true)
		}
	}
	reach(p.Root, false)
	for _, id := range elements {
		reach(p.Nodes[id], false)
	}
	for _, n := range p.Nodes {
		reach(n.Compensation, true)
	}
	for _, job := range p.JobTypes() {
		if !job.Dynamic && slices.ContainsFunc(job.Elements, func(id string) bool { return ahead[id] }) {
			types = append(types, job.Type)
		}
	}
	return slices.Compact(types)
}
