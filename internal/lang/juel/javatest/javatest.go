// Package javatest is a process instance in memory, for tests of JUEL and scripts.
package javatest

import (
	"maps"
	"strings"
	"time"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/schedule"
	"github.com/potok/potok/internal/value"
)

// Execution is a token in a task listener. It has the functions echo.all,
// which returns its arguments, and echo.fail, which throws a BPMN error.
type Execution struct {
	expr.Static
	Local   value.Vars
	Written []string // the names that were set, in order
	context expr.Context
	task    task
}

// New returns an Execution in Berlin, on the day before the clocks go forward.
func New() *Execution {
	berlin, _ := schedule.Zone("Europe/Berlin")
	return &Execution{
		Static: expr.Static{Vars: value.Vars{}, Time: time.Date(2026, 3, 28, 13, 5, 30, 250e6, berlin)},
		Local:  value.Vars{},
		context: expr.Context{
			Key: 11, Instance: 10, BusinessKey: "order-1", Element: "review", User: "ada", Groups: []string{"sales"},
		},
		task: task{},
	}
}

// Show returns a value's JSON, and its type if it has one.
func Show(v value.Value) string { return strings.TrimSpace(string(v.Bytes()) + " " + string(v.Type)) }

func (e *Execution) Context() expr.Context          { return e.context }
func (e *Execution) SetBusinessKey(key string)      { e.context.BusinessKey = key }
func (e *Execution) Task() expr.Task                { return e.task }
func (e *Execution) Remove(name string, local bool) { delete(e.scope(name, local), name) }

func (e *Execution) Instance() expr.Execution        { return instance{e} }
func (e *Execution) Caller() expr.Execution          { return nil }
func (e *Execution) Enclosing(string) expr.Execution { return nil }

func (e *Execution) Holder(name string, local bool) int64 {
	if _, ok := e.Local[name]; ok || local {
		return e.context.Key
	}
	return e.context.Instance
}

// instance has the key of the process instance, and is otherwise the same execution.
type instance struct{ *Execution }

func (i instance) Context() expr.Context {
	c := i.context
	c.Key = c.Instance
	return c
}

func (e *Execution) scope(name string, local bool) value.Vars {
	if _, ok := e.Local[name]; ok || local {
		return e.Local
	}
	return e.Vars
}

func (e *Execution) Get(name string) (value.Value, bool) {
	v, ok := e.scope(name, false)[name]
	return v, ok
}

func (e *Execution) GetLocal(name string) (value.Value, bool) {
	v, ok := e.Local[name]
	return v, ok
}

func (e *Execution) Variables(local bool) value.Vars {
	all := value.Vars{}
	if !local {
		maps.Copy(all, e.Vars)
	}
	maps.Copy(all, e.Local)
	return all
}

func (e *Execution) Set(name string, v value.Value, local bool) error {
	e.scope(name, local)[name], e.Written = v, append(e.Written, name)
	return nil
}

func (e *Execution) Function(name string) (expr.Function, bool) {
	return func(args []value.Value) (value.Value, error) {
		if name == "echo.fail" {
			return value.Value{}, &expr.Thrown{Code: "refused"}
		}
		return value.List(args), nil
	}, name == "echo.all" || name == "echo.fail"
}

type task value.Vars

func (t task) Attribute(name string) value.Value { return t[name] }

func (t task) SetAttribute(name string, v value.Value) error {
	t[name] = v
	return nil
}
