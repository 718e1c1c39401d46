package feel

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/dlclark/regexp2/v2"

	"github.com/potok/potok/internal/lang/expr"
)

const (
	maxPatternBytes = 10_000
	maxBacktracking = time.Second
	// Package regexp finds one match in linear time, but all of them in
	// quadratic time at worst, and it cannot be stopped.
	maxUnstoppableInput = 1024
)

// pattern is a regular expression in Java's or XPath's syntax.
type pattern struct {
	linear    *regexp.Regexp // nil if it needs back references or look-around
	size      int            // of its program
	backtrack *regexp2.Regexp
}

type patternKey struct {
	source, flags string
	mode          Mode
}

var patternCache struct {
	sync.Mutex
	byKey map[patternKey]*pattern
}

func cachedPattern(key patternKey) *pattern {
	patternCache.Lock()
	re := patternCache.byKey[key]
	patternCache.Unlock()
	if re != nil {
		return re
	}
	if re = compilePattern(key); re != nil && re.size < 2000 {
		patternCache.Lock()
		defer patternCache.Unlock()
		if patternCache.byKey == nil || len(patternCache.byKey) >= 256 {
			patternCache.byKey = make(map[patternKey]*pattern)
		}
		key.source, key.flags = strings.Clone(key.source), strings.Clone(key.flags)
		patternCache.byKey[key] = re
	}
	return re
}

// pattern returns nil, with a warning, for what is not a regular expression.
func (ev *Eval) pattern(source, flags Value) *pattern {
	key := patternKey{source: source.(string), mode: ev.Mode}
	key.flags, _ = flags.(string)
	if len(key.source) > maxPatternBytes {
		ev.overLimit("a regular expression is longer than %d bytes", maxPatternBytes)
	}
	re, ok := ev.patterns[key]
	if !ok {
		ev.Step(200 + 20*len(key.source))
		if re = cachedPattern(key); re != nil {
			ev.Step(4 * re.size)
		}
		if ev.patterns == nil {
			ev.patterns = make(map[patternKey]*pattern)
		}
		ev.patterns[key] = re
	}
	if re == nil {
		ev.Warn("%.60q with the flags %.10q is not a regular expression", key.source, key.flags)
	}
	return re
}

func compilePattern(key patternKey) *pattern {
	if len(key.flags) > 10 || strings.Trim(key.flags, "smixq") != "" {
		return nil
	}
	source, ok := translate(key)
	if !ok {
		return nil
	}
	for _, flag := range "smi" {
		if strings.ContainsRune(key.flags, flag) {
			source = "(?" + string(flag) + ")" + source
		}
	}
	backtrack, err := regexp2.Compile(source, regexp2.RE2, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil
	}
	backtrack.MatchTimeout = maxBacktracking
	re := &pattern{backtrack: backtrack}
	if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
		if program, err := syntax.Compile(tree.Simplify()); err == nil {
			re.size = len(program.Inst)
			re.linear, _ = regexp.Compile(source) // it has just been parsed
		}
	}
	return re
}

// namedClasses are the \p{...} of Java and XPath that Go does not know.
var namedClasses = map[string]string{
	"Lower": `a-z`, "Upper": `A-Z`, "Alpha": `a-zA-Z`, "Digit": `0-9`, "Alnum": `a-zA-Z0-9`, "XDigit": `0-9a-fA-F`,
	"Punct": `!-/:-@\[-\x60{-~`, "Blank": ` \t`, "Space": ` \t-\r`, "Print": ` -~`, "Graph": `!-~`,
	"Cntrl": `\x00-\x1f\x7f`,
	"ASCII": `\x00-\x7f`, "IsBasicLatin": `\x00-\x7f`, "InBasicLatin": `\x00-\x7f`, "IsLatin-1Supplement": `\x80-\xff`,
	"IsLatinExtended-A": `Ā-ſ`, "IsAlphabetic": `\p{L}`, "IsLetter": `\p{L}`, "IsDigit": `\p{Nd}`,
}

// translate rewrites a pattern for Go's two engines. A class taken from a
// class becomes a look-behind, since regexp2's own subtraction ignores "(?i)".
func translate(key patternKey) (source string, ok bool) {
	s := key.source
	if strings.Contains(key.flags, "q") {
		return regexp.QuoteMeta(s), true
	}
	if strings.Contains(key.flags, "x") {
		s = dropSpace(s)
	}
	dotAll := strings.Contains(key.flags, "s") || inlineDotAll.MatchString(s)
	var b strings.Builder
	// depth counts the classes that are open, and unions those of Java's
	// "[a-z[0-9]]", whose inner brackets are dropped.
	for depth, unions := 0, 0; s != ""; {
		text, n := s[:1], 1
		switch {
		case s[0] == '\\' && len(s) > 1:
			if text, n = translateEscape(s, depth > 0); n == 0 {
				return "", false
			}
		case depth == 0 && s[0] == '.' && !dotAll:
			text = `[^\n\r]`
		case depth == 0 && s[0] == '[':
			text, depth = "(?:[", 1
		case s[0] == '[' && key.mode == Camunda && !strings.HasPrefix(s, "[^"):
			text, unions = "", unions+1
		case s[0] == ']' && unions > 0:
			text, unions = "", unions-1
		case depth > 0 && strings.HasPrefix(s, strings.Repeat("]", depth)):
			text, n, depth = "]"+strings.Repeat(")", depth), depth, 0
		case depth > 0 && strings.HasPrefix(s, "&&["):
			text, n, depth = "](?<=[", 3, depth+1
		case depth > 0 && strings.HasPrefix(s, "-[") && key.mode == Standard:
			text, n, depth = "](?<![", 2, depth+1
		}
		b.WriteString(text)
		s = s[n:]
	}
	return b.String(), true
}

var inlineDotAll = regexp.MustCompile(`\(\?[a-z]*s[a-z]*[:)]`)

// translateEscape gives size 0 for an escape that is not allowed.
func translateEscape(s string, inClass bool) (text string, size int) {
	switch c := s[1]; {
	case inClass && isDigit(rune(c)):
		return "", 0
	case c == 'h':
		return pick(inClass, ` \t`, `[ \t]`), 2
	case c == 'Q':
		quoted, rest, _ := strings.Cut(s[2:], `\E`)
		return regexp.QuoteMeta(quoted), len(s) - len(rest)
	case (c == 'p' || c == 'P') && strings.HasPrefix(s[2:], "{"):
		name, rest, closed := strings.Cut(s[3:], "}")
		class, known := namedClasses[name]
		switch size = len(s) - len(rest); {
		case !closed || strings.Contains(name, " ") || known && inClass && c == 'P':
			return "", 0
		case !known:
			return s[:3] + strings.TrimPrefix(name, "Is") + "}", size
		case inClass:
			return class, size
		}
		return pick(c == 'p', "[", "[^") + class + "]", size
	}
	return s[:2], 2
}

// dropSpace removes white space outside character classes, for the flag x.
func dropSpace(s string) string {
	inClass, escaped := false, false
	return strings.Map(func(r rune) rune {
		if !inClass && unicode.IsSpace(r) {
			return -1
		}
		if !escaped && (r == '[' || r == ']') {
			inClass = r == '['
		}
		escaped = !escaped && r == '\\'
		return r
	}, s)
}

// find returns the first match or all, each as the byte offsets of its groups.
func (re *pattern) find(ev *Eval, s string, all bool) [][]int {
	if re.linear != nil && (!all || len(s) <= maxUnstoppableInput) && len(s)*re.size/bytesPerStep < expr.MaxSteps/2 {
		ev.scan(len(s) * re.size)
		found := re.linear.FindAllStringSubmatchIndex(s, pick(all, -1, 1))
		ev.Step(len(found) * (2 + re.size*len(s)/256))
		return found
	}
	var found [][]int
	start, spent := time.Now(), ev.backtracking
	for m, err := re.backtrack.FindStringMatch(s); ; m, err = re.backtrack.FindNextMatch(m) {
		if ev.backtracking = spent + time.Since(start); err != nil || ev.backtracking > maxBacktracking {
			ev.overLimit("regular expressions backtrack for more than %s or too deeply", maxBacktracking)
		}
		if m == nil {
			return found
		}
		offsets := slices.Repeat([]int{-1}, 2*m.GroupCount())
		for i, g := range m.Groups() {
			if len(g.Captures) > 0 {
				index, length := g.ByteRange()
				offsets[2*i], offsets[2*i+1] = index, index+length
			}
		}
		ev.Step(len(offsets))
		if found = append(found, offsets); !all {
			return found
		}
	}
}

// expand appends a replacement, in which $1 or ${name} is a group and a
// backslash quotes.
func (re *pattern) expand(ev *Eval, out []byte, template, s string, m []int) []byte {
	for template != "" {
		group, n := re.groupAt(template, len(m)/2)
		switch {
		case n == 0 && template[0] == '\\' && len(template) > 1:
			out, n = append(out, template[1]), 2
		case n == 0:
			out, n = append(out, template[0]), 1
		case group >= 0 && 2*group < len(m) && m[2*group] >= 0:
			out = append(out, s[m[2*group]:m[2*group+1]]...)
			ev.checkSize(len(out))
		}
		template = template[n:]
	}
	return out
}

// groupAt reads a reference to a group. The size is 0 if there is none.
func (re *pattern) groupAt(template string, groups int) (group, size int) {
	if template[0] != '$' {
		return 0, 0
	}
	if rest, ok := strings.CutPrefix(template, "${"); ok {
		if n := span(rest, func(r rune) bool { return r != '$' && continuesName(r) }); strings.HasPrefix(rest[n:],
			"}") {
			return re.backtrack.GroupNumberFromName(rest[:n]), n + len("${}")
		}
	}
	// The longest run of digits that is a group's number, but at least one.
	for n := min(span(template[1:], isDigit), 4); n > 0; n-- {
		if group, _ = strconv.Atoi(template[1 : 1+n]); group < groups || n == 1 {
			return group, 1 + n
		}
	}
	return 0, 0
}
