package java

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxPattern is the limit, in bytes, on a regular expression.
const maxPattern = 4096

// Java counts positions in UTF-16 units.
func units(text string) []uint16  { return utf16.Encode([]rune(text)) }
func fromUnits(u []uint16) string { return string(utf16.Decode(u)) }
func unitCount(text string) int   { return len(units(text)) }

var stringMethods = methods[string]{
	"length/0":  func(_ call, s string) any { return int32(unitCount(s)) },
	"isEmpty/0": func(_ call, s string) any { return s == "" },
	"isBlank/0": func(_ call, s string) any { return strings.TrimSpace(s) == "" },
	"trim/0": func(_ call, s string) any {
		return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
	},
	"strip/0":            func(_ call, s string) any { return strings.TrimSpace(s) },
	"toLowerCase/0":      func(_ call, s string) any { return strings.ToLower(s) },
	"toUpperCase/0":      func(_ call, s string) any { return strings.ToUpper(strings.ReplaceAll(s, "ß", "SS")) },
	"contains/1":         func(c call, s string) any { return strings.Contains(s, c.text(0)) },
	"startsWith/1":       func(c call, s string) any { return strings.HasPrefix(s, c.text(0)) },
	"endsWith/1":         func(c call, s string) any { return strings.HasSuffix(s, c.text(0)) },
	"contentEquals/1":    func(c call, s string) any { return s == c.text(0) },
	"equalsIgnoreCase/1": func(c call, s string) any { return strings.EqualFold(s, c.text(0)) },
	"compareTo/1":        func(c call, s string) any { return int32(c.compareText(s, c.text(0))) },
	"compareToIgnoreCase/1": func(c call, s string) any {
		return int32(c.compareText(strings.ToLower(s), strings.ToLower(c.text(0))))
	},
	"indexOf/1":     func(c call, s string) any { return position(s, strings.Index(s, c.text(0))) },
	"lastIndexOf/1": func(c call, s string) any { return position(s, strings.LastIndex(s, c.text(0))) },
	"indexOf/2": func(c call, s string) any {
		u := units(s)
		from := min(max(c.int(1), 0), len(u))
		rest := fromUnits(u[from:])
		if i := position(rest, strings.Index(rest, c.text(0))); i >= 0 {
			return i + int32(from)
		}
		return int32(-1)
	},
	"charAt/1": func(c call, s string) any {
		u := units(s)
		return fromUnits(u[c.index(0, len(u)-1):][:1])
	},
	"substring/1": func(c call, s string) any {
		u := units(s)
		return fromUnits(u[c.index(0, len(u)):])
	},
	"substring/2": func(c call, s string) any {
		u := units(s)
		end := c.index(1, len(u))
		return fromUnits(u[c.index(0, end):end])
	},
	"concat/1": func(c call, s string) any {
		tail := c.text(0)
		c.Reserve(len(s) + len(tail))
		return s + tail
	},
	"repeat/1": func(c call, s string) any {
		if c.int(0) < 0 {
			Failf("repeat() needs a count of 0 or more")
		}
		c.Reserve(len(s) * c.int(0))
		return strings.Repeat(s, c.int(0))
	},
	"replace/2": func(c call, s string) any {
		old, replacement := c.text(0), c.text(1)
		c.Reserve(len(s) + strings.Count(s, old)*max(0, len(replacement)-len(old)))
		return strings.ReplaceAll(s, old, replacement)
	},
	"matches/1":      func(c call, s string) any { return c.pattern(`^(?:`+c.text(0)+`)$`, s).MatchString(s) },
	"replaceAll/2":   func(c call, s string) any { return c.replaceMatches(s, -1) },
	"replaceFirst/2": func(c call, s string) any { return c.replaceMatches(s, 1) },
	"split/1":        func(c call, s string) any { return c.split(s, 0) },
	"split/2":        func(c call, s string) any { return c.split(s, c.int(1)) },
	"hashCode/0": func(_ call, s string) any {
		var hash int32
		for _, u := range units(s) {
			hash = 31*hash + int32(u)
		}
		return hash
	},
	// A worker stores an enum as its name.
	"name/0": func(_ call, s string) any { return s },
}

func position(s string, byteIndex int) int32 {
	if byteIndex < 0 {
		return -1
	}
	return int32(unitCount(s[:byteIndex]))
}

// compareText is String.compareTo.
func (s *Session) compareText(a, b string) int {
	s.Spend((len(a) + len(b)) / bytesPerStep)
	x, y := units(a), units(b)
	for i := range min(len(x), len(y)) {
		if x[i] != y[i] {
			return int(x[i]) - int(y[i])
		}
	}
	return len(x) - len(y)
}

// pattern compiles a regular expression and accounts for matching it against text.
func (s *Session) pattern(source, text string) *regexp.Regexp {
	if len(source) > maxPattern {
		Failf("a regular expression is longer than the limit of %d bytes", maxPattern)
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		Failf("%w (lookaround and back references are not supported)", err)
	}
	// The work follows the compiled size, which a{1000} makes far larger than the source.
	program, err := syntax.Compile(tree.Simplify())
	must(err)
	s.Spend(len(program.Inst) * (bytesPerStep + len(text)) / bytesPerStep)
	re, err := regexp.Compile(source)
	must(err)
	return re
}

// matches spends a step on each match, and finds no more than the budget allows.
func (s *Session) matches(re *regexp.Regexp, text string, limit int) [][]int {
	most := min(1<<20, (4<<20)/(1+re.NumSubexp())) // each match holds the offsets of every group
	if limit < 0 || limit > most {
		limit = most + 1
	}
	found := re.FindAllStringSubmatchIndex(text, limit)
	if len(found) > most {
		Failf("a regular expression matches more than the limit of %d times", most)
	}
	s.Spend(len(found))
	return found
}

var replacementPart = regexp.MustCompile(`(?s)\\.|\$\d|\$\{\w+\}|[^\\$]+|.`)

func (c call) replaceMatches(s string, limit int) string {
	re := c.pattern(c.text(0), s)
	c.Spend(len(c.text(1)))
	parts := replacementPart.FindAllString(c.text(1), -1)
	var out []byte
	from := 0
	for _, match := range c.matches(re, s, limit) {
		out, from = append(out, s[from:match[0]]...), match[1]
		c.Spend(len(parts))
		for _, part := range parts {
			switch {
			case part[0] == '$' && len(part) > 1:
				if n, err := strconv.Atoi(part[1:]); err == nil && n > re.NumSubexp() {
					Failf("%s(): the pattern has no group %d", c.name, n)
				}
				out = re.ExpandString(out, part, s, match)
			case part[0] == '\\':
				out = append(out, part[1:]...)
			default:
				out = append(out, part...)
			}
			checkSize(len(out))
		}
	}
	c.Reserve(len(out) + len(s) - from)
	return string(out) + s[from:]
}

func (c call) split(s string, limit int) *List {
	var parts []string
	from := 0
	for _, match := range c.matches(c.pattern(c.text(0), s), s, -1) {
		if match[1] > 0 && (limit <= 0 || len(parts) < limit-1) {
			parts, from = append(parts, s[from:match[0]]), match[1]
		}
	}
	parts = append(parts, s[from:])
	for limit == 0 && s != "" && len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = slices.Delete(parts, len(parts)-1, len(parts))
	}
	return listOf(parts)
}
