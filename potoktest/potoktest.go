// Package potoktest tests processes on a real engine with a clock that the test moves.
//
//	engine := potoktest.New(t)
//	engine.MustDeploy(os.DirFS("models"))
//	ticket := engine.MustStart("ticket", nil).WaitsAt("answer")
//	engine.Advance(4 * time.Hour)
//	ticket.WaitsAt("answer", "escalate").Complete("escalate", nil)
//
// Every assertion first lets handlers finish, so a test needs no sleeping. A
// failure ends the test with t.Fatal.
package potoktest

import (
	"cmp"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/engine/query"
)

// Engine is a [potok.Engine] on a temporary database. Its clock stands still
// until the test moves it. It begins on Monday, 7 January 2030, at 09:00 UTC.
type Engine struct {
	*potok.Engine
	t     testing.TB
	core  *engine.Engine
	now   atomic.Int64 // in milliseconds
	steps atomic.Int64 // committed so far
}

var epoch = time.Date(2030, time.January, 7, 9, 0, 0, 0, time.UTC)

// patience is how long handlers may take before the test fails.
const patience = 30 * time.Second

// New returns an empty engine that is closed when the test ends. Unless the
// options say otherwise, its time zone is UTC and it logs to the test.
func New(t testing.TB, opts ...potok.Options) *Engine {
	t.Helper()
	var o potok.Options
	if len(opts) > 0 {
		o = opts[len(opts)-1]
	}
	o.Location = cmp.Or(o.Location, time.UTC)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.NewTextHandler(t.Output(), nil)))
	e := &Engine{t: t}
	e.now.Store(epoch.UnixMilli())
	d, err := sqlitedb.Temp(t.Context())
	e.must(err)
	// The test itself completes the listener jobs that have no handler, after the call that they are about.
	e.Engine, err = potok.Driver{Now: e.Now, NoListenerWait: true}.Open(t.Context(), d, o)
	e.must(err)
	e.core = potok.Driver{}.Core(e.Engine)
	e.core.Watch(func(*core.Result) { e.steps.Add(1) })
	// The test's context has ended by then, so handlers that still run are cancelled.
	t.Cleanup(func() { _ = e.Shutdown(t.Context()) })
	return e
}

func (e *Engine) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// MustDeploy is [potok.Engine.DeployFS], and fails the test if that fails.
func (e *Engine) MustDeploy(fsys fs.FS, patterns ...string) {
	e.t.Helper()
	_, err := e.DeployFS(e.t.Context(), fsys, patterns...)
	e.must(err)
}

// MustDeployProcess is [potok.Engine.DeployProcess], and fails the test if that fails.
func (e *Engine) MustDeployProcess(p *potok.Process) {
	e.t.Helper()
	_, err := e.DeployProcess(e.t.Context(), p)
	e.must(err)
}

// MustStart is [potok.Engine.Start], and fails the test if that fails.
func (e *Engine) MustStart(process string, vars any, opts ...potok.StartOptions) *Instance {
	e.t.Helper()
	key, err := e.Start(e.t.Context(), process, vars, opts...)
	e.must(err)
	return e.Expect(key)
}

// Expect returns the assertions on an instance that was started in another way.
func (e *Engine) Expect(instance int64) *Instance { return &Instance{instance, e} }

// Now returns the engine's time.
func (e *Engine) Now() time.Time { return time.UnixMilli(e.now.Load()).UTC() }

// Advance moves the clock on by d, as [Engine.AdvanceTo] does.
func (e *Engine) Advance(d time.Duration) {
	e.t.Helper()
	e.AdvanceTo(e.Now().Add(d))
}

// AdvanceTo moves the clock to a time. On the way, each timer fires and each
// failed job is tried again at its own time, and handlers run in between. History
// that has expired is removed. The clock can go back only until the first instance starts.
func (e *Engine) AdvanceTo(until time.Time) {
	e.t.Helper()
	if until.Before(e.Now()) && e.steps.Load() > 0 {
		e.t.Fatalf("the clock cannot go back from %v to %v once an instance has started", e.Now(), until)
	}
	for {
		e.Settle()
		next, err := e.core.Next(e.t.Context())
		e.must(err)
		if next.IsZero() || next.After(until) {
			break
		}
		e.now.Store(max(next.UnixMilli(), e.now.Load()+1))
	}
	e.now.Store(until.UnixMilli())
	e.Settle()
	_, err := e.core.Ops.Sweep(e.t.Context())
	e.must(err)
}

// Settle waits until nothing moves by itself: all that is due has fired, and
// handlers have finished the jobs that are ready for them. It fails the test
// after 30 seconds. To hold an instance at a service task, give that no handler.
func (e *Engine) Settle() {
	e.t.Helper()
	ctx := e.t.Context()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		before := e.steps.Load()
		e.must(e.core.Settle(ctx))
		jobs, err := e.core.Query.Jobs.List(ctx, access.System, query.And(
			query.In("type", potok.Driver{}.Handled(e.Engine)...), query.Missing("incident"),
			query.Eq("suspended", false),
			query.Not(query.Gt("available", e.Now())),
		))
		e.must(err)
		if len(jobs) == 0 && e.core.Pending() == 0 && e.steps.Load() == before {
			return
		}
		if time.Now().Before(deadline) {
			continue
		}
		if len(jobs) > 0 {
			e.t.Fatalf("after %v, the handler for %q is still at work on %s", patience, jobs[0].Type, jobs[0].Element)
		}
		e.t.Fatalf("after %v, the engine has not come to rest", patience)
	}
}
