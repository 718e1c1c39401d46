package form

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/value"
)

// scope is what an expression sees: the form's data and, in a dynamic list,
// "this" row, its "parent" and the indexes "i".
type scope struct {
	*submitting
	data   object
	row    object
	parent *scope
	index  []any
}

func (s *scope) enter(row object, index int) *scope {
	indexes := append(append([]any{}, s.index...), json.Number(strconv.Itoa(index+1)))
	return &scope{s.submitting, s.data, row, s, indexes}
}

// Get gives a variable no Camunda 7 type, as the browser knows none.
func (s *scope) Get(name string) (value.Value, bool) {
	if x, bound := s.data[name]; bound {
		return encode(x), true
	}
	if v, exists := s.Current[name]; exists {
		return value.Raw(v.JSON), true
	}
	switch name {
	case "this", "_this_":
		return encode(s.this()), true
	case "parent", "_parent_":
		return encode(s.parent.asParent()), true
	case "i", "_i_":
		return encode(append([]any{}, s.index...)), true
	}
	return value.Value{}, false
}

func (s *scope) this() object {
	if s.parent != nil {
		return s.row
	}
	all := clone(s.data)
	for name, v := range s.Current {
		if _, bound := all[name]; !bound {
			all[name] = v
		}
	}
	return all
}

func (s *scope) asParent() any {
	if s == nil {
		return nil
	}
	o := clone(s.this())
	for name, x := range (object{"parent": s.parent.asParent(), "i": s.index}) {
		if _, taken := o[name]; !taken {
			o[name] = x
		}
	}
	return o
}

func (s *scope) Now() time.Time { return s.Submission.Now }
func (s *scope) Random() uint64 { return 0 }

// evaluate returns null for what is no expression, or fails, as form-js does.
func (s *scope) evaluate(text string) any {
	p := s.program(text)
	if p == nil || s.overdue() {
		return nil
	}
	v, _ := p.Eval(s)
	return decode(v)
}

// resolve returns a literal, or the value of an expression.
func (s *scope) resolve(v value.Value) any {
	if isExpression(v.String()) {
		return s.evaluate(v.String())
	}
	return decode(v)
}

// program returns nil for what is no expression, or does not compile.
func (s *submitting) program(text string) expr.Program {
	p, known := s.programs[text]
	if source, is := strings.CutPrefix(text, "="); is && !known {
		p, _ = feel.Compile(source)
		s.programs[text] = p
	}
	return p
}
