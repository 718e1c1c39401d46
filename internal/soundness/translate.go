package soundness

import (
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/graph"
)

// maxOnceTimers is the number of non-interrupting timers on one activity for
// which the net remembers that they have fired. Further ones count as cycles.
const maxOnceTimers = 6

// builder translates one scope to its net.
type builder struct {
	*checker
	*scope
	first, last map[*graph.Node]int // the range of each node's places
	input       map[*graph.Flow]int // the places of joins
	entries     []*graph.Node       // where tokens begin
	main        map[*graph.Node]bool
}

// translate fills s.net, and returns false if the budget ran out.
func (c *checker) translate(s *scope) bool {
	b := &builder{
		checker: c, scope: s,
		first: map[*graph.Node]int{}, last: map[*graph.Node]int{}, input: map[*graph.Flow]int{},
	}
	starts := startSets(s.node)
	b.entries = slices.Concat(starts...)

	// The reduction moves the token on the lowest place first. In depth-first
	// order it therefore finishes one branch before it begins the next.
	var armed []int
	for _, sub := range s.node.EventSubprocesses {
		if start := sub.Starts[0]; external(start) && !start.Interrupting {
			armed = append(armed, len(b.places))
			b.places = append(b.places, place{node: start})
		}
	}
	order := depthFirst(slices.Concat(s.node.EventSubprocesses, b.entries), successors)
	for _, n := range order {
		b.addPlaces(n)
	}
	for _, n := range order {
		if c.expired() {
			return false
		}
		b.addNode(n)
	}
	b.addEventSubprocesses(armed)
	for _, set := range starts {
		m := slices.Clone(armed)
		for _, n := range set {
			m = append(m, b.first[n])
		}
		slices.Sort(m)
		b.starts = append(b.starts, m)
	}
	b.markQuiet(order)
	b.cutDoomedPaths()
	if slices.ContainsFunc(b.transitions, func(t *transition) bool { return t.says.kind == emits }) {
		b.visible = slices.DeleteFunc(slices.Clone(b.transitions), func(t *transition) bool {
			return len(t.in) == 0 || !t.exit && t.says.kind != emits
		})
	}
	return true
}

// startSets returns the alternative sets of nodes at which the scope n begins.
func startSets(n *graph.Node) (sets [][]*graph.Node) {
	if n.Kind == graph.AdHocSubprocess {
		return adHocStartSets(n)
	}
	if len(n.Starts) > 0 {
		sets = append(sets, n.Starts)
	}
	for _, child := range n.Children {
		if child.Kind == graph.StartEvent && !slices.Equal(n.Starts, []*graph.Node{child}) && n.Parent == nil {
			sets = append(sets, []*graph.Node{child})
		}
	}
	if len(sets) == 0 {
		sets = append(sets, nil)
	}
	return sets
}

// adHocStartSets starts everything if the subprocess does. Otherwise it starts
// each element alone, or with those that a parallel join makes it wait for.
func adHocStartSets(n *graph.Node) [][]*graph.Node {
	var free []*graph.Node
	for _, child := range n.Children {
		if len(child.In) == 0 && child.AttachedTo == nil && child.Kind != graph.EventSubprocess &&
			!child.ForCompensation {
			free = append(free, child)
		}
	}
	if n.AdHoc != nil && n.AdHoc.All && n.AdHoc.Activate == nil && n.Job == nil {
		return [][]*graph.Node{free}
	}
	sets := [][]*graph.Node{nil}
	var joined []*graph.Node
	for _, e := range free {
		if slices.ContainsFunc(depthFirst([]*graph.Node{e}, successors), isParallelJoin) {
			joined = append(joined, e)
		} else {
			sets = append(sets, []*graph.Node{e})
		}
	}
	return append(sets, joined)
}

// phases returns the automaton of the activity n. A task has a single phase.
func (b *builder) phases(n *graph.Node) []phase {
	if s := b.scopes[activity(n)]; s != nil {
		return s.summary
	}
	return []phase{{}}
}

func onceTimers(n *graph.Node) (timers []*graph.Node) {
	for _, e := range n.Boundaries {
		if !e.Interrupting && firesOnce(e) && len(timers) < maxOnceTimers {
			timers = append(timers, e)
		}
	}
	return timers
}

// addPlaces gives a join a place for each incoming flow. Any other node gets
// one for each of its phases and each set of its timers that may have fired.
func (b *builder) addPlaces(n *graph.Node) {
	b.first[n] = len(b.places)
	if isJoin(n) {
		for _, f := range n.In {
			b.input[f] = len(b.places)
			b.places = append(b.places, place{node: n, flow: f})
		}
	} else {
		for range 1 << len(onceTimers(n)) {
			for _, ph := range b.phases(n) {
				b.places = append(b.places, place{node: n, stuck: ph.stuck})
			}
		}
	}
	b.last[n] = len(b.places)
}

func (b *builder) placesOf(nodes ...*graph.Node) (places []int) {
	for _, n := range nodes {
		for p := b.first[n]; p < b.last[n]; p++ {
			places = append(places, p)
		}
	}
	return places
}

func (b *builder) add(t transition) *transition {
	t.id = len(b.transitions)
	b.transitions = append(b.transitions, &t)
	for _, p := range t.in {
		b.places[p].consumers = append(b.places[p].consumers, &t)
	}
	for _, p := range t.out {
		b.places[p].producers = append(b.places[p].producers, &t)
	}
	if !t.exit {
		for _, p := range t.unless {
			b.places[p].inhibited = append(b.places[p].inhibited, &t)
		}
	}
	return &t
}

func (b *builder) addNode(n *graph.Node) {
	choices := b.choices(n)
	if isJoin(n) {
		b.addJoin(n, choices)
		return
	}
	phases, timers := b.phases(n), onceTimers(n)
	for fired := range 1 << len(timers) {
		base := b.first[n] + fired*len(phases)
		for i, ph := range phases {
			t := transition{node: n, in: []int{base + i}, step: Step{Action: Pass, Element: activity(n).ID}}
			if b.scopes[activity(n)] != nil {
				b.addMoves(t, ph, base, choices)
			} else {
				b.addWork(t, choices)
			}
			for _, e := range n.Boundaries {
				next := base + i
				if k := slices.Index(timers, e); k >= 0 {
					if fired&(1<<k) != 0 {
						continue
					}
					next += len(phases) << k
				}
				if external(e) {
					t.step = Step{Action: Trigger, Element: e.ID}
					t.assumed = b.scopes[activity(n)] == nil && !waits(activity(n))
					b.addCaught(t, e, next)
				}
			}
		}
	}
}

func (b *builder) addJoin(n *graph.Node, choices [][]*graph.Flow) {
	t := transition{node: n, in: b.placesOf(n), step: Step{Action: Pass, Element: n.ID}}
	var watched []int
	var sideways bool
	if n.Kind != graph.ParallelGateway {
		t.join = &inclusiveJoin{feeds: map[*graph.Node][]int{}, byCount: b.process.Rules.JoinByCount}
		for _, f := range n.In {
			if b.expired() {
				return
			}
			for up := range f.Upstream() {
				if t.join.feeds[up] == nil {
					watched = append(watched, b.placesOf(up)...)
				}
				t.join.feeds[up] = append(t.join.feeds[up], b.input[f])
				sideways = sideways || up.AttachedTo != nil && !up.Interrupting
			}
		}
		if t.join.arrives = t.join.feeds; sideways {
			t.join.arrives = b.arrivals(n)
		}
	}
	for _, flows := range choices {
		added := b.add(b.taking(t, flows))
		for _, p := range watched {
			b.places[p].watchers = append(b.places[p].watchers, added)
		}
	}
}

// arrivals gives the inputs of join by which a token at each node can itself arrive.
func (b *builder) arrivals(join *graph.Node) map[*graph.Node][]int {
	inputs := map[*graph.Node][]int{}
	for _, f := range join.In {
		for _, up := range depthFirst([]*graph.Node{f.Source}, func(n *graph.Node) []*graph.Node {
			switch {
			case n == join:
				return nil
			case n.AttachedTo != nil && n.Interrupting:
				return []*graph.Node{n.AttachedTo}
			}
			return predecessors(n)
		}) {
			inputs[up] = append(inputs[up], b.input[f])
		}
	}
	return inputs
}

// taking returns t with a token sent down each of flows.
func (b *builder) taking(t transition, flows []*graph.Flow) transition {
	t.out = slices.Clone(t.out)
	for _, f := range flows {
		p, ok := b.input[f]
		if !ok {
			p = b.first[f.Target]
		}
		t.out = append(t.out, p)
		t.step.Flows = append(t.step.Flows, f.ID)
		if t.node.Kind == graph.EventGateway {
			t.step.Event = f.Target.ID
		}
	}
	return t
}

// addWork adds the ways in which a node that is not a subprocess can end.
func (b *builder) addWork(t transition, choices [][]*graph.Flow) {
	n := activity(t.node)
	kind, thrown := throws(n)
	switch {
	case n.Kind == graph.EndEvent && n.Event(graph.Terminate) != nil:
		t.exit = true
		b.add(t)
		return
	case thrown == nil:
		thrown = []raising{{}}
	}
	for _, r := range thrown {
		goesOn := kind == 0 || !n.Fails && (kind != graph.Error || b.process.Rules.UncaughtErrorEndsPath) &&
			!b.callerEnds(kind, r.code)
		switch t := t; {
		case r.catcher == nil && goesOn:
			for _, flows := range choices {
				b.add(b.taking(t, flows))
			}
		case interrupts(r.catcher):
			t.step.Event = id(r.catcher)
			b.addCaught(t, r.catcher, none)
		default:
			t.step.Event = r.catcher.ID
			for _, flows := range choices {
				b.addCaught(b.taking(t, flows), r.catcher, none)
			}
		}
	}
	if !n.IsEvent() && !n.IsGateway() || n.Job != nil || n.Script != nil ||
		len(n.StartListeners)+len(n.EndListeners) > 0 {
		for _, r := range b.raises(n) {
			t.step = Step{Action: Raise, Element: n.ID, Event: r.catcher.ID, Code: r.code}
			t.assumed = !worked(n)
			b.addCaught(t, r.catcher, t.in[0])
		}
	}
}

func id(n *graph.Node) string {
	if n == nil {
		return ""
	}
	return n.ID
}

// addMoves adds what a subprocess can do in one phase. Its phases have the
// places from base on.
func (b *builder) addMoves(pass transition, ph phase, base int, choices [][]*graph.Flow) {
	n := pass.node
	// The number of rounds of a loop matters only if they differ in what they raise.
	rounds, fixed := fixedRounds(n)
	repeats := n.IsBody() && len(b.phases(n)) > 1 && (!fixed || rounds > 1)
	for _, mv := range ph.moves {
		t := transition{node: n, in: pass.in, hears: mv.outcome}
		switch mv.kind {
		case completes:
			if repeats && pass.in[0] != base {
				again := t
				again.out, again.stays, again.assumed = []int{base}, true, true
				b.add(again)
			}
			t.step = pass.step
			for _, flows := range choices {
				b.add(b.taking(t, flows))
			}
		case leaves, emits:
			b.addCaught(t, mv.catcher, base+mv.next)
		case sticks:
			t.out, t.stays = []int{base + mv.next}, true
			b.add(t)
		case unexplored:
			t.exit, t.says = true, mv.outcome
			b.add(t)
		}
	}
	if n.IsBody() && pass.in[0] == base && rounds == 0 &&
		(n.Loop.Collection != nil || n.Loop.Cardinality != nil || n.Loop.TestBefore) {
		pass.assumed = true // there may be no round at all
		for _, flows := range choices {
			b.add(b.taking(pass, flows))
		}
	}
}

// fixedRounds returns the number of instances of n, if the model spells it out.
func fixedRounds(n *graph.Node) (int, bool) {
	if n.Kind != graph.MultiInstance || n.Loop.Cardinality == nil || n.Loop.Collection != nil {
		return 0, false
	}
	rounds, err := strconv.Atoi(strings.Trim(n.Loop.Cardinality.Source(), "$#{}= \n\t"))
	return rounds, err == nil
}
