// Package tracing carries a trace across what Potok stores and sends. It uses only OpenTelemetry's API, and
// none of its global state.
//
// A nil [trace.Tracer] means that tracing is off. Callers test for that before they build a span's name or
// attributes, so that it then allocates nothing.
//
// Spans hold keys, and names from models and settings. They never hold the text of an error, a URL or a business
// key, since those can quote variables and secrets.
package tracing

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/fault"
)

// Header is the W3C's name for a position in a trace. Potok calls such a value a traceparent.
const Header = "traceparent"

// Potok's own attributes. docs/observability.md lists the spans that have them.
const (
	Tenant   = attribute.Key("potok.tenant")
	Process  = attribute.Key("potok.process")
	Instance = attribute.Key("potok.instance")
	Element  = attribute.Key("potok.element")
	Job      = attribute.Key("potok.job")
	Attempt  = attribute.Key("potok.attempt")
)

// Tracer returns Potok's tracer, or nil without a provider.
func Tracer(provider trace.TracerProvider) trace.Tracer {
	if provider == nil {
		return nil
	}
	return provider.Tracer("github.com/potok/potok")
}

// Parent returns the traceparent of ctx's span, or "" if it has none.
func Parent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}

// Resume returns a context whose spans follow a traceparent. It passes over one that is empty or malformed.
func Resume(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Header: traceparent})
}

// Inject lets the receiver of a request continue ctx's trace.
func Inject(ctx context.Context, header http.Header) {
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
}

// End ends a span. Of an error it records only the kind.
func End(span trace.Span, err error) {
	if kind := fault.KindOf(err); kind != nil {
		Fail(span, kind.Name)
	} else if err != nil {
		Fail(span, "_OTHER")
	}
	span.End()
}

// Fail marks a span as failed, for one of a fixed set of reasons.
func Fail(span trace.Span, reason string) {
	span.SetAttributes(attribute.String("error.type", reason))
	span.SetStatus(codes.Error, "")
}

// Method returns an HTTP method as a span may name it: anybody can make up another.
func Method(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
		http.MethodOptions:
		return method
	}
	return "_OTHER"
}
