package soundness

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
)

// This file reads just enough of a condition, in any of the languages, to see
// that `amount > 5` and `amount <= 5` are opposites. It is used only to hold
// back a warning: what it cannot read may be true or false.

const (
	maxConditionLength = 2000
	maxValuations      = 4096
)

// mayHaveNoFlow reports whether all the flows out of n have conditions that can
// be false together.
func mayHaveNoFlow(n *graph.Node) bool {
	if n.Default != nil || n.Kind == graph.ParallelGateway || n.Kind == graph.EventGateway {
		return false
	}
	var conditions []expr.Program
	for _, f := range n.Out {
		if f.Condition == nil {
			return false
		}
		conditions = append(conditions, f.Condition)
	}
	return canAllBe(false, conditions...)
}

// exclusive reports whether a and b cannot both hold.
func exclusive(a, b expr.Program) bool { return !canAllBe(true, a, b) }

// canAllBe reports whether some data may give every condition the value want.
func canAllBe(want bool, conditions ...expr.Program) bool {
	l := &logic{subjects: map[string]*subject{}, texts: map[string]float64{}}
	var formulas []formula
	for _, c := range conditions {
		source := strings.TrimSpace(c.Source())
		if len(source) > maxConditionLength {
			return true
		}
		if m := wrapped.FindStringSubmatch(source); m != nil {
			source = m[1] + m[2]
		}
		formulas = append(formulas, l.read(word.FindAllString(source, -1)))
	}
	var subjects []*subject
	count := 1
	for _, s := range l.subjects {
		s.values = s.cases()
		subjects = append(subjects, s)
		if count *= len(s.values); count > maxValuations {
			return true
		}
	}
	for i := range count {
		for _, s := range subjects {
			s.value, i = s.values[i%len(s.values)], i/len(s.values)
		}
		if !slices.ContainsFunc(formulas, func(f formula) bool { return f() != want }) {
			return true
		}
	}
	return false
}

var (
	wrapped = regexp.MustCompile(`(?s)^(?:[$#]\{(.*)\}|=(.*))$`)
	word    = regexp.MustCompile(
		`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\d+(?:\.\d+)?|[\pL_][\pL\d_]*|&&|\|\||[=!<>]=+|\S`)
)

// comparisons give whether each operator holds when its left side is less,
// equal and greater.
var comparisons = map[string][3]bool{
	"=": {1: true}, "==": {1: true}, "===": {1: true}, "eq": {1: true},
	"!=": {true, false, true}, "!==": {true, false, true}, "ne": {true, false, true},
	"<": {0: true}, "lt": {0: true}, "<=": {true, true}, "le": {true, true},
	">": {2: true}, "gt": {2: true}, ">=": {false, true, true}, "ge": {false, true, true},
}

// formula tells whether a condition holds for the current values of its subjects.
type formula func() bool

// subject is something that conditions compare with literals.
type subject struct {
	values []float64 // the literals, and then the cases to try
	value  float64
}

// cases returns the literals, and a value from each gap between them. Whole
// numbers that are neighbours have no gap.
func (s *subject) cases() []float64 {
	slices.Sort(s.values)
	literals := slices.Compact(s.values)
	cases := []float64{literals[0] - 1, literals[len(literals)-1] + 1}
	for i, v := range literals {
		if i > 0 && (v-literals[i-1] != 1 || v != math.Trunc(v)) {
			cases = append(cases, (v+literals[i-1])/2)
		}
		cases = append(cases, v)
	}
	return cases
}

type logic struct {
	subjects map[string]*subject
	texts    map[string]float64 // a number for each literal that is not one
}

// outermost returns the index of the first word outside brackets that match accepts.
func outermost(words []string, match func(string) bool) int {
	depth := 0
	for i, w := range words {
		switch w {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth == 0 && match(w) {
			return i
		}
	}
	return none
}

func (l *logic) read(words []string) formula {
	find := func(these ...string) int {
		return outermost(words, func(w string) bool { return slices.Contains(these, w) })
	}
	if len(words) == 0 || find("?", "if", "some", "every", "for", "between", ";") != none {
		return l.flag(words)
	}
	if i := find("or", "||"); i != none {
		a, b := l.read(words[:i]), l.read(words[i+1:])
		return func() bool { return a() || b() }
	}
	if i := find("and", "&&"); i != none {
		a, b := l.read(words[:i]), l.read(words[i+1:])
		return func() bool { return a() && b() }
	}
	if i := outermost(words, func(w string) bool { _, ok := comparisons[w]; return ok }); i > 0 && i < len(words)-1 {
		return l.comparison(words[:i], comparisons[words[i]], words[i+1:])
	}
	switch {
	case words[0] == "!" || words[0] == "not":
		return not(l.read(words[1:]))
	case words[0] == "(" && find(")") == len(words)-1:
		return l.read(words[1 : len(words)-1])
	case len(words) == 1 && (words[0] == "true" || words[0] == "false"):
		return func() bool { return words[0] == "true" }
	}
	return l.flag(words)
}

func not(f formula) formula { return func() bool { return !f() } }

// flag returns the formula of something that is simply true or false.
func (l *logic) flag(words []string) formula {
	return l.compare("is "+strings.Join(words, " "), comparisons["=="], 0)
}

func (l *logic) comparison(left []string, holds [3]bool, right []string) formula {
	a, b := strings.Join(left, " "), strings.Join(right, " ")
	_, leftLiteral := l.literal(left)
	v, rightLiteral := l.literal(right)
	switch text := strings.Trim(b, `"'`); {
	case !rightLiteral && (leftLiteral || a > b):
		return l.comparison(right, [3]bool{holds[2], holds[1], holds[0]}, left)
	case !rightLiteral:
		return l.compare(a+" against "+b, holds, 0)
	case (text == "true" || text == "false") && holds[1] == (text == "true"):
		return l.read(left)
	case text == "true" || text == "false":
		return not(l.read(left))
	}
	return l.compare(a, holds, v)
}

func (l *logic) literal(words []string) (float64, bool) {
	text := strings.Join(words, "")
	if v, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "0123456789") {
		return v, true
	}
	if len(words) != 1 || !strings.ContainsAny(text[:1], `"'`) && text != "true" && text != "false" && text != "null" {
		return 0, false
	}
	text = strings.ReplaceAll(text, "'", `"`)
	if _, ok := l.texts[text]; !ok {
		l.texts[text] = 1e14 + 2*float64(len(l.texts))
	}
	return l.texts[text], true
}

func (l *logic) compare(name string, holds [3]bool, literal float64) formula {
	s := l.subjects[name]
	if s == nil {
		s = &subject{}
		l.subjects[name] = s
	}
	s.values = append(s.values, literal)
	return func() bool { return holds[cmp.Compare(s.value, literal)+1] }
}
