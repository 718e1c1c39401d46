// Package juel compiles and evaluates Camunda 7's expressions: the Unified
// Expression Language 2.2, over the Java objects of package java.
package juel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/juel/java"
	"github.com/potok/potok/internal/value"
)

type program struct {
	source string
	root   node
	usage
}

// Compile compiles the whole text of an attribute. One ${...} or #{...} alone
// gives its value, a mix with text gives text, and text alone gives an
// [expr.Constant]. Space around an expression counts as text.
func Compile(source string) (expr.Program, error) {
	parts, err := parse(source)
	switch {
	case err != nil:
		return nil, err
	case len(parts) == 0:
		return expr.Literal(""), nil
	case len(parts) > 1:
		return newProgram(source, template(parts)), nil
	}
	if text, ok := parts[0].(plainText); ok {
		return expr.Literal(string(text)), nil
	}
	return newProgram(source, parts[0]), nil
}

// Is reports whether p is JUEL, and more than plain text.
func Is(p expr.Program) bool {
	_, ok := p.(*program)
	return ok
}

func newProgram(source string, root node) *program {
	p := &program{source: source, root: root}
	p.inspect(root)
	slices.Sort(p.reads)
	slices.Sort(p.beans)
	slices.Sort(p.unserved)
	p.reads, p.beans, p.unserved = slices.Compact(p.reads), slices.Compact(p.beans), slices.Compact(p.unserved)
	return p
}

func (p *program) Source() string          { return p.source }
func (p *program) Reads() ([]string, bool) { return p.reads, !p.readsAny }

func (p *program) Eval(env expr.Env) (value.Value, error) {
	// A variable that is only passed on is not decoded, so it stays as it is.
	if name, ok := p.root.(identifier); ok && !java.IsScope(string(name)) {
		if v, ok := env.Get(string(name)); ok {
			v.Transient = false
			return v, nil
		}
	}
	v, err := java.Run(env, p.root.eval)
	if err != nil {
		return v, fmt.Errorf("%s: %w", excerpt(p.source), err)
	}
	return v, nil
}

// excerpt shortens a source for an error message.
func excerpt(source string) string {
	short := fmt.Sprintf("%.120s", source)
	if len(short) < len(source) {
		short += "…"
	}
	return strings.Join(strings.Fields(short), " ")
}

// only returns the expression that is all of source, or nil.
func only(source string) node {
	if parts, _ := parse(strings.TrimSpace(source)); len(parts) == 1 {
		return parts[0]
	}
	return nil
}

// Identifier returns the name, if the source is ${name} alone.
func Identifier(source string) (name string, ok bool) {
	id, ok := only(source).(identifier)
	return string(id), ok
}

// BeanCall reports whether the source is one call, such as ${bean.method(a, b)},
// that only a Java bean could answer. The name is "bean.method". An argument
// that is just execution or task evaluates to null.
func BeanCall(source string) (name string, args []expr.Program, ok bool) {
	m, ok := only(source).(*member)
	if !ok {
		return "", nil, false
	}
	if name, ok = m.beanCall(); !ok {
		return "", nil, false
	}
	for _, arg := range m.args {
		if isExecution(arg) {
			arg.node = literal{}
		}
		args = append(args, newProgram("${"+arg.source+"}", arg.node))
	}
	return name, args, true
}

// Unserved describes the methods and properties in p that Potok's objects do not have.
func Unserved(p expr.Program) []string {
	if p, ok := p.(*program); ok {
		return p.unserved
	}
	return nil
}

// Beans returns the calls in p, as "bean.method" or "function", that need a
// registered [expr.Function] unless a variable has the bean's name.
func Beans(p expr.Program) []string {
	if p, ok := p.(*program); ok {
		return p.beans
	}
	return nil
}
