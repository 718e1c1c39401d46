package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/net/http/httpguts"

	"github.com/potok/potok/internal/tracing"
)

// lastExport is how long a shutdown waits for the collector.
const lastExport = 3 * time.Second

// openTraces turns tracing on if the OTEL_* variables ask for it. OpenTelemetry reads most of them itself.
func (s *Server) openTraces(ctx context.Context) error {
	exporter, err := spanExporter(ctx)
	if exporter == nil || err != nil {
		return err
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithHost(),
		resource.WithAttributes(attribute.String("service.name", "potok"),
			attribute.String("service.version", s.config.Version)),
		resource.WithFromEnv())
	if err != nil {
		return fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithResource(service),
		sdk.WithBatcher(&loggedExporter{SpanExporter: exporter, log: s.log}))
	s.tracer = tracing.Tracer(provider)
	s.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), lastExport)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			s.log.Warn("the last spans were not exported", "error", err)
		}
		return nil
	})
	s.log.Info("tracing is on")
	return nil
}

// otelChoice reads a variable whose values are keywords.
func otelChoice(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// spanExporter returns nil if tracing is off. Unlike OpenTelemetry's default, that is so unless a variable is set.
func spanExporter(ctx context.Context) (sdk.SpanExporter, error) {
	kind := otelChoice("OTEL_TRACES_EXPORTER")
	endpoint := strings.TrimSpace(
		cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")))
	switch {
	case otelChoice("OTEL_SDK_DISABLED") == "true", kind == "none", kind == "" && endpoint == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER takes otlp or none, not %q", kind)
	case endpoint != "" && !strings.Contains(endpoint, "://"):
		return nil, fmt.Errorf("the OTLP endpoint %q must begin with http:// or https://", endpoint)
	}
	if err := checkTraceSettings(); err != nil {
		return nil, err
	}
	protocol := cmp.Or(otelChoice("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), otelChoice("OTEL_EXPORTER_OTLP_PROTOCOL"))
	switch protocol {
	case "", "http/protobuf", "http/json":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	}
	return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL takes http/protobuf, http/json or grpc, not %q", protocol)
}

// checkTraceSettings refuses what OpenTelemetry would drop after printing it. It would then keep every trace, or send
// no credentials and leave them in the log.
func checkTraceSettings() error {
	for _, name := range []string{"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"} {
		if headers := strings.TrimSpace(os.Getenv(name)); headers != "" && !areHeaders(headers) {
			return fmt.Errorf("%s takes name=value pairs between commas; in a value, write %% as %%25 and , as %%2C",
				name)
		}
	}
	sampler, share := otelChoice("OTEL_TRACES_SAMPLER"), otelChoice("OTEL_TRACES_SAMPLER_ARG")
	switch strings.TrimPrefix(sampler, "parentbased_") {
	case "", "always_on", "always_off":
	case "traceidratio":
		if n, err := strconv.ParseFloat(cmp.Or(share, "1"), 64); err != nil || n < 0 || n > 1 {
			return fmt.Errorf("OTEL_TRACES_SAMPLER_ARG takes a share from 0 to 1, such as 0.01, not %q", share)
		}
	default:
		return fmt.Errorf("OTEL_TRACES_SAMPLER takes always_on, always_off or traceidratio, "+
			"each also after parentbased_, not %q", sampler)
	}
	return nil
}

func areHeaders(list string) bool {
	for pair := range strings.SplitSeq(list, ",") {
		name, value, found := strings.Cut(pair, "=")
		_, err := url.PathUnescape(value)
		if err != nil || !found || !httpguts.ValidHeaderFieldName(strings.TrimSpace(name)) {
			return false
		}
	}
	return true
}

// loggedExporter reports an outage of the collector once, and in the server's own log.
type loggedExporter struct {
	sdk.SpanExporter
	log     *slog.Logger
	failing atomic.Bool
}

func (e *loggedExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	wasFailing := e.failing.Swap(err != nil)
	if err != nil && !wasFailing {
		e.log.Warn("spans are dropped until the collector takes them again", "error", err)
	}
	return nil
}
