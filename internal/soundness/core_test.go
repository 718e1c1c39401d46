package soundness

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/core/memory"
	"github.com/potok/potok/internal/graph"
)

var (
	models    = flag.Int("models", 60, "the number of random models to check against the core")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random model")
)

// world is an instance on the real core.
type world struct {
	*memory.Store
	process *graph.Process
	root    int64
}

type chooser = func(*graph.Node, int64) ([]*graph.Flow, bool)

func (w *world) step(t *testing.T, key int64, cmd core.Command, choose chooser) *core.Result {
	t.Helper()
	res, err := w.Step(key, core.Input{Now: time.Unix(1e9, 0), Choose: choose}, cmd)
	if err != nil {
		t.Fatalf("%T: %v", cmd, err)
	}
	w.root = res.Root
	return res
}

func (w *world) tokens() []core.Token {
	tree, err := w.Tree(w.root)
	if err != nil {
		return nil // it has ended
	}
	tokens, _ := tree.Tokens(w.root)
	return tokens
}

// picture describes the state without its keys, and says whether a step has two tokens.
func (w *world) picture() (text string, doubled bool) {
	tokens := w.tokens()
	var draw func(parent int64) string
	draw = func(parent int64) string {
		var parts []string
		seen := map[string]bool{}
		for _, t := range tokens {
			if t.Parent != parent {
				continue
			}
			name := t.Node.ID
			if t.Joining {
				name += "<" + t.Flow
			}
			doubled = doubled || seen[name] && !mayRepeat(t.Node)
			seen[name] = true
			parts = append(parts, name+draw(t.Key))
		}
		for _, timer := range w.Timers {
			if timer.Token == parent {
				parts = append(parts, timer.Element)
			}
		}
		slices.Sort(parts)
		return "(" + strings.Join(parts, " ") + ")"
	}
	return draw(w.root), doubled
}

func mayRepeat(n *graph.Node) bool {
	return n.Kind == graph.EventSubprocess || n.ForCompensation || len(n.ID) == 4 && strings.HasPrefix(n.ID, "t9")
}

type order struct {
	key int64
	core.Command
}

// commands returns all that the outside world can do next.
func (w *world) commands() (list []order) {
	counts := w.Instances[w.root].Tokens
	crowded := func(event *graph.Node) bool { // to keep the space finite
		if event.Kind == graph.StartEvent {
			return counts[event.Parent.ID] > 1
		}
		return counts[event.Out[0].Target.ID] > 1
	}
	for _, task := range memory.Sorted(w.Tasks) {
		list = append(list, order{task.Key, core.CompleteTask{Key: task.Key}})
		if n := w.process.Nodes[task.Element]; !n.ForCompensation && catcher(n, graph.Error, "work") != nil {
			list = append(list, order{task.Key, core.Throw{Key: task.Key, Code: "work"}})
		}
	}
	for _, timer := range memory.Sorted(w.Timers) {
		list = append(list, order{timer.Key, core.Fire{Key: timer.Key}})
	}
	for _, sub := range memory.Sorted(w.Subscriptions) {
		if !crowded(w.process.Nodes[sub.Element]) {
			list = append(list, order{sub.Key, core.Deliver{Subscription: sub.Key}})
		}
	}
	return list
}

// options returns the sets of flows that some data would make n take.
func options(n *graph.Node) (sets [][]*graph.Flow) {
	for truth := range 1 << len(n.Out) {
		var flows []*graph.Flow
		held := false
		for i, f := range n.Out {
			if f != n.Default && (f.Condition == nil || truth&(1<<i) != 0) &&
				(n.Kind != graph.ExclusiveGateway || !held) {
				flows, held = append(flows, f), held || f.Condition != nil || n.IsGateway()
			}
		}
		if !held && n.Default != nil {
			flows = append(flows, n.Default)
		}
		if flows != nil &&
			!slices.ContainsFunc(sets, func(old []*graph.Flow) bool { return slices.Equal(old, flows) }) {
			sets = append(sets, flows)
		}
	}
	return sets
}

// truth is what exhaustive exploration of the core shows.
type truth struct {
	doubled, stuck, dead bool
	canEnd               map[string]bool // by picture
}

// exploreCore returns false if the model has too many states.
func exploreCore(t *testing.T, p *graph.Process, limit int) (tr truth, ok bool) {
	first := &world{Store: memory.New(), process: p}
	start := order{0, core.Start{Definition: first.Deploy(p)}}
	entered, before := map[string]bool{}, map[string][]string{}
	var todo []*world
	try := func(from *world, picture string, c order) {
		for plans := [][]int{nil}; len(plans) > 0; plans = plans[1:] {
			plan, made := plans[0], 0
			w := &world{from.Clone(), p, from.root}
			res := w.step(t, c.key, c.Command, func(n *graph.Node, _ int64) ([]*graph.Flow, bool) {
				sets := options(n)
				if made == len(plan) {
					for i := 1; i < len(sets); i++ {
						plans = append(plans, append(slices.Clone(plan), i))
					}
					plan = append(slices.Clone(plan), 0)
				}
				made++
				return sets[plan[made-1]], true
			})
			for _, e := range res.Events {
				entered[e.Element] = entered[e.Element] || e.Kind == core.ElementEntered
			}
			next, doubled := w.picture()
			if res.Head == nil {
				next = "ended"
			} else if len(w.Incidents) > 0 {
				t.Fatalf("incident: %+v", memory.Sorted(w.Incidents))
			}
			tr.doubled = tr.doubled || doubled
			if before[next] == nil && res.Head != nil {
				todo = append(todo, w)
			}
			before[next] = append(before[next], picture)
		}
	}
	for try(first, "", start); len(todo) > 0 && !tr.doubled; todo = todo[1:] {
		if len(before) > limit {
			return tr, false
		}
		picture, _ := todo[0].picture()
		for _, c := range todo[0].commands() {
			try(todo[0], picture, c)
		}
	}
	if tr.doubled {
		return tr, true
	}
	tr.canEnd = map[string]bool{"ended": true}
	for back := []string{"ended"}; len(back) > 0; back = back[1:] {
		for _, picture := range before[back[0]] {
			if !tr.canEnd[picture] {
				tr.canEnd[picture], back = true, append(back, picture)
			}
		}
	}
	tr.stuck = slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(picture string) bool {
		return !tr.canEnd[picture]
	})
	for id := range p.Nodes {
		tr.dead = tr.dead || !entered[id]
	}
	return tr, true
}

func TestAgainstCore(t *testing.T) {
	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*models); seed++ {
		sketch := randomSketch(seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Log(sketch)
				}
			}()
			p := compile(t, sketch)
			r := Check(p, patient)
			tr, ok := exploreCore(t, p, 400)
			for _, f := range r.Findings {
				if f.Code != DeadElement {
					tally["runs"]++
					checkReplay(t, toXML(sketch), f, tr)
				}
			}
			if !ok {
				tally["too large"]++
				return
			}
			tally[string(r.Verdict)]++
			found := func(codes ...Code) bool {
				return slices.ContainsFunc(r.Findings, func(f Finding) bool { return slices.Contains(codes, f.Code) })
			}
			want := Sound
			if tr.doubled || tr.stuck || tr.dead {
				want = Unsound
			}
			if r.Verdict != want || tr.doubled && !found(MissingJoin) || !tr.doubled && !found(MissingJoin) &&
				tr.stuck != found(Deadlock, EndlessLoop) {
				t.Errorf("%s (%s), but on the core: doubled %v, stuck %v, dead %v", r.Verdict, summary(r), tr.doubled,
					tr.stuck, tr.dead)
			}
		})
	}
	t.Log(tally)
	if *models >= 50 && min(tally[string(Sound)], tally[string(Unsound)]) < *models/5 {
		t.Errorf("the random models are too one-sided: %v", tally)
	}
}
