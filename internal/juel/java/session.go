// Package java is the part of Java's object model that Camunda 7 expressions
// and scripts rely on, for JUEL and JavaScript to share.
//
// An object is nil, a bool, a string, an int16 (Short), an int32 (Integer), an
// int64 (Long), a float64 (Double), a time.Time (java.util.Date) or one of this
// package's types. Operations fail by panicking with a [Failure], as Java
// throws; [Run] turns that into an error.
package java

import (
	"fmt"
	"slices"

	"github.com/potok/potok/internal/expr"
	"github.com/potok/potok/internal/value"
)

// bytesPerStep is how much text may be read or written for one step.
const bytesPerStep = 32

// Failure is the panic that ends an operation.
type Failure struct{ Err error }

// Failf panics with a Failure.
func Failf(format string, args ...any) any { panic(Failure{fmt.Errorf(format, args...)}) }

func must(err error) {
	if err != nil {
		panic(Failure{err})
	}
}

// Session is one evaluation: its environment, its budget and the variables
// that it has read.
type Session struct {
	Env     expr.Env
	steps   int
	read    map[variableKey]any
	mutated bool // some list or map was changed in place
}

type variableKey struct {
	name  string
	local bool
}

// Run calls f in a new Session and returns its result as a value. Variables
// that f changed in place are stored, as Camunda 7 stores them.
func Run(env expr.Env, f func(*Session) any) (v value.Value, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case Failure:
			v, err = value.Value{}, r.Err
		default:
			panic(r)
		}
	}()
	s := &Session{Env: env}
	v = s.Encode(f(s))
	s.storeChanged()
	return v, nil
}

// Spend counts steps against the budget.
func (s *Session) Spend(steps int) {
	if s.steps += steps; s.steps > expr.MaxSteps {
		Failf("the evaluation takes more than the limit of %d steps", expr.MaxSteps)
	}
}

// Reserve accounts for a text of that many bytes, before it is built.
func (s *Session) Reserve(size int) {
	checkSize(size)
	s.Spend(size / bytesPerStep)
}

func checkSize(size int) {
	if size > value.MaxBytes {
		Failf("a value grows beyond the limit of %d MiB", value.MaxBytes>>20)
	}
}

// visit accounts for one object of a walk through nested lists and maps.
func (s *Session) visit(depth int) {
	if depth > value.MaxDepth {
		Failf("a value contains itself or is nested deeper than the limit of %d levels", value.MaxDepth)
	}
	s.Spend(1)
}

// Lookup resolves a name that stands alone: a variable or a built-in object.
func (s *Session) Lookup(name string) (any, bool) {
	exec, running := s.Env.(expr.Execution)
	switch {
	case running && name == "execution":
		return Execution{}, true
	case running && name == "task" && exec.Task() != nil:
		return Task{}, true
	}
	if x, ok := s.variable(name, false); ok {
		return x, true
	}
	if running && name == "authenticatedUserId" {
		return orNull(exec.Context().User), true
	}
	if IsScope(name) && name != "task" && (running || name == "variableContext") {
		return Execution{}, true
	}
	return nil, false
}

// IsScope reports whether name is one under which Camunda 7 offers the variables.
func IsScope(name string) bool {
	switch name {
	case "execution", "task", "variableScope", "variableContext", "connector":
		return true
	}
	return false
}

func (s *Session) stored(name string, local bool) (value.Value, bool) {
	if local {
		return s.execution().GetLocal(name)
	}
	return s.Env.Get(name)
}

// variable decodes a list or map once, so that changes to it are seen.
func (s *Session) variable(name string, local bool) (any, bool) {
	key := variableKey{name, local}
	if x, ok := s.read[key]; ok {
		return x, true
	}
	v, ok := s.stored(name, local)
	if !ok {
		return nil, false
	}
	x := s.Decode(v)
	s.remember(key, x)
	return x, true
}

func (s *Session) remember(key variableKey, x any) {
	switch x.(type) {
	case *List, *Map, *Node:
		if s.read == nil {
			s.read = map[variableKey]any{}
		}
		s.read[key] = x
	}
}

func (s *Session) setVariable(name string, x any, local bool) {
	v := s.Encode(x)
	must(value.Check(name, v))
	must(s.execution().Set(name, v, local))
	s.forget(name)
	s.remember(variableKey{name, local}, x)
}

func (s *Session) forget(name string) {
	delete(s.read, variableKey{name, true})
	delete(s.read, variableKey{name, false})
}

func (s *Session) storeChanged() {
	exec, running := s.Env.(expr.Execution)
	if !s.mutated || !running {
		return
	}
	changed := map[variableKey]value.Value{}
	var names []string
	for key, x := range s.read {
		old, ok := s.stored(key.name, key.local)
		if v := s.Encode(x); ok && !v.Equal(s.Encode(s.Decode(old))) {
			v.Transient = old.Transient
			changed[key], names = v, append(names, key.name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		for _, local := range []bool{false, true} {
			if v, ok := changed[variableKey{name, local}]; ok {
				must(exec.Set(name, v, local))
			}
		}
	}
}

func (s *Session) execution() expr.Execution {
	exec, ok := s.Env.(expr.Execution)
	if !ok {
		Failf("there is no process instance here")
	}
	return exec
}

// Registered returns the Go function of that name, if there is one.
func (s *Session) Registered(name string) (func(args []any) any, bool) {
	exec, ok := s.Env.(expr.Execution)
	if !ok {
		return nil, false
	}
	f, ok := exec.Function(name)
	return func(args []any) any {
		values := make([]value.Value, len(args))
		for i, arg := range args {
			values[i] = s.Encode(arg)
		}
		v, err := f(values)
		if err != nil {
			Failf("%s: %w", name, err)
		}
		return s.Decode(v)
	}, ok
}

var builtins = methods[struct{}]{
	"now/0":         func(c call, _ struct{}) any { return c.now() },
	"dateTime/0":    func(c call, _ struct{}) any { return DateTime{c.now()} },
	"currentUser/0": func(c call, _ struct{}) any { return orNull(c.context().User) },
	"currentUserGroups/0": func(c call, _ struct{}) any {
		if c.context().User == "" {
			return nil
		}
		return listOf(c.context().Groups)
	},
	"S/1":    func(c call, _ struct{}) any { return c.spin(c.args[0], "") },
	"S/2":    func(c call, _ struct{}) any { return c.spin(c.args[0], c.text(1)) },
	"JSON/1": func(c call, _ struct{}) any { return c.spin(c.args[0], "json") },
	"XML/1":  func(c call, _ struct{}) any { return c.spin(c.args[0], "xml") },
}

// IsBuiltin reports whether name is one of Camunda 7's own functions.
func IsBuiltin(name string) bool { return builtins.has(name) }

// Builtin calls one of Camunda 7's own functions.
func (s *Session) Builtin(name string, args []any) any {
	x, ok := builtins.invoke(call{s, name, args}, struct{}{})
	if !ok {
		Failf("%s() does not take %d arguments", name, len(args))
	}
	return x
}

func (s *Session) context() expr.Context {
	if exec, ok := s.Env.(expr.Execution); ok {
		return exec.Context()
	}
	return expr.Context{}
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
