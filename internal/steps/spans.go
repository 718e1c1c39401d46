package steps

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/egress"
	"github.com/potok/potok/internal/tracing"
	"github.com/potok/potok/internal/worker"
)

// startSpan begins the span of an attempt, as a handler's would be.
func (s *Service) startSpan(ctx context.Context, job *Job) (context.Context, trace.Span) {
	place := core.Place{Key: number(job.ID), Tenant: job.Tenant, Process: job.Process, Element: job.Element}
	return worker.StartSpan(ctx, s.options.Tracer,
		&core.Job{Place: place, Type: job.Type, Failures: job.Failures, Trace: job.Trace})
}

// traceCall begins the span of a request that belongs to a trace, and tells the receiver of it. The span names
// the rule that allowed the host, since a variable or a secret can be any part of the URL.
func (a *attempt) traceCall(out *http.Request, allowed egress.List) (end func(*reply, error)) {
	if a.options.Tracer == nil || !trace.SpanContextFromContext(a.ctx).IsValid() {
		return func(*reply, error) {}
	}
	method, host := tracing.Method(out.Method), ""
	admits := func(rule egress.Rule) bool { return egress.List{rule}.Check(egress.Address(out.URL)) == nil }
	if i := slices.IndexFunc(allowed, admits); i >= 0 {
		host = allowed[i].String()
	}
	ctx, span := a.options.Tracer.Start(a.ctx, method+" "+host, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("http.request.method", method), attribute.String("potok.host", host)))
	if out.Header.Get(tracing.Header) == "" { // else the model has set its own
		tracing.Inject(ctx, out.Header)
	}
	return func(got *reply, err error) {
		if got != nil {
			span.SetAttributes(attribute.Int("http.response.status_code", got.status))
			if got.status >= http.StatusBadRequest {
				tracing.Fail(span, strconv.Itoa(got.status))
			}
		}
		tracing.End(span, err)
	}
}
