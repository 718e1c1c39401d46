package soundness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/graph"
)

// maxFindings is the number of findings of one code kept for a process.
const maxFindings = 50

// report turns what the search found into findings.
func (c *checker) report() {
	c.findLive()
	var scopes []*scope
	for _, n := range append([]*graph.Node{c.process.Root}, c.nodes...) {
		if s := c.scopes[n]; s != nil && c.live[n] {
			scopes = append(scopes, s)
		}
	}
	for _, s := range scopes {
		// The trap of a subprocess counts only if nothing around it is a way out.
		if _, throw := c.compensates(s.node.Outer()); s.node.Parent == nil || throw != nil {
			for _, t := range s.traps {
				if !t.escapable && c.wanted(Deadlock) {
					c.reportTrap(t, Deadlock)
				}
			}
		}
		c.reportDoubles(s)
	}
	exact := !c.partial && !c.unsound()
	for _, s := range scopes {
		for _, t := range s.traps {
			if exact && t.join != nil && c.wanted(StalledJoin) {
				c.reportTrap(t, StalledJoin)
			}
		}
		for _, region := range c.deadRegions(s, exact) {
			c.add(DeadElement, region, nil, deadMessage(region))
		}
	}
	for _, n := range c.nodes {
		if c.live[n] {
			c.warn(n)
		}
	}
}

// wanted reports whether there is room and time for another finding. The one
// that decides the verdict is always wanted.
func (c *checker) wanted(code Code) bool {
	return code.Unsound() && !c.unsound() || c.count(code) < maxFindings && !c.late()
}

func (c *checker) count(code Code) (n int) {
	for _, f := range c.findings {
		if f.Code == code {
			n++
		}
	}
	return n
}

func (c *checker) add(code Code, nodes []*graph.Node, run []Step, message string) {
	f := Finding{Code: code, Process: c.process.ID, Line: nodes[0].Line, Message: message, Run: run}
	seen := map[string]bool{}
	for _, n := range nodes {
		if id := activity(n).ID; !seen[id] {
			seen[id], f.Elements = true, append(f.Elements, id)
		}
	}
	same := slices.IndexFunc(c.findings, func(old Finding) bool { return old.Code == code && old.Elements[0] == f.Elements[0] })
	switch {
	case same < 0 && c.count(code) < maxFindings:
		c.findings = append(c.findings, f)
	case same >= 0 && len(run) < len(c.findings[same].Run):
		c.findings[same] = f
	}
}

func (c *checker) reportTrap(t *trap, code Code) {
	into := func(t *trap) *path { return t.scope.to(func(st *state) bool { return st.trap == t }) }
	run := c.run(into(t))
	for t.inner != nil {
		t = t.inner
	}
	if t.loop != nil {
		c.add(EndlessLoop, t.loop, run, fmt.Sprintf(
			"%s is in a loop that cannot be left%s, so the process never ends; add a flow that leads out of the loop, or an event that interrupts it",
			describe(t.loop[0]), listed(", with ", t.loop[1:])))
		return
	}
	nodes, message := explainDeadlock(t.join, into(t))
	if code == StalledJoin {
		message += "; as it is, only an interruption ends the wait"
	}
	c.add(code, nodes, run, message)
}

// explainDeadlock says why join still waits at the end of p.
func explainDeadlock(join *graph.Node, p *path) ([]*graph.Node, string) {
	m := p.start
	for _, t := range p.moves {
		m, _ = p.fire(t, m)
	}
	var missing *graph.Flow
	arrived := map[*graph.Node]bool{}
	for q, pl := range p.places {
		switch {
		case pl.node != join || pl.flow == nil:
		case m.has(q) && len(arrived) == 0:
			arrived = pl.flow.Upstream()
			arrived[join] = true
		case !m.has(q) && (missing == nil || len(pl.producers) == 0):
			missing = pl.flow
		}
	}
	if missing == nil {
		return []*graph.Node{join}, describe(join) + " can wait for ever, for a path that in turn waits for it; let one of the two go first"
	}
	waits := fmt.Sprintf("%s can wait for ever for a token from %s", describe(join), label(missing.Source))
	upstream := missing.Upstream()
	leadsThere := func(q int) bool { return upstream[p.places[q].node] || p.places[q].flow == missing }
	for _, t := range slices.Backward(p.moves) {
		if !upstream[t.node] || slices.ContainsFunc(t.out, leadsThere) {
			continue
		}
		// Here the last token that could have come turned away.
		nodes := []*graph.Node{join, t.node}
		rejoins := slices.ContainsFunc(t.out, func(q int) bool { return arrived[p.places[q].node] })
		switch split := describe(t.node); {
		case len(t.out) > 0 && p.places[t.out[0]].node.AttachedTo == t.node:
			event := p.places[t.out[0]].node
			return append(nodes, event), fmt.Sprintf("%s, because %s leads past it; merge the event's path with the normal one at an exclusive gateway before the join, or make the join inclusive", waits, describe(event))
		case len(t.node.Boundaries) > 0 && !slices.ContainsFunc(t.node.Out, func(f *graph.Flow) bool { return upstream[f.Target] || f == missing }):
			return nodes, fmt.Sprintf("%s, because %s can end without its boundary event; merge the two paths with an exclusive or inclusive gateway", waits, split)
		case rejoins && (t.node.Kind == graph.ExclusiveGateway || t.node.Kind == graph.EventGateway):
			return nodes, fmt.Sprintf("%s, because it follows %s, which takes only one path; make the join exclusive", waits, split)
		case rejoins:
			return nodes, fmt.Sprintf("%s, because it follows %s, which need not take every path; make the join inclusive", waits, split)
		default:
			return nodes, fmt.Sprintf("%s, because that path can turn away at %s; lead it back to the join, or make the join inclusive", waits, split)
		}
	}
	return []*graph.Node{join}, waits + ", where none can come from by then; if its incoming flows are alternatives, as at the start of a loop, make it exclusive"
}

func (c *checker) reportDoubles(s *scope) {
	type fault struct {
		path *path
		fork *transition
		at   *graph.Node
	}
	var faults []fault
	for _, d := range s.doubles {
		if !c.wanted(MissingJoin) || len(faults) > 0 && c.late() {
			break
		}
		p := s.to(func(st *state) bool {
			if !st.doubles || !s.enabled(d.transition, st.marking) {
				return false
			}
			_, doubled := s.fire(d.transition, st.marking)
			return doubled == d.place
		})
		p.moves = append(p.moves, d.transition)
		p, fork := p.causes(d.place)
		faults = append(faults, fault{p, fork, s.places[d.place].node})
	}
	// Two tokens that have merged meet again at each later step. The shortest
	// run from their fork shows where they merged.
	slices.SortStableFunc(faults, func(a, b fault) int { return len(a.path.moves) - len(b.path.moves) })
	told := map[*graph.Node]bool{}
	for _, f := range faults {
		fork := s.node
		if f.fork != nil {
			fork = f.fork.node
		}
		if !told[fork] {
			told[fork] = true
			nodes, message := explainDouble(f.at, f.fork, f.path)
			c.add(MissingJoin, nodes, c.run(f.path), message)
		}
	}
}

// explainDouble says why two tokens, which parted at fork, meet at n.
func explainDouble(n *graph.Node, fork *transition, p *path) ([]*graph.Node, string) {
	nodes := []*graph.Node{n}
	effect := "what follows runs twice"
	later := depthFirst(nodes, successors)
	if i := slices.IndexFunc(later, func(n *graph.Node) bool { return !n.IsGateway() }); i >= 0 {
		effect = describe(later[i]) + " can run twice"
		nodes = append(nodes, later[i])
		if i == 0 {
			effect = "it can run twice"
		}
	}
	if fork == nil {
		return nodes, fmt.Sprintf("%s merges paths that run at the same time, so %s; join them with a parallel or inclusive gateway", describe(n), effect)
	}
	nodes = append(nodes, fork.node)
	forks := 0
	for _, t := range p.moves {
		if t.node == fork.node && len(t.out) > 1 {
			forks++
		}
	}
	switch other := p.places[fork.out[len(fork.out)-1]].node; {
	case other.AttachedTo == fork.node && forks > 1:
		return append(nodes, other), fmt.Sprintf("%s gets a token each time that %s fires, so %s; end the event's path on its own", describe(n), describe(other), effect)
	case other.AttachedTo == fork.node:
		return append(nodes, other), fmt.Sprintf("%s merges the path of %s, which does not interrupt, with the normal path, so %s; end the event's path on its own, or make the event interrupting", describe(n), describe(other), effect)
	case forks > 1:
		return nodes, fmt.Sprintf("%s gets a token from %s on each round of a loop, so tokens pile up and %s; join the paths before the loop goes back", describe(n), describe(fork.node), effect)
	}
	gateway := "an inclusive"
	if !slices.ContainsFunc(fork.node.Out, func(f *graph.Flow) bool { return f.Condition != nil }) || fork.node.Kind == graph.ParallelGateway {
		gateway = "a parallel"
	}
	return nodes, fmt.Sprintf("%s merges parallel paths from %s without joining them, so %s; join them with %s gateway", describe(n), describe(fork.node), effect, gateway)
}

func deadMessage(region []*graph.Node) string {
	n := activity(region[0])
	event := n
	if n.Kind == graph.EventSubprocess {
		event = n.Starts[0]
	}
	why := "no path from a start event leads to it; connect it or remove it"
	switch {
	case n.ForCompensation || event.Event(graph.Compensate) != nil && event.Kind == graph.StartEvent:
		why = "no event asks for this compensation; add a compensation throw event, or remove the handler"
	case event != n || n.AttachedTo != nil:
		why = "nothing can raise what it catches; check its code, or remove it"
	case isParallelJoin(n):
		why = "its incoming flows never all have a token; if they are alternatives, make it exclusive"
	case slices.ContainsFunc(region[0].In, func(f *graph.Flow) bool { return f.Source.Default == f }):
		why = "it is on a default flow beside a flow that is always taken; give that flow a condition"
	case len(region[0].In) > 0 && region[0].In[0].Source.IsScope():
		why = describe(region[0].In[0].Source) + " never ends normally; give it an ordinary end event, or remove what follows it"
	}
	return fmt.Sprintf("%s can never run%s: %s", describe(n), listed(", nor can ", region[1:]), why)
}

// warn adds the findings that leave the verdict alone.
func (c *checker) warn(n *graph.Node) {
	if kind, thrown := throws(n); kind == graph.Error && thrown[0].catcher == nil && !c.callerCatches(thrown[0].code) && c.wanted(UncaughtError) {
		what, effect := "an error", "the instance stops with an incident"
		if code := thrown[0].code; code != "" {
			what = fmt.Sprintf("the error %q", code)
		}
		if c.process.Rules.UncaughtErrorEndsPath {
			effect = "the path ends as if all were well"
		}
		c.add(UncaughtError, []*graph.Node{n}, append(c.runTo(n), Step{Action: Pass, Element: n.ID}), fmt.Sprintf(
			"%s throws %s that nothing in this process catches: unless a calling process does, %s; catch it with a boundary event or an event subprocess",
			describe(n), what, effect))
	}
	if mayHaveNoFlow(n) && c.wanted(NoFlow) {
		c.add(NoFlow, []*graph.Node{n}, c.runTo(n), describe(n)+" fails if none of the conditions on its flows holds; mark one flow as the default")
	}
}

// describe names a node in the words of the diagram: `user task "Pay" (pay)`.
func describe(n *graph.Node) string {
	n = activity(n)
	var b strings.Builder
	for _, r := range strings.NewReplacer("subProcess", "subprocess", "SubProcess", " subprocess", "intermediate", "").Replace(n.Type) {
		if 'A' <= r && r <= 'Z' {
			b.WriteByte(' ')
		}
		b.WriteRune(r)
	}
	return strings.TrimSpace(strings.ToLower(b.String()) + " " + label(n))
}

// label is a node's label on one line.
func label(n *graph.Node) string { return strings.Join(strings.Fields(activity(n).Label()), " ") }

// listed returns lead and the first few nodes, or nothing if there are none.
func listed(lead string, nodes []*graph.Node) string {
	const most = 3
	if len(nodes) == 0 {
		return ""
	}
	var names []string
	for _, n := range nodes[:min(len(nodes), most)] {
		names = append(names, label(n))
	}
	if len(nodes) > most {
		return fmt.Sprintf("%s%s and %d more", lead, strings.Join(names, ", "), len(nodes)-most)
	}
	return lead + strings.Join(names, ", ")
}
