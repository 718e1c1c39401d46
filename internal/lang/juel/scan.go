package juel

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfText tokenKind = iota
	symbol              // text is the operator, in its symbolic spelling
	word                // an identifier
	constant            // value holds it
)

type token struct {
	kind     tokenKind
	text     string
	value    any
	from, to int // in the source
}

var (
	operatorWords = map[string]string{
		"and": "&&", "or": "||", "not": "!", "eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">=",
		"div": "/", "mod": "%", "empty": "empty", "instanceof": "instanceof",
	}
	constantWords = map[string]any{"true": true, "false": false, "null": nil}
	numberSyntax  = regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)
)

func isWordPart(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark, unicode.Sc, unicode.Pc)
}

// advance reads the token after the current one.
func (p *parser) advance() {
	afterDot := p.at(".")
	rest := strings.TrimLeftFunc(p.source[p.token.to:], unicode.IsSpace)
	p.token = token{from: len(p.source) - len(rest)}
	t, size := &p.token, 0
	first, width := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case first == '\'' || first == '"':
		t.kind = constant
		t.value, size = p.scanText(rest)
	case isDigit(rest[0]) || first == '.' && len(rest) > 1 && isDigit(rest[1]):
		digits := numberSyntax.FindString(rest)
		t.kind, t.value, size = constant, p.number(digits), len(digits)
	case isWordPart(first):
		size = len(rest) - len(strings.TrimLeftFunc(rest, isWordPart))
		t.kind, t.text = word, rest[:size]
		if operator, ok := operatorWords[t.text]; ok && !afterDot {
			t.kind, t.text = symbol, operator
		} else if x, ok := constantWords[t.text]; ok && !afterDot {
			t.kind, t.value = constant, x
		}
	default:
		if size = width; len(rest) > 1 && levels[rest[:2]] > 0 {
			size = 2
		}
		t.kind, t.text = symbol, rest[:size]
	}
	t.to = t.from + size
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func (p *parser) number(digits string) any {
	if strings.ContainsAny(digits, ".eE") {
		f, _ := strconv.ParseFloat(digits, 64) // too large is Infinity, as in Java
		return f
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		p.fail("the number is too large for a Long; end it in .0")
	}
	return n
}

func (p *parser) scanText(rest string) (text string, size int) {
	var b strings.Builder
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case rest[0]:
			return b.String(), i + 1
		case '\\':
			if i++; i == len(rest) || !strings.Contains(`\'"`, rest[i:i+1]) {
				p.fail(`a backslash in text must come before a quote or another backslash; write \\`)
			}
		}
		b.WriteByte(rest[i])
	}
	p.fail("the text has no closing %s", rest[:1])
	return "", 0
}
