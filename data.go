package potok

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// Vars are process variables by name. A value is anything that encodes as JSON.
// In those that the engine returns, a value is nil, a bool, a string, a
// [json.Number], a []any or a map[string]any, so numbers stay exact.
type Vars map[string]any

// Decode fills a struct from the variables, as [json.Unmarshal] would.
func (v Vars) Decode(into any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return decode(data, into)
}

// Result is for a handler to return, or a person to complete a task with, when
// variables alone are not enough.
type Result struct {
	// Vars are nil, a [Vars], or a struct or map that encodes as a JSON object.
	Vars any
	// Documents are appended to the instance; see [Document].
	Documents []any
	// Next chooses the way out of the task, or out of the exclusive gateway after
	// it, by the id or name of a flow or of its target. A name with no flow to it
	// is refused with [ErrInvalid], which for a handler means an incident.
	Next string
}

// Next returns the result that leads to the named step, and appends the documents.
func Next(step string, documents ...any) Result { return Result{Next: step, Documents: documents} }

// Document is a typed value that an instance has collected. Unlike a variable,
// it is never overwritten: documents are appended, and keep their order.
//
// Where a call takes a document, give a value of any named Go type. The
// document's type is that type's name without its package, or else the result of
// its method DocumentType() string, which lets the Go type be renamed later.
type Document struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

// Newest returns the last document of the type T, or [ErrNotFound].
func Newest[T any](documents []Document) (T, error) {
	var newest T
	name := documentType(reflect.TypeFor[T]())
	for _, doc := range slices.Backward(documents) {
		if doc.Type != name {
			continue
		}
		if err := decode(doc.Value, &newest); err != nil {
			return newest, fmt.Errorf("document %s: %w", name, err)
		}
		return newest, nil
	}
	return newest, fault.New(ErrNotFound, "the instance has no document of the type %s", name)
}

func documentType(t reflect.Type) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if named, ok := reflect.TypeAssert[interface{ DocumentType() string }](reflect.New(t)); ok {
		return named.DocumentType()
	}
	if t.PkgPath() == "" {
		return "" // string, int and the like say nothing of what they hold
	}
	return t.Name()
}

func encodeDocument(x any) (core.Document, error) {
	var name string
	if doc, ok := x.(Document); ok {
		name, x = doc.Type, doc.Value
	} else if x != nil {
		name = documentType(reflect.TypeOf(x))
	}
	if name == "" {
		return core.Document{}, invalid("a document needs a named type, and %T is not one", x)
	}
	v, err := value.Of(x)
	if err != nil {
		return core.Document{}, invalid("document %s: %v", name, err)
	}
	return core.Document{Type: name, Value: v}, nil
}

// encodeResult converts variables, or a Result.
func encodeResult(x any) (data core.Data, next string, err error) {
	result := Result{Vars: x}
	switch r := x.(type) {
	case Result:
		result = r
	case *Result:
		if r != nil {
			result = *r
		}
	}
	for _, x := range result.Documents {
		doc, err := encodeDocument(x)
		if err != nil {
			return data, "", err
		}
		data.Documents = append(data.Documents, doc)
	}
	data.Variables, err = encodeVars(result.Vars)
	return data, result.Next, err
}

// encodeData converts variables and documents for a call that completes nothing.
func encodeData(vars any, documents []any) (core.Data, error) {
	data, _, err := encodeResult(Result{Vars: vars, Documents: documents})
	return data, err
}

func encodeVars(x any) (value.Vars, error) {
	switch x := x.(type) {
	case nil, struct{}:
		return nil, nil
	case Result:
		return nil, invalid("a Result completes a task; here, give the variables alone")
	case map[string]any:
		return encodeVars(Vars(x))
	case Vars:
		vars := make(value.Vars, len(x))
		for name, item := range x {
			v, err := encodeValue(item)
			if err != nil {
				return nil, invalid("variable %q: %v", name, err)
			}
			vars[name] = v
		}
		return vars, nil
	}
	object, dates, err := encodeTyped(x)
	if err != nil {
		return nil, invalid("variables: %v", err)
	}
	vars, ok := object.AsMap()
	if !ok && !object.IsNull() {
		return nil, invalid("variables need names, so give a struct or a map, not %T", x)
	}
	for name, v := range vars {
		vars[name] = v.WithDates(value.Below(dates, name))
	}
	return vars, nil
}

// encodeValue keeps a time a date, so that models can compare and add to it.
func encodeValue(x any) (value.Value, error) {
	if t, ok := x.(time.Time); ok {
		return value.Time(t), nil
	}
	v, dates, err := encodeTyped(x)
	return v.WithDates(dates), err
}

// A decoder keeps numbers exact. It is used again, since its buffer is larger than most variables.
type decoder struct {
	input bytes.Reader
	*json.Decoder
}

var decoders = sync.Pool{New: func() any {
	d := &decoder{}
	d.Decoder = json.NewDecoder(&d.input)
	d.UseNumber()
	return d
}}

// maxReusedBuffer bounds what an idle decoder holds.
const maxReusedBuffer = 64 << 10

func decode(data []byte, into any) error {
	d := decoders.Get().(*decoder)
	d.input.Reset(data)
	end := d.InputOffset() + int64(len(data))
	err := d.Decode(into)
	if err == nil && d.InputOffset() == end && len(data) <= maxReusedBuffer {
		decoders.Put(d)
	}
	return err
}

func decodeVars(vars value.Vars) (Vars, error) {
	decoded := Vars{}
	return decoded, decode(vars.Object().Bytes(), &decoded)
}

func documentOf(doc core.Document) Document {
	return Document{doc.Type, slices.Clone(doc.Value.Bytes())}
}

// each converts the items of a list.
func each[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
