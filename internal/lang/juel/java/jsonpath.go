package java

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const quoted = `'[^']*'|"[^"]*"`

var (
	pathStep   = regexp.MustCompile(`^(\.{0,2})(?:\[((?:` + quoted + `|\[[^\]]*\]|[^\]])*)\]|([^.\[\s]+))`)
	pathItem   = regexp.MustCompile(quoted + `|[^,\s]+`)
	filterTest = regexp.MustCompile(`^\s*(!?)@((?:` + quoted + `|[^\s=!<>&|])*)\s*(?:(==|!=|<=|>=|<|>)\s*(` + quoted +
		`|[^\s&|]+))?\s*(&&|\|\||$)`)
)

// jsonPath gives the one value that a definite path names, or the list of
// those that a wildcard, slice, filter or ".." selects.
func (s *Session) jsonPath(q query) any {
	if len(q.path) > maxPattern {
		Failf("a JsonPath is longer than the limit of %d bytes", maxPattern)
	}
	found, definite := s.follow(q.node.root, strings.TrimPrefix(strings.TrimSpace(q.path), "$"))
	switch {
	case !definite:
		return &List{Items: found}
	case len(found) == 0:
		Failf("JsonPath %q finds nothing", q.path)
	}
	return found[0]
}

func (s *Session) follow(root any, path string) (found []any, definite bool) {
	found, definite = []any{root}, true
	for path != "" {
		m := pathStep.FindStringSubmatch(path)
		if m == nil {
			Failf("a JsonPath cannot be read from %q on", path)
		}
		path = path[len(m[0]):]
		if m[1] == ".." {
			found, definite = s.descendants(nil, found, 0), false
		}
		selector := strings.TrimSpace(m[2])
		switch name := m[3]; name {
		case "":
		case "*", "length()", "size()":
			selector = name
		default:
			selector = "'" + name + "'"
		}
		items := pathItem.FindAllString(selector, -1)
		definite = definite && len(items) == 1 && (isQuoted(selector) || !strings.ContainsAny(selector, "*?:"))
		var next []any
		for _, x := range found {
			s.Spend(1 + len(selector))
			if test, ok := strings.CutPrefix(selector, "?("); ok {
				next = append(next, s.filterChildren(x, strings.TrimSuffix(test, ")"))...)
				continue
			}
			for _, item := range items {
				selected := s.selectChildren(x, item)
				s.Spend(len(selected))
				next = append(next, selected...)
			}
		}
		found = next
	}
	return found, definite
}

func isQuoted(text string) bool { return len(text) > 1 && (text[0] == '\'' || text[0] == '"') }

func (s *Session) children(x any) []any {
	switch x := x.(type) {
	case *List:
		return x.Items
	case *Map:
		return s.eachMember(x, x.Get).Items
	}
	return nil
}

func (s *Session) descendants(all, level []any, depth int) []any {
	for _, x := range level {
		s.visit(depth)
		all = s.descendants(append(all, x), s.children(x), depth+1)
	}
	return all
}

func (s *Session) selectChildren(x any, selector string) []any {
	switch {
	case selector == "*":
		return s.children(x)
	case selector == "length()" || selector == "size()":
		return []any{int32(len(s.children(x)))}
	case isQuoted(selector):
		if m, ok := x.(*Map); ok && m.Has(selector[1:len(selector)-1]) {
			return []any{m.Get(selector[1 : len(selector)-1])}
		}
		return nil
	}
	list, ok := x.(*List)
	if !ok {
		return nil
	}
	size := len(list.Items)
	index := func(text string, absent int) int {
		i, err := strconv.Atoi(text)
		switch {
		case text == "":
			return absent
		case err != nil:
			Failf("JsonPath selector [%s] is not supported", selector)
		case i < 0:
			return i + size
		}
		return i
	}
	if from, to, isSlice := strings.Cut(selector, ":"); isSlice {
		end := min(max(index(to, size), 0), size)
		return list.Items[min(max(index(from, 0), 0), end):end]
	}
	if i := index(selector, 0); i >= 0 && i < size {
		return list.Items[i : i+1]
	}
	return nil
}

func (s *Session) filterChildren(x any, filter string) []any {
	candidates := []any{x}
	if list, ok := x.(*List); ok {
		candidates = slices.Clone(list.Items)
	}
	return slices.DeleteFunc(candidates, func(item any) bool { return !s.passes(item, filter) })
}

// passes evaluates tests such as "@.price < 10", joined by && and ||.
func (s *Session) passes(x any, filter string) bool {
	s.Spend(len(filter))
	all := true
	for {
		m := filterTest.FindStringSubmatch(filter)
		if m == nil {
			Failf("JsonPath filter %q is not supported; write comparisons such as @.price < 10, joined by && or ||",
				filter)
		}
		filter = filter[len(m[0]):]
		found, _ := s.follow(x, m[2])
		holds := len(found) > 0
		if m[3] != "" {
			holds = holds && s.holds(found[0], m[3], m[4]) || !holds && m[3] == "!="
		}
		all = all && holds != (m[1] == "!")
		if m[5] == "" || m[5] == "||" && all {
			return all
		}
		all = all || m[5] == "||"
	}
}

func (s *Session) holds(x any, operator, literal string) bool {
	var y any
	switch {
	case isQuoted(literal):
		y = literal[1 : len(literal)-1]
	case json.Valid([]byte(literal)):
		y = s.parseJSON([]byte(literal))
	default:
		Failf("a JsonPath filter cannot compare with %s; write a number, 'text', true, false or null", literal)
	}
	if isNumber(x) && isNumber(y) || is[string](x) && is[string](y) {
		return Ordered(operator, s.Compare(x, y))
	}
	return operator == "==" && s.Equals(x, y) || operator == "!=" && !s.Equals(x, y)
}

// Ordered reports whether the result of a comparison satisfies an operator such as "<=".
func Ordered(operator string, order int) bool {
	switch {
	case operator == "!=":
		return order != 0
	case order < 0:
		return operator[0] == '<'
	case order > 0:
		return operator[0] == '>'
	}
	return strings.HasSuffix(operator, "=")
}
