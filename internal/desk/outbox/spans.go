package outbox

import (
	"context"
	_ "embed"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/tracing"
)

//go:embed traces.sql
var tracesSchema string

// work is deliver within a span, in the trace of the request that added the row.
func (w *ProcessStartWorker) work(ctx context.Context, r Row) error {
	if w.Tracer == nil {
		return w.deliver(ctx, r)
	}
	ctx, span := w.Tracer.Start(tracing.Resume(ctx, r.trace), "outbox "+string(r.Kind),
		trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(tracing.Attempt.Int(r.Attempts),
			attribute.String("potok.workspace", r.Workspace), attribute.String("potok.ticket", r.Ticket)))
	defer span.End()
	err := w.deliver(ctx, r)
	if errors.Is(err, ErrRefused) {
		tracing.Fail(span, "refused")
	} else if isAway(err) {
		tracing.Fail(span, "engine")
	}
	return err
}
