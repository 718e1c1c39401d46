package expr

import (
	"time"

	"github.com/potok/potok/internal/value"
)

// Call is Java code that a hosted model names, for its application to run.
type Call struct {
	Application string `json:"-"`
	// Kind is "class", "delegateExpression", "expression", "script", "variable",
	// "list", "map" or "event".
	Kind   string `json:"kind"`
	Source string `json:"source,omitempty"`
	// Role is what a class or a delegate expression stands for: "task",
	// "executionListener", "taskListener", "mapInput" or "mapOutput".
	Role   string  `json:"role,omitempty"`
	Fields []Field `json:"fields,omitempty"`
	// Language and Resource are those of a script. The application may decline one that is Optional.
	Language string `json:"language,omitempty"`
	Resource string `json:"resource,omitempty"`
	Optional bool   `json:"optional,omitempty"`
	Want     Want   `json:"want,omitempty"`
}

// Want is the form in which the result of a [Call] is needed.
type Want string

// The forms of a result.
const (
	WantNothing Want = ""
	WantValue   Want = "value"
	WantText    Want = "text"  // dates and spans of time as ISO 8601
	WantJSON    Want = "json"  // an object as a document, with the paths of its dates
	WantItems   Want = "items" // each item of a collection as a value
)

// Field is injected into a delegate.
type Field struct {
	Name    string `json:"name"`
	Text    string `json:"text"`
	Literal bool   `json:"literal,omitempty"`
}

// Invocation is a call in its setting.
type Invocation struct {
	*Call
	Tenant string
	// Scopes are what the code sees, its own first. Outside a step there are only Variables.
	Scopes    []Scope
	Variables value.Vars
	// Context says where those Variables are from, if they are an instance's.
	Context   Context
	Arguments []value.Value
}

// Reply is the result of an invocation, in the form that its call wanted.
type Reply struct {
	Value value.Value
	Items []value.Value
	// Variables are those that a "mapInput" passes on.
	Variables value.Vars
	Declined  bool
	// Time is when it came.
	Time time.Time
}

// Java runs an invocation. An error other than an [*Exception] means that the step cannot be taken now.
type Java func(Invocation) (Reply, error)

// Invoker is an [Env] from which Java can be called.
type Invoker interface {
	Invoke(call *Call, arguments ...value.Value) (Reply, error)
}

// Hosted is the [Env] of a decision that an application has deployed, or that one of its processes asks for.
type Hosted interface {
	Env
	Invoker
	Application() string
}

// Lister is a program that gives the items of a loop itself.
type Lister interface {
	Items(Env) ([]value.Value, error)
}

// Scope is an [Execution] as Java code sees it.
type Scope interface {
	Execution
	// ExecutionKeys returns the keys of the execution in which Camunda 7 would run the token, and of its parent or 0.
	ExecutionKeys() (own, parent int64)
	// ElementType returns the tag of the element, such as "serviceTask".
	ElementType() string
	// Preview returns the variables that are visible, or the local ones. It has nil for those that are large.
	Preview(local bool) map[string]*value.Value
	// WithoutTask returns the execution of a task listener's scope.
	WithoutTask() Scope
}

// Exception is what Java code threw.
type Exception struct {
	// Text is what the caller's exception says, and Message what an error event is told.
	Text    string `json:"text"`
	Message string `json:"message"`
	Trace   string `json:"trace"`
	// Code is that of a BpmnError. Classes are the error codes that catch any other exception.
	Code    string   `json:"code"`
	Classes []string `json:"classes"`
	// UnknownName says that an expression named neither a variable nor a bean.
	UnknownName bool `json:"unknownName"`
	// Number is how the connection Origin knows the exception.
	Number int `json:"number"`
	Origin any `json:"-"`
}

func (e *Exception) Error() string { return e.Text }

// WithJava is a [Static] from which Java can be called.
type WithJava struct {
	Static
	Tenant string
	Java   Java
	Place  Context
}

// Invoke implements [Invoker].
func (e WithJava) Invoke(call *Call, arguments ...value.Value) (Reply, error) {
	return e.Java(Invocation{Call: call, Tenant: e.Tenant, Variables: e.Vars, Context: e.Place, Arguments: arguments})
}
