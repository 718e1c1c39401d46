package expr

import (
	"errors"
	"fmt"

	"github.com/potok/potok/internal/value"
)

// ErrDeferred means that a program has not been run yet.
var ErrDeferred = errors.New("the expression has yet to be evaluated")

// Deferred gives the values of programs that read no variable to code that must
// not wait for one, such as a transaction. That code runs again after [Deferred.Run].
type Deferred struct {
	results map[string]deferredResult
	pending []Program
}

type deferredResult struct {
	value value.Value
	err   error
}

func deferredKey(p Program) string { return fmt.Sprintf("%T %s", p, p.Source()) }

// Value returns what a program gave, or else notes it and returns ErrDeferred.
func (d *Deferred) Value(p Program) (value.Value, error) {
	if c, ok := p.(Constant); ok {
		return c.Value, nil
	}
	if r, ok := d.results[deferredKey(p)]; ok {
		return r.value, r.err
	}
	d.pending = append(d.pending, p)
	return value.Value{}, ErrDeferred
}

// Pending reports whether a value was asked for in vain.
func (d *Deferred) Pending() bool { return len(d.pending) > 0 }

// Run evaluates the programs that were asked for.
func (d *Deferred) Run(env Env) {
	if d.results == nil {
		d.results = map[string]deferredResult{}
	}
	for _, p := range d.pending {
		v, err := p.Eval(env)
		d.results[deferredKey(p)] = deferredResult{v, err}
	}
	d.pending = nil
}
