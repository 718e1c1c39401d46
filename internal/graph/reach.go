package graph

import "slices"

// Upstream returns the nodes from which a token can arrive by one of the flows,
// which share a target, without first passing that target. Conditions are
// ignored, and an activity leads to wherever its boundary events do. Inclusive
// joins are decided by it.
func Upstream(flows ...*Flow) map[*Node]bool { return upstream(flows, true) }

// Leading is Upstream for a token itself. It does not cross a non-interrupting
// boundary event, which makes a new token and leaves the old one where it is.
func Leading(flows ...*Flow) map[*Node]bool { return upstream(flows, false) }

func upstream(flows []*Flow, offspring bool) map[*Node]bool {
	seen := map[*Node]bool{}
	var todo []*Node
	for _, f := range flows {
		todo = append(todo, f.Source)
	}
	for len(todo) > 0 {
		n := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if n == nil || n == flows[0].Target || seen[n] {
			continue
		}
		seen[n] = true
		if offspring || n.Interrupting {
			todo = append(todo, n.AttachedTo)
		}
		for _, in := range n.In {
			todo = append(todo, in.Source)
		}
	}
	return seen
}

// Upstream returns the nodes from which a token can arrive by f.
func (f *Flow) Upstream() map[*Node]bool { return Upstream(f) }

// Watches reports whether a conditional event of p may read the variable.
func (p *Process) Watches(name string) bool {
	p.conditionsOnce.Do(func() {
		for _, n := range p.Nodes {
			if e := n.Event(Conditional); e != nil {
				p.conditions = append(p.conditions, e)
			}
		}
	})
	return slices.ContainsFunc(p.conditions, func(e *Event) bool { return e.Watches(name) })
}

// Watches reports whether a change to the variable concerns a conditional event.
func (e *Event) Watches(name string) bool {
	if len(e.Watch) > 0 {
		return slices.Contains(e.Watch, name)
	}
	names, known := e.Condition.Reads()
	return e.WatchAll || !known || slices.Contains(names, name)
}
