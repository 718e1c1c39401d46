package value

import (
	"strings"
	"unicode/utf8"

	"github.com/potok/potok/internal/fault"
)

// Limits on one variable.
const (
	MaxBytes     = 16 << 20
	MaxDepth     = 200
	MaxNameBytes = 512
)

// Check returns an error that names the variable if it is over a limit.
func Check(name string, v Value) error {
	switch {
	case name == "":
		return fault.Errorf("a variable has no name")
	case len(name) > MaxNameBytes:
		return fault.Errorf("variable name %.40q… is longer than the limit of %d bytes", name, MaxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsRune(name, 0):
		return fault.Errorf("variable name %q holds a NUL or is not UTF-8", name)
	case len(v.JSON) > MaxBytes:
		return fault.Errorf("variable %q has %d bytes; the limit is %d MiB", name, len(v.JSON), MaxBytes>>20)
	case !utf8.Valid(v.JSON):
		return fault.Errorf("variable %q is not UTF-8", name)
	case len(v.JSON) > 2*MaxDepth && tooDeep(v.JSON):
		return fault.Errorf("variable %q is nested deeper than the limit of %d levels", name, MaxDepth)
	}
	return nil
}

func tooDeep(data []byte) bool {
	depth, inText := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inText = !inText
		case inText:
		case c == '[' || c == '{':
			if depth++; depth > MaxDepth {
				return true
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return false
}
