package potok

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/worker"
)

// closeTimeout is how long Close waits for handlers.
const closeTimeout = 30 * time.Second

// pool runs a program's handlers inside its middleware.
type pool struct {
	*worker.Pool
	middleware []Middleware
}

// newPool returns a pool that looks for cancellations of its running jobs at the given interval.
func newPool(
	source worker.Source, log *slog.Logger, tracer trace.Tracer, middleware []Middleware, looks time.Duration,
) *pool {
	return &pool{worker.NewPool(source, log, tracer, looks), slices.Clone(middleware)}
}

// attach starts handlers, by job type, as [worker.Pool.Attach] does.
func (p *pool) attach(process string, handlers map[string]handler) error {
	untyped := make(map[string]worker.Handler, len(handlers))
	for jobType, h := range handlers {
		run := h.wrapped(p.middleware).run
		w := worker.Handler{
			Reads: h.reads, Concurrency: h.Concurrency, Timeout: h.Timeout, Lease: h.Lease, Backoff: h.Backoff,
		}
		w.Work = func(ctx context.Context, job *worker.Job) core.Outcome {
			result, err := run(ctx, rawJobOf(job))
			return outcomeOf(&w, job, result, err)
		}
		untyped[jobType] = w
	}
	return p.Attach(process, untyped)
}

// outcomeOf turns what a handler returned into a command.
func outcomeOf(h *worker.Handler, job *worker.Job, result any, err error) core.Outcome {
	if t, ok := errors.AsType[*thrown](err); ok {
		vars, unfit := encodeVars(t.vars)
		if unfit != nil {
			return h.Failure(job, Permanent(unfit))
		}
		return core.Throw{Key: job.Key, Code: t.code, Message: t.message(err), Variables: vars}
	}
	if d, ok := errors.AsType[snoozed](err); ok {
		return core.FailJob{Key: job.Key, Snooze: true, Pause: max(0, time.Duration(d))}
	}
	if err != nil {
		return h.Failure(job, err)
	}
	data, next, err := encodeResult(result)
	if err != nil {
		return h.Failure(job, Permanent(err))
	}
	return core.CompleteJob{Key: job.Key, Data: data, Next: next}
}
