package camunda7

import (
	"testing"
	"time"

	"github.com/potok/potok/internal/form"
	"github.com/potok/potok/internal/value"
)

func TestAnAnswerGoesBackInTheTypeOfItsVariable(t *testing.T) {
	for kind, c := range map[string]struct{ old, answer, want string }{
		"Long":   {`1`, `2`, `2`},
		"Double": {`1.5`, `2`, `2`},
		"Json":   {`"{}"`, `{"a":1}`, `"{\"a\":1}"`},
	} {
		old := variable{Type: kind, Value: value.Raw([]byte(c.old))}.forForm()
		got := typed(value.Vars{"v": form.KeepType(value.Raw([]byte(c.answer)), old, time.UTC)}, false)["v"]
		if got.Type != kind || string(got.Value.JSON) != c.want {
			t.Errorf("a %s went back as the %s %s", kind, got.Type, got.Value.JSON)
		}
	}
	if v := (variable{Type: "Object", Value: value.Text("rO0AB")}).forForm(); !v.IsNull() || v.Type != value.Object {
		t.Errorf("a serialised object shows as the %s %s", v.Type, v.Bytes())
	}
}
