package camunda7

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

// criteria are the filters of a search as a JSON body gives them.
type criteria map[string]json.RawMessage

// params are the filters of a search, from a URL or from a body. The first
// fault in them is kept, so that a filter need not return errors.
type params struct {
	*call
	criteria
	// inURL means that lists and conditions are written as text.
	inURL bool
	// either means that the filters are alternatives.
	either bool
	err    error
}

func (c *call) paramsOf(given criteria) *params {
	p := &params{call: c, criteria: criteria{}}
	for name, raw := range given {
		if compact := string(bytes.Join(bytes.Fields(raw[:min(len(raw), 16)]), nil)); compact != "null" &&
			compact != "[]" {
			p.criteria[name] = raw
		}
	}
	return p
}

// params reads the filters of the request.
func (c *call) params() (*params, error) {
	given := criteria{}
	if c.r.Method == "POST" || c.direct() != nil && c.r.ContentLength > 0 {
		err := c.read(&given)
		return c.paramsOf(given), err
	}
	for name, values := range c.r.URL.Query() {
		given[name] = value.Text(values[0]).JSON
	}
	return &params{call: c, criteria: given, inURL: true}, nil
}

func (p *params) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// arg is one parameter.
type arg struct {
	*params
	name string
	raw  json.RawMessage
}

func (p *params) arg(name string) arg { return arg{p, name, p.criteria[name]} }

func (a arg) refuse(wanted string) {
	a.fail(badRequest.say("Cannot set query parameter '%s' to value %.100s: it takes %s", a.name, a.raw, wanted))
}

func (a arg) decode(into any, wanted string) {
	if a.raw != nil && json.Unmarshal(a.raw, into) != nil {
		a.refuse(wanted)
	}
}

func (a arg) text() string {
	var t text
	a.decode(&t, "text")
	return string(t)
}

func (a arg) list() []string {
	if a.raw != nil && a.raw[0] == '"' {
		return strings.Split(a.text(), ",")
	}
	var list []text
	a.decode(&list, "a list of text")
	return texts(list)
}

func (a arg) flag() bool {
	var f flag
	a.decode(&f, "true or false")
	return bool(f)
}

func (a arg) number() int64 {
	n, err := strconv.ParseInt(a.text(), 10, 64)
	if err != nil {
		a.refuse("a whole number")
	}
	return n
}

func (a arg) time() time.Time {
	at, err := parseDate(a.text())
	if err != nil {
		a.refuse(dateExample)
	}
	return at
}

// value returns any JSON value. In a URL, all are text.
func (a arg) value() (v value.Value) {
	a.decode(&v, "a value")
	return v
}

// condition compares a variable or a date with a value.
type condition struct {
	Name, Operator string
	Value          value.Value
}

var operators = map[string]query.Op{
	"eq": query.OpEq, "neq": query.OpNe, "gt": query.OpGt, "gteq": query.OpGe, "lt": query.OpLt, "lteq": query.OpLe,
	"like": query.OpLike, "notLike": query.OpLike,
}

// conditions reads a list of conditions. In a URL each is written with its
// parts joined by "_": the name if it has one, the operator and the value.
func (a arg) conditions(named bool) (all []condition) {
	if !a.inURL {
		a.decode(&all, "a list of conditions")
	} else {
		for _, one := range a.list() {
			parts := strings.Split(one, "_")
			i := slices.IndexFunc(parts, func(part string) bool { return operators[part] != "" })
			if i < 0 || i == len(parts)-1 || named == (i == 0) {
				a.refuse("conditions such as name_eq_value")
				return nil
			}
			all = append(all,
				condition{strings.Join(parts[:i], "_"), parts[i], value.Text(strings.Join(parts[i+1:], "_"))})
		}
	}
	if slices.ContainsFunc(all, func(c condition) bool { return operators[c.Operator] == "" }) {
		a.refuse("the operators eq, neq, gt, gteq, lt, lteq, like and notLike")
		return nil
	}
	return all
}
