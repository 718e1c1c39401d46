// Package bridge lets the packages sqlite, postgres and potoktest reach into
// package potok, which would otherwise have to export internal types. That
// package sets the functions. As it imports this one, its types appear as any.
package bridge

import (
	"context"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/runner"
)

// Open returns a *potok.Engine with the potok.Options. The engine owns d, which
// is closed also if Open fails. A nil now is the wall clock.
var Open func(ctx context.Context, d *db.DB, options any, now func() time.Time) (any, error)

// Inside returns the parts of a *potok.Engine.
var Inside func(engine any) Parts

// Parts are what an engine is made of.
type Parts struct {
	DB      *db.DB
	Runner  *runner.Runner
	Queries *query.Service
	Ops     *ops.Service
	// Handled returns the job types that have a handler.
	Handled func() []string
	// Encode converts variables or a potok.Result.
	Encode func(result any) (data core.Data, next string, err error)
	// In returns the potok.Tx of the transaction that join enters.
	In func(join func(func(db.Tx) error) error) any
}

// One returns the optional last argument of a call.
func One[T any](options []T) (option T) {
	if len(options) > 0 {
		option = options[len(options)-1]
	}
	return option
}
