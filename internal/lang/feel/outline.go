package feel

import "slices"

// Outline is what a source shows without being evaluated.
type Outline struct {
	// Reads are the variables that it reads, other than "?".
	Reads []string
	// Constants are the values that it spells out, other than null.
	Constants []Value
	// Plain says that it only lists constants, comparisons with them and intervals, or negates such a list.
	Plain bool
	// Path says that it is a name, perhaps followed by properties.
	Path bool
	// Filters says that it has a filter, where a name can be that of an item's entry and no variable.
	Filters bool
	// Varies says that it reads the clock or draws a random number.
	Varies bool
}

// OutlineOf outlines unary tests, of which an expression is one. It returns false for a source that is not FEEL.
func OutlineOf(source string, opts Options) (Outline, bool) {
	_, p, err := parse(source, opts, (*parser).unaryTests)
	if err != nil {
		return Outline{}, false
	}
	o := Outline{Reads: slices.DeleteFunc(p.reads, func(name string) bool { return name == "?" }), Plain: true}
	o.Path = len(o.Reads) == 1
	var before token
	for p.at = 0; p.peek().kind != tokenEnd; p.at++ {
		t := p.peek()
		isName := t.kind == tokenWord && !infixWords[t.text] || t.kind == tokenQuoted
		o.Path = o.Path && (isName || t.is("."))
		o.Filters = o.Filters || len(o.Reads) > 0 && t.is("[") && endsOperand(before) && !p.closesInterval()
		o.Varies = o.Varies || t.is("(") && slices.ContainsFunc([]string{"now", "today", "number"}, before.is) &&
			p.ahead(1).is(")")
		if v, count := p.constant(before); count > 0 {
			o.Constants = append(o.Constants, v)
			p.at += count - 1
		} else if !slices.ContainsFunc(plainTokens, t.is) {
			o.Plain = false
		}
		before = p.peek()
	}
	return o, true
}

var plainTokens = []string{"<", "<=", ">", ">=", "=", "!=", "..", ",", "(", ")", "[", "]", "not", "null"}

func endsOperand(t token) bool {
	if t.kind == tokenSymbol {
		return t.is(")") || t.is("]") && t.start > 0
	}
	return t.kind != tokenEnd && !infixWords[t.text]
}

// constant returns the value that is spelt out at the current token, and its count of tokens, or 0.
func (p *parser) constant(before token) (v Value, count int) {
	t, next := p.peek(), p.ahead(1)
	var ok bool
	switch {
	case t.kind == tokenString:
		return t.text, 1
	case t.is("true"), t.is("false"):
		return t.is("true"), 1
	case t.kind == tokenNumber:
		v, ok = ParseNumber(t.text)
		count = 1
	case t.is("-") && next.kind == tokenNumber && !endsOperand(before):
		v, ok = ParseNumber("-" + next.text)
		count = 2
	case t.is("@") && next.kind == tokenString:
		v, ok = ParseTemporal(next.text, KindAny, p.opts.Mode)
		count = 2
	case t.is("date"), t.is("time"), t.is("duration"):
		words := pick(next.is("and") && p.ahead(2).is("time"), 3, 1)
		if text := p.ahead(words + 1); p.ahead(words).is("(") && text.kind == tokenString && p.ahead(words+2).is(")") {
			kind := map[string]Kind{"date": pick(words == 3, KindDateTime, KindDate), "time": KindTime}[t.text]
			v, ok = ParseTemporal(text.text, kind, p.opts.Mode)
			count = words + 3
		}
	}
	return v, pick(ok, count, 0)
}
