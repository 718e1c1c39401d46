package soundness

import "slices"

// maxPhases bounds the automaton of one scope.
const maxPhases = 64

// phase is a state of the automaton that stands for a subprocess in the net
// around it. A subprocess that is sound and emits nothing has just one.
type phase struct {
	moves []move
	stuck *trap
}

type move struct {
	outcome
	next int // the phase after emits or sticks
}

// summarise builds s.summary by the subset construction: a phase is the set of
// states in which s may be after some sequence of outcomes.
func (c *checker) summarise(s *scope) {
	type subset struct {
		states marking
		stuck  *trap
	}
	if s.node.Parent == nil {
		return
	}
	subsets := []subset{{states: s.closure(s.roots)}}
	for k := 0; k < len(subsets); k++ {
		from := subsets[k]
		ph := phase{stuck: from.stuck}
		outcomes, targets := s.outcomes(from.states)
		for _, o := range outcomes {
			mv := move{outcome: o}
			if o.kind == sticks && from.stuck != nil {
				continue
			}
			if o.kind == emits || o.kind == sticks {
				to := subset{s.closure(targets[o]), from.stuck}
				if o.kind == sticks {
					to.stuck = o.trap
				}
				mv.next = slices.IndexFunc(subsets, func(old subset) bool {
					return old.stuck == to.stuck && slices.Equal(old.states, to.states)
				})
				if mv.next < 0 && (len(subsets) == maxPhases || o.kind == emits && c.expired()) {
					s.partial = true
					continue
				}
				if mv.next < 0 {
					mv.next, subsets = len(subsets), append(subsets, to)
				}
			}
			ph.moves = append(ph.moves, mv)
		}
		s.summary = append(s.summary, ph)
	}
	for i, ph := range s.summary {
		// What was not explored may be a way out, so nothing around may count as stuck on it.
		if ph.stuck == nil && (s.partial || len(ph.moves) == 0) {
			s.summary[i].moves = append(ph.moves, move{outcome: outcome{kind: unexplored}})
		}
	}
}

// outcomes returns what can happen in the given states, and where each leads.
func (s *scope) outcomes(states []int) (list []outcome, targets map[outcome][]int) {
	targets = map[outcome][]int{}
	add := func(o outcome, to int) {
		if targets[o] == nil {
			list = append(list, o)
		}
		targets[o] = append(targets[o], to)
	}
	for _, i := range states {
		st := &s.states[i]
		if o, ok := st.outcome(); ok {
			add(o, i)
		}
		for _, e := range st.edges {
			if e.says.kind != silent {
				add(e.says, e.to)
			}
		}
	}
	return list, targets
}

// outcome returns what the scope around sees of the state itself.
func (st *state) outcome() (outcome, bool) {
	if st.trap != nil && !st.trap.escapable {
		return outcome{kind: sticks, trap: st.trap}, true
	}
	return outcome{kind: completes}, len(st.marking) == 0
}

// closure returns, in order, the states that from leads to unseen.
func (s *scope) closure(from []int) (states []int) {
	seen := make([]bool, len(s.states))
	add := func(i int) {
		if !seen[i] {
			seen[i], states = true, append(states, i)
		}
	}
	for _, i := range from {
		add(i)
	}
	for k := 0; k < len(states); k++ {
		for _, e := range s.states[states[k]].edges {
			if e.says.kind == silent {
				add(e.to)
			}
		}
	}
	slices.Sort(states)
	return states
}
