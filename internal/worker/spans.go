package worker

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/tracing"
)

// StartSpan begins the span of an attempt at a job, in the trace of the step that made the job.
func StartSpan(ctx context.Context, tracer trace.Tracer, job *core.Job) (context.Context, trace.Span) {
	return tracer.Start(tracing.Resume(ctx, job.Trace), "job "+job.Type, trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(tracing.Tenant.String(job.Tenant), tracing.Process.String(job.Process),
			tracing.Element.String(job.Element), tracing.Job.Int64(job.Key), tracing.Attempt.Int(job.Failures+1)))
}

// EndSpan ends the span of an attempt. A BPMN error is an answer, and no failure.
func EndSpan(span trace.Span, outcome core.Outcome) {
	if fail, ok := outcome.(core.FailJob); ok && !fail.Snooze {
		tracing.Fail(span, core.JobFailure.String())
	}
	span.End()
}

// within returns ctx with the attempt's span, if it has one.
func (job *held) within(ctx context.Context) context.Context {
	if job.span == nil {
		return ctx
	}
	return trace.ContextWithSpan(ctx, job.span)
}
