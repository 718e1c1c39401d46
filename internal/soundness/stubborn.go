package soundness

import "slices"

// reducer picks, in each marking, a stubborn set (Valmari): transitions that
// no sequence of the others can enable, disable or fail to commute with. To
// fire only those keeps every deadlock, every trap and every second token.
//
// It searches a graph of dependencies. Beside the transitions, the graph has a
// vertex for each place's producers, one for its consumers and one for all
// visible transitions, which keeps it as small as the net.
type reducer struct {
	*net
	m       marking
	round   int
	visited []int // the round in which each vertex was last reached
	index   []int // its position in stack
	stack   []int
	deps    []int // the dependencies of the vertices under way
	live    []int // the round in which a transition was last enabled and no exit
	found   []*transition
}

func newReducer(n *net) *reducer {
	size := len(n.transitions) + 2*len(n.places) + 1
	return &reducer{net: n, visited: make([]int, size), index: make([]int, size), live: make([]int, size)}
}

func (r *reducer) producersOf(p int) int { return len(r.transitions) + 2*p }
func (r *reducer) consumersOf(p int) int { return len(r.transitions) + 2*p + 1 }
func (r *reducer) allVisible() int       { return len(r.visited) - 1 }

func (r *reducer) begin(m marking, enabled []*transition) {
	r.m, r.stack, r.found = m, r.stack[:0], nil
	r.round++
	for _, t := range enabled {
		r.live[t.id] = r.round
	}
}

// smallest returns the part of enabled that lies in a minimal stubborn set.
func (r *reducer) smallest(m marking, enabled []*transition) []*transition {
	if len(m) == 1 || len(enabled) <= 1 {
		return enabled
	}
	r.begin(m, enabled)
	r.component(enabled[0].id)
	slices.SortFunc(r.found, func(a, b *transition) int { return a.id - b.id })
	return r.found
}

// component is Tarjan's search from v. It stops at the first strongly
// connected component that holds an enabled transition.
func (r *reducer) component(v int) (low int) {
	low = len(r.stack)
	r.visited[v], r.index[v] = r.round, low
	r.stack = append(r.stack, v)
	from := len(r.deps)
	r.depend(v)
	for i, to := from, len(r.deps); i < to && r.found == nil; i++ {
		if w := r.deps[i]; r.visited[w] != r.round {
			low = min(low, r.component(w))
		} else {
			low = min(low, r.index[w])
		}
	}
	r.deps = r.deps[:from]
	if r.found != nil || low < r.index[v] {
		return low
	}
	for _, w := range r.stack[low:] {
		r.index[w] = len(r.visited)
		if r.live[w] == r.round {
			r.found = append(r.found, r.transitions[w])
		}
	}
	r.stack = r.stack[:low]
	return len(r.visited)
}

// including returns the part of enabled that lies in a stubborn set with t.
func (r *reducer) including(t *transition, m marking, enabled []*transition) []*transition {
	r.begin(m, enabled)
	for r.deps = append(r.deps, t.id); len(r.deps) > 0; {
		v := r.deps[len(r.deps)-1]
		r.deps = r.deps[:len(r.deps)-1]
		if r.visited[v] != r.round {
			r.visited[v] = r.round
			r.depend(v)
		}
	}
	return slices.DeleteFunc(slices.Clone(enabled), func(t *transition) bool { return r.visited[t.id] != r.round })
}

// depend appends to deps what must be in a stubborn set with v.
func (r *reducer) depend(v int) {
	switch k := v - len(r.transitions); {
	case k < 0 && r.enabled(r.transitions[v], r.m):
		r.conflicts(r.transitions[v])
	case k < 0:
		r.enablers(r.transitions[v])
	case v == r.allVisible():
		r.need(r.visible)
	case k%2 == 0:
		r.need(r.places[k/2].producers)
	default:
		r.need(r.places[k/2].consumers)
	}
}

func (r *reducer) need(list []*transition) {
	for _, t := range list {
		r.deps = append(r.deps, t.id)
	}
}

// conflicts adds whatever does not commute with the enabled transition t.
func (r *reducer) conflicts(t *transition) {
	if len(r.visible) > 0 && (t.exit || t.says.kind == emits) {
		r.deps = append(r.deps, r.allVisible())
	}
	if t.exit {
		return
	}
	for _, p := range t.in {
		r.deps = append(r.deps, r.consumersOf(p))
		// A token must not move on while a second one could still catch up.
		if !r.places[p].quiet {
			r.deps = append(r.deps, r.producersOf(p))
		}
		r.need(r.places[p].watchers)
	}
	for _, p := range t.unless {
		r.deps = append(r.deps, r.producersOf(p))
	}
	for _, p := range t.out {
		if !t.stays || p != t.out[0] {
			r.need(r.places[p].inhibited)
		}
	}
	if t.join != nil {
		for _, p := range r.m {
			if t.join.feeds[r.places[p].node] != nil {
				r.deps = append(r.deps, r.consumersOf(p))
			}
		}
	}
}

// enablers adds transitions of which one must fire before t can.
func (r *reducer) enablers(t *transition) {
	if t.join == nil {
		if p := firstEmpty(t.in, r.m); p != none {
			r.deps = append(r.deps, r.producersOf(p))
		} else {
			r.deps = append(r.deps, r.consumersOf(t.unless[slices.IndexFunc(t.unless, r.m.has)]))
		}
		return
	}
	inputs := t.in
	if p := r.awaited(t, r.m); p != none {
		r.deps = append(r.deps, r.consumersOf(p))
		if inputs = t.join.feeds[r.places[p].node]; t.join.byCount && firstEmpty(inputs, r.m) == none {
			inputs = []int{firstEmpty(t.in, r.m)}
		}
	}
	for _, p := range inputs {
		r.deps = append(r.deps, r.producersOf(p))
	}
}
