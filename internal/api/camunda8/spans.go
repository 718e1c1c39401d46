package camunda8

import (
	"maps"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/tracing"
)

// traced gives each gRPC call a span, if the gate has a tracer.
func traced(gate *api.Gate, name string, handle grpc.StreamHandler) grpc.StreamHandler {
	if gate.Tracer == nil {
		return handle
	}
	method := wire.Gateway_ServiceDesc.ServiceName + "/" + name
	return func(server any, stream grpc.ServerStream) error {
		headers := propagation.MapCarrier{}
		for _, header := range (propagation.TraceContext{}).Fields() {
			if values := metadata.ValueFromIncomingContext(stream.Context(), header); len(values) > 0 {
				headers[header] = values[0]
			}
		}
		ctx, span := gate.StartSpan(stream.Context(), headers, method,
			attribute.String("rpc.system.name", "grpc"), attribute.String("rpc.method", method))
		defer span.End()
		err := handle(server, admitted{stream, ctx})
		code := status.Code(err)
		span.SetAttributes(attribute.Int("rpc.grpc.status_code", int(code)))
		if httpStatus(code) >= http.StatusInternalServerError {
			tracing.Fail(span, code.String())
		}
		return err
	}
}

// workerHeaders returns a job's headers. They have its traceparent, for which the protocol has no other place.
func workerHeaders(j *engine.Job) map[string]string {
	if j.Trace == "" {
		return headersOf(j.Headers)
	}
	headers := map[string]string{tracing.Header: j.Trace}
	maps.Copy(headers, j.Headers)
	return headers
}
