package soundness

import (
	"slices"

	"github.com/potok/potok/internal/graph"
)

// findLive marks the nodes that the explored runs reach.
func (c *checker) findLive() {
	c.live = map[*graph.Node]bool{}
	c.enliven(c.process.Root)
	for _, n := range c.nodes {
		if n.Compensation == nil {
			continue
		}
		if _, throw := c.compensates(n.Compensation.Outer()); throw != nil {
			c.live[n.CompensationBoundary] = true
			c.enliven(n.Compensation.Outer())
		}
	}
}

func (c *checker) enliven(n *graph.Node) {
	if c.live[n] {
		return
	}
	c.live[n] = true
	if n.Inner != nil {
		c.enliven(n.Inner)
	}
	s := c.scopes[n]
	if s == nil {
		return
	}
	marked := make([]bool, len(s.places))
	for i := range s.states {
		for _, p := range s.states[i].marking {
			marked[p] = true
		}
		for _, e := range s.states[i].edges {
			if len(e.in) > 1 {
				c.live[e.node] = true
			}
		}
	}
	for p, pl := range s.places {
		if marked[p] && pl.flow == nil && pl.node.Parent == n {
			c.enliven(pl.node)
		}
	}
}

// compensates returns the activity that the handler n undoes, and a live event
// that can ask for that. Whether the activity can have run by then is not checked.
func (c *checker) compensates(n *graph.Node) (undone, throw *graph.Node) {
	if !n.ForCompensation && !activity(n).ForCompensation && n.Kind != graph.EventSubprocess && len(n.In) > 0 {
		return nil, nil
	}
	for _, a := range c.nodes {
		if a.Compensation == nil || a.Compensation.Outer() != n || !c.live[a] {
			continue
		}
		for _, t := range c.nodes {
			if c.live[t] && !within(t, n) && undoes(t, a) {
				return a.Outer(), t
			}
		}
	}
	return nil, nil
}

// undoes reports whether the event t asks for the compensation of the activity a.
func undoes(t, a *graph.Node) bool {
	if t.Kind != graph.ThrowEvent && t.Kind != graph.EndEvent {
		return false
	}
	e := t.Event(graph.Compensate)
	switch {
	case e == nil && t.Event(graph.Cancel) == nil:
		return false
	case e != nil && e.Activity != nil:
		return within(a, e.Activity)
	case t.Parent.Kind == graph.EventSubprocess:
		return within(a.Parent, t.Parent.Parent)
	}
	return within(a.Parent, t.Parent)
}

// within reports whether n is outer or lies inside it.
func within(n, outer *graph.Node) bool {
	for n != nil && n != outer {
		n = n.Parent
	}
	return n != nil
}

// deadRegions returns the nodes of the live scope s that can never run, in
// groups that each begin with the node at which the trouble starts. Unless
// exact, it returns only those to which no flow leads from a start.
func (c *checker) deadRegions(s *scope, exact bool) (regions [][]*graph.Node) {
	drawn := map[*graph.Node]bool{}
	for _, p := range s.places {
		drawn[p.node] = true
	}
	dead := map[*graph.Node]bool{}
	for _, n := range s.node.Children {
		if c.live[n] || n.Event(graph.Compensate) != nil && n.Kind == graph.BoundaryEvent {
			continue
		}
		handler := activity(n).ForCompensation || n == s.node.Compensation
		dead[n] = exact || !drawn[n] && !handler
	}
	add := func(head *graph.Node) {
		region := depthFirst([]*graph.Node{head}, func(n *graph.Node) []*graph.Node {
			return slices.DeleteFunc(successors(n), func(next *graph.Node) bool { return !dead[next] })
		})
		for _, n := range region {
			dead[n] = false
		}
		regions = append(regions, region)
	}
	for _, n := range s.node.Children {
		fed := slices.ContainsFunc(n.In, func(f *graph.Flow) bool { return c.live[f.Source] })
		if dead[n] && (fed || len(n.In) == 0 && !dead[n.AttachedTo]) {
			add(n)
		}
	}
	for _, n := range s.node.Children { // loops that nothing leads into
		if dead[n] && n.AttachedTo == nil {
			add(n)
		}
	}
	return regions
}
