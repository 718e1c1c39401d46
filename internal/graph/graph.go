// Package graph compiles a BPMN model and its dialect into the executable
// graph that the core runs and the soundness check explores. A graph never
// changes once compiled, so it is safe for concurrent use.
package graph

import (
	"sync"

	"github.com/potok/potok/internal/lang/expr"
)

// Process is one executable process.
type Process struct {
	ID, Name, Documentation, VersionTag string
	Namespace                           string // the file's targetNamespace
	HistoryTTL                          string // as written
	NotStartable                        bool   // hidden from task lists
	// Dialect is for doors and messages. Behaviour is in Rules.
	Dialect Dialect
	Rules   Rules
	// Application, unless "", runs the Java code of the process within its steps.
	Application string

	Root  *Node
	Nodes map[string]*Node // every node but Root, loop bodies included
	Flows map[string]*Flow

	conditionsOnce sync.Once
	conditions     []*Event
}

// Kind is what a node does.
type Kind uint8

// The kinds of node.
const (
	ProcessScope    Kind = iota + 1
	Subprocess           // also a transaction
	EventSubprocess      // has exactly one start event
	AdHocSubprocess
	MultiInstance // the body around Inner
	StandardLoop  // the body around Inner

	// Task is any task but a user or receive task. At most one of Job, Script
	// and Decision is set, and with none the token passes through.
	Task
	UserTask
	ReceiveTask // without an Event it waits to be triggered by its key
	CallActivity

	StartEvent
	CatchEvent
	BoundaryEvent
	ThrowEvent // a message throw has a Job or a Script, or passes through
	EndEvent   // likewise

	ExclusiveGateway
	ParallelGateway
	InclusiveGateway
	EventGateway
	ComplexGateway
)

// BodySuffix makes the id of a loop's body from the id of its activity.
const BodySuffix = "#multiInstanceBody"

// Node is a flow node, a loop body or the process itself.
//
// An activity with a loop marker becomes two nodes. The body has the flows, the
// boundary events (but for compensation) and the place in Parent.Children.
// Inner has the activity's id and everything else, and the body as its Parent.
type Node struct {
	ID, Name, Documentation string
	Kind                    Kind
	Type                    string // the XML element, such as "serviceTask"; "multiInstanceBody" for a body
	Line                    int
	Properties              map[string]string // camunda:property, zeebe:property

	Process  *Process
	Parent   *Node
	Children []*Node // in document order, with boundary events and event subprocesses
	Inner    *Node

	// A link is compiled to a Flow from the throw event to the catch event, with
	// Link set. Neither node then has an Event.
	In, Out []*Flow // in document order; Out includes Default
	Default *Flow

	// Starts are the nodes that get a token when a scope is entered with no
	// trigger: its none start event; else, in a process, its only start event;
	// else, with no start event, each node that BPMN starts implicitly.
	Starts            []*Node
	EventSubprocesses []*Node // Starts[0] of each is its start event
	Boundaries        []*Node // without the compensation boundary
	AttachedTo        *Node

	// Events are the triggers or results of an event or a receive task: none for
	// a none event, several for a multiple event.
	Events []*Event
	// AllEvents marks a parallel multiple event, which waits for each of Events.
	AllEvents    bool
	Interrupting bool // of a boundary event, or the start of an event subprocess

	// Compensation undoes this activity: the handler associated with its
	// compensation boundary event, or its compensation event subprocess. The
	// latter is in Children but not in EventSubprocesses.
	Compensation *Node
	// CompensationBoundary is the event that leads to Compensation, if any.
	CompensationBoundary *Node
	ForCompensation      bool
	// CompensateUnfinished compensates the activity also if it was interrupted,
	// since its work may have been done. A scope keeps what finished inside it.
	CompensateUnfinished bool
	// Fails marks an error end event that fails the root instance if nothing catches it.
	Fails bool
	// WaitsForCustomer marks a step at which the clocks of a ticket rest.
	WaitsForCustomer bool
	// WorkingHours names the calendar in which the node's timer counts.
	WorkingHours string
	// FollowsUp marks a task that belongs to the activity before it, so that a way
	// out which was chosen there passes through it.
	FollowsUp bool

	Job      *Job
	Script   *Script
	Decision *DecisionCall
	Task     *TaskSpec
	Call     *Call
	Loop     *Loop  // on a body
	AdHoc    *AdHoc // with a Job, a worker chooses what to activate
	// Activation is a complex gateway's condition. It sees `activationCount`,
	// the number of incoming flows that hold a token. Nil joins inclusively.
	Activation expr.Program

	Form      *Form  // of a user task or a start event
	Initiator string // on a start event: the variable that gets the starting user
	// Data are the data objects of a scope: local variables that begin as null.
	Data []string

	Inputs, Outputs              []Mapping
	StartListeners, EndListeners []Action
	AsyncBefore, AsyncAfter      bool
	// Retry and Priority apply to the node's async markers and timers.
	Retry    Retry
	Priority expr.Program
	// SharesScope says that the node has no variable scope of its own while it
	// is the only one active in its parent, as in Camunda 7's execution tree.
	SharesScope bool
}

// Flow is a sequence flow.
type Flow struct {
	ID, Name       string
	Line           int
	Source, Target *Node
	Condition      expr.Program // nil is true
	Listeners      []Action     // run when the flow is taken
	Link           bool
}

// IsScope reports whether tokens run inside n along sequence flows.
func (n *Node) IsScope() bool { return n.Kind >= ProcessScope && n.Kind <= AdHocSubprocess }

// IsBody reports whether n is the body of a loop.
func (n *Node) IsBody() bool { return n.Kind == MultiInstance || n.Kind == StandardLoop }

// IsGateway reports whether n is a gateway.
func (n *Node) IsGateway() bool { return n.Kind >= ExclusiveGateway }

// IsEvent reports whether n is an event.
func (n *Node) IsEvent() bool { return n.Kind >= StartEvent && n.Kind <= EndEvent }

// Outer returns the body around n, or n if it has none.
func (n *Node) Outer() *Node {
	if n.Parent != nil && n.Parent.Inner == n {
		return n.Parent
	}
	return n
}

// Event returns n's first event of the given kind, or nil.
func (n *Node) Event(kind EventKind) *Event {
	for _, e := range n.Events {
		if e.Kind == kind {
			return e
		}
	}
	return nil
}

// Label names n as its diagram does: `"Pay" (pay)`, or the id alone.
func (n *Node) Label() string {
	if n.Name == "" {
		return n.ID
	}
	return `"` + n.Name + `" (` + n.ID + ")"
}
