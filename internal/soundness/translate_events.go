package soundness

import (
	"slices"

	"github.com/potok/potok/internal/graph"
)

// addCaught adds t as the trigger of the event e, which is nil for an error
// that leaves the process. Unless e interrupts, t's node goes on at stay.
func (b *builder) addCaught(t transition, e *graph.Node, stay int) {
	if !interrupts(e) && stay != none {
		t.out, t.stays = []int{stay}, true
	}
	switch {
	case e != nil && e.AttachedTo == t.node:
		t.out = append(t.out, b.first[e])
		if !interrupts(e) {
			t.unless = b.placesOf(b.sidePath(e)...)
		}
	case e != nil && e.Kind == graph.StartEvent && e.Parent.Parent == b.node:
		t.out = append(t.out, b.first[e.Parent])
		if t.exit = interrupts(e); !t.exit {
			t.unless = b.placesOf(e.Parent)
		}
	case interrupts(e):
		t.exit, t.says = true, outcome{kind: leaves, catcher: e}
	default:
		t.says = outcome{kind: emits, catcher: e}
	}
	b.add(t)
}

// sidePath returns the nodes that only a non-interrupting event leads to, from
// e on. The net lets e fire again only when they are empty, so that a reminder
// sent twice is no fault, but one that runs into the main path is.
func (b *builder) sidePath(e *graph.Node) []*graph.Node {
	ordinary := func(n *graph.Node) []*graph.Node {
		return slices.DeleteFunc(successors(n), func(next *graph.Node) bool {
			return next.AttachedTo != nil && !interrupts(next)
		})
	}
	if b.main == nil {
		b.main = setOf(depthFirst(b.entries, ordinary))
	}
	shared := b.main
	if !shared[e.AttachedTo] {
		shared = setOf(depthFirst(append(slices.Clone(b.entries), e.AttachedTo), ordinary))
	}
	isShared := func(n *graph.Node) bool { return shared[n] }
	own := depthFirst([]*graph.Node{e}, func(n *graph.Node) []*graph.Node {
		return slices.DeleteFunc(successors(n), isShared)
	})
	// Other events that share the path take turns with e, unless they are joined to it.
	onPath := setOf(own)
	return depthFirst(own, func(n *graph.Node) []*graph.Node {
		if onPath[n] && (isJoin(n) || len(n.Out) == 0 && n.Kind == graph.EndEvent && len(n.Events) == 0) {
			return nil
		}
		return slices.DeleteFunc(predecessors(n), isShared)
	})
}

// addEventSubprocesses adds the triggers that come from outside. One that does
// not interrupt has a place in armed, which holds a token while it may still come.
func (b *builder) addEventSubprocesses(armed []int) {
	for _, p := range armed {
		start := b.places[p].node
		t := transition{node: start, in: []int{p}}
		b.add(t)
		t.step = Step{Action: Trigger, Element: start.ID}
		if firesOnce(start) {
			p = none
		}
		b.addCaught(t, start, p)
		b.escapable = b.escapable ||
			slices.ContainsFunc(b.phases(start.Parent)[0].moves, func(mv move) bool { return mv.kind == leaves })
	}
	var handling []int
	for _, sub := range b.node.EventSubprocesses {
		if interrupts(sub.Starts[0]) {
			handling = append(handling, b.placesOf(sub)...)
		}
	}
	for _, sub := range b.node.EventSubprocesses {
		if start := sub.Starts[0]; start.Interrupting && external(start) {
			b.escapes = append(b.escapes, b.add(transition{
				node: start, out: []int{b.first[sub]}, unless: handling, exit: true,
				step: Step{Action: Trigger, Element: start.ID},
			}))
		}
	}
	if adHoc := b.node.AdHoc; adHoc != nil && (adHoc.Completion != nil && !adHoc.KeepRemaining || b.node.Job != nil) {
		b.escapes = append(b.escapes, b.add(transition{node: b.node, exit: true, assumed: true}))
	}
}
