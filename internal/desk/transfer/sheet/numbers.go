package sheet

import (
	"regexp"
	"strings"
	"unicode"
)

// The decimal marks.
const (
	Point = "point"
	Comma = "comma"
)

// Numbers reads the numbers of one file. Show it all of them with Note, and call Settle, before Read.
type Numbers struct {
	// Decimal is the mark before a fraction. If it is empty, the file's numbers decide.
	Decimal string

	point, comma, ambiguous example
}

// numberSyntax takes a number apart, once its decimal mark is a point. India groups digits by twos.
var numberSyntax = regexp.MustCompile(`^([+-]?)(\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.(\d*))?([eE][+-]?\d{1,3})?$`)

var swapMarks = strings.NewReplacer(",", ".", ".", ",")

// readNumber returns JSON, or "". Spaces and apostrophes group digits, and brackets make an amount negative.
func readNumber(text, decimal string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r), r == '\'', r == '’', r == ')', unicode.Is(unicode.Sc, r):
			return -1
		case r == '−', r == '(':
			return '-'
		}
		return r
	}, text)
	if decimal == Comma {
		text = swapMarks.Replace(text)
	}
	m := numberSyntax.FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return ""
	}
	whole := strings.TrimLeft(strings.ReplaceAll(m[2], ",", ""), "0")
	if whole == "" {
		whole = "0"
	}
	return strings.TrimPrefix(m[1], "+") + strings.TrimSuffix(whole+"."+strings.TrimRight(m[3], "0"), ".") + m[4]
}

// Note learns what a cell tells of the decimal mark.
func (n *Numbers) Note(line int, c Cell) {
	if c.Number || !strings.ContainsAny(c.Text, ".,") {
		return
	}
	switch byPoint, byComma := readNumber(c.Text, Point), readNumber(c.Text, Comma); {
	case byPoint == byComma:
	case byComma == "":
		n.point.note(line, c.Text)
	case byPoint == "":
		n.comma.note(line, c.Text)
	default:
		n.ambiguous.note(line, c.Text)
	}
}

// Settle chooses the decimal mark, unless a number needs it and the file does not tell.
func (n *Numbers) Settle(separator rune) error {
	switch {
	case n.Decimal != "":
	case n.point.line > 0 && n.comma.line == 0:
		n.Decimal = Point
	case n.comma.line > 0 && n.point.line == 0:
		n.Decimal = Comma
	case n.ambiguous.line == 0:
	case separator == ',' && n.comma.line == 0 && strings.Contains(n.ambiguous.text, "."):
		n.Decimal = Point // where the comma is decimal, it does not separate cells
	default:
		return invalid("the number %.40q on line %d is ambiguous; give the decimal mark, point or comma",
			n.ambiguous.text, n.ambiguous.line)
	}
	return nil
}

// Read returns a number as JSON.
func (n *Numbers) Read(c Cell) (string, error) {
	if c.Number {
		return c.Text, nil
	}
	read := readNumber(c.Text, n.Decimal)
	if read == "" && n.Decimal == "" {
		read = readNumber(c.Text, Comma)
	}
	if read == "" {
		return "", invalid("%.40q is not a number", Trim(c.Text))
	}
	return read, nil
}
