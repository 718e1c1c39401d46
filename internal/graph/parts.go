package graph

import (
	"github.com/potok/potok/internal/lang/expr"
)

// Every expr.Program in this file may be nil, which means "not given".

// EventKind is an event definition.
type EventKind uint8

// The event definitions.
const (
	Message EventKind = iota + 1
	Timer
	Signal
	Error
	Escalation
	Conditional
	Compensate
	Cancel
	Terminate
)

// TimerKind says how a timer's value is read.
type TimerKind uint8

// The kinds of timer.
const (
	TimeDate TimerKind = iota + 1
	TimeDuration
	TimeCycle
)

// Event is a trigger or a result.
type Event struct {
	Kind EventKind
	// Name gives a message's or signal's name, or an error's or escalation's
	// code. A catching event without one catches any error or escalation.
	Name           expr.Program
	CorrelationKey expr.Program

	TimerKind TimerKind
	Timer     expr.Program
	// CountsPeriods makes a cycle fire at the start that it names, and then once for each repetition.
	CountsPeriods bool

	Condition expr.Program
	// Watch limits the variables whose change re-evaluates Condition. If it is
	// empty, they are those that it reads. WatchChanges limits the change: "create", "update", "delete".
	Watch, WatchChanges []string
	// WatchAll re-evaluates it for any variable, also one that it does not read.
	WatchAll bool

	// ErrorMessage is thrown with an error. CodeVariable and MessageVariable
	// receive what a catching event caught.
	ErrorMessage                  expr.Program
	CodeVariable, MessageVariable string
	// CauseVariable receives the code, the message and the step of an error together.
	CauseVariable string
	// CatchesExhaustion lets an event with no code catch [Exhausted] from a job too.
	CatchesExhaustion bool

	Activity *Node // the one activity to compensate, as its outer node
	NoWait   bool  // waitForCompletion="false"

	Payload Transfer // what a thrown signal carries
}

// Exhausted is the error that a job throws when its attempts are used up, if an
// event asks for it. Otherwise the job raises an incident.
const Exhausted = "potok:exhausted"

// Mapping writes the value of Source to a variable.
type Mapping struct {
	Target string
	Path   []string     // properties below Target, for a dotted target
	Source expr.Program // nil gives null
}

// JobKind says what a job was made from.
type JobKind uint8

// The origins of a job.
const (
	WorkerJob    JobKind = iota // an external task, a Zeebe task definition or a plain service task
	JavaJob                     // a class, a delegate expression or a bean call
	ScriptJob                   // a script in a language that Potok does not run
	ConnectorJob                // a Camunda 7 connector or mail task
	UserTaskJob                 // Camunda 8's job-based user task
)

// Job is work for a handler or worker.
type Job struct {
	Kind     JobKind
	Type     expr.Program
	Retry    Retry
	Priority expr.Program
	Headers  []Header
	// Arguments of a bean call. They reach the worker as the list `arguments`, and as `arguments[0]` and so on.
	Arguments []expr.Program
	// ResultVariable receives the variable `result` of the completion.
	ResultVariable string
	// Inputs are evaluated into the job's own variables, and Outputs are
	// evaluated over its result, as a connector's are.
	Inputs, Outputs []Mapping
	// Errors are tried when the job completes or fails, with `externalTask`
	// in scope. The first whose Condition holds is thrown.
	Errors []*Event
}

// Header is a job header or an injected field. A null value is left out, and
// any other that is not text is written as JSON.
type Header struct {
	Name  string
	Value expr.Program
}

// Retry says how often work is tried. With neither field it is three times.
type Retry struct {
	Attempts expr.Program // a number
	Cycle    expr.Program // text: "R5/PT1M" or "PT1M,PT5M"
}

// Script is an expression or script that the engine evaluates itself.
type Script struct {
	Program        expr.Program
	ResultVariable string
	// SkipsNull leaves ResultVariable as it is if the result is null.
	SkipsNull bool
}

// Action is a listener. Exactly one of Program and Job is set.
type Action struct {
	Program expr.Program
	Job     *Job
}

// Binding chooses among the versions of a called process, decision or form.
type Binding uint8

// The bindings.
const (
	Latest Binding = iota
	SameDeployment
	ByVersion
	ByVersionTag
)

// Ref names a process, decision or form.
type Ref struct {
	ID      expr.Program
	Binding Binding
	Version expr.Program // the number or the tag
	Tenant  expr.Program
}

// ResultMapping says what of a decision's outcome is kept.
type ResultMapping uint8

// DecisionValue is the result as DMN defines it. The rest are Camunda 7's.
const (
	DecisionValue ResultMapping = iota
	SingleEntry
	SingleResult
	CollectEntries
	ResultList
)

// DecisionCall is the work of a business rule task.
type DecisionCall struct {
	Ref            Ref
	ResultVariable string
	Mapping        ResultMapping
}

// Call is the work of a call activity.
type Call struct {
	Ref     Ref
	In, Out Transfer
	// Job, if set, runs in place of a process, as for a CMMN case.
	Job *Job
	// MapInput and MapOutput, if set, are the halves of a DelegateVariableMapping.
	MapInput, MapOutput *expr.Call
}

// Transfer carries variables from one instance to another.
type Transfer struct {
	All         bool // every visible variable; on the way out, every one of the child
	AllLocal    bool // in: the caller's local variables; out: all, written locally
	Changed     bool // out: All leaves out what the child was given and has not changed
	Documents   bool // in: the child sees the caller's; out: the caller gets the child's
	Items       []TransferItem
	BusinessKey expr.Program
}

// TransferItem carries one variable: the one named Variable, or the value of Source.
type TransferItem struct {
	Variable string
	Source   expr.Program
	Target   string
	Local    bool // in: read only local variables; out: write locally
}

// Loop describes a multi-instance activity or a standard loop.
type Loop struct {
	Sequential bool
	// Concurrency, if above 0, is the most instances that a parallel loop runs at once.
	Concurrency int
	// Collection gives the items. Otherwise Cardinality gives their number.
	Collection, Cardinality expr.Program
	Element                 string
	Completion              expr.Program
	OutputCollection        string
	OutputElement           expr.Program
	// OutputLocal is a variable of each instance that begins as null, so that
	// the result which OutputElement reads stays in the instance.
	OutputLocal string

	// A standard loop repeats while While holds, at most Maximum times if above 0.
	While      expr.Program
	TestBefore bool
	Maximum    int
}

// AdHoc describes an ad-hoc subprocess.
type AdHoc struct {
	// Activate gives the ids of the elements to start on entry. With neither it
	// nor a job, All starts every element that has no incoming flow.
	Activate         expr.Program
	All              bool
	Sequential       bool // with All: one at a time, in document order
	Completion       expr.Program
	KeepRemaining    bool // cancelRemainingInstances="false"
	OutputCollection string
	OutputElement    expr.Program
}

// TaskEvent is a moment in the life of a user task.
type TaskEvent uint8

// The moments at which a task listener runs.
const (
	TaskCreate TaskEvent = iota + 1
	TaskAssign
	TaskUpdate
	TaskComplete
	TaskCancel
	TaskTimeout
)

// TaskSpec describes a user task.
type TaskSpec struct {
	Name, Description expr.Program // nil: the node's name and documentation
	Assignee          expr.Program
	// Each candidate gives a list of names, or text with commas between them.
	// The lane's name is a group if the task names nobody and the dialect allows.
	CandidateUsers, CandidateGroups []expr.Program
	Due, FollowUp                   expr.Program // a date, or a duration from now
	Priority                        expr.Program // nil is 50
	Headers                         []Header
	Listeners                       []TaskListener
}

// TaskListener runs at one moment of a user task.
type TaskListener struct {
	ID     string
	Event  TaskEvent
	Timer  *Event // for TaskTimeout
	Action Action
}

// Form says how a user task or start event asks for data.
type Form struct {
	Key    expr.Program // a form key or an external reference
	Ref    *Ref         // a deployed form
	Schema string       // a form-js schema embedded in the model
	Fields []FormField
}

// FormField is a Camunda 7 generated form field.
type FormField struct {
	ID, Label, Type, DatePattern string
	Default                      expr.Program
	BusinessKey                  bool
	Values                       []FormOption // of an enum
	Constraints, Properties      map[string]string
}

// FormOption is one choice of an enum field.
type FormOption struct{ ID, Name string }
