package lockstep

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/conformance/internal/survey"
)

const (
	far = 1 << 20 // the distance to what cannot be reached
	// patience is how often a way is tried before what lies behind it is given up.
	patience = 3
	// maxRefusals lets a refused request be made once more, with every variable.
	maxRefusals = 2
)

// explorer chooses actions that lead to the parts of a model not yet tried.
// Its choices depend only on the model and on the views that it is shown.
type explorer struct {
	model  *survey.Model
	tried  map[*survey.Node]int // in all runs
	missed map[*survey.Node]int // aimed at in vain
	failed bool                 // whether an external task has been made to fail

	// For the present run:
	used    map[*survey.Node]int
	refused map[string]int // by request
	values  survey.Values
}

// option is an action and the node that it sets going.
type option struct {
	Action
	node     *survey.Node
	instance string
	// aside marks a boundary event or an event subprocess, which the run can end without.
	aside bool
}

func newExplorer(model *survey.Model) *explorer {
	return &explorer{model: model, tried: map[*survey.Node]int{}, missed: map[*survey.Node]int{}}
}

func (x *explorer) beginRun() {
	x.used, x.refused, x.values = map[*survey.Node]int{}, map[string]int{}, x.model.Variables.Initial()
	// Conditional events start out false, so that they can be seen to wait.
	for _, p := range x.model.Processes {
		for _, n := range p.Walk() {
			if n.Condition != nil {
				values, _ := x.model.Variables.Solve([]survey.Goal{{Condition: n.Condition}})
				maps.Copy(x.values, values)
			}
		}
	}
}

func (x *explorer) untried(n *survey.Node) bool {
	return n.Main && n.Traced() && x.tried[n] == 0 && x.missed[n] < patience
}

// promising reports whether another run could get to something untried.
func (x *explorer) promising() bool {
	return slices.ContainsFunc(x.model.Processes, func(p *survey.Node) bool {
		return slices.ContainsFunc(p.Starts(), func(n *survey.Node) bool { return distance(n, x.untried) < far })
	})
}

// distance counts the steps from n to the nearest node that is wanted.
func distance(n *survey.Node, wanted func(*survey.Node) bool) int {
	seen := map[*survey.Node]bool{n: true}
	for steps, front := 0, []*survey.Node{n}; len(front) > 0; steps++ {
		var next []*survey.Node
		for _, n := range front {
			if wanted(n) {
				return steps
			}
			for _, m := range successors(n) {
				if !seen[m] {
					seen[m], next = true, append(next, m)
				}
			}
		}
		front = next
	}
	return far
}

func successors(n *survey.Node) []*survey.Node {
	next := slices.Concat(n.Next, n.Starts(), n.Listeners)
	switch {
	case n.Kind == "startEvent" && n.Parent == n.Process:
		next = append(next, n.Process.Listeners...)
	case len(n.Next) == 0 && n.Parent != nil:
		next = append(next, n.Parent.Next...)
	}
	return next
}

// rank orders ways to go: towards the untried, then the less worn, then towards an end.
func (x *explorer) rank(n *survey.Node) []int {
	toUntried, worn := far, x.used[n]
	if worn < patience {
		toUntried = distance(n, x.untried)
	}
	if !n.Main {
		worn = x.tried[n] // a callee takes another way in each run
	}
	return []int{toUntried, worn,
		distance(n, func(n *survey.Node) bool { return len(n.Next) == 0 && n.Parent == n.Process })}
}

// choose returns the next action, or false if the run is over.
func (x *explorer) choose(v view, step int) (Action, bool) {
	options := slices.DeleteFunc(x.options(v), func(o option) bool {
		return x.refused[o.request()] >= maxRefusals || (o.aside && x.used[o.node] >= patience-1)
	})
	if len(options) == 0 {
		return Action{}, false
	}
	rank := func(o option) []int {
		r := x.rank(o.node)
		if chain := callers(o.node, v); !o.aside && len(chain) > 1 {
			// Work in a callee leads to what follows the call.
			for _, flow := range chain[len(chain)-1].Next {
				r[0] = min(r[0], x.rank(flow)[0]+1)
			}
		}
		switch {
		case o.aside && r[0] == far:
			r[0]++ // only when nothing else is left
		case o.aside && r[0] == 0 && !o.node.Interrupting:
			r[0]-- // now, while its host is active
		case o.aside && x.tried[o.node.Host] <= 1 && x.used[o.node.Host] == x.tried[o.node.Host]:
			r[0] = far - 1 // the plain way comes first
		}
		return r
	}
	best := slices.MinFunc(options, func(a, b option) int { return slices.Compare(rank(a), rank(b)) })
	if best.Verb == "retry" {
		return best.Action, true
	}
	if best.Verb == "complete" && best.node.External && best.node.Main && !x.failed {
		x.failed = true
		return Action{Verb: "fail", Target: best.Target}, true
	}
	return x.withVariables(best, v, step), true
}

// request tells an action from others, whatever its variables.
func (a Action) request() string { return a.Verb + " " + a.Name + " " + a.Target }

// learn counts refusals. A job has retries of its own.
func (x *explorer) learn(step Step) {
	if a := step.Action; step.Refusal != 0 && a.Verb != "execute" {
		x.refused[a.request()]++
	}
}

func (x *explorer) options(v view) []option {
	if !v.started {
		if len(x.used) > 0 {
			return nil
		}
		return x.starts(v)
	}
	var options []option
	for _, it := range v.items {
		o := option{
			Action: Action{Target: it.identity, Name: it.name}, node: it.node, instance: it.instance,
			aside: it.node.Host != nil,
		}
		o.Verb = map[string]string{
			"task": "complete", "external": "complete", "job": "execute", "receive": "trigger",
		}[it.kind]
		o.Verb = cmp.Or(o.Verb, it.kind)
		switch {
		case it.instance == "" || (it.stalled && it.kind == "job"):
			continue
		case it.stalled:
			o.Verb = "retry"
		case it.kind == "job":
			o.aside = o.aside && it.node.Event == "timer"
		case o.Verb == "complete":
			options = append(options, throws(it, v)...)
		}
		options = append(options, o)
	}
	for _, p := range x.model.Processes {
		for _, n := range p.Walk() {
			if n.Condition != nil && slices.Contains(v.active, cmp.Or(n.Host, n)) && x.used[n] < patience {
				options = append(options,
					option{Action: Action{Verb: "set", Name: p.ID}, node: n, aside: n.Host != nil})
			}
		}
	}
	return options
}

// throws returns an option for each error that something around a task would catch.
func throws(it item, v view) []option {
	var options []option
	for _, p := range callers(it.node, v) {
		for scope := p; scope != nil; scope = scope.Parent {
			for _, catcher := range scope.Listeners {
				if catcher.Event == "error" {
					a := Action{Verb: "throw", Target: it.identity, Name: cmp.Or(catcher.EventName, "anyError")}
					options = append(options, option{Action: a, node: catcher, instance: it.instance, aside: true})
				}
			}
		}
	}
	return options
}

// callers returns n and the active call activities above it, innermost first.
func callers(n *survey.Node, v view) []*survey.Node {
	chain := []*survey.Node{n}
	for {
		var above []*survey.Node
		for _, call := range v.active {
			if call.Callee == chain[len(chain)-1].Process && !slices.Contains(chain, call) {
				above = append(above, call)
			}
		}
		if len(above) == 0 {
			return chain
		}
		chain = append(chain,
			slices.MinFunc(above, func(a, b *survey.Node) int { return cmp.Compare(label(a), label(b)) }))
	}
}

func (x *explorer) starts(v view) []option {
	var options []option
	for _, p := range x.model.Processes {
		for _, n := range p.Starts() {
			a := Action{Verb: "start", Name: p.ID}
			timer := slices.IndexFunc(v.items, func(it item) bool { return it.node == n })
			switch {
			case !p.Main:
				continue
			case (n.Event == "message" || n.Event == "signal") && !strings.Contains(n.EventName, "{"):
				a = Action{Verb: n.Event, Name: n.EventName}
			case n.Event == "conditional":
				a = Action{Verb: "condition"}
			case timer >= 0 && (x.tried[n] == 0 || len(x.values) == 0):
				// A timer brings no variables, so later runs start the same event by key.
				a = Action{Verb: "execute", Target: v.items[timer].identity}
			}
			options = append(options, option{Action: a, node: n})
		}
	}
	return options
}

// withVariables returns the option's action with the variables that steer what follows it.
func (x *explorer) withVariables(o option, v view, step int) Action {
	p := plan{explorer: x, values: survey.Values{}, seen: map[*survey.Node]bool{}}
	if o.node.Condition != nil {
		p.require([]survey.Goal{{Condition: o.node.Condition, Want: true}})
	}
	p.mark(o.node)
	// The job of an asynchronous step comes before or after a node that was already planned.
	if o.Verb != "execute" || o.node.Event == "timer" {
		p.leave(o.node, callers(o.node, v)[1:])
	}
	maps.Copy(x.values, p.values)

	a, vars := o.Action, x.model.Variables
	steering := vars.Encode(p.values, x.values)
	if x.refused[a.request()] > 0 {
		steering = vars.Encode(x.values, x.values)
	}
	switch {
	case !v.started && a.Verb == "execute":
	case !v.started:
		a.Variables = vars.Encode(x.values, x.values)
	case a.Verb == "execute" || a.Verb == "set":
		a.Prepare = steering
	default:
		a.Variables = maps.Clone(steering)
		// shows which scope a write goes to
		a.Variables["lastStep"] = survey.Typed{Type: "Integer", Value: float64(step)}
		if len(v.running) > 1 {
			a.Prepare = steering
		}
	}
	return a
}
