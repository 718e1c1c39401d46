package soundness

import (
	"container/heap"
	"slices"

	"github.com/potok/potok/internal/graph"
)

// path is a sequence of transitions in one scope.
type path struct {
	*scope
	start marking
	moves []*transition
}

// assumedCost is the number of steps by which a run would rather grow than
// take an assumed one.
const assumedCost = 1000

// position is a state, and how far a search has come through what it must see.
type position struct{ state, seen int }

type arrival struct {
	position
	cost int
	by   *transition
	from *arrival
}

type arrivals []*arrival

func (q arrivals) Len() int           { return len(q) }
func (q arrivals) Less(i, j int) bool { return q[i].cost < q[j].cost }
func (q arrivals) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *arrivals) Push(x any)        { *q = append(*q, x.(*arrival)) }
func (q *arrivals) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// shortest returns the cheapest path to a position that satisfies goal, or nil.
// advance says how an edge changes seen, or gives none to forbid the edge.
func (s *scope) shortest(goal func(st *state, seen int) bool, advance func(t *transition, seen int) int) *path {
	var queue arrivals
	for _, root := range s.roots {
		queue = append(queue, &arrival{position: position{state: root}})
	}
	done := map[position]bool{}
	for len(queue) > 0 {
		at := heap.Pop(&queue).(*arrival)
		if done[at.position] {
			continue
		}
		done[at.position] = true
		st := &s.states[at.state]
		if goal(st, at.seen) {
			p := &path{scope: s}
			for ; at.from != nil; at = at.from {
				p.moves = append(p.moves, at.by)
			}
			slices.Reverse(p.moves)
			p.start = s.states[at.state].marking
			return p
		}
		edges := st.edges
		if o, ok := st.outcome(); ok {
			edges = append(slices.Clip(edges), edge{&transition{says: o}, at.state})
		}
		for _, e := range edges {
			next := &arrival{position{e.to, advance(e.transition, at.seen)}, at.cost + 1, e.transition, at}
			if e.assumed {
				next.cost += assumedCost
			}
			if next.seen != none && !done[next.position] {
				heap.Push(&queue, next)
			}
		}
	}
	return nil
}

// to returns the shortest path to a state that satisfies goal, or nil.
func (s *scope) to(goal func(*state) bool) *path {
	return s.shortest(func(st *state, _ int) bool { return goal(st) }, func(*transition, int) int { return 0 })
}

// saying returns the shortest path that the scope around sees as word.
func (s *scope) saying(word []outcome) *path {
	return s.shortest(func(_ *state, seen int) bool { return seen == len(word) }, func(t *transition, seen int) int {
		switch {
		case t.says == word[seen]:
			return seen + 1
		case t.says.kind == silent:
			return seen
		}
		return none
	})
}

// causes returns p without the moves that its last move, and the tokens on
// needed before that move, do not depend on. It also returns the move at which
// the paths of those tokens last parted, if there is one.
func (p *path) causes(needed ...int) (cut *path, fork *transition) {
	before := make([]marking, len(p.moves))
	m := p.start
	for i, t := range p.moves {
		before[i] = m
		m, _ = p.fire(t, m)
	}
	need := setOf(needed)
	cut = &path{scope: p.scope, start: p.start}
	for i, t := range slices.Backward(p.moves) {
		gives := 0
		for _, q := range t.out {
			if need[q] && i < len(p.moves)-1 {
				gives++
				delete(need, q)
			}
		}
		if gives == 0 && i < len(p.moves)-1 {
			continue
		}
		if gives > 1 && len(need) == 0 && fork == nil {
			fork = t
		}
		for _, q := range t.in {
			if before[i].has(q) {
				need[q] = true
			}
		}
		cut.moves = append(cut.moves, t)
	}
	slices.Reverse(cut.moves)
	m = cut.start
	for _, t := range cut.moves {
		if !p.enabled(t, m) {
			return p, fork // an inclusive join needs some token out of the way
		}
		m, _ = p.fire(t, m)
	}
	return cut, fork
}

// visit is one stay of a token in a subprocess.
type visit struct {
	scope    *scope
	word     []outcome
	segments [][]Step // the steps inside that lead to each outcome of word
}

// steps spells p out, with what happens inside its subprocesses. The result is
// cut after each move that the scope around sees.
func (c *checker) steps(p *path) [][]Step {
	visits, current := make([]*visit, len(p.moves)), map[int]*visit{}
	for i, t := range p.moves {
		if len(t.in) != 1 || c.scopes[activity(t.node)] == nil || t.hears.kind == silent && t.step.Action == Pass {
			continue
		}
		v := current[t.in[0]]
		if v == nil {
			v = &visit{scope: c.scopes[activity(t.node)]}
		}
		delete(current, t.in[0])
		if t.stays && t.hears.kind != completes {
			current[t.out[0]] = v
		}
		if visits[i] = v; t.hears.kind != silent {
			v.word = append(v.word, t.hears)
		}
	}
	segments := [][]Step{nil}
	for i, t := range p.moves {
		last := &segments[len(segments)-1]
		if v := visits[i]; v != nil {
			if v.segments == nil {
				*last = append(*last, Step{Action: Enter, Element: v.scope.node.ID})
				v.segments = c.steps(v.scope.saying(v.word))
			}
			if t.hears.kind != silent {
				*last, v.segments = append(*last, v.segments[0]...), v.segments[1:]
			}
		}
		switch {
		case t.step.Action == Pass && t.node.Kind == graph.StartEvent:
			segments[0] = slices.Insert(segments[0], 0, t.step)
		case t.step.Action != "":
			*last = append(*last, t.step)
		}
		if t.says.kind != silent {
			segments = append(segments, nil)
		}
	}
	return segments
}

// run returns the steps from the start of the process to the end of p.
func (c *checker) run(p *path) []Step {
	var steps []Step
	if n := p.node; n.Parent != nil {
		steps = append(c.runTo(n.Outer()), Step{Action: Enter, Element: n.ID})
	}
	return append(steps, slices.Concat(c.steps(p)...)...)
}

// runTo returns the steps that bring a token to the live node n.
func (c *checker) runTo(n *graph.Node) []Step {
	if undone, throw := c.compensates(n); throw != nil {
		return c.runToUndo(undone, throw)
	}
	s := c.scopes[n.Parent]
	var next *transition
	p := s.to(func(st *state) bool {
		for _, q := range st.marking {
			if s.places[q].node != n {
				continue
			}
			next = &transition{in: []int{q}, node: n.Parent}
			if !isJoin(n) {
				return true
			}
			if t := s.places[q].consumers[0]; s.enabled(t, st.marking) {
				next.in, next.join = t.in, t.join
				return true
			}
		}
		return false
	})
	p.moves = append(p.moves, next)
	p, _ = p.causes()
	p.moves = p.moves[:len(p.moves)-1]
	return c.run(p)
}

// runToUndo returns steps that complete the activity undone and then reach
// throw. If the two are in different scopes, it only reaches throw.
func (c *checker) runToUndo(undone, throw *graph.Node) []Step {
	s := c.scopes[throw.Parent]
	p := s.shortest(func(_ *state, seen int) bool { return seen == 2 }, func(t *transition, seen int) int {
		if t.step.Action == Pass && t.node == [...]*graph.Node{undone, throw}[seen] {
			return seen + 1
		}
		return seen
	})
	if p == nil {
		return append(c.runTo(throw), Step{Action: Pass, Element: throw.ID})
	}
	return c.run(p)
}
