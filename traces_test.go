package potok_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"go.opentelemetry.io/otel"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok"
	"github.com/potok/potok/sqlite"
	"github.com/potok/potok/web"
)

func TestATraceReachesHandlersAndRemoteWorkers(t *testing.T) {
	ctx, recorder, global := patient(t), tracetest.NewSpanRecorder(), otel.GetTracerProvider()
	provider := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder))
	own := func(name string) func(context.Context, potok.Job[none]) (none, error) {
		return func(ctx context.Context, _ potok.Job[none]) (none, error) {
			_, span := provider.Tracer("app").Start(ctx, name)
			span.End()
			return none{}, nil
		}
	}
	engine := must(sqlite.Open(ctx, filepath.Join(t.TempDir(), "t.db"), potok.Options{TracerProvider: provider}))
	t.Cleanup(func() { check(engine.Close()) })
	must(engine.Deploy(ctx, model("bpmn", "process p\n start s\n job near\n job far\n s -> near -> far")))
	doors := mountForWorkers(t, engine)
	worker := must(potok.NewWorker(doors, potok.WorkerOptions{TracerProvider: provider}))
	defer worker.Close()
	check(potok.Handle(engine, "near", own("query")))
	check(potok.Handle(worker, "far", own("call")))

	request, root := provider.Tracer("app").Start(ctx, "request")
	must(engine.Wait(ctx, must(engine.Start(request, "p", none{}))))
	root.End()
	check(worker.Close())

	want := map[string]string{
		"step Start p": "request", "job near": "step Start p", "query": "job near", "step CompleteJob near": "job near",
		"job far": "step CompleteJob near", "call": "job far", "POST /api/v1/jobs/{key}/complete": "job far",
		"step CompleteJob far": "POST /api/v1/jobs/{key}/complete", "request": "",
	}
	names, parents := map[trace.SpanID]string{}, map[string]string{}
	for _, span := range recorder.Started() {
		if span.SpanContext().TraceID() == root.SpanContext().TraceID() {
			names[span.SpanContext().SpanID()], parents[span.Name()] = span.Name(), names[span.Parent().SpanID()]
		}
	}
	equal(t, parents, want)
	equal(t, otel.GetTracerProvider() == global && len(otel.GetTextMapPropagator().Fields()) == 0, true)
}

// mountForWorkers returns the URL of an engine's APIs, at which everybody may do everything.
func mountForWorkers(t *testing.T, engine *potok.Engine) string {
	handler := must(web.New(t.Context(), engine, web.Options{User: func(*http.Request) web.User {
		return web.User{Name: "worker", Admin: true}
	}}))
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		check(handler.Close())
		server.Close()
	})
	return server.URL
}

// BenchmarkTracing shows what an instance with three jobs allocates, with tracing off and on.
func BenchmarkTracing(b *testing.B) {
	for _, mode := range []struct {
		name     string
		provider trace.TracerProvider
	}{{"off", nil}, {"on", sdk.NewTracerProvider(sdk.WithBatcher(tracetest.NewNoopExporter()))}} {
		b.Run(mode.name, func(b *testing.B) {
			ctx, options := b.Context(), potok.Options{TracerProvider: mode.provider}
			engine := must(sqlite.Open(ctx, filepath.Join(b.TempDir(), "bench.db"), options))
			defer engine.Close()
			must(engine.Deploy(ctx, model("bpmn", "process p\n start s\n job a\n job b\n job c\n s -> a -> b -> c")))
			for _, jobType := range []string{"a", "b", "c"} {
				check(potok.Handle(engine, jobType, func(context.Context, potok.Job[none]) (none, error) {
					return none{}, nil
				}))
			}
			b.ReportAllocs()
			for b.Loop() {
				must(engine.Wait(ctx, must(engine.Start(ctx, "p", none{}))))
			}
		})
	}
}
