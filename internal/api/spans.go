package api

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/tracing"
)

// StartSpan begins the span of a request, in the trace that its headers name. The gate must have a tracer.
func (g *Gate) StartSpan(
	ctx context.Context, headers propagation.TextMapCarrier, name string, attributes ...attribute.KeyValue,
) (context.Context, trace.Span) {
	return g.Tracer.Start(propagation.TraceContext{}.Extract(ctx, headers), name,
		trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...))
}

// traced returns the request within its span, or with no span if there is to be none.
func (g *Gate) traced(door Door, r *http.Request) (*http.Request, trace.Span) {
	if g.Tracer == nil || door.Untraced {
		return r, nil
	}
	method := tracing.Method(r.Method)
	ctx, span := g.StartSpan(r.Context(), propagation.HeaderCarrier(r.Header), method,
		attribute.String("http.request.method", method), attribute.String("potok.door", door.Name))
	return r.WithContext(ctx), span
}

// endSpan names a span by its route. The path stays out: it can hold business keys and the tokens of links.
func endSpan(span trace.Span, r *http.Request, status int) {
	route := r.Pattern[max(strings.IndexByte(r.Pattern, '/'), 0):]
	span.SetName(tracing.Method(r.Method) + " " + route)
	span.SetAttributes(attribute.String("http.route", route), attribute.Int("http.response.status_code", status))
	if status >= http.StatusInternalServerError {
		tracing.Fail(span, strconv.Itoa(status))
	}
	span.End()
}
