package potok

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/core"
)

const (
	// maxReports is how often an outcome is offered to a source that is down.
	maxReports = 10
	// maxErrorText keeps a failure within the size of a request, in characters.
	maxErrorText = 16_000
)

// finish reports how an attempt went.
func (p *pool) finish(h *handler, job *leasedJob, outcome core.Command) {
	_, failed := outcome.(core.FailJob)
	if outcome == nil || failed && p.working.Err() != nil {
		p.giveBack(job)
		return
	}
	err := p.report(job, outcome)
	if rolledBack(err) && !failed {
		err = p.report(job, failure(h, job, err))
	} else if errors.Is(err, ErrInvalid) && !failed {
		err = p.report(job, failure(h, job, Permanent(err)))
	}
	if errors.Is(err, ErrSuspended) {
		p.giveBack(job)
	}
	if err != nil {
		level := slog.LevelWarn
		if errors.Is(err, ErrNotFound) {
			level = slog.LevelDebug // It was cancelled while it ran, which models do on purpose.
		}
		p.log.Log(p.working, level, "the outcome of a job was not recorded", "type", job.Type, "job", job.Key, "error", err)
	}
}

// attempt runs the handler and renews the lease meanwhile. It returns nil if a
// shutdown comes first, or does not wait for it.
func (p *pool) attempt(h *handler, job *leasedJob) core.Command {
	if p.taking.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.working, h.Timeout)
	defer cancel()
	// The handler has a goroutine of its own, so that one which ignores its
	// context cannot hold up a shutdown.
	done := make(chan core.Command, 1)
	p.handling.run(func() {
		var outcome core.Command
		defer func() {
			if outcome == nil {
				cause := recover()
				if cause == nil {
					cause = "runtime.Goexit"
				}
				crash := failure(h, job, fmt.Errorf("panic: %v", cause))
				crash.Details = string(debug.Stack())
				outcome = crash
			}
			done <- outcome
		}()
		result, err := h.run(ctx, job)
		outcome = outcomeOf(h, job, result, err)
	})
	renewal := time.NewTicker(h.Lease / 3)
	defer renewal.Stop()
	for {
		select {
		case outcome := <-done:
			return outcome
		case <-p.working.Done():
			p.abandoned.Store(true)
			return nil
		case <-renewal.C:
			if ctx.Err() != nil {
				renewal.Stop()
			} else if err := p.source.extend(ctx, job, h.Lease); errors.Is(err, ErrNotFound) || errors.Is(err, ErrState) {
				cancel() // The job was cancelled, or has gone to another worker.
			}
		}
	}
}

// outcomeOf turns what a handler returned into a command.
func outcomeOf(h *handler, job *leasedJob, result any, err error) core.Command {
	if t, ok := errors.AsType[*thrown](err); ok {
		vars, unfit := encodeVars(t.vars)
		if unfit != nil {
			return failure(h, job, Permanent(unfit))
		}
		return core.Throw{Key: job.Key, Code: t.code, Message: t.message(err), Variables: vars}
	}
	if err != nil {
		return failure(h, job, err)
	}
	data, next, err := encodeResult(result)
	if err != nil {
		return failure(h, job, Permanent(err))
	}
	return core.CompleteJob{Key: job.Key, Data: data, Next: next}
}

func failure(h *handler, job *leasedJob, err error) core.FailJob {
	fail := core.FailJob{Key: job.Key, Message: fmt.Sprintf("%.*s", maxErrorText, strings.ToValidUTF8(err.Error(), "\uFFFD"))}
	if _, final := errors.AsType[permanent](err); final {
		fail.Retries = new(int)
	} else {
		fail.Pause = max(0, h.Backoff(job.Attempt))
	}
	return fail
}

// report offers an outcome until the source takes or refuses it.
func (p *pool) report(job *leasedJob, outcome core.Command) error {
	if fail, ok := outcome.(core.FailJob); ok {
		p.log.Warn("an attempt at a job failed", "type", job.Type, "job", job.Key, "instance", job.Instance, "attempt", job.Attempt, "error", fail.Message)
	}
	for n := 1; ; n++ {
		err := p.source.report(p.reporting, job, outcome)
		if err == nil || isRefusal(err) || n == maxReports || !pause(p.working, n) {
			return err
		}
	}
}

// errRolledBack stands for a core.Failure on a server.
var errRolledBack = errors.New("a later step failed")

// rolledBack reports whether what follows a job failed, and undid its completion.
func rolledBack(err error) bool {
	_, failed := errors.AsType[*core.Failure](err)
	return failed || errors.Is(err, errRolledBack) || errors.Is(err, core.ErrInternal)
}

func isRefusal(err error) bool {
	kinds := []error{ErrNotFound, ErrInvalid, ErrState, ErrSuspended, ErrForbidden}
	return rolledBack(err) || slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// giveBack lets another worker have the job, at no cost of an attempt.
func (p *pool) giveBack(job *leasedJob) {
	_ = p.source.extend(p.reporting, job, 0) // else it comes back when its lease ends
}
