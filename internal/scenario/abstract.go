package scenario

import (
	"errors"
	"fmt"
	"slices"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// abstract takes the data out of the deployed processes, so that a scenario can
// steer them along any run of their diagram. Mappings, listeners and scripts go.
// Every task waits to be completed, and every event to be triggered.
//
// A loop has one round, unless the command gives ELEMENT=N. An ad-hoc subprocess
// starts the elements in ELEMENT=["a","b"].
func (p *Player) abstract(c Command) error {
	if _, private := p.Engine.(*Memory); !private || p.Root != 0 {
		return errors.New("abstract must come before the first start, on an engine without a database")
	}
	unknown := c.Vars.Names()
	for _, id := range p.processes {
		def, err := p.Engine.Latest(id)
		if err != nil {
			return err
		}
		def.Rules.Rollback = false // so that a failure shows in the trace
		def.Root.StartListeners, def.Root.EndListeners = nil, nil
		for _, n := range def.Nodes {
			fixFlows(n)
		}
		for _, n := range def.Nodes {
			stripWork(n)
			stripEvents(n)
			fixContents(n, c.Vars)
		}
		unknown = slices.DeleteFunc(unknown, func(name string) bool { return def.Nodes[name] != nil })
	}
	if len(unknown) > 0 {
		return fmt.Errorf("no deployed process has the element %q", unknown[0])
	}
	return nil
}

// IsWork reports whether n waits for `complete` once its process is abstract.
// A compensation handler does not, so that it holds nothing up.
func IsWork(n *graph.Node) bool {
	switch {
	case n.ForCompensation:
		return false
	case n.IsEvent():
		return n.Job != nil || n.Script != nil
	}
	return n.Kind == graph.Task || n.Kind == graph.UserTask || n.Kind == graph.CallActivity ||
		n.IsScope() && len(n.Children) == 0
}

func stripWork(n *graph.Node) {
	work := IsWork(n)
	n.Job, n.Script, n.Decision, n.Task, n.Call, n.Form, n.Activation, n.Priority = nil, nil, nil, nil, nil, nil, nil,
		nil
	n.Inputs, n.Outputs, n.StartListeners, n.EndListeners = nil, nil, nil, nil
	n.AsyncBefore, n.AsyncAfter, n.Retry = false, false, graph.Retry{}
	switch {
	case work && n.Kind == graph.UserTask:
		n.Task = &graph.TaskSpec{}
	case work:
		n.Job = &graph.Job{Type: expr.Literal(n.Type)}
		if !n.IsEvent() {
			n.Kind = graph.Task
		}
	case n.ForCompensation && len(n.Children) == 0 && !n.IsBody():
		n.Kind = graph.Task
	}
}

func stripEvents(n *graph.Node) {
	throws := n.Kind == graph.ThrowEvent || n.Kind == graph.EndEvent
	var events []*graph.Event
	for _, old := range n.Events {
		e := &graph.Event{Kind: old.Kind, Activity: old.Activity, NoWait: true}
		if old.Name != nil {
			e.Name = expr.Literal(old.Name.Source())
		}
		switch {
		case e.Kind == graph.Signal && throws:
			continue
		case e.Kind == graph.Conditional:
			e.Condition = expr.Constant{Value: value.Bool(false)}
		case old.TimerKind == graph.TimeCycle:
			e.TimerKind, e.Timer = graph.TimeCycle, expr.Literal("R/PT1H")
		case e.Kind == graph.Timer:
			e.TimerKind, e.Timer = graph.TimeDuration, expr.Literal("PT1H")
		}
		events = append(events, e)
	}
	n.Events, n.AllEvents = events, false
}

// fixFlows decides where a token goes when the scenario does not choose: if
// possible to where it waits, and so disturbs nothing.
func fixFlows(n *graph.Node) {
	harm := func(f *graph.Flow) int {
		switch {
		case f.Target.Kind == graph.EndEvent:
			return 2
		case f.Target.IsGateway() || f.Target.Kind == graph.ThrowEvent:
			return 1
		}
		return 0
	}
	if len(n.Out) == 0 {
		return
	}
	best := slices.MinFunc(n.Out, func(a, b *graph.Flow) int { return harm(a) - harm(b) })
	for _, f := range n.Out {
		f.Listeners = nil
		if f.Condition != nil || f == n.Default || n.Kind == graph.ExclusiveGateway {
			f.Condition = expr.Constant{Value: value.Bool(f == best)}
		}
	}
	n.Default = nil
}

func fixContents(n *graph.Node, given value.Vars) {
	switch {
	case n.IsBody():
		rounds := given[n.Inner.ID]
		if !rounds.IsNumber() {
			rounds = value.Int(1)
		}
		n.Kind, n.Loop = graph.MultiInstance, &graph.Loop{Sequential: true, Cardinality: expr.Constant{Value: rounds}}
	case n.Kind == graph.AdHocSubprocess:
		n.AdHoc = &graph.AdHoc{All: n.AdHoc.All && n.AdHoc.Activate == nil}
		if ids, ok := given[n.ID].AsList(); ok && len(ids) == 0 {
			n.Kind = graph.Task
		} else if ok && !n.AdHoc.All {
			n.AdHoc.Activate = expr.Constant{Value: given[n.ID]}
		}
	}
}
