package query

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/value"
)

// matches is what [source.where] is to a table, for a pointer to a folded record.
func (c *condition) matches(record any) bool {
	switch c.op {
	case OpAnd:
		return !slices.ContainsFunc(c.parts, func(p *condition) bool { return !p.matches(record) })
	case OpOr:
		return slices.ContainsFunc(c.parts, func(p *condition) bool { return p.matches(record) })
	case OpNot:
		return !c.parts[0].matches(record)
	}
	have := c.field.get(record)
	if v, ok := have.(value.Value); ok {
		return c.matchesVariant(v)
	}
	if text, ok := have.(string); ok {
		have = db.Clean(text)
	}
	switch {
	case c.op == OpExists:
		return have != "" && have != int64(0) && have != false
	case c.op == OpIn:
		return slices.Contains(c.values, have)
	case c.op != OpEq && c.field.typ == Time && have == int64(0):
		return false
	}
	return c.holds(have, c.values[0])
}

func (c *condition) matchesVariant(have value.Value) bool {
	if c.op == OpExists {
		return !have.IsNull()
	}
	want := c.values[0].(value.Value)
	if w, ok := want.AsText(); ok {
		h, ok := have.AsText()
		return ok && c.holds(db.Clean(h), db.Clean(w))
	}
	if w := store.NumberOf(want); w != nil && (c.op != OpEq || exact(*w)) {
		h := store.NumberOf(have)
		return h != nil && c.holds(*h, *w)
	}
	return bytes.Equal(have.Bytes(), want.Bytes())
}

func (c *condition) holds(have, want any) bool {
	if text, ok := have.(string); ok && c.anyCase {
		have, want = strings.ToLower(text), strings.ToLower(want.(string))
	}
	if c.op == OpLike {
		if c.pattern == nil {
			c.pattern = LikeRegexp(want.(string))
		}
		return c.pattern.MatchString(have.(string))
	}
	switch order := compare(have, want); c.op {
	case OpLt:
		return order < 0
	case OpLe:
		return order <= 0
	case OpGt:
		return order > 0
	case OpGe:
		return order >= 0
	default:
		return order == 0
	}
}

var likeToken = regexp.MustCompile(`(?s)\\?.`)

// LikeRegexp returns what matches as a pattern of [Like] does.
func LikeRegexp(pattern string) *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + likeToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "%":
			return ".*"
		case token == "_":
			return "."
		case len(token) > 1:
			token = strings.TrimPrefix(token, `\`)
		}
		return regexp.QuoteMeta(token)
	}) + "$")
}

// compare orders two values of one type.
func compare(a, b any) int {
	switch x := a.(type) {
	case string:
		return strings.Compare(x, b.(string))
	case int64:
		return cmp.Compare(x, b.(int64))
	case float64:
		return cmp.Compare(x, b.(float64))
	}
	switch a {
	case b:
		return 0
	case true:
		return 1
	}
	return -1
}

func markOf(order []ordering, record any) []any {
	mark := make([]any, len(order))
	for i, o := range order {
		mark[i] = o.field.get(record)
		if text, ok := mark[i].(string); ok {
			mark[i] = db.Clean(text)
		} else if o.noneLast && mark[i] == int64(0) {
			mark[i] = int64(math.MaxInt64)
		}
	}
	return mark
}

func compareMarks(order []ordering, a, b []any) int {
	for i, o := range order {
		if c := compare(a[i], b[i]); c != 0 {
			if o.desc {
				return -c
			}
			return c
		}
	}
	return 0
}
