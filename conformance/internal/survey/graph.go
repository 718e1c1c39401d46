package survey

import (
	"cmp"
	"slices"
	"strings"

	"github.com/potok/potok/internal/xmltree"
)

// Model is the graph of a bundle.
type Model struct {
	Files     []*File
	Processes []*Node
	// Variables are the names that the bundle reads, with values to start from.
	Variables *Variables

	nodes map[[2]string]*Node // by process and id
}

// Node is a process, a flow node or a sequence flow.
type Node struct {
	ID   string
	Kind string // the XML element's name
	Main bool   // in the bundle's first file

	Process  *Node
	Parent   *Node
	Children []*Node // flow nodes only
	// Next holds a node's outgoing flows, a flow's target, or a link's other end.
	Next []*Node
	// Host is the activity or scope that a boundary event or an event subprocess's start listens to.
	Host *Node
	// Listeners are the events that have this node as Host.
	Listeners []*Node
	Callee    *Node

	Event        string // message, timer, error, and so on
	EventName    string // of a message, signal or link; an error's code
	Timer        string // a literal duration or date; empty for a cycle or an expression
	Interrupting bool
	External     bool
	HasJobs      bool
	Repeats      bool // multi-instance
	Default      bool // a default flow
	Condition    *Condition
}

// Build returns the graph of a bundle whose files have no Skip.
func Build(bundle []*File) *Model {
	m := &Model{Files: bundle, Variables: newVariables(), nodes: map[[2]string]*Node{}}
	elements := map[*Node]*xmltree.Element{}
	for i, f := range bundle {
		m.Variables.scan(f)
		for _, p := range f.processes() {
			m.Processes = append(m.Processes, m.add(f, p, &Node{Main: i == 0}, elements))
		}
	}
	for _, p := range m.Processes {
		m.connect(p, elements)
	}
	return m
}

// Node returns an element of a process, or the process itself, or nil.
func (m *Model) Node(process, id string) *Node { return m.nodes[[2]string{process, id}] }

// Walk returns the flow nodes below n, in document order.
func (n *Node) Walk() []*Node {
	var all []*Node
	for _, child := range n.Children {
		all = append(append(all, child), child.Walk()...)
	}
	return all
}

// Starts returns the start events directly in a scope.
func (n *Node) Starts() []*Node {
	return slices.DeleteFunc(slices.Clone(n.Children), func(c *Node) bool { return c.Kind != "startEvent" })
}

// Within reports whether n is scope or lies inside it.
func (n *Node) Within(scope *Node) bool {
	return n != nil && (n == scope || n.Parent.Within(scope))
}

// Waits reports whether a token stops at n until something is done from outside.
func (n *Node) Waits() bool {
	return n.External || slices.Contains([]string{"userTask", "receiveTask", "eventBasedGateway"}, n.Kind) ||
		(n.Kind == "intermediateCatchEvent" && n.Event != "link")
}

// Traced reports whether Camunda's history shows that n was passed. It has
// no activity for the throwing end of a link or a compensation boundary.
func (n *Node) Traced() bool {
	return (n.Event != "link" || n.Kind != "intermediateThrowEvent") &&
		(n.Event != "compensate" || n.Kind != "boundaryEvent")
}

func isFlowNode(e *xmltree.Element) bool {
	return e.Space == bpmnNS &&
		(slices.Contains([]string{"task", "subProcess", "transaction", "callActivity"}, e.Name) ||
			strings.HasSuffix(e.Name, "Task") || strings.HasSuffix(e.Name, "Event") ||
			strings.HasSuffix(e.Name, "Gateway"))
}

func (m *Model) add(f *File, e *xmltree.Element, n *Node, elements map[*Node]*xmltree.Element) *Node {
	n.ID, n.Kind, n.Process = e.Attr("id"), e.Name, cmp.Or(n.Process, n)
	n.Interrupting = e.Attr("cancelActivity") != "false" && e.Attr("isInterrupting") != "false"
	m.nodes[[2]string{n.Process.ID, n.ID}], elements[n] = n, e
	m.describe(f, e, n)
	for _, child := range e.Children {
		if isFlowNode(child) {
			n.Children = append(n.Children,
				m.add(f, child, &Node{Main: n.Main, Process: n.Process, Parent: n}, elements))
		}
	}
	return n
}

// describe fills n from e and from what lies below e, nested flow nodes apart.
func (m *Model) describe(f *File, e *xmltree.Element, n *Node) {
	n.External = n.External || vendor(e, "type") == "external"
	n.HasJobs = n.HasJobs || e.Name == "timerEventDefinition" ||
		slices.Contains([]string{vendor(e, "async"), vendor(e, "asyncBefore"), vendor(e, "asyncAfter")}, "true")
	if event, ok := strings.CutSuffix(e.Name, "EventDefinition"); ok && !isVendor(e) && !isVendor(e.Parent) {
		n.Event, n.EventName = event, e.Attr("name")
	}
	if ref := cmp.Or(e.Attr("messageRef"), e.Attr("signalRef"), e.Attr("errorRef")); ref != "" && !isVendor(e) {
		n.EventName = f.eventName(ref)
	}
	switch text := strings.TrimSpace(e.Text()); e.Name {
	case "multiInstanceLoopCharacteristics":
		n.Repeats = true
	case "timeDuration", "timeDate":
		if n.Event == "timer" && !juelPattern.MatchString(text) {
			n.Timer = text
		}
	case "condition":
		n.Condition = m.Variables.condition(e)
	}
	for _, child := range e.Children {
		if !isFlowNode(child) {
			m.describe(f, child, n)
		}
	}
}

func (f *File) eventName(ref string) string {
	id := ref[strings.IndexByte(ref, ':')+1:]
	for _, e := range f.root.Children {
		if e.Attr("id") == id && e.Name == "error" {
			return e.Attr("errorCode")
		} else if e.Attr("id") == id {
			return e.Attr("name")
		}
	}
	return ref
}

func (m *Model) connect(scope *Node, elements map[*Node]*xmltree.Element) {
	for e := range elements[scope].All(bpmnNS, "sequenceFlow") {
		source, target := m.Node(scope.Process.ID, e.Attr("sourceRef")), m.Node(scope.Process.ID, e.Attr("targetRef"))
		if source == nil || target == nil {
			continue
		}
		flow := &Node{
			ID: e.Attr("id"), Kind: e.Name, Main: scope.Main, Process: scope.Process, Parent: scope,
			Next: []*Node{target},
		}
		flow.Default = flow.ID != "" && elements[source].Attr("default") == flow.ID
		if condition := e.Child(bpmnNS, "conditionExpression"); condition != nil {
			flow.Condition = m.Variables.condition(condition)
		}
		source.Next = append(source.Next, flow)
	}
	for _, n := range scope.Children {
		switch e := elements[n]; {
		case n.Kind == "boundaryEvent":
			n.Host = m.Node(scope.Process.ID, e.Attr("attachedToRef"))
		case n.Kind == "startEvent" && elements[scope].Attr("triggeredByEvent") == "true":
			n.Host = scope.Parent
		case n.Kind == "callActivity":
			n.Callee = m.Node(calledKey(e), calledKey(e))
		case n.Kind == "intermediateThrowEvent" && n.Event == "link":
			n.Next = slices.DeleteFunc(scope.Process.Walk(), func(c *Node) bool {
				return c.Kind != "intermediateCatchEvent" || c.Event != "link" || c.EventName != n.EventName
			})
		}
		if n.Host != nil {
			n.Host.Listeners = append(n.Host.Listeners, n)
		}
		m.connect(n, elements)
	}
}
