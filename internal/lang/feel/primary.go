package feel

import "slices"

func (p *parser) primary() node {
	t := p.peek()
	switch {
	case t.kind == tokenNumber:
		n, ok := ParseNumber(t.text)
		if !ok {
			p.fail("the number is beyond the limit of 10**%d or of %d digits", maxExponent+1, maxNumberText)
		}
		p.at++
		return literal(n)
	case t.kind == tokenString:
		p.at++
		return literal(t.text)
	case t.kind == tokenQuoted:
		return p.reference()
	case t.kind == tokenWord:
		return p.word()
	case t.is("@") && p.ahead(1).kind == tokenString:
		text := p.ahead(1).text
		p.at += 2
		if v, ok := ParseTemporal(text, KindAny, p.opts.Mode); ok {
			return literal(v)
		}
		return node{eval: func(ev *Eval, _ *Scope) Value {
			return ev.Warn("%.40q is not a date, time or duration", text)
		}}
	case p.accept("("):
		n := p.expression()
		if p.peek().is("..") {
			return p.interval(n, false)
		}
		p.expect(")")
		return n
	case t.is("]") && p.opensInterval():
		p.at++
		return p.interval(p.expression(), false)
	case p.accept("["):
		return p.list()
	case p.accept("{"):
		return p.context()
	}
	op, ok := p.acceptAny(comparators...)
	if !ok || op == "=" && p.at == 1 && !p.isTest {
		p.at -= pick(ok, 1, 0)
		p.unexpected("a value")
	}
	defer p.nest()()
	operand := p.sum()
	if operand.form == formLiteral {
		return rangeLiteral(comparisonRange(op, operand.value))
	}
	return node{isRange: true, eval: func(ev *Eval, s *Scope) Value {
		ev.Step(1)
		return comparisonRange(op, operand.eval(ev, s))
	}}
}

func rangeLiteral(r Value) node {
	n := literal(r)
	n.isRange = true
	return n
}

// opensInterval tells the first bracket of "]1..10]" from the end of a list.
func (p *parser) opensInterval() bool {
	next := p.ahead(1)
	return next.kind != tokenEnd && next.kind != tokenSymbol && !infixWords[next.text] && !next.is("instance") ||
		next.kind == tokenString || next.is("@") || next.is("-") && p.ahead(3).is("..")
}

// word compiles what begins with a keyword or a name.
func (p *parser) word() node {
	word := p.peek().text
	if _, count := p.declaredName(); count > 0 {
		return p.reference()
	}
	switch {
	case p.accept("null"):
		return literal(nil)
	case p.accept("true"), p.accept("false"):
		return literal(word == "true")
	case p.accept("if"):
		return p.conditional()
	case (word == "for" || word == "some" || word == "every") &&
		(p.ahead(1).kind == tokenQuoted || p.ahead(1).kind == tokenWord && !infixWords[p.ahead(1).text]):
		p.at++
		return p.iteration(word)
	case word == "function" && p.ahead(1).is("("):
		p.at += 2
		return p.function()
	case infixWords[word] && !p.ahead(1).is("("):
		p.unexpected("a value")
	case word == "not" && p.ahead(1).kind == tokenWord && !infixWords[p.ahead(1).text]:
		p.fail(`"not" is a function; write "not(...)"`)
	}
	return p.reference()
}

// reference compiles a variable, or a call by name.
func (p *parser) reference() node {
	name, count := p.scanName()
	if builtin, n := builtinNames.longest(p.tokens[p.at:]); n > count && p.ahead(n).is("(") {
		name, count = builtin, n
	}
	if p.literalsOnly && !slices.Contains([]string{"date", "time", "date and time", "duration"}, name) {
		p.unexpected("a literal")
	}
	p.takeName(name, count)
	if !p.accept("(") {
		return p.variable(name)
	}
	// Variables are JSON, so none of them hides a function of the same name.
	builtin := builtins[name]
	if builtin == nil {
		p.called = append(p.called, name)
	}
	return p.call(func(_ *Eval, s *Scope) Value {
		v, _ := s.Get(name)
		if KindOf(v) != KindFunction && builtin != nil {
			return builtin
		}
		return v
	}, name)
}

// conditional reads a chain of "else if" in a loop, so its length is not depth.
func (p *parser) conditional() node {
	var conditions, results []Expr
	for more := true; more; more = p.accept("if") {
		conditions = append(conditions, p.expression().eval)
		p.expect("then")
		results = append(results, p.expression().eval)
		p.expect("else")
	}
	otherwise := p.expression().eval
	return node{eval: func(ev *Eval, s *Scope) Value {
		for i, condition := range conditions {
			if ev.Step(1); condition(ev, s) == true {
				return results[i](ev, s)
			}
		}
		return otherwise(ev, s)
	}}
}

func (p *parser) interval(start node, startIncluded bool) node {
	p.expect("..")
	end := p.expression()
	closing, ok := p.acceptAny("]", ")", "[")
	if !ok {
		p.unexpected(`"]" or ")"`)
	}
	endIncluded := closing == "]"
	if start.form == formLiteral && end.form == formLiteral {
		return rangeLiteral(&Range{
			start: start.value, end: end.value, startIncluded: startIncluded, endIncluded: endIncluded,
		})
	}
	return node{isRange: true, eval: func(ev *Eval, s *Scope) Value {
		ev.Step(1)
		return &Range{
			start: start.eval(ev, s), end: end.eval(ev, s), startIncluded: startIncluded, endIncluded: endIncluded,
		}
	}}
}

// list also compiles an interval that begins with "[".
func (p *parser) list() node {
	if p.peek().is("]") && !p.opensInterval() {
		p.at++
		return literal(List{})
	}
	var items []Expr
	constants := List{}
	for more := true; more; more = p.accept(",") {
		n := p.expression()
		if items == nil && p.peek().is("..") {
			return p.interval(n, true)
		}
		if items = append(items, n.eval); n.form == formLiteral {
			constants = append(constants, n.value)
		}
	}
	if !p.accept("]") {
		p.unexpected(`"," or "]"`)
	}
	if len(constants) == len(items) {
		return literal(constants)
	}
	return node{eval: ListOf(items)}
}

// ListOf returns the expression whose value is the list of the items' values.
func ListOf(items []Expr) Expr {
	return func(ev *Eval, s *Scope) Value { return ev.each(items, s) }
}

func (ev *Eval) each(items []Expr, s *Scope) List {
	ev.Step(1 + len(items))
	list := make(List, len(items))
	for i, item := range items {
		list[i] = item(ev, s)
	}
	return list
}

func (p *parser) context() node {
	defer p.unbind(len(p.bindings))
	var keys []string
	var values []Expr
	p.separated("}", func() {
		key := p.key()
		keys, values = append(keys, key), append(values, p.expression().eval)
		p.bind(key)
	})
	return node{eval: ContextOf(keys, values, nil)}
}

// ContextOf returns the expression that builds a context, each of whose entries
// sees those before it. With a result, the value is that instead.
func ContextOf(keys []string, values []Expr, result Expr) Expr {
	return func(ev *Eval, s *Scope) Value {
		ev.Step(2 + 2*len(keys))
		c := &Context{entries: make([]entry, 0, len(keys))}
		s = s.With(c)
		for i, key := range keys {
			if c.Set(key, values[i](ev, s)); c.Len() <= i && ev.Mode == Standard {
				return ev.Warn("the context has two entries named %q", key)
			}
		}
		if result != nil {
			return result(ev, s)
		}
		return c
	}
}
