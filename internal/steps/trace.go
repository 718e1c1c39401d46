package steps

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/juel"
	"github.com/potok/potok/internal/value"
)

// An engine hands over an input as one string, in which the model's text and people's can no longer be told apart.
// So each expression is evaluated once more, with random marks around its string literals. If the result, without
// the marks, is what the engine computed, they show which parts the model wrote. Nobody can type the marks, as
// they are drawn anew for each attempt. If the results differ, as with now(), the literals are looked for in the
// engine's value, in their order.

var (
	placeholder = regexp.MustCompile(`\{\{\s*secrets\.([\w.-]+)\s*\}\}`)
	// barePlaceholder is the form that Camunda 8 has deprecated.
	barePlaceholder = regexp.MustCompile(`^secrets\.[\w-]+$`)
	// inert text means the same whoever wrote it, so it needs no marks.
	inert = regexp.MustCompile(`^[\w.-]*$`)

	quotedOrJoin   = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\+|\.concat\(`)
	juelExpression = regexp.MustCompile(`(?s)[$#]\{(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^}])*\}`)
	// beforeArgument and afterArgument surround a literal that is compared or passed to a function.
	beforeArgument = regexp.MustCompile(`(?:[(,=]|\beq|\bne)\s*$`)
	afterArgument  = regexp.MustCompile(`^\s*(?:$|[),=!?}]|then\b|and\b|or\b|&&|\|\|)`)
)

type origin uint8

const (
	fromData origin = iota
	fromModel
	fromSecret
)

// piece is a part of an input's text.
type piece struct {
	text   string
	origin origin
}

func join(pieces []piece) string {
	var b strings.Builder
	for _, p := range pieces {
		b.WriteString(p.text)
	}
	return b.String()
}

// tracer finds the model's own text in the inputs of one attempt.
type tracer struct {
	opening, closing string
	// env has the job's variables, and the marked values of the inputs so far.
	env    expr.Static
	marked map[string]any
}

func newTracer(vars value.Vars, now time.Time) tracer {
	var random [16]byte
	_, _ = rand.Read(random[:]) // it never fails
	// Digits pass through changes of case and through any escaping.
	mark := fmt.Sprintf("%020d%020d", binary.BigEndian.Uint64(random[:]), binary.BigEndian.Uint64(random[8:]))
	env := expr.Static{Vars: maps.Collect(maps.All(vars)), Time: now}
	return tracer{opening: "_" + mark + "1", closing: "_" + mark + "2", env: env, marked: map[string]any{}}
}

func (t *tracer) mark(text string) string { return t.opening + text + t.closing }

func (t *tracer) unmark(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, t.opening, ""), t.closing, "")
}

func (t *tracer) cut(marked string) (pieces []piece) {
	for marked != "" {
		data, rest, found := strings.Cut(marked, t.opening)
		if data != "" {
			pieces = append(pieces, piece{t.unmark(data), fromData})
		}
		var own string
		if own, marked, _ = strings.Cut(rest, t.closing); found {
			pieces = append(pieces, piece{t.unmark(own), fromModel})
		}
	}
	return pieces
}

// trace returns the value that the engine computed for a mapping, with marks. Later mappings see it so.
func (t *tracer) trace(m graph.Mapping, actual any) (marked any, ok bool) {
	marked, ok = actual, true
	text, isText := actual.(string)
	switch p := m.Source.(type) {
	case nil:
	case expr.Constant:
		// The model's text counts, and not a variable that somebody may have changed since.
		if marked, _ = p.Value.Decode(); barePlaceholder.MatchString(p.Source()) {
			marked = t.mark("{{" + p.Source() + "}}")
		} else if _, isText := marked.(string); isText && !inert.MatchString(p.Source()) {
			marked = t.mark(p.Source())
		}
	default:
		if isText {
			marked, ok = t.traceText(p, text)
		} else if again, err := t.evaluate(p, placeholder.ReplaceAllString(p.Source(), t.mark("${0}"))); err == nil {
			marked = t.alignAll(actual, again)
		}
	}
	path := append([]string{m.Target}, m.Path...)
	if _, isSet := t.marked[m.Target]; !isSet && len(m.Path) > 0 {
		t.marked[m.Target], _ = t.env.Vars[m.Target].Decode()
	}
	put(t.marked, path, marked)
	if v := encode(t.marked[m.Target]); strings.Contains(string(v.JSON), t.opening) {
		t.env.Vars[m.Target] = v
	}
	return marked, ok
}

// evaluate runs a changed source. It spares one that can give no mark.
func (t *tracer) evaluate(p expr.Program, source string) (any, error) {
	names, _ := p.Reads()
	if source == p.Source() && !slices.ContainsFunc(names, func(name string) bool { return t.marked[name] != nil }) {
		return nil, nil
	}
	p, err := graph.Recompile(p, source)
	if err != nil {
		return nil, err
	}
	v, err := p.Eval(t.env)
	if err != nil {
		return nil, err
	}
	return v.Decode()
}

func (t *tracer) traceText(p expr.Program, actual string) (marked string, ok bool) {
	// Marks can change what a function or a comparison makes of a literal, and what + makes of numbers.
	var source, guide string
	for _, how := range []marking{{arguments: true, joints: true}, {joints: true}, {}} {
		source = t.markSource(p, how)
		again, err := t.evaluate(p, source)
		if guide, _ = again.(string); err == nil && t.unmark(guide) == actual {
			return guide, true
		}
	}
	if guide == "" { // it reads the execution, which only the engine has
		guide = source
	}
	return t.align(actual, guide)
}

// marking says what gets marks besides the literals that are joined or returned.
type marking struct {
	arguments bool
	// joints puts empty marks between joined values, so that two in a row stay two.
	joints bool
}

func (t *tracer) markSource(p expr.Program, how marking) string {
	source := p.Source()
	if !juel.Is(p) {
		return t.markLiterals(source, how, `+ "`+t.mark("")+`" +`)
	}
	var b strings.Builder
	done := 0
	for _, at := range juelExpression.FindAllStringIndex(source, -1) {
		if at[0] > 0 {
			b.WriteString(t.mark(source[done:at[0]]))
		}
		b.WriteString(t.markLiterals(source[at[0]:at[1]], how, "+"))
		done = at[1]
	}
	if done < len(source) {
		b.WriteString(t.mark(source[done:]))
	}
	return b.String()
}

func (t *tracer) markLiterals(source string, how marking, plus string) string {
	var b strings.Builder
	done := 0
	for _, at := range quotedOrJoin.FindAllStringIndex(source, -1) {
		before, token := source[max(0, at[0]-40):at[0]], source[at[0]:at[1]]
		isArgument := beforeArgument.MatchString(before) && !strings.HasSuffix(strings.TrimSpace(before), ".concat(") &&
			afterArgument.MatchString(source[at[1]:])
		switch quote := token[:1]; {
		case token == "+" && how.joints:
			token = plus
		case token == ".concat(" && how.joints:
			token = `.concat("` + t.mark("") + `").concat(`
		case quote != `"` && quote != "'", inert.MatchString(token[1 : len(token)-1]):
		case how.arguments || !isArgument || placeholder.MatchString(token):
			token = quote + t.mark(token[1:len(token)-1]) + quote
		}
		b.WriteString(source[done:at[0]] + token)
		done = at[1]
	}
	return b.String() + source[done:]
}

// align marks in actual the model's pieces of guide.
func (t *tracer) align(actual, guide string) (marked string, ok bool) {
	if t.unmark(guide) == actual {
		return guide, true
	}
	pieces, rest := t.cut(guide), actual
	for i, p := range pieces {
		if p.origin != fromModel || p.text == "" {
			continue
		}
		at := strings.Index(rest, p.text)
		if i == len(pieces)-1 {
			at = strings.LastIndex(rest, p.text)
		}
		if at < 0 {
			return actual, false
		}
		marked, rest = marked+rest[:at]+t.mark(p.text), rest[at+len(p.text):]
	}
	return marked + rest, true
}

// alignAll is align for each string of a list or a map.
func (t *tracer) alignAll(actual, guide any) any {
	switch actual := actual.(type) {
	case string:
		text, _ := guide.(string)
		marked, _ := t.align(actual, text)
		return marked
	case []any:
		items, guides := slices.Clone(actual), listOf(guide)
		for i := range min(len(items), len(guides)) {
			items[i] = t.alignAll(items[i], guides[i])
		}
		return items
	case map[string]any:
		members := maps.Clone(actual)
		for name, member := range actual {
			members[name] = t.alignAll(member, lookUp(guide, []string{name}))
		}
		return members
	}
	return actual
}
