package juel

import (
	"math"
	"strings"

	"github.com/potok/potok/internal/lang/juel/java"
)

// node is a part of an expression. Evaluation fails with a java.Failure.
type node interface{ eval(*java.Session) any }

type (
	plainText  string // outside ${...}
	literal    struct{ value any }
	identifier string
	template   []node
	choice     struct{ condition, yes, no node }
	prefix     struct {
		operator string
		operand  node
	}
	chain struct {
		first node
		rest  []operation // of one precedence
	}
	operation struct {
		operator string
		operand  node
	}
	member struct {
		receiver, key node
		isCall        bool
		args          []argument
		class         java.Class // of the receiver, once it is inspected
	}
	function struct {
		name string
		args []argument
	}
	argument struct {
		node
		source string
	}
)

func (t plainText) eval(*java.Session) any { return string(t) }
func (l literal) eval(*java.Session) any   { return l.value }

func (name identifier) eval(s *java.Session) any {
	x, ok := s.Lookup(string(name))
	if !ok {
		java.Failf("there is no variable %q; set it first, or write execution.getVariable('%s') to get null when "+
			"it is missing", name, name)
	}
	return x
}

func (t template) eval(s *java.Session) any {
	texts, size := make([]string, len(t)), 0
	for i, part := range t {
		texts[i] = s.Text(part.eval(s))
		size += len(texts[i])
	}
	s.Reserve(size)
	return strings.Join(texts, "")
}

func (c *choice) eval(s *java.Session) any {
	if java.Bool(c.condition.eval(s)) {
		return c.yes.eval(s)
	}
	return c.no.eval(s)
}

func (p *prefix) eval(s *java.Session) any {
	x := p.operand.eval(s)
	switch p.operator {
	case "!":
		return !java.Bool(x)
	case "-":
		return negate(x)
	}
	switch x := x.(type) {
	case string:
		return x == ""
	case *java.List:
		return len(x.Items) == 0
	case *java.Map:
		return x.Len() == 0
	}
	return x == nil
}

func negate(x any) any {
	switch x := x.(type) {
	case int16:
		return -x
	case int32:
		return -x
	}
	if looksFloating(x) {
		return -java.Double(x)
	}
	return -java.Long(x)
}

func (c *chain) eval(s *java.Session) any {
	x := c.first.eval(s)
	for _, op := range c.rest {
		s.Spend(1)
		switch op.operator {
		case "&&":
			x = java.Bool(x) && java.Bool(op.operand.eval(s))
		case "||":
			x = java.Bool(x) || java.Bool(op.operand.eval(s))
		case "==", "!=":
			x = equal(s, x, op.operand.eval(s)) == (op.operator == "==")
		case "<", ">", "<=", ">=":
			x = ordered(s, op.operator, x, op.operand.eval(s))
		default:
			x = arithmetic(op.operator, x, op.operand.eval(s))
		}
	}
	return x
}

func either[T any](a, b any) bool {
	_, first := a.(T)
	_, second := b.(T)
	return first || second
}

func equal(s *java.Session, a, b any) bool {
	switch {
	case a == nil || b == nil:
		return a == nil && b == nil
	case java.IsFloating(a) || java.IsFloating(b) || java.IsWhole(a) || java.IsWhole(b):
		return s.Compare(a, b) == 0
	case either[bool](a, b):
		return java.Bool(a) == java.Bool(b)
	case either[string](a, b):
		return s.Equals(s.Text(a), s.Text(b))
	}
	return s.Equals(a, b)
}

func ordered(s *java.Session, operator string, a, b any) bool {
	if a == nil || b == nil {
		return a == nil && b == nil && java.Ordered(operator, 0)
	}
	return java.Ordered(operator, s.Compare(a, b))
}

func looksFloating(x any) bool {
	text, _ := x.(string)
	return java.IsFloating(x) || strings.ContainsAny(text, ".eE")
}

func arithmetic(operator string, a, b any) any {
	if a == nil && b == nil {
		return int64(0)
	}
	if operator == "+" {
		for _, x := range []any{a, b} {
			if text, ok := x.(string); ok && strings.Trim(text, "0123456789+-.eE \t") != "" {
				java.Failf("%.40q is not a number, and + only adds; join text with ${a}${b} or a.concat(b)", text)
			}
		}
	}
	if operator == "/" || looksFloating(a) || looksFloating(b) {
		x, y := java.Double(a), java.Double(b)
		if operator == "%" {
			return math.Mod(x, y)
		}
		return calculate(operator, x, y)
	}
	x, y := java.Long(a), java.Long(b)
	if operator != "%" {
		return calculate(operator, x, y)
	}
	if y == 0 {
		java.Failf("%d %% 0 divides by zero", x)
	}
	return x % y
}

func calculate[N int64 | float64](operator string, x, y N) N {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	}
	return x / y
}

// names returns the two names of a member written as receiver.name.
func (m *member) names() (receiver, name string, ok bool) {
	id, isName := m.receiver.(identifier)
	name, isText := constantText(m.key)
	return string(id), name, isName && isText
}

func constantText(n node) (string, bool) {
	l, _ := n.(literal)
	text, ok := l.value.(string)
	return text, ok
}

func (m *member) eval(s *java.Session) any {
	s.Spend(1)
	var receiver any
	if bean, name, ok := m.names(); !ok {
		receiver = m.receiver.eval(s)
	} else if receiver, ok = s.Lookup(bean); !ok {
		return callBean(s, bean, name, m.args)
	}
	switch {
	case m.isCall:
		return s.Call(receiver, s.Text(m.key.eval(s)), evalAll(s, m.args))
	case receiver == nil:
		return nil
	}
	return s.Property(receiver, m.key.eval(s))
}

func callBean(s *java.Session, bean, method string, args []argument) any {
	name := bean + "." + method
	f, ok := s.Registered(name)
	if !ok {
		java.Failf("there is no variable %q; set it first or, if it is a Java bean, register a Go function named %q "+
			"with the engine", bean, name)
	}
	return f(evalAll(s, args))
}

func (f *function) eval(s *java.Session) any {
	if java.IsBuiltin(f.name) {
		return s.Builtin(f.name, evalAll(s, f.args))
	}
	registered, ok := s.Registered(f.name)
	if !ok {
		java.Failf("there is no function %s(); register a Go function named %q with the engine", f.name, f.name)
	}
	return registered(evalAll(s, f.args))
}

func evalAll(s *java.Session, args []argument) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.eval(s)
	}
	return values
}
