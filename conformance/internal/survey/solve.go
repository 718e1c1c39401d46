package survey

import (
	"cmp"
	"slices"
)

// Goal is a result wanted of a condition.
type Goal struct {
	Condition *Condition
	Want      bool
}

// searchBudget bounds the backtracking for one set of goals.
const searchBudget = 20_000

// Solve returns values with which every goal is met.
// It reports false if it finds none. A part that it cannot read counts as met.
func (v *Variables) Solve(goals []Goal) (Values, bool) {
	s := solver{vars: v, values: Values{}, budget: searchBudget}
	return s.values, s.solve(goals)
}

type solver struct {
	vars   *Variables
	values Values
	budget int
}

func (s *solver) solve(goals []Goal) bool {
	if len(goals) == 0 {
		return true
	}
	if s.budget--; s.budget < 0 {
		return false
	}
	c, want, rest := goals[0].Condition, goals[0].Want, goals[1:]
	with := func(first ...Goal) bool { return s.solve(append(first, rest...)) }
	switch {
	case c.op == "!":
		return with(Goal{c.left, !want})
	case (c.op == "&&" && want) || (c.op == "||" && !want):
		return with(Goal{c.left, want}, Goal{c.right, want})
	case c.op == "&&" || c.op == "||":
		// The right side first: in "!empty x && x" it is the one that matters.
		return with(Goal{c.right, want}) || with(Goal{c.left, want})
	case c.op == "literal":
		return (c.literal == true) == want && with()
	case c.op == "name":
		return s.assign(c.path, []any{want}, rest, func(v any) bool { return (v == true) == want })
	case c.op == "empty" && c.left.op == "name":
		return s.assign(c.left.path, nil, rest, func(v any) bool { return (v == nil) == want })
	case mirror[c.op] != "" && c.left.op == "name" && c.right.op == "literal":
		return s.assign(c.left.path, around(c.right.literal), rest, func(v any) bool {
			return holds(v, c.op, c.right.literal) == want
		})
	case mirror[c.op] != "" && c.left.op == "name" && c.right.op == "name":
		other := cmp.Or(s.values[c.right.path], s.vars.initial(c.right.path))
		return with(Goal{&Condition{op: c.op, left: c.left, right: &Condition{op: "literal", literal: other}}, want})
	}
	return with()
}

// assign tries for path each value that fits, until the rest can be met too.
func (s *solver) assign(path string, preferred []any, rest []Goal, fits func(any) bool) bool {
	if v, ok := s.values[path]; ok {
		return fits(v) && s.solve(rest)
	}
	if !s.vars.settable(path) {
		return s.solve(rest)
	}
	var tried []any
	for _, v := range slices.Concat(preferred, s.vars.domain(path), []any{nil}) {
		if slices.Contains(tried, v) || !fits(v) {
			continue
		}
		tried = append(tried, v)
		if s.values[path] = v; s.solve(rest) {
			return true
		}
	}
	delete(s.values, path)
	return false
}

// around returns a literal and values that fall on either side of it.
func around(literal any) []any {
	switch v := literal.(type) {
	case float64:
		return []any{v, v + 1, v - 1}
	case bool:
		return []any{v, !v}
	case string:
		return []any{v, "other"}
	}
	return []any{literal}
}

func holds(a any, op string, b any) bool {
	x, aNumber := a.(float64)
	y, bNumber := b.(float64)
	if op == "==" || op == "!=" {
		return (a == b) == (op == "==")
	}
	return aNumber && bNumber && map[string]bool{"<": x < y, ">": x > y, "<=": x <= y, ">=": x >= y}[op]
}
