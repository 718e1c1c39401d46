package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/juel/java"
	forks "github.com/potok/potok/internal/namespace"
)

type native func(r *run, args []any) any

// class is a Java class that scripts may use.
type class struct {
	construct native
	statics   map[string]native // a name such as "out.println" is a member of a member
}

var classes = newClasses()

func newClasses() map[string]*class {
	nothing := func(*run, []any) any { return nil }
	static := func(name string, f native) *class { return &class{statics: map[string]native{name: f}} }
	asList := func(r *run, args []any) any {
		if items, ok := argument(args, 0).(*java.List); ok && len(args) == 1 {
			args = items.Items
		}
		r.session.Spend(len(args))
		return &java.List{Items: slices.Clone(args)}
	}
	newList := &class{construct: func(r *run, args []any) any {
		if len(args) == 0 || java.IsWhole(args[0]) { // a capacity
			return &java.List{}
		}
		r.session.Spend(len(java.Items(args[0])))
		return &java.List{Items: slices.Clone(java.Items(args[0]))}
	}}
	newMap := &class{construct: func(r *run, args []any) any {
		m := &java.Map{}
		if len(args) > 0 && !java.IsWhole(args[0]) {
			r.session.Call(m, "putAll", args[:1])
		}
		return m
	}}
	exception := &class{construct: func(r *run, args []any) any {
		return errors.New(r.session.Text(argument(args, 0)))
	}}
	spin := &class{statics: map[string]native{}}
	for _, name := range []string{"S", "JSON", "XML"} {
		spin.statics[name] = func(r *run, args []any) any { return r.session.Builtin(name, args) }
	}
	classes := map[string]*class{
		"java.util.ArrayList": newList, "java.util.LinkedList": newList,
		"java.util.HashMap": newMap, "java.util.LinkedHashMap": newMap,
		"java.util.Arrays": static("asList", asList), "java.util.List": static("of", asList),
		"java.util.UUID":      static("randomUUID", randomUUID),
		"java.util.Date":      {construct: newDate},
		"java.lang.Exception": exception, "java.lang.RuntimeException": exception,
		"java.lang.IllegalArgumentException": exception, "java.lang.IllegalStateException": exception,
		"java.lang.System": {statics: map[string]native{
			"out.println": nothing, "out.print": nothing, "err.println": nothing, "err.print": nothing,
			"currentTimeMillis": func(r *run, _ []any) any { return r.session.Env.Now().UnixMilli() },
		}},
	}
	for _, product := range forks.Family {
		if vendor := product.JavaPackage; vendor != "" {
			classes[vendor+".bpm.engine.delegate.BpmnError"] = &class{construct: newBpmnError}
			classes[vendor+".spin.Spin"] = spin
		}
	}
	return classes
}

func newBpmnError(r *run, args []any) any {
	thrown := &expr.Thrown{Code: r.session.Text(argument(args, 0)), Message: r.session.Text(argument(args, 1))}
	if thrown.Code == "" {
		java.Failf("a BpmnError needs an error code")
	}
	return thrown
}

func newDate(r *run, args []any) any {
	if len(args) > 1 {
		java.Failf("java.util.Date takes milliseconds or nothing")
	}
	if len(args) == 0 {
		return r.session.Builtin("now", nil)
	}
	return r.session.FromMillis(java.Long(args[0]))
}

func randomUUID(r *run, _ []any) any {
	high, low := r.session.Env.Random()&^0xf000|0x4000, r.session.Env.Random()>>2|1<<63
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", high>>32, high>>16&0xffff, high&0xffff, low>>48, low&(1<<48-1))
}

// javaName returns a package, with the classes and packages under it.
func (r *run) javaName(path string) *namespace {
	if classes[path] != nil {
		return r.class(path)
	}
	prefix, members := strings.TrimPrefix(path+".", "."), map[string]any{}
	for name := range classes {
		rest, ok := strings.CutPrefix(name, prefix)
		if next, _, _ := strings.Cut(rest, "."); ok && members[next] == nil {
			members[next] = r.javaName(prefix + next)
		}
	}
	return &namespace{members: members}
}

// stepsPerClass is the price of the memory that a class takes until the run ends.
const stepsPerClass = 20

func (r *run) class(name string) *namespace {
	c := classes[name]
	if c == nil {
		java.Failf("the Java class %.200s is not available to scripts", name)
	}
	r.session.Spend(stepsPerClass)
	class := &namespace{members: map[string]any{}}
	if c.construct != nil {
		class.call = func(args []any) any { return c.construct(r, args) }
	}
	for member, f := range c.statics {
		holder := class
		if field, method, ok := strings.Cut(member, "."); ok {
			if class.members[field] == nil {
				class.members[field] = &namespace{members: map[string]any{}}
			}
			holder, member = class.members[field].(*namespace), method
		}
		holder.members[member] = &namespace{call: func(args []any) any { return f(r, args) }}
	}
	return class
}
