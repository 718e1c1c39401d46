package camunda7

import (
	"bytes"
	"context"
	cryptorand "crypto/rand"
	"encoding/json"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/lang/javaser"
	"github.com/potok/potok/internal/value"
)

// Direct is a request that a Java application makes over its own connection.
// It stands for a call of Camunda's Java API, which can say more than REST does.
type Direct struct {
	Application string
	// Cause is set to the error behind a refusal.
	Cause error
}

type directKey struct{}

// WithDirect returns the context for such a request.
func WithDirect(ctx context.Context, d *Direct) context.Context {
	return context.WithValue(ctx, directKey{}, d)
}

// direct returns nil for an ordinary request.
func (c *call) direct() *Direct {
	d, _ := c.ctx.Value(directKey{}).(*Direct)
	return d
}

// handleDirect adds a route for the starter alone. It is no part of the REST API.
func (d *door) handleDirect(route string, h handler) {
	d.handle(route, func(c *call) (any, error) {
		if c.direct() == nil {
			return nil, notServed.say("Potok does not serve %s %s; docs/camunda7.md lists what it serves", c.r.Method,
				c.r.URL.Path)
		}
		return h(c)
	})
	d.routes = d.routes[:len(d.routes)-1]
}

// noteCause keeps the first error that a handler met.
func (c *call) noteCause(err error) {
	if d := c.direct(); d != nil && d.Cause == nil {
		d.Cause = err
	}
}

// uncommittedTask returns the path's task as the step under way has it.
func (c *call) uncommittedTask() (t core.Task, err error) {
	err = c.within(c.key(), func(tree *core.Tree) (err error) {
		t, err = tree.Task(c.key())
		return err
	})
	return t, err
}

// getTask lets a task's create listener read it, although no search finds it yet.
func getTask(l *listing) handler {
	return func(c *call) (any, error) {
		if engine.InStep(c.ctx) {
			if t, err := c.uncommittedTask(); err == nil {
				return showTask(c.by(), t)
			}
		}
		return l.get(c)
	}
}

// A serialised Java object can run code when it is read. So one that an
// application has written is marked, and the starter reads only plain values from any other.
const trustMark = "fromApplication"

// seal vouches for a serialised object within this program. It is never stored or sent.
var seal = cryptorand.Text()

// Vouch seals the serialised objects that the JSON of an application claims as its own.
func Vouch(data []byte) []byte {
	// Within a JSON string these quotes would be escaped.
	const claim = `"` + trustMark + `":true`
	if !bytes.Contains(data, []byte(claim)) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(claim), []byte(`"seal":"`+seal+`"`))
}

func (t typedValue) markIfSealed(v value.Value) {
	if javaser.Holds(v) && t.ValueInfo["seal"] == seal {
		v.Info[trustMark] = "true"
	}
}

// Variable is a value that reads and writes itself as Camunda's typed JSON, with the content of a file.
type Variable struct{ value.Value }

// MarshalJSON implements [json.Marshaler].
func (v Variable) MarshalJSON() ([]byte, error) {
	shown := showValue(v.Value, false)
	if v.Type == value.File {
		shown[1].value = json.RawMessage(v.Bytes())
	}
	return appendJSON(nil, shown), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Variable) UnmarshalJSON(data []byte) (err error) {
	var typed typedValue
	if err = json.Unmarshal(data, &typed); err == nil {
		v.Value, err = typed.convert("of the application")
	}
	return err
}
