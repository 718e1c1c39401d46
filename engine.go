package potok

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/tracing"
	"github.com/potok/potok/internal/worker"
)

// Engine runs processes on one database. Open it with package sqlite or
// postgres, and close it when the program ends. It is safe for concurrent use.
//
// As opened, it may do everything. It deploys, starts and sends in the default
// tenant, while its lists and keys reach all tenants. [Engine.As] and
// [Engine.Tenant] narrow it.
type Engine struct {
	*node
	actor  access.Actor
	tenant string
	isUser bool
}

// node is what an engine shares with its narrowed copies.
type node struct {
	core      *engine.Engine
	pool      *pool
	hooks     hooks
	unwatch   func()
	stopSteps func()
	log       *slog.Logger
	strict    bool

	closing sync.Once
	closed  atomic.Bool
}

// Options are the settings of an engine. All are optional.
type Options struct {
	// Logger gets failed attempts, warnings about models, and background errors.
	// The default is [slog.Default].
	Logger *slog.Logger
	// TracerProvider turns on OpenTelemetry spans for steps, jobs and HTTP steps. They join the trace of the
	// context that a call is given, and a handler's context continues it. By default there are none.
	TracerProvider trace.TracerProvider
	// Location is the time zone of dates and cron expressions that name none. The
	// default is the host's.
	Location *time.Location
	// Strict refuses to deploy a model with any finding of the soundness check.
	Strict bool
	// NoScripts keeps JavaScript in models from running. A script task then
	// becomes a job, as for any language that Potok does not run.
	NoScripts bool
	// Retention is how long an ended instance is kept, unless its model has a
	// historyTimeToLive. The default is for ever.
	Retention time.Duration
	// HistoryCleanup deletes ended instances after their model's historyTimeToLive,
	// and keeps the others. Without it or a Retention, nothing is deleted.
	HistoryCleanup bool
	// Functions answer the bean calls in conditions and mappings of Camunda 7
	// models, by names such as "risk.score". Each is a Go function whose arguments
	// and result convert as JSON does, and which may also return an error. It runs
	// inside a step, possibly more than once, so it must be quick, change nothing
	// and not call the engine.
	Functions map[string]any
	// Steps turn on the built-in HTTP and mail steps. By default Potok calls nothing.
	Steps Steps
	// Middleware wraps every attempt of every handler, the first outermost.
	Middleware []Middleware
	// OnIncident and OnEnd are called when this engine has committed an incident, or
	// the end of an instance. They run one at a time, and may call the engine. A crash
	// can lose a call, so work that must happen belongs in a step.
	OnIncident func(Incident)
	OnEnd      func(Instance)
}

func open(ctx context.Context, d *db.DB, opts Options, driver Driver) (*node, error) {
	functions, err := adaptFunctions(opts.Functions)
	if err != nil {
		return nil, err
	}
	if opts.Retention < 0 {
		return nil, invalid("the retention cannot be negative")
	}
	stepOptions, err := opts.Steps.options()
	if err != nil {
		return nil, err
	}
	n := &node{log: cmp.Or(opts.Logger, slog.Default()), strict: opts.Strict}
	n.core, err = engine.Open(ctx, d, engine.Options{
		Now: driver.Now, Location: opts.Location, Logger: n.log, NoScripts: opts.NoScripts, Functions: functions,
		Retention:      ops.Retention{MaxAge: opts.Retention, Cleanup: opts.HistoryCleanup},
		NoListenerWait: driver.NoListenerWait, Tracer: tracing.Tracer(opts.TracerProvider),
	})
	if err != nil {
		return nil, err
	}
	n.hooks, n.unwatch = hooks{onIncident: opts.OnIncident, onEnd: opts.OnEnd, log: n.log}, func() {}
	if opts.OnIncident != nil || opts.OnEnd != nil {
		n.unwatch = n.core.Watch(n.hooks.observe)
	}
	n.pool = newPool(worker.Local(n.core), n.log, n.core.Tracer, opts.Middleware, 40*time.Millisecond)
	n.stopSteps = n.serveSteps(stepOptions)
	return n, nil
}

// Shutdown stops taking jobs, waits for the handlers that run and records their
// outcomes, and then closes the database. If ctx ends first, it cancels the
// handlers' contexts, gives their jobs back at no cost of an attempt, closes all
// the same, and returns ctx's error. A second call does nothing.
func (e *Engine) Shutdown(ctx context.Context) (err error) {
	e.closing.Do(func() {
		err = e.pool.Shutdown(ctx)
		e.stopSteps()
		e.unwatch()
		e.hooks.idle.Wait()
		e.closed.Store(true)
		err = errors.Join(err, e.core.Close(), e.core.DB.Close())
	})
	return err
}

// Close is [Engine.Shutdown] with 30 seconds of patience.
func (e *Engine) Close() error { return closePatiently(e.Shutdown) }

// As returns the same engine, acting for a person who has these roles. History
// names the user. They may work only the user tasks that are assigned to them,
// that name them or one of their roles, or that name nobody. They may not cancel,
// suspend, retry, move or migrate. The engine takes the caller's word for who it is.
func (e *Engine) As(user string, roles ...string) *Engine {
	narrowed := *e
	narrowed.actor, narrowed.isUser = access.Actor{Name: user, Groups: slices.Clone(roles)}, true
	return narrowed.Tenant(e.tenant)
}

// Tenant returns the same engine, confined to one tenant. Each tenant has its
// own definitions and versions, and to it the records of others do not exist.
func (e *Engine) Tenant(name string) *Engine {
	if e.isUser {
		return e.within(name, access.Agent, access.Modeller, access.Worker)
	}
	return e.within(name, access.Administrator)
}

func (e *Engine) within(tenant string, roles ...access.Role) *Engine {
	narrowed := *e
	narrowed.tenant, narrowed.actor.Admin, narrowed.actor.Roles = tenant, false, map[string][]access.Role{tenant: roles}
	return &narrowed
}

// inbox returns the engine as it sees user tasks. A user sees only their own.
func (e *Engine) inbox() *Engine {
	if e.isUser {
		return e.within(e.tenant, access.Agent)
	}
	return e
}

func (e *Engine) attach(jobType string, h handler) error {
	return e.pool.attach("", map[string]handler{jobType: h})
}

// one returns the optional last argument of a call.
func one[T any](options []T) (option T) {
	if len(options) > 0 {
		option = options[len(options)-1]
	}
	return option
}
