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
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

const (
	// maxReports is how often an outcome is offered to a source that is down.
	maxReports = 10
	// maxErrorText keeps a failure within the size of a request, in characters.
	maxErrorText = 16_000
)

// finish reports how an attempt went.
func (p *pool) finish(h *handler, job *leasedJob, outcome core.Outcome) {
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

// attempt runs the handler and renews the lease meanwhile. It returns nil if the
// job is to be given back: it was cancelled before it began, or a shutdown came.
func (p *pool) attempt(h *handler, job *leasedJob) core.Outcome {
	if p.taking.Err() != nil || job.afterCancel && !p.awaitEarlier(h, job) {
		return nil
	}
	timed, expire := context.WithTimeout(p.working, h.Timeout)
	defer expire()
	ctx, cancel := context.WithCancelCause(timed)
	defer cancel(nil)
	p.running.add(job, cancel)
	defer p.running.remove(job)
	// The handler has a goroutine of its own, so that one which ignores its
	// context cannot hold up a shutdown.
	done := make(chan core.Outcome, 1)
	p.handling.run(func() { runHandler(ctx, h, job, done) })
	// The lease is renewed also once the job is cancelled, since what follows waits for as long as it lasts.
	renewal := time.NewTicker(min(h.Lease, store.MaxStopping) / 3)
	defer renewal.Stop()
	for {
		select {
		case outcome := <-done:
			return outcome
		case <-p.working.Done():
			p.abandoned.Store(true)
			return nil
		case <-renewal.C:
			if timed.Err() != nil {
				renewal.Stop()
			} else if err := p.source.extend(timed, job, h.Lease); isLost(err) {
				cancel(errJobCancelled)
			}
		}
	}
}

// isLost reports whether a job was cancelled, or has gone to another worker.
func isLost(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrState) }

func runHandler(ctx context.Context, h *handler, job *leasedJob, done chan<- core.Outcome) {
	var outcome core.Outcome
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
}

// outcomeOf turns what a handler returned into a command.
func outcomeOf(h *handler, job *leasedJob, result any, err error) core.Outcome {
	if t, ok := errors.AsType[*thrown](err); ok {
		vars, unfit := encodeVars(t.vars)
		if unfit != nil {
			return failure(h, job, Permanent(unfit))
		}
		return core.Throw{Key: job.Key, Code: t.code, Message: t.message(err), Variables: vars}
	}
	if d, ok := errors.AsType[snoozed](err); ok {
		return core.FailJob{Key: job.Key, Snooze: true, Pause: max(0, time.Duration(d))}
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
func (p *pool) report(job *leasedJob, outcome core.Outcome) error {
	for n := 1; ; n++ {
		err := p.source.report(p.reporting, job, outcome)
		if fail, ok := outcome.(core.FailJob); ok && !fail.Snooze && n == 1 && !errors.Is(err, ErrNotFound) {
			p.log.Warn("an attempt at a job failed", "type", job.Type, "job", job.Key, "instance", job.Instance,
				"attempt", job.Attempt, "error", fail.Message)
		}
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
	return failed || errors.Is(err, errRolledBack) || errors.Is(err, fault.ErrInternal)
}

func isRefusal(err error) bool {
	kinds := []error{ErrNotFound, ErrInvalid, ErrState, ErrSuspended, ErrForbidden}
	return rolledBack(err) || slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// giveBack lets another worker have the job, at no cost of an attempt.
func (p *pool) giveBack(job *leasedJob) {
	_ = p.source.extend(p.reporting, job, 0) // else it comes back when its lease ends
}
