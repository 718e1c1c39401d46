package soundness

import (
	"slices"

	"github.com/potok/potok/internal/graph"
)

const (
	// maxSize bounds the memory of one scope, counted in tokens and edges over
	// all its states.
	maxSize = 2_000_000
	// afterFault is the number of states explored after a scope's first fault,
	// in search of other faults and of shorter runs.
	afterFault = 1500
	// maxFaults is the number of traps, and of doubled places, kept for a scope.
	maxFaults = 16
)

// space is the explored part of a net's states.
type space struct {
	states  []state
	roots   []int // the states of net.starts
	traps   []*trap
	doubles []double
}

type state struct {
	marking marking
	edges   []edge
	trap    *trap
	doubles bool // some transition would put a second token on a place

	index, low int // Tarjan's; index is 0 before the visit and none after it
}

type edge struct {
	*transition
	to int
}

// trap is a set of states that the scope can neither leave nor end in.
type trap struct {
	scope *scope
	// inner is the trap of a subprocess, if that is what holds the scope up.
	inner *trap
	// Otherwise either a join waits for ever, or tokens go round a loop.
	join *graph.Node
	loop []*graph.Node
	// escapable says that an event subprocess or a completion condition can
	// still end it.
	escapable bool
}

// double is a transition that puts a second token on a place.
type double struct {
	*transition
	place int
}

// explorer is a depth-first search that finds strongly connected components
// as it goes, so that it meets a fault early even in a vast space.
type explorer struct {
	*checker
	*scope
	reducer *reducer
	known   map[string]int
	pending []int // states that an exit leads to
	stack   []int
	visits  int
	size    int
	limit   int // the number of visits at which to stop, once there is a fault
	key     []byte
	ready   []*transition
}

func (c *checker) explore(s *scope) {
	x := &explorer{checker: c, scope: s, reducer: newReducer(&s.net), known: map[string]int{}}
	for _, m := range s.starts {
		s.roots = append(s.roots, x.intern(m))
	}
	for x.pending = slices.Clone(s.roots); len(x.pending) > 0; x.pending = x.pending[1:] {
		if s.states[x.pending[0]].index == 0 && !x.search(x.pending[0]) {
			s.partial = true
			return
		}
	}
}

func (x *explorer) intern(m marking) int {
	x.key = m.key(x.key[:0])
	i, ok := x.known[string(x.key)]
	if !ok {
		i = len(x.scope.states)
		x.known[string(x.key)] = i
		x.scope.states = append(x.scope.states, state{marking: m})
		x.size += len(m) + 16
	}
	return i
}

// search visits all that root leads to without an exit, and returns false if
// it had to stop.
func (x *explorer) search(root int) bool {
	type frame struct{ state, next int }
	x.visit(root)
	for path := []frame{{state: root}}; len(path) > 0; {
		top := &path[len(path)-1]
		s := &x.scope.states[top.state]
		if top.next == len(s.edges) {
			if s.low < s.index {
				parent := &x.scope.states[path[len(path)-2].state]
				parent.low = min(parent.low, s.low)
			} else if !x.closeComponent(top.state) {
				continue
			}
			path = path[:len(path)-1]
			continue
		}
		e := s.edges[top.next]
		top.next++
		switch to := &x.scope.states[e.to]; {
		case e.exit || to.index == none:
		case to.index > 0:
			s.low = min(s.low, to.index)
		case x.visits == x.limit || x.size > maxSize || x.visits%16 == 0 && x.expired():
			return false
		default:
			x.visit(e.to)
			path = append(path, frame{state: e.to})
		}
	}
	return true
}

// visit gives a state its edges: every exit, and a stubborn set of the rest.
func (x *explorer) visit(i int) {
	x.visits++
	s := &x.scope.states[i]
	s.index, s.low = x.visits, x.visits
	x.stack = append(x.stack, i)
	m := s.marking
	x.ready = x.allEnabled(m, x.ready[:0])
	for _, t := range x.escapes {
		if len(m) > 0 && x.enabled(t, m) {
			x.ready = append(x.ready, t)
		}
	}
	for _, t := range x.ready {
		if t.exit {
			x.follow(i, t)
		}
	}
	for _, t := range x.reducer.smallest(m, slices.DeleteFunc(x.ready, isExit)) {
		x.follow(i, t)
	}
}

func isExit(t *transition) bool { return t.exit }

func (x *explorer) follow(i int, t *transition) {
	next, doubled := x.fire(t, x.scope.states[i].marking)
	if doubled != none {
		x.scope.states[i].doubles, x.scope.partial = true, true
		if len(x.doubles) < maxFaults &&
			!slices.ContainsFunc(x.doubles, func(d double) bool { return d.transition == t }) {
			x.doubles = append(x.doubles, double{t, doubled})
		}
		x.fault()
		return
	}
	to := x.intern(next)
	x.scope.states[i].edges = append(x.scope.states[i].edges, edge{t, to})
	x.size += 2
	if t.exit && x.scope.states[to].index == 0 {
		x.pending = append(x.pending, to)
	}
}

func (x *explorer) fault() {
	if x.limit == 0 {
		x.limit = x.visits + afterFault
	}
}

// closeComponent ends the component whose first state is root. If nothing
// leaves it and the reduction has passed over some transition all the way
// round, it gives root more edges instead, and returns false.
func (x *explorer) closeComponent(root int) bool {
	from := len(x.stack) - 1
	for x.stack[from] != root {
		from--
	}
	states, members := x.scope.states, x.stack[from:]
	closed, exits := true, false
	for _, i := range members {
		closed = closed && !states[i].doubles
		for _, e := range states[i].edges {
			closed = closed && (e.exit || states[e.to].index != none)
			exits = exits || e.exit && len(e.in) > 0
		}
	}
	if m := states[root].marking; closed && len(m) > 0 {
		fired := map[*transition]bool{}
		for _, i := range members {
			for _, e := range states[i].edges {
				fired[e.transition] = true
			}
		}
		enabled := slices.DeleteFunc(x.allEnabled(m, nil), isExit)
		if k := slices.IndexFunc(enabled, func(t *transition) bool { return !fired[t] }); k >= 0 {
			for _, t := range x.reducer.including(enabled[k], m, enabled) {
				if !slices.ContainsFunc(x.scope.states[root].edges, func(e edge) bool { return e.transition == t }) {
					x.follow(root, t)
				}
			}
			return false
		}
		if !exits {
			x.addTrap(members)
		}
	}
	for _, i := range members {
		states[i].index = none
	}
	x.stack = x.stack[:from]
	return true
}

// addTrap records that the given states form a trap. Traps with one cause are one.
func (x *explorer) addTrap(members []int) {
	root := &x.scope.states[members[0]]
	found := &trap{scope: x.scope}
	found.escapable = x.escapable || slices.ContainsFunc(root.edges, func(e edge) bool { return e.exit })
	for _, p := range root.marking {
		if found.inner == nil {
			found.inner = x.places[p].stuck
		}
	}
	if found.inner == nil {
		if found.loop = x.loopOf(members); found.loop == nil {
			found.join = x.firstJoin(root.marking)
		}
	}
	k := slices.IndexFunc(x.traps, func(t *trap) bool {
		return t.inner == found.inner && t.join == found.join && slices.Equal(t.loop, found.loop) &&
			t.escapable == found.escapable
	})
	switch {
	case k >= 0:
		found = x.traps[k]
	case len(x.traps) < maxFaults:
		x.traps = append(x.traps, found)
	default:
		x.scope.partial = true
		return
	}
	for _, i := range members {
		x.scope.states[i].trap = found
	}
	x.fault()
}

// loopOf returns the nodes that fire within a component, in the order of the net.
func (x *explorer) loopOf(members []int) (nodes []*graph.Node) {
	var places []int
	for _, i := range members {
		for _, e := range x.scope.states[i].edges {
			if !e.exit {
				places = append(places, e.in[0])
			}
		}
	}
	slices.Sort(places)
	for _, p := range places {
		nodes = append(nodes, x.places[p].node)
	}
	return slices.Compact(nodes)
}

// firstJoin returns a node with a token in the dead marking m that is not
// merely waiting for another such node.
func (x *explorer) firstJoin(m marking) *graph.Node {
	var waiting []*graph.Node
	for _, p := range m {
		waiting = append(waiting, x.places[p].node)
	}
	waiting = slices.Compact(waiting)
	for _, n := range waiting[:len(waiting)-1] {
		if x.expired() {
			break
		}
		if !slices.ContainsFunc(n.In, func(f *graph.Flow) bool {
			upstream := f.Upstream()
			return slices.ContainsFunc(waiting, func(other *graph.Node) bool { return upstream[other] })
		}) {
			return n
		}
	}
	return waiting[len(waiting)-1]
}
