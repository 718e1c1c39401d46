package camunda7

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"
	"unicode/utf16"

	"github.com/potok/potok/internal/value"
)

const (
	dateLayout = "2006-01-02T15:04:05.000-0700"
	// The size of Camunda's text column, in Java's characters, on most databases and on Oracle.
	// DB2 counts 4,000 bytes.
	maxString       = 4000
	maxNarrowString = 2000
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

// post sends a request with variables in one member of its body. The API does not tell which
// database the engine has, so long text goes as a String unless that database rejects it.
func (e *Engine) post(ctx context.Context, path string, body object, member string, vars value.Vars) error {
	wide, narrow := typed(vars, false), typed(vars, true)
	body[member] = wide
	err := e.Call(ctx, "POST "+path, body, nil)
	same := maps.EqualFunc(wide, narrow, func(a, b variable) bool { return a.Type == b.Type })
	if _, rejected := errors.AsType[databaseError](err); !rejected || same {
		return err
	}
	body[member] = narrow
	return e.Call(ctx, "POST "+path, body, nil)
}

func fits(text string, narrow bool) bool {
	length := len(utf16.Encode([]rune(text)))
	if narrow {
		return length <= maxNarrowString && len(text) <= maxString
	}
	return length <= maxString
}

// typed leaves the type of numbers and booleans to the engine. Lists and maps
// become Java collections, which expressions and loops can use as they are.
func typed(vars value.Vars, narrow bool) map[string]variable {
	all := map[string]variable{}
	for name, v := range vars {
		text, isText := v.AsText()
		class := map[byte]string{'[': "java.util.ArrayList", '{': "java.util.LinkedHashMap"}[v.Bytes()[0]]
		if isText && !fits(text, narrow) {
			class = "java.lang.String"
		}
		switch at, err := time.Parse(value.DateLayout, text); {
		case v.Type == value.JSON && !v.IsNull():
			all[name] = variable{Type: "Json", Value: value.Text(string(v.JSON))}
		case class != "":
			all[name] = variable{"Object", value.Text(string(v.JSON)),
				map[string]any{"objectTypeName": class, "serializationDataFormat": "application/json"}}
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
		if (v.Type == "Json" || v.Info["serializationDataFormat"] == "application/json") &&
			json.Unmarshal([]byte(text), &document) == nil {
			vars[name] = document
		}
	default:
		vars[name] = v.Value
	}
}

// forForm returns the value with the type that an answer in its place must keep.
// What has no form as JSON is a null of its type, which no default replaces.
func (v variable) forForm() value.Value {
	vars := value.Vars{}
	v.addTo(vars, "v")
	shown, readable := vars["v"]
	switch kind := value.Type(v.Type); {
	case !readable, kind == value.Short, kind == value.Long, kind == value.Double, kind == value.JSON:
		shown.Type = kind
	}
	return shown
}
