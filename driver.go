package potok

import (
	"context"
	"errors"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine"
)

// Driver is what the packages sqlite, postgres, potoktest and web need of this one.
// Its methods take internal types, so programs cannot use it, and it may change.
type Driver struct {
	// Now replaces the wall clock.
	Now func() time.Time
	// NoListenerWait returns from a change to a task before its listeners have answered.
	NoListenerWait bool
}

// Open starts an engine. That owns d, which is closed also if Open fails.
func (dr Driver) Open(ctx context.Context, d *db.DB, opts ...Options) (*Engine, error) {
	n, err := open(ctx, d, one(opts), dr)
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return &Engine{node: n, actor: access.System}, nil
}

// Core returns the engine that e is a door to.
func (Driver) Core(e *Engine) *engine.Engine { return e.core }

// Handled returns the job types that have a handler.
func (Driver) Handled(e *Engine) []string { return e.pool.Handled() }

// In returns e within the transaction that join enters.
func (Driver) In(e *Engine, join func(func(db.Tx) error) error) Tx { return Tx{e, join} }

// Encode converts variables or a [Result].
func (Driver) Encode(result any) (data core.Data, next string, err error) {
	return encodeResult(result)
}
