package graph

import (
	"slices"
	"strings"

	"github.com/potok/potok/internal/lang/expr"
)

// checkLoops refuses a cycle that a token can neither wait in nor leave. It
// warns of one that has a way out, if nothing in it can change the choice.
func (c *compiler) checkLoops() {
	var instant, inert []*Node
	passes, changes := map[*Node]bool{}, map[*Node]bool{}
	for _, n := range slices.Backward(c.nodes) { // children before their scope
		passes[n], changes[n] = n.neverWaits(), n.mayChangeVariables()
		for _, child := range n.Children {
			passes[n], changes[n] = passes[n] && passes[child], changes[n] || changes[child]
		}
	}
	for _, n := range c.nodes {
		if passes[n] && (!changes[n] || !n.canBeInterrupted()) {
			instant = append(instant, n)
		}
		if passes[n] && !changes[n] && n.Kind != CallActivity {
			inert = append(inert, n)
		}
	}
	trapped := endless(instant, false)
	for _, cycle := range cycles(instant, trapped) {
		c.fail(c.elements[cycle[0]], codeEndlessLoop,
			"the loop %s never waits and has no way out; add a gateway that leaves it, or a task or timer that waits",
			route(cycle))
	}
	inert = slices.DeleteFunc(inert, func(n *Node) bool { return trapped[n] })
	for _, cycle := range cycles(inert, endless(inert, true)) {
		c.warn(c.elements[cycle[0]],
			codeEndlessLoop, "nothing in the loop %s waits or changes a variable, so a token that goes round once "+
				"never leaves; add a task or timer", route(cycle))
	}
}

// neverWaits reports whether a token passes n within one step, its children aside.
func (n *Node) neverWaits() bool {
	waits := n.AsyncBefore || n.AsyncAfter || n.Job != nil || n.Outer() != n ||
		slices.ContainsFunc(n.actions(), func(a Action) bool { return a.Job != nil })
	switch n.Kind {
	case Task, Subprocess, ExclusiveGateway, InclusiveGateway:
		return !waits
	case ParallelGateway: // a join may wait; the limit on a step catches what it hides
		return !waits && len(n.In) < 2
	case StartEvent:
		return !waits && n.Parent.Kind != EventSubprocess
	case CatchEvent, ThrowEvent, EndEvent:
		return !waits && len(n.Events) == 0
	case CallActivity:
		return !waits && n.callsItself()
	}
	return false
}

func (n *Node) callsItself() bool {
	if n.Call == nil || n.Call.Job != nil || n.Call.Ref.Binding >= ByVersion || n.Call.Ref.Tenant != nil {
		return false
	}
	id, literal := n.Call.Ref.ID.(expr.Constant)
	return literal && id.Value.String() == n.Process.ID
}

// actions returns the listeners of n and of the flows that leave it.
func (n *Node) actions() []Action {
	all := slices.Concat(n.StartListeners, n.EndListeners)
	for _, f := range n.Out {
		all = append(all, f.Listeners...)
	}
	return all
}

func (n *Node) mayChangeVariables() bool {
	return n.Script != nil || n.Decision != nil || len(n.Inputs)+len(n.Outputs)+len(n.actions()) > 0
}

// canBeInterrupted reports whether an event handler might take a token away from n.
func (n *Node) canBeInterrupted() bool {
	for ; n != nil; n = n.Parent {
		if len(n.Boundaries)+len(n.EventSubprocesses) > 0 {
			return true
		}
	}
	return false
}

// step is a way on from a node. A sure one is taken whatever the variables are.
type step struct {
	to   *Node
	sure bool
}

func (n *Node) steps() (steps []step) {
	if n.Kind == CallActivity {
		for _, start := range n.Process.Root.Starts {
			steps = append(steps, step{start, true})
		}
		return steps
	}
	for _, f := range n.Out {
		steps = append(steps, step{f.Target, f.Condition == nil && f != n.Default && n.Kind != ExclusiveGateway})
	}
	return steps
}

// endless returns the nodes from which a token must, or with may set can, run
// for ever among the given ones. It drops nodes until all that remain lead on.
func endless(nodes []*Node, may bool) map[*Node]bool {
	type state struct {
		sure, others int // steps to nodes that remain, and to ones that do not
		before       []step
	}
	remain, states := map[*Node]bool{}, map[*Node]*state{}
	for _, n := range nodes {
		remain[n], states[n] = true, &state{}
	}
	for _, n := range nodes {
		for _, s := range n.steps() {
			if !remain[s.to] {
				states[n].others++
				continue
			}
			states[s.to].before = append(states[s.to].before, step{n, s.sure || may})
			if s.sure || may {
				states[n].sure++
			}
		}
	}
	var dropped []*Node
	drop := func(n *Node) {
		if remain[n] {
			delete(remain, n)
			dropped = append(dropped, n)
		}
	}
	for _, n := range nodes {
		if s := states[n]; s.sure == 0 && (s.others > 0 || len(n.Out) == 0 || n.Kind == CallActivity) {
			drop(n)
		}
	}
	for i := 0; i < len(dropped); i++ {
		for _, from := range states[dropped[i]].before {
			if s := states[from.to]; from.sure {
				s.sure--
			}
			if states[from.to].sure == 0 {
				drop(from.to)
			}
		}
	}
	return remain
}

// cycles returns one cycle for each group of the nodes in which following the
// flows comes back round. Each node in remain has a step to another.
func cycles(nodes []*Node, remain map[*Node]bool) (found [][]*Node) {
	seen := map[*Node]bool{}
	for _, n := range nodes {
		var path []*Node
		for remain[n] && !seen[n] {
			seen[n], path = true, append(path, n)
			steps := n.steps()
			n = steps[slices.IndexFunc(steps, func(s step) bool { return remain[s.to] })].to
		}
		if i := slices.Index(path, n); i >= 0 {
			found = append(found, path[i:])
		}
	}
	return found
}

func route(cycle []*Node) string {
	var ids []string
	for _, n := range cycle {
		ids = append(ids, n.ID)
	}
	return strings.Join(append(ids, ids[0]), " → ")
}
