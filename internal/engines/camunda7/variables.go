package camunda7

import (
	"encoding/json"
	"time"
	"unicode/utf16"

	"github.com/potok/potok/internal/value"
)

const (
	dateLayout = "2006-01-02T15:04:05.000-0700"
	// maxString is the size of Camunda's text column, in Java's characters.
	maxString = 4000
)

// date is a time in Camunda's format, or null.
type date struct{ time.Time }

func (d *date) UnmarshalJSON(data []byte) (err error) {
	if text, ok := value.Raw(data).AsText(); ok {
		d.Time, err = time.Parse(dateLayout, text)
	}
	return err
}

// variable is a typed value.
type variable struct {
	Type  string         `json:"type,omitempty"`
	Value value.Value    `json:"value"`
	Info  map[string]any `json:"valueInfo,omitempty"`
}

// typed leaves the type of numbers and booleans to the engine. Lists and maps
// become Java collections, which expressions and loops can use as they are.
func typed(vars value.Vars) map[string]variable {
	all := map[string]variable{}
	for name, v := range vars {
		text, isText := v.AsText()
		class := map[byte]string{'[': "java.util.ArrayList", '{': "java.util.LinkedHashMap"}[v.Bytes()[0]]
		if isText && len(utf16.Encode([]rune(text))) > maxString {
			class = "java.lang.String"
		}
		switch at, err := time.Parse(value.DateLayout, text); {
		case class != "":
			all[name] = variable{"Object", value.Text(string(v.JSON)), map[string]any{"objectTypeName": class, "serializationDataFormat": "application/json"}}
		case v.Type == value.Date && err == nil:
			all[name] = variable{Type: "Date", Value: value.Text(at.Format(dateLayout))}
		default:
			all[name] = variable{Type: string(v.Type), Value: v}
		}
	}
	return all
}

// addTo leaves out what has no form as JSON: files, bytes and Java's own serialisation.
func (v variable) addTo(vars value.Vars, name string) {
	text, isText := v.Value.AsText()
	switch {
	case v.Type == "File" || v.Type == "Bytes":
	case v.Type == "Date" && isText:
		if at, err := time.Parse(dateLayout, text); err == nil {
			vars[name] = value.Time(at)
		}
	case (v.Type == "Json" || v.Type == "Object") && isText:
		var document value.Value
		if (v.Type == "Json" || v.Info["serializationDataFormat"] == "application/json") && json.Unmarshal([]byte(text), &document) == nil {
			vars[name] = document
		}
	default:
		vars[name] = v.Value
	}
}
