// Package expr is what the engine and its languages know of each other: a
// compiled Program, and the Env that it is evaluated in.
package expr

import (
	"time"

	"github.com/potok/potok/internal/value"
)

// Limits that every language keeps to.
const (
	MaxSource = 1 << 20   // bytes in an expression or script
	MaxDepth  = 200       // nesting in an expression
	MaxSteps  = 5_000_000 // operations in one evaluation
)

// Program is a compiled expression or script. It is safe for concurrent use.
type Program interface {
	Eval(Env) (value.Value, error)
	// Source returns the text that was compiled.
	Source() string
	// Reads returns the variables that an evaluation may read. If they cannot
	// be told from the source, known is false.
	Reads() (names []string, known bool)
}

// Env is what any program may see.
type Env interface {
	// Get returns the variable of that name, searching outwards.
	Get(name string) (value.Value, bool)
	// Now is the time of the step. Its location is the engine's time zone.
	Now() time.Time
	// Random returns 64 random bits.
	Random() uint64
}

// Execution is an Env inside a running instance. JUEL and scripts see it as
// `execution`.
type Execution interface {
	Env
	Context() Context
	GetLocal(name string) (value.Value, bool)
	// Variables returns all that are visible, or the local ones.
	Variables(local bool) value.Vars
	Set(name string, v value.Value, local bool) error
	Remove(name string, local bool)
	// Holder returns a key of the scope that has the variable, or 0 if none has.
	Holder(name string, local bool) int64
	SetBusinessKey(key string)
	// Instance returns the execution of the process instance.
	Instance() Execution
	// Caller returns the call activity, if this is the execution of a called instance, or else nil.
	Caller() Execution
	// Enclosing returns the execution of that element, if it is this one's or lies around it, or else nil.
	Enclosing(element string) Execution
	// Task returns the user task in whose listener the program runs, or nil.
	Task() Task
	// Function returns what the host registered under "bean.method" or "name".
	Function(name string) (Function, bool)
}

// Context says where an Execution stands.
type Context struct {
	Key, Instance, Parent      int64  // the token, its process instance, and its parent token or 0
	Root                       int64  // the outermost instance of a tree of calls
	OldInstance, OldRoot       string // their ids in the engine that they were imported from, if any
	DefinitionKey, Deployment  int64
	Process, ProcessName       string
	Version                    int
	VersionTag                 string
	ParentElement              string
	DefinitionID               string // "process:version:key", or the id that it had before an import
	BusinessKey, Tenant        string
	Element, ElementName, Flow string
	Event                      string // in a listener: "start", "end", "take", "create"...
	Cancelled                  bool
	User                       string // who caused the step
	Groups                     []string
}

// Task is a user task as a listener sees it: `task` in JUEL and scripts.
// Its variables are the Execution's.
type Task interface {
	// Attribute returns "id", "name", "description", "assignee", "owner",
	// "priority", "dueDate", "followUpDate", "createTime", "taskDefinitionKey",
	// "candidateUsers" or "candidateGroups". The last two are lists of text.
	Attribute(name string) value.Value
	SetAttribute(name string, v value.Value) error
}

// Function is a Go function that expressions may call. It runs inside a step,
// possibly more than once, so it must be quick and change nothing.
type Function func(args []value.Value) (value.Value, error)

// Thrown is a BPMN error raised by a script or a Function.
type Thrown struct{ Code, Message string }

func (t *Thrown) Error() string { return "BPMN error " + t.Code + ": " + t.Message }

// Constant is a Program that always gives one value.
type Constant struct{ Value value.Value }

// Literal returns the Program that gives the text s.
func Literal(s string) Constant { return Constant{value.Text(s)} }

func (c Constant) Eval(Env) (value.Value, error) { return c.Value, nil }
func (c Constant) Source() string                { return c.Value.String() }
func (c Constant) Reads() ([]string, bool)       { return nil, true }

// Static is an Env outside any instance.
type Static struct {
	Vars value.Vars
	Time time.Time
	Rand func() uint64 // nil gives zeros
}

func (s Static) Get(name string) (value.Value, bool) {
	v, ok := s.Vars[name]
	return v, ok
}

func (s Static) Now() time.Time { return s.Time }

func (s Static) Random() uint64 {
	if s.Rand == nil {
		return 0
	}
	return s.Rand()
}
