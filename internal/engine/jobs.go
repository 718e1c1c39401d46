package engine

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/runner"
)

// FinishJob applies the outcome of a worker's attempt at the job f.Job: a
// [core.CompleteJob], a [core.FailJob] or a [core.Throw]. Unless the fence holds, it
// gives [fault.ErrLeaseLost]. The outcome of a job that was cancelled meanwhile is
// refused with [fault.ErrNotFound], but kept in history.
func (e *Engine) FinishJob(ctx context.Context, by access.Actor, f Fence, outcome core.Outcome) error {
	err := e.with(ctx, by, openJob, f.Job, func(tx *runner.Tx) error {
		tx.Fence(f)
		_, err := tx.Step(outcome)
		return err
	})
	return e.runner.NoteIfLate(ctx, by, f, outcome, err)
}

// AdjustJob changes a job's attempts, its priority, or the end of its pause.
func (e *Engine) AdjustJob(ctx context.Context, by access.Actor, c core.Adjust) error {
	return e.send(ctx, by, openJob, c.Key, c)
}
