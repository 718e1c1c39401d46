package fault_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"testing"

	"github.com/potok/potok/internal/fault"
)

func TestAnErrorHasItsKindAndItsCause(t *testing.T) {
	err := fmt.Errorf("save: %w",
		fault.New(fault.ErrState, "read %q: %w", "a", fault.New(fault.ErrNotFound, "%w", io.EOF)))
	if err.Error() != `save: read "a": EOF` || !errors.Is(err, io.EOF) || fault.KindOf(err).Status != 409 {
		t.Errorf("got %q of the kind %v", err, fault.KindOf(err))
	}
	if k := fault.KindOf(fault.Errorf("quoted: %v", fault.ErrInvalid)); k != nil {
		t.Errorf("a quoted error lends its kind %v", k)
	}
}

func TestDescribe(t *testing.T) {
	type m = fault.Message
	empty := fault.New(fault.ErrInvalid, "%s is empty", fault.Term("the title"))
	described := m{"the title is empty", "%s is empty", []m{{"the title", "the title", nil}}}
	for name, c := range map[string]struct {
		err  error
		want m
	}{
		"a term":          {empty, described},
		"passed on":       {fault.New(fault.ErrState, "%v", empty), described},
		"a list of 1":     {errors.Join(nil, empty), described},
		"a foreign error": {io.EOF, m{Text: "EOF"}},
		"added words":     {fmt.Errorf("save: %w", empty), m{Text: "save: the title is empty"}},
		"a list": {errors.Join(empty, io.EOF),
			m{"the title is empty\nEOF", "", []m{described, {Text: "EOF"}}}},
		"a cause": {
			fault.Errorf("action %d: %w", 2, empty),
			m{"action 2: the title is empty", "action %d: %w", []m{{Text: "2"}, described}},
		},
		"a value is cut short, and loses its quotes": {
			fault.Errorf("100%% of %.3q", `a"b%dc`),
			m{`100% of "a\"b"`, "100%% of %.3q", []m{{Text: `a"b`}}},
		},
	} {
		if got := fault.Describe(c.err); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
