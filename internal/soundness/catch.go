package soundness

import (
	"cmp"
	"slices"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

// otherCode stands for any code that the model does not name.
const otherCode = "ANY_OTHER_CODE"

// constant returns the text that p gives, if it needs no variable.
func constant(p expr.Program) (string, bool) {
	if p == nil {
		return "", true
	}
	if c, ok := p.(expr.Constant); ok {
		return c.Value.AsText()
	}
	return "", false
}

// handlers calls visit with each group of events that may catch what from
// throws, innermost first, until it returns false.
func handlers(from *graph.Node, kind graph.EventKind, visit func(events []*graph.Node) bool) {
	for n := from; n.Parent != nil; n = n.Parent {
		if !visit(n.Boundaries) {
			return
		}
		if n.Kind == graph.EventSubprocess && interrupts(n.Starts[0]) &&
			(kind != graph.Error || !n.Process.Rules.ErrorHandlersStayArmed) {
			continue // it has disarmed the others
		}
		var starts []*graph.Node
		for _, sub := range n.Parent.EventSubprocesses {
			if sub != n {
				starts = append(starts, sub.Starts[0])
			}
		}
		if !visit(starts) {
			return
		}
	}
}

// catcher returns the event that catches the code thrown at from, or nil.
func catcher(from *graph.Node, kind graph.EventKind, code string) (found *graph.Node) {
	handlers(from, kind, func(events []*graph.Node) bool {
		for _, n := range events {
			for _, e := range n.Events {
				switch name, known := constant(e.Name); {
				case e.Kind != kind:
				case known && name != "" && name == code:
					found = n
					return false
				case name == "" && found == nil:
					found = n
				}
			}
		}
		return found == nil
	})
	return found
}

// raising is a code, and the event that catches it.
type raising struct {
	code    string
	catcher *graph.Node
}

// catchable returns a code for each event that can catch something thrown at from.
func catchable(from *graph.Node, kind graph.EventKind) (list []raising) {
	taken := map[string]bool{}
	handlers(from, kind, func(events []*graph.Node) bool {
		for _, n := range events {
			e := n.Event(kind)
			if e == nil {
				continue
			}
			if code, known := constant(e.Name); !known || !taken[code] {
				taken[code] = taken[code] || known
				list = append(list, raising{cmp.Or(code, otherCode), n})
			}
		}
		return !taken[""] // nothing gets past an event that catches any code
	})
	return list
}

// throws returns where the error, escalation or cancellation of the event n
// may go. It has one entry unless the code depends on data.
func throws(n *graph.Node) (graph.EventKind, []raising) {
	if n.Kind != graph.ThrowEvent && n.Kind != graph.EndEvent {
		return 0, nil
	}
	for _, kind := range []graph.EventKind{graph.Error, graph.Cancel, graph.Escalation} {
		e := n.Event(kind)
		if e == nil {
			continue
		}
		code, known := constant(e.Name)
		if !known {
			if list := catchable(n, kind); len(list) > 0 {
				return kind, list
			}
		}
		return kind, []raising{{code, catcher(n, kind, code)}}
	}
	return 0, nil
}

func (c *checker) findThrown() {
	c.thrown = map[*graph.Node]bool{}
	for _, n := range c.nodes {
		if c.expired() {
			return
		}
		_, list := throws(n)
		for _, r := range list {
			c.thrown[r.catcher] = true
		}
	}
}

// raises returns what the work of n is taken to raise: whatever its own
// boundary catches, and whatever is caught further out and has no throwing
// event in the diagram to account for it.
func (c *checker) raises(n *graph.Node) []raising {
	list := append(catchable(n, graph.Error), catchable(n, graph.Escalation)...)
	return slices.DeleteFunc(list, func(r raising) bool {
		return r.catcher.AttachedTo != n.Outer() && c.thrown[r.catcher]
	})
}

// findCallers returns the call activities of processes by the id that they call.
func findCallers(processes []*graph.Process) map[string][]*graph.Node {
	callers := map[string][]*graph.Node{}
	for _, p := range processes {
		for _, n := range p.Nodes {
			if n.Call != nil {
				id, _ := constant(n.Call.Ref.ID)
				callers[id] = append(callers[id], n)
			}
		}
	}
	return callers
}

// callerEnds reports whether a known caller, near or far, catches the error or
// escalation in a way that ends this process.
func (c *checker) callerEnds(kind graph.EventKind, code string) bool {
	seen := map[string]bool{c.process.ID: true}
	for todo := []string{c.process.ID}; len(todo) > 0; todo = todo[1:] {
		for _, call := range c.callers[todo[0]] {
			if e := catcher(call, kind, code); e != nil {
				return interrupts(e)
			}
			if id := call.Process.ID; !seen[id] {
				seen[id] = true
				todo = append(todo, id)
			}
		}
	}
	return false
}

// external reports whether something outside the diagram can trigger the event n.
func external(n *graph.Node) bool {
	return slices.ContainsFunc(n.Events, func(e *graph.Event) bool {
		return e.Kind == graph.Message || e.Kind == graph.Timer || e.Kind == graph.Signal || e.Kind == graph.Conditional
	})
}

// firesOnce reports whether n is a timer that does not repeat.
func firesOnce(n *graph.Node) bool {
	return len(n.Events) == 1 && n.Events[0].Kind == graph.Timer && n.Events[0].TimerKind != graph.TimeCycle
}

// interrupts reports whether the catching event n ends what it is attached to.
func interrupts(n *graph.Node) bool {
	return n == nil || n.Interrupting || n.Event(graph.Error) != nil || n.Event(graph.Cancel) != nil
}

// worked reports whether n waits for a worker, a person or a called process,
// each of which can raise an error.
func worked(n *graph.Node) bool {
	return n.Job != nil || n.Kind == graph.UserTask || n.Kind == graph.CallActivity
}

// waits reports whether a token rests at n until something outside moves it.
func waits(n *graph.Node) bool {
	return worked(n) || n.Kind == graph.ReceiveTask || n.Kind == graph.EventGateway ||
		n.Kind == graph.CatchEvent && len(n.Events) > 0
}
