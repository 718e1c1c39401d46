package native

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
)

// Bounds on the structure of a request, not counting what is inside variables.
const (
	maxValues  = 200_000
	maxNesting = 64
)

var jsonFormat = huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshal}

// unmarshal is called twice for a request: into an any, for validation, and then into its struct.
func unmarshal(data []byte, into any) error {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	target, ok := into.(*any)
	if !ok {
		return json.Unmarshal(data, into)
	}
	if !utf8.Valid(data) {
		return errors.New("the text is not UTF-8")
	}
	o := outline{Decoder: json.NewDecoder(bytes.NewReader(data))}
	var err error
	*target, err = o.read("", 0)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("not valid JSON near byte %d: %w", o.InputOffset(), err)
	}
	return nil
}

// outline reads a document for validation. It leaves out what is inside
// variables, which has no schema, may hold numbers that no float64 does, and
// would take many times its size in memory.
type outline struct {
	*json.Decoder
	values int
}

// skipped stands for a value of which only the kind matters.
type skipped struct{ kind any }

func (s *skipped) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{':
		s.kind = map[string]any{}
	case 'n':
		s.kind = nil
	default:
		s.kind = false
	}
	return nil
}

// read takes the name of the member that holds the value.
func (o *outline) read(parent string, depth int) (any, error) {
	o.values++
	if o.values > maxValues || depth > maxNesting {
		return nil, fmt.Errorf("it is over the limit of %d values or %d levels", maxValues, maxNesting)
	}
	token, err := o.Token()
	switch token {
	case json.Delim('['):
		items := []any{}
		for err == nil && o.More() {
			var item any
			item, err = o.read(parent, depth+1)
			items = append(items, item)
		}
		return items, o.end(err)
	case json.Delim('{'):
		members := map[string]any{}
		for err == nil && o.More() {
			err = o.member(members, parent, depth+1)
		}
		return members, o.end(err)
	}
	return token, err
}

func (o *outline) member(members map[string]any, parent string, depth int) error {
	token, err := o.Token()
	if err != nil {
		return err
	}
	name, _ := token.(string)
	if name == "variables" || name == "localVariables" || name == "value" && parent == "documents" {
		var s skipped
		err = o.Decode(&s)
		members[name] = s.kind
		o.values++
		return err
	}
	members[name], err = o.read(name, depth)
	return err
}

func (o *outline) end(err error) error {
	if err == nil {
		_, err = o.Token()
	}
	return err
}
