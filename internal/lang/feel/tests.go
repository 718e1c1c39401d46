package feel

import "slices"

// Tests are unary tests, as in an input entry of a decision table. A value
// matches if it passes any. Nil Tests, written "-", match everything.
type Tests []test

type test func(ev *Eval, s *Scope, input Value) Value

// ParseTests compiles unary tests. The error is a [*SyntaxError].
func ParseTests(source string, opts Options) (Tests, error) {
	tests, _, err := parse(source, opts, (*parser).unaryTests)
	return tests, err
}

// Match reports whether the input passes.
func (ts Tests) Match(ev *Eval, s *Scope, input Value) bool {
	return ts == nil || ts.any(ev, s, input) == true
}

// Rank returns the index of the first test that the input passes, or else the
// number of tests.
func (ts Tests) Rank(ev *Eval, s *Scope, input Value) int {
	ev.Step(len(ts))
	if i := slices.IndexFunc(ts, func(t test) bool { return t(ev, s, input) == true }); i >= 0 {
		return i
	}
	return len(ts)
}

func (ts Tests) any(ev *Eval, s *Scope, input Value) Value {
	return junction(true, len(ts), func(i int) Value {
		ev.Step(1)
		return ts[i](ev, s, input)
	})
}

func (p *parser) unaryTests() Tests {
	p.isTest = true
	if p.peek().kind == tokenEnd || p.ahead(1).kind == tokenEnd && p.accept("-") {
		return nil
	}
	if !p.peek().is("not") || !p.ahead(1).is("(") || !p.negatesAll() {
		return p.positiveTests()
	}
	p.at += 2
	tests := p.positiveTests()
	p.expect(")")
	return Tests{func(ev *Eval, s *Scope, input Value) Value { return not(tests.any(ev, s, input)) }}
}

// negatesAll tells "not(1, 2)" from an expression such as "not(a) and not(b)".
func (p *parser) negatesAll() bool {
	depth := 0
	for i := p.at + 1; i < len(p.tokens)-1; i++ {
		switch t := p.tokens[i]; {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is(".."):
			return p.tokens[len(p.tokens)-2].is(")") // intervals need not balance
		case depth == 0:
			return false
		}
	}
	return true
}

func (p *parser) positiveTests() Tests {
	var tests Tests
	for more := true; more; more = p.accept(",") {
		uses := p.inputUses
		p.testAt = p.at
		n := p.expression()
		// Camunda compares the input with true or false only at the very end of a
		// cell. Elsewhere, as in not(true), the word is the test's own result.
		if KindOf(n.value) == KindBoolean && p.opts.Mode == Camunda && p.peek().kind != tokenEnd {
			n.form = formOther
		}
		tests = append(tests, newTest(n, p.inputUses > uses, true))
	}
	return tests
}

// refuseJoinedTests refuses ">= 1 and <= 5" and "not(1) and not(2)", which nothing could pass.
func (p *parser) refuseJoinedTests(first node) {
	opening := p.tokens[p.testAt:]
	negatesTest := opening[0].is("not") && opening[1].is("(") && opening[2].kind != tokenWord &&
		!opening[2].is("?") && !opening[2].is("(")
	if first.isRange && !opening[0].is("(") || negatesTest {
		p.fail(`tests cannot be joined by %q; write an interval such as [1..5], alternatives such as `+
			`"< 1, > 5", or a condition such as "? >= 1 and ? <= 5"`, p.peek().text)
	}
}

// term is an operand of "and" or "or". In a cell, a comparison there tests the input.
func (p *parser) term(n node) Expr {
	if !p.isTest || !n.isRange {
		return n.eval
	}
	p.inputUses++
	return func(ev *Eval, s *Scope) Value {
		input, _ := s.Get("?")
		return ev.satisfies(input, n.eval(ev, s))
	}
}

// testsAfterIn reads one test, or several in parentheses.
func (p *parser) testsAfterIn() Tests {
	// Inside, "?" is the left operand and no longer any outer input.
	defer func(uses int) { p.inputUses = uses }(p.inputUses)
	defer p.unbind(len(p.bindings))
	p.bind("?")
	uses := p.inputUses
	if !p.accept("(") {
		n := p.sum()
		return Tests{newTest(n, p.inputUses > uses, false)}
	}
	var tests Tests
	for more := true; more; more = p.accept(",") {
		uses = p.inputUses
		n := p.expression()
		if tests == nil && p.peek().is("..") {
			return Tests{newTest(p.interval(n, false), false, false)}
		}
		tests = append(tests, newTest(n, p.inputUses > uses, false))
	}
	p.expect(")")
	return tests
}

// newTest makes a test of an expression. One that reads "?" and gives a boolean
// is a condition. In a table's cell any other that computes true passes too:
// always in Camunda, and in the standard unless the input is a boolean.
func newTest(n node, readsInput, inCell bool) test {
	return func(ev *Eval, s *Scope, input Value) Value {
		if readsInput {
			s = s.Bind("?", input)
		}
		v := n.eval(ev, s)
		if readsInput && (v == nil || inCell && ev.Mode == Camunda && KindOf(v) != KindBoolean) {
			return nil
		}
		if b, ok := v.(bool); ok && n.form != formLiteral {
			if readsInput || inCell && (KindOf(input) != KindBoolean || b && ev.Mode == Camunda) {
				return b
			}
		}
		return ev.satisfies(input, v)
	}
}

// Condition returns the tests that pass when an expression is true.
func Condition(e Expr) Tests {
	return Tests{func(ev *Eval, s *Scope, _ Value) Value { return e(ev, s) }}
}
