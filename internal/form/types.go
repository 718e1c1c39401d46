package form

import (
	"strconv"
	"time"

	"github.com/potok/potok/internal/schedule"
	"github.com/potok/potok/internal/value"
)

var integerBits = map[value.Type]int{value.Short: 16, value.Integer: 32, value.Long: 64}

// KeepType gives an answer, which is plain JSON, the Camunda 7 type of the
// variable that it replaces, if it fits that type.
func KeepType(v, old value.Value, zone *time.Location) value.Value {
	if v.Type != "" || old.Type == "" {
		return v
	}
	text, isText := v.AsText()
	fits := v.IsNull()
	switch old.Type {
	case value.Short, value.Integer, value.Long:
		_, err := strconv.ParseInt(string(v.JSON), 10, integerBits[old.Type])
		fits = fits || err == nil
	case value.Double:
		fits = fits || v.IsNumber()
	case value.Date:
		if at, err := schedule.ParseDate(text, zone); err == nil {
			return value.Time(at)
		}
	case value.XML:
		fits = fits || isText
	case value.JSON:
		fits = true
	case value.Object:
		// Only a list stands for a list, and a map for a map or a bean.
		first := v.Bytes()[0]
		fits = (first == '[' || first == '{') && first == old.Bytes()[0]
	case value.File, value.Bytes:
		fits = false
	}
	if fits {
		v.Type, v.Info = old.Type, old.Info
	}
	return v
}

// isOpaque reports whether a null of the type may stand for a value that a remote
// engine does not show as JSON. No default must replace that.
func isOpaque(t value.Type) bool { return t == value.Object || t == value.File || t == value.Bytes }
