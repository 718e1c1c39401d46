package juel

import (
	"slices"
	"strings"

	"github.com/potok/potok/internal/lang/juel/java"
)

// usage is what an expression needs from outside.
type usage struct {
	reads    []string
	readsAny bool // it may read variables that it does not name
	beans    []string
	unserved []string
}

// classOf tells the class of a value, as far as the source can.
func classOf(n node) java.Class {
	switch n := n.(type) {
	case identifier:
		return java.ClassOfName(string(n), java.AsProperty)
	case *function:
		return java.ClassOfName(n.name, len(n.args))
	case *member:
		if name, ok := constantText(n.key); ok {
			return n.class.Result(name, n.arity())
		}
	}
	return java.Unknown
}

func (m *member) arity() int {
	if m.isCall {
		return len(m.args)
	}
	return java.AsProperty
}

func (u *usage) inspect(n node) {
	switch n := n.(type) {
	case identifier:
		if n != "execution" {
			u.reads = append(u.reads, string(n))
		}
	case template:
		for _, part := range n {
			u.inspect(part)
		}
	case *choice:
		u.inspect(template{n.condition, n.yes, n.no})
	case *prefix:
		u.inspect(n.operand)
	case *chain:
		u.inspect(n.first)
		for _, op := range n.rest {
			u.inspect(op.operand)
		}
	case *function:
		if !java.IsBuiltin(n.name) {
			u.beans = append(u.beans, n.name)
		}
		u.inspectArguments(n.args)
	case *member:
		u.inspectMember(n)
	}
}

func (u *usage) inspectArguments(args []argument) {
	for _, arg := range args {
		u.inspect(arg.node)
	}
}

func (u *usage) inspectMember(m *member) {
	u.inspect(m.receiver)
	u.inspect(m.key)
	u.inspectArguments(m.args)
	m.class = classOf(m.receiver)
	name, named := constantText(m.key)
	if bean, ok := m.beanCall(); ok {
		u.beans = append(u.beans, bean)
	} else if fault := m.class.Lacks(name, m.arity()); named && fault != "" {
		u.unserved = append(u.unserved, fault)
	}
	switch receiver, _ := m.receiver.(identifier); {
	case !named:
		u.readsAny = u.readsAny || java.IsScope(string(receiver))
	case !readsVariables(name):
	case len(m.args) == 0:
		u.readsAny = true
	default:
		variable, ok := constantText(m.args[0].node)
		if u.readsAny = u.readsAny || !ok; ok {
			u.reads = append(u.reads, variable)
		}
	}
}

// readsVariables reports whether a method or property of a scope reads its variables.
func readsVariables(name string) bool {
	return name == "resolve" ||
		slices.ContainsFunc([]string{"getVariable", "hasVariable", "containsVariable", "variable"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// beanCall returns "bean.method" for a call that nothing built in answers.
func (m *member) beanCall() (string, bool) {
	bean, method, ok := m.names()
	if !ok || !m.isCall || java.IsScope(bean) {
		return "", false
	}
	// No method of a value takes the execution, so service.remove(execution) is a bean's.
	if java.IsValueMethod(method, len(m.args)) && !slices.ContainsFunc(m.args, isExecution) {
		return "", false
	}
	return bean + "." + method, true
}

func isExecution(arg argument) bool {
	name, _ := arg.node.(identifier)
	return name == "execution" || name == "task"
}
