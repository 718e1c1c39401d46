package engine

import (
	"context"

	"github.com/potok/potok/internal/engine/runner"
)

// The two ways in which a step reaches its Java application.
type (
	Caller = runner.Caller
	Loan   = runner.Loan
)

// ErrOutdated means that a step was dropped, since somebody changed its instance while Java code ran.
var ErrOutdated = runner.ErrOutdated

// WithCaller returns the context for a request of an application.
func WithCaller(ctx context.Context, c *Caller) context.Context { return runner.WithCaller(ctx, c) }

// InStep reports whether ctx is that of a request which Java code makes from within a step.
func InStep(ctx context.Context) bool { return runner.InStep(ctx) }

// NoApplication is the error for a step that finds no connection of its application.
func NoApplication(name string) error { return runner.NoApplication(name) }
