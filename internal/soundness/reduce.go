package soundness

import (
	"slices"

	"github.com/potok/potok/internal/graph"
)

// This file has the structural reductions of a net.

const (
	// maxChoices is the number of sets of flows tried at one node.
	maxChoices = 4096
	// minTwins is the number of conditional flows from which it pays to look
	// for branches that need not be combined.
	minTwins = 3
)

// markQuiet finds the places from which a token only ends. Two paths may share
// an end event. They may also share the exclusive gateways before it, if the
// first to arrive ends the scope or one of them comes from a non-interrupting
// event. Otherwise such a gateway stands where a join was meant.
func (b *builder) markQuiet(order []*graph.Node) {
	var sideEvents []*graph.Node
	for _, n := range order {
		if n.AttachedTo != nil && !interrupts(n) {
			sideEvents = append(sideEvents, n)
		}
	}
	side := setOf(depthFirst(sideEvents, successors))
	final := map[*graph.Node]bool{} // the quiet nodes, and whether they end the scope
	for todo := slices.Clone(order); len(todo) > 0; todo = todo[1:] {
		n := todo[0]
		if _, done := final[n]; done || b.first[n] == b.last[n] || n.Job != nil || n.Script != nil {
			continue
		}
		p := &b.places[b.first[n]]
		quiet, ends := false, true
		switch {
		case n.Kind == graph.EndEvent:
			ends = p.consumers[0].exit
			quiet = ends || p.consumers[0].step.Event == "" && n.Event(graph.Signal) == nil
		case n.Kind == graph.ExclusiveGateway || n.IsEvent() && n.AttachedTo == nil && len(n.Events) == 0:
			quiet = true
			for _, f := range n.Out {
				last, ok := final[f.Target]
				quiet, ends = quiet && ok, ends && last
			}
			quiet = quiet && (ends || side[n])
		}
		if quiet {
			p.quiet, final[n] = true, ends
			for _, f := range n.In {
				todo = append(todo, f.Source)
			}
		}
	}
}

// cutDoomedPaths makes an exit of each transition that sends its token down a
// path of its own which can only end in an exit. Whatever the other tokens can
// do while it is on that path, they can do before it gets there.
//
// So is a transition that sends one of its tokens straight to an end event that
// ends the scope, since the engine lets nothing else happen in between.
func (b *builder) cutDoomedPaths() {
	for _, p := range b.places {
		if n := p.node; n.Kind == graph.EndEvent && n.Job == nil && !n.AsyncBefore && p.consumers[0].exit {
			for _, t := range p.producers {
				t.exit = t.exit || len(t.in) == 1 && t.says.kind == silent
			}
		}
	}
	todo := slices.DeleteFunc(slices.Clone(b.transitions), func(t *transition) bool { return !t.exit })
	for ; len(todo) > 0; todo = todo[1:] {
		if len(todo[0].in) != 1 {
			continue
		}
		p := &b.places[todo[0].in[0]]
		if len(p.producers) > 1 && !p.quiet ||
			slices.ContainsFunc(p.consumers, func(t *transition) bool { return !t.exit }) {
			continue
		}
		for _, t := range p.producers {
			if !t.exit && len(t.in) == 1 && len(t.out) == 1 && t.says.kind == silent && t.unless == nil &&
				b.places[t.in[0]].watchers == nil {
				t.exit = true
				todo = append(todo, t)
			}
		}
	}
}

// choices returns the sets of flows that n may take when it ends.
func (b *builder) choices(n *graph.Node) (sets [][]*graph.Flow) {
	switch {
	case len(n.Out) <= 1 || n.Kind == graph.ParallelGateway:
		return [][]*graph.Flow{n.Out}
	case n.Kind == graph.ExclusiveGateway || n.Kind == graph.EventGateway:
		for i := range n.Out {
			sets = append(sets, n.Out[i:i+1])
		}
		return sets
	}
	var always, optional []*graph.Flow
	for _, f := range n.Out {
		switch {
		case f == n.Default:
		case f.Condition == nil:
			always = append(always, f)
		default:
			optional = append(optional, f)
		}
	}
	sets = b.combine(n, always, optional)
	switch {
	case n.Default != nil && (len(always) == 0 || !n.IsGateway()):
		sets[0] = append(sets[0], n.Default)
	case len(always) == 0:
		sets = sets[1:] // with no flow to take, the node fails
	}
	return sets
}

// combine returns always with each set of optional flows that needs trying,
// smallest first.
func (b *builder) combine(n *graph.Node, always, optional []*graph.Flow) [][]*graph.Flow {
	borders := make([]*graph.Node, len(optional))
	for i, f := range optional {
		if len(optional) >= minTwins && !b.expired() {
			borders[i] = b.border(f)
		}
	}
	apart := func(i, j int) bool {
		// Conditions on the flows out of an activity often stand for an
		// exclusive gateway, and must not be mistaken for a split.
		return borders[i] != nil && borders[i] == borders[j] ||
			!n.IsGateway() && exclusive(optional[i].Condition, optional[j].Condition)
	}
	picks := [][]int{nil}
	for k := 0; k < len(picks); k++ {
		pick, from := picks[k], 0
		if len(pick) > 0 {
			from = pick[len(pick)-1] + 1
			if len(picks) >= maxChoices || b.expired() {
				// There can be no proof now, but a few of the sets may still show a fault.
				picks, b.scope.partial = picks[:min(len(picks), maxChoices/16)], true
				break
			}
		}
		for i := from; i < len(optional); i++ {
			if !slices.ContainsFunc(pick, func(j int) bool { return apart(i, j) }) {
				picks = append(picks, append(slices.Clone(pick), i))
			}
		}
	}
	sets := make([][]*graph.Flow, len(picks))
	for k, pick := range picks {
		sets[k] = slices.Clone(always)
		for _, i := range pick {
			sets[k] = append(sets[k], optional[i])
		}
	}
	return sets
}

// border returns the inclusive join at which alone the branch f meets other
// paths, or the scope's node if it meets none, or else nil. Branches with one
// border cannot affect each other, and look alike from outside, so it is enough
// to take them one at a time.
func (b *builder) border(f *graph.Flow) *graph.Node {
	var join *graph.Node
	others := setOf(depthFirst(b.entries, func(n *graph.Node) []*graph.Node {
		next := successors(n)
		if n == f.Source {
			i := slices.Index(n.Out, f)
			next = slices.Delete(next, i, i+1)
		}
		return next
	}))
	for _, n := range depthFirst([]*graph.Node{f.Target}, func(n *graph.Node) []*graph.Node {
		if others[n] {
			return nil
		}
		return successors(n)
	}) {
		switch {
		case b.escalates(n):
			return nil
		case !others[n] || n.Kind == graph.EndEvent && n.Job == nil && n.Script == nil && n.Event(graph.Signal) == nil:
		case join != nil || !isJoin(n) || n.Kind == graph.ParallelGateway:
			return nil
		default:
			join = n
		}
	}
	if join == nil {
		return b.node
	}
	return join
}

// escalates reports whether n can raise something and go on.
func (b *builder) escalates(n *graph.Node) bool {
	if n.Event(graph.Escalation) != nil {
		return true
	}
	return slices.ContainsFunc(b.phases(n)[0].moves, func(mv move) bool { return mv.kind == emits })
}
