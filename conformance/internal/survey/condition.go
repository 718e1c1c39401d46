package survey

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Condition is as much of an expression as is needed to choose its result.
type Condition struct {
	op          string // an operator, or "name", "literal" or "unknown"
	left, right *Condition
	path        string // of a name, with its parts joined by dots
	literal     any
}

// Values are variables, or parts of them, by dotted path.
type Values map[string]any

var (
	tokenPattern = regexp.MustCompile(`"[^"]*"|'[^']*'|\d+\.\d+|[\pL\w$]+|[=!]==?|[<>]=|&&|\|\||\S`)
	namePattern  = regexp.MustCompile(`^[\pL_][\pL\w$]*$`)
	synonyms     = map[string]string{
		"and": "&&", "or": "||", "not": "!", "eq": "==", "===": "==", "=": "==", "ne": "!=", "!==": "!=",
		"lt": "<", "gt": ">", "le": "<=", "ge": ">=", "div": "/", "mod": "%",
	}
	levels  = [][]string{{"||"}, {"&&"}, {"==", "!=", "<", ">", "<=", ">="}, {"+", "-", "*", "/", "%"}}
	mirror  = map[string]string{"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
	unknown = &Condition{op: "unknown"}
)

// parser reads JUEL, and the JavaScript and FEEL that look like it. It accepts
// anything, and notes the names that it meets in vars.
type parser struct {
	tokens []string
	vars   *Variables
}

func (v *Variables) parse(source string) *Condition {
	p := parser{tokens: tokenPattern.FindAllString(source, -1), vars: v}
	return p.expression()
}

func (p *parser) next() string {
	if len(p.tokens) == 0 {
		return ""
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

// take consumes and returns the next token if it is one of ops.
func (p *parser) take(ops ...string) string {
	if len(p.tokens) > 0 {
		if op := cmp.Or(synonyms[p.tokens[0]], p.tokens[0]); slices.Contains(ops, op) {
			p.next()
			return op
		}
	}
	return ""
}

func (p *parser) expression() *Condition {
	c := p.binary(0)
	if p.take("?") == "" {
		return c
	}
	p.vars.suggest(c, true)
	then := p.expression()
	p.take(":")
	p.expression()
	if then.literal == false {
		return &Condition{op: "!", left: c}
	}
	return c
}

func (p *parser) binary(level int) *Condition {
	if level == len(levels) {
		return p.unary()
	}
	c := p.binary(level + 1)
	for op := p.take(levels[level]...); op != ""; op = p.take(levels[level]...) {
		c = p.join(op, c, p.binary(level+1))
	}
	return c
}

func (p *parser) join(op string, left, right *Condition) *Condition {
	if mirror[op] != "" && left.op == "literal" {
		op, left, right = mirror[op], right, left
	}
	var hint any = 2.0
	switch {
	case op == "&&" || op == "||":
		hint = true
	case mirror[op] != "" && right.op == "literal":
		hint = right.literal
	}
	p.vars.suggest(left, hint)
	p.vars.suggest(right, hint)
	return &Condition{op: op, left: left, right: right}
}

func (p *parser) unary() *Condition {
	switch op := p.take("!", "empty", "-", "("); op {
	case "!", "empty":
		c := &Condition{op: op, left: p.unary()}
		if op == "!" {
			p.vars.suggest(c.left, true)
		}
		return c
	case "-":
		if n, ok := p.unary().literal.(float64); ok {
			return &Condition{op: "literal", literal: -n}
		}
		return unknown
	case "(":
		c := p.expression()
		p.take(")")
		return p.postfix(c)
	}
	token := p.next()
	number, err := strconv.ParseFloat(token, 64)
	switch {
	case len(token) > 1 && strings.ContainsAny(token[:1], `"'`):
		return p.postfix(&Condition{op: "literal", literal: token[1 : len(token)-1]})
	case token == "true" || token == "false":
		return &Condition{op: "literal", literal: token == "true"}
	case token == "null":
		return &Condition{op: "literal"}
	case namePattern.MatchString(token) && p.take("(") != "":
		p.arguments()
		return p.postfix(unknown)
	case namePattern.MatchString(token):
		return p.postfix(&Condition{op: "name", path: token})
	case err == nil:
		return &Condition{op: "literal", literal: number}
	}
	return unknown
}

// arguments reads up to the closing bracket, and returns the first argument.
func (p *parser) arguments() *Condition {
	if p.take(")") != "" {
		return unknown
	}
	first := p.expression()
	for p.take(",") != "" {
		p.expression()
	}
	p.take(")", "]")
	return first
}

func (p *parser) postfix(c *Condition) *Condition {
	for {
		switch p.take(".", "[") {
		case "":
			p.vars.suggest(c, nil)
			return c
		case "[":
			c = c.member(p.arguments().literal)
		default:
			if name := p.next(); p.take("(") != "" {
				c = p.method(c, name, p.arguments())
			} else {
				c = c.member(name)
			}
		}
	}
}

func (c *Condition) member(key any) *Condition {
	if index, ok := key.(float64); ok {
		key = strconv.Itoa(int(index))
	}
	if name, ok := key.(string); ok && c.op == "name" {
		return &Condition{op: "name", path: c.path + "." + name}
	}
	return unknown
}

func (p *parser) method(c *Condition, name string, argument *Condition) *Condition {
	if slices.Contains([]string{"prop", "hasProp", "elements", "value", "stringValue", "numberValue", "boolValue"},
		name) {
		root, _, _ := strings.Cut(c.path, ".")
		p.vars.json[root] = true
	}
	switch name {
	case "getVariable":
		if path, ok := argument.literal.(string); ok {
			return &Condition{op: "name", path: path}
		}
	case "get", "prop":
		return c.member(argument.literal)
	case "toString", "value", "stringValue", "numberValue", "boolValue":
		return c
	case "equals", "equalsIgnoreCase", "startsWith":
		return p.join("==", c, argument)
	case "elements", "size", "isEmpty":
		p.vars.suggest(c, sampleList)
	}
	p.vars.suggest(c, nil)
	return unknown
}
