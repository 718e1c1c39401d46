package soundness

import (
	"encoding/binary"
	"slices"

	"github.com/potok/potok/internal/graph"
)

// scope is a process or subprocess, with all that the check learns of it.
type scope struct {
	node *graph.Node
	net
	space
	summary []phase
	// escapable says that an event from outside, or a completion condition,
	// can end the scope whatever its tokens do.
	escapable bool
	// partial says that some of the scope's behaviour is missing from space.
	partial bool
}

// net is the Petri net of one scope. It is meant to be safe: a second token on
// a place is a finding, and the search goes no further that way.
type net struct {
	places      []place
	transitions []*transition
	starts      []marking
	escapes     []*transition // the exits that need no token
	// visible are the transitions whose order the scope around can observe.
	// It is empty unless some transition emits.
	visible []*transition
}

// place holds a token that has reached node and not yet left it.
type place struct {
	node *graph.Node
	flow *graph.Flow // at a join, the flow that the token came by
	// quiet says that no step follows, so that a second token does no harm.
	quiet bool
	// stuck is the trap in which the subprocess node is caught.
	stuck *trap

	producers, consumers []*transition
	watchers             []*transition // inclusive joins that may wait for this token
	inhibited            []*transition // those that need the place empty
}

type transition struct {
	id      int
	node    *graph.Node
	in, out []int
	unless  []int          // places that must be empty
	join    *inclusiveJoin // if set, any marked ones of in will do

	// exit drops every other token of the scope. The search only notes that an
	// exit is possible and goes on without it, so exits conflict with nothing.
	exit bool
	// says is what the scope around sees, and hears what the subprocess node did.
	says, hears outcome
	// stays says that node is still active afterwards, with its token on out[0].
	stays bool

	step Step // without an Action, the transition is bookkeeping
	// assumed marks a move that the diagram allows but that a scenario cannot
	// bring about, such as a timer on a task that never waits. Runs avoid it.
	assumed bool
}

// inclusiveJoin is what decides whether an inclusive join may fire.
type inclusiveJoin struct {
	// feeds gives the join's inputs that a token at each node can still reach.
	feeds map[*graph.Node][]int
	// arrives is the same without the paths of non-interrupting events, which
	// the token itself does not travel.
	arrives map[*graph.Node][]int
	byCount bool
}

// outcome is something that a scope does, as the scope around it sees it.
type outcome struct {
	kind    outcomeKind
	catcher *graph.Node // of leaves and emits; nil if the error leaves the process
	trap    *trap       // of sticks
}

type outcomeKind uint8

const (
	silent    outcomeKind = iota
	completes             // also by a terminate end event
	leaves                // throws something that ends it
	emits                 // throws something and goes on
	sticks                // enters a trap
	unexplored
)

// marking lists the places that hold a token, in ascending order.
type marking []int

func (m marking) has(p int) bool {
	_, found := slices.BinarySearch(m, p)
	return found
}

func (m marking) key(buf []byte) []byte {
	for _, p := range m {
		buf = binary.AppendUvarint(buf, uint64(p))
	}
	return buf
}

const none = -1

func (n *net) enabled(t *transition, m marking) bool {
	if t.join != nil {
		return slices.ContainsFunc(t.in, m.has) && n.awaited(t, m) == none
	}
	return firstEmpty(t.in, m) == none && !slices.ContainsFunc(t.unless, m.has)
}

func firstEmpty(places []int, m marking) int {
	for _, p := range places {
		if !m.has(p) {
			return p
		}
	}
	return none
}

// awaited returns the first marked place for whose token the inclusive join t
// has to wait, or none.
func (n *net) awaited(t *transition, m marking) int {
	if firstEmpty(t.in, m) == none {
		return none
	}
	for _, p := range m {
		// BPMN does not wait for a token that could also arrive by a flow that
		// has one already: it belongs to the next firing.
		at := n.places[p].node
		if inputs := t.join.feeds[at]; len(inputs) > 0 &&
			(t.join.byCount || firstEmpty(inputs, m) != none && !slices.ContainsFunc(t.join.arrives[at], m.has)) {
			return p
		}
	}
	return none
}

// fire returns the marking after t, and the place that got a second token or none.
func (n *net) fire(t *transition, m marking) (next marking, doubled int) {
	next, doubled = make(marking, 0, len(m)+len(t.out)), none
	if !t.exit {
		for _, p := range m {
			if !marking(t.in).has(p) {
				next = append(next, p)
			}
		}
	}
	for _, p := range t.out {
		if i, found := slices.BinarySearch(next, p); !found {
			next = slices.Insert(next, i, p)
		} else if !n.places[p].quiet {
			doubled = p
		}
	}
	return next, doubled
}

// allEnabled appends to list the transitions that take a token and can fire in m.
func (n *net) allEnabled(m marking, list []*transition) []*transition {
	for _, p := range m {
		for _, t := range n.places[p].consumers {
			if t.in[slices.IndexFunc(t.in, m.has)] == p && n.enabled(t, m) {
				list = append(list, t)
			}
		}
	}
	return list
}
