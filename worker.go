package potok

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/client"
	"github.com/potok/potok/internal/tracing"
)

// Worker serves the jobs of a Potok server with the same handlers that an
// [Engine] takes. Attach them with [Handle]. It waits for jobs by long polling,
// and outlasts a server that is down. It is safe for concurrent use.
type Worker struct{ pool *pool }

// WorkerOptions are the settings of [NewWorker]. All are optional.
type WorkerOptions struct {
	// APIKey is a key, or an access token, with the role "worker".
	APIKey string
	// Name is what operators see on the jobs that the worker holds.
	Name string
	// Tenants narrows the work. By default it is that of all tenants the key allows.
	Tenants []string
	// Client makes the requests. Its Timeout must be 0, or above a minute.
	Client *http.Client
	// Logger gets failed attempts, and errors of the server. The default is [slog.Default].
	Logger *slog.Logger
	// TracerProvider gives each attempt an OpenTelemetry span, in the trace of its job. By default there is none.
	TracerProvider trace.TracerProvider
	// Middleware wraps every attempt of every handler, the first outermost.
	Middleware []Middleware
}

// NewWorker returns a worker for the server at a URL such as
// "http://127.0.0.1:8080". It makes no request until it has a handler.
func NewWorker(server string, opts ...WorkerOptions) (*Worker, error) {
	o := one(opts)
	if o.Client == nil {
		o.Client = &http.Client{Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
			ForceAttemptHTTP2: true,
		}}
	}
	c, err := client.New(server, client.Options{APIKey: o.APIKey, HTTP: o.Client})
	if err != nil {
		return nil, err
	}
	source, log := &remote{o, c}, cmp.Or(o.Logger, slog.Default())
	return &Worker{newPool(source, log, tracing.Tracer(o.TracerProvider), o.Middleware, 200*time.Millisecond)}, nil
}

func (w *Worker) attach(jobType string, h handler) error {
	return w.pool.attach("", map[string]handler{jobType: h})
}

// Serve attaches the handlers of a process that was built in Go. The server
// needs the process too: deploy what [Process.BPMN] returns.
func (w *Worker) Serve(p *Process) error {
	if _, err := p.BPMN(); err != nil {
		return err
	}
	return w.pool.attach(p.id, p.handlersByType())
}

// Shutdown stops taking jobs, and waits for the handlers that run. If ctx ends
// first, it cancels their contexts, gives their jobs back and returns ctx's error.
func (w *Worker) Shutdown(ctx context.Context) error { return w.pool.Shutdown(ctx) }

// Close is [Worker.Shutdown] with 30 seconds of patience.
func (w *Worker) Close() error { return closePatiently(w.Shutdown) }

func closePatiently(shutdown func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return shutdown(ctx)
}
