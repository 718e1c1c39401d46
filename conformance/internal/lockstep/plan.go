package lockstep

import (
	"slices"

	"github.com/potok/potok/conformance/internal/survey"
)

// plan follows tokens up to where they wait, and chooses the branches on the way.
type plan struct {
	*explorer
	goals  []survey.Goal
	values survey.Values
	seen   map[*survey.Node]bool
}

func (p *plan) mark(n *survey.Node) {
	if p.used[n] == 0 {
		for _, listener := range n.Listeners {
			p.missed[listener]++ // so that one which never fires stops drawing runs here
		}
	}
	p.tried[n]++
	p.used[n]++
}

// require adds goals if they can be met together with the earlier ones.
func (p *plan) require(goals []survey.Goal) bool {
	all := slices.Concat(p.goals, goals)
	values, ok := p.model.Variables.Solve(all)
	if ok {
		p.goals, p.values = all, values
	}
	return ok
}

// enter follows a token into n. Calls are the call activities to return to, innermost first.
func (p *plan) enter(n *survey.Node, calls []*survey.Node) {
	if p.seen[n] {
		return
	}
	p.seen[n] = true
	if n.Waits() && n.Kind != "eventBasedGateway" {
		return // it is marked when it is acted on
	}
	p.mark(n)
	starts := n.Starts()
	if n.Callee != nil {
		starts, calls = n.Callee.Starts(), append([]*survey.Node{n}, calls...)
	}
	switch {
	case len(starts) > 0:
		p.enter(starts[0], calls)
	case n.Kind == "eventBasedGateway":
		for _, flow := range n.Next {
			p.mark(flow)
		}
	default:
		p.leave(n, calls)
	}
}

func (p *plan) leave(n *survey.Node, calls []*survey.Node) {
	if n.Event == "error" || n.Event == "escalation" || n.Event == "cancel" {
		if catcher, rest := catcherOf(n, calls); catcher != nil {
			p.enter(catcher, rest)
			if catcher.Interrupting {
				return
			}
		}
	}
	switch {
	case len(n.Next) > 0:
		for _, flow := range p.branches(n) {
			p.enter(flow, calls)
		}
	case n.Parent != nil && n.Parent != n.Process:
		p.leave(n.Parent, calls)
	case len(calls) > 0:
		p.leave(calls[0], calls[1:])
	}
}

// catcherOf returns the event that catches what n throws, and the calls above it.
func catcherOf(n *survey.Node, calls []*survey.Node) (*survey.Node, []*survey.Node) {
	if n.Host != nil {
		return nil, nil
	}
	for i, from := range append([]*survey.Node{n}, calls...) {
		for scope := from; scope != nil; scope = scope.Parent {
			for _, c := range scope.Listeners {
				if c.Event == n.Event && (c.EventName == "" || c.EventName == n.EventName) &&
					(c.Kind != "startEvent" || !n.Within(c.Parent)) {
					return c, calls[i:]
				}
			}
		}
	}
	return nil, nil
}

// branches chooses the flows to take out of n, and requires what makes them be taken.
func (p *plan) branches(n *survey.Node) []*survey.Node {
	exclusive := n.Kind == "exclusiveGateway"
	if n.Kind == "parallelGateway" {
		return n.Next
	}
	ranked := slices.Clone(n.Next)
	if len(ranked) > 1 {
		slices.SortStableFunc(ranked, func(a, b *survey.Node) int { return slices.Compare(p.rank(a), p.rank(b)) })
	}
	var taken []*survey.Node
	for _, flow := range ranked {
		switch {
		case len(taken) > 0 && (exclusive || flow.Default || taken[0].Default):
		case len(taken) > 0 && flow.Condition != nil && p.tried[flow] > 0 &&
			p.require([]survey.Goal{{Condition: flow.Condition}}):
		case p.require(goalsFor(flow, n.Next, exclusive)):
			taken = append(taken, flow)
		default:
			p.missed[flow]++
		}
	}
	return taken
}

// goalsFor returns what must hold for flow to be taken among its siblings.
func goalsFor(flow *survey.Node, siblings []*survey.Node, exclusive bool) []survey.Goal {
	var goals []survey.Goal
	if flow.Condition != nil && !flow.Default {
		goals = append(goals, survey.Goal{Condition: flow.Condition, Want: true})
	}
	for i, other := range siblings {
		if other != flow && other.Condition != nil &&
			(flow.Default || (exclusive && i < slices.Index(siblings, flow))) {
			goals = append(goals, survey.Goal{Condition: other.Condition})
		}
	}
	return goals
}
