package ops_test

import (
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/ops"
	q "github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/value"
)

var (
	//go:embed testdata/order.bpmn
	orderModel string
	//go:embed testdata/fee.dmn
	feeModel []byte

	system  = access.System
	opening = time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
)

// shop is a real engine on a clock that only the test moves.
type shop struct {
	*ops.Service
	t       *testing.T
	ctx     context.Context
	db      *db.DB
	runner  *runner.Runner
	find    *q.Service
	elapsed atomic.Int64
	// intercept, if set, stands between operations and the runner.
	intercept atomic.Pointer[func(apply func() error) error]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func failure[T any](_ T, err error) error { return err }

func eachShop(t *testing.T, retention ops.Retention, test func(*testing.T, *shop)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		s := &shop{t: t, ctx: ctx, db: open()}
		s.runner = must(runner.Open(ctx, s.db, runner.Options{Now: s.now}))
		t.Cleanup(s.runner.Close)
		s.find = must(q.New(ctx, s.db, s.runner.Graph))
		s.Service = s.node(retention)
		s.deploy("")
		test(t, s)
	})
}

// node starts another service on the same store.
func (s *shop) node(retention ops.Retention) *ops.Service {
	node := must(ops.Start(s.ctx, s.db, s, s.find,
		ops.Options{Retention: retention, Now: s.now, Logger: slog.New(slog.DiscardHandler)}))
	s.t.Cleanup(node.Close)
	return node
}

func (s *shop) now() time.Time { return opening.Add(time.Duration(s.elapsed.Load())) }

func (s *shop) pass(d time.Duration) { s.elapsed.Add(int64(d)) }

func (s *shop) Graph(ctx context.Context, definition int64) (*core.Definition, error) {
	return s.runner.Graph(ctx, definition)
}

func (s *shop) Apply(ctx context.Context, actor access.Actor, key int64, name string, cmd core.Command) error {
	apply := func() error { return s.runner.Apply(ctx, actor, key, name, cmd) }
	if intercept := s.intercept.Load(); intercept != nil {
		return (*intercept)(apply)
	}
	return apply()
}

// hold stops operations at their next command. reached waits for that, and release lets them go on.
func (s *shop) hold() (reached, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	s.intercept.Store(new(func(apply func() error) error {
		arrive()
		<-released
		return apply()
	}))
	release = sync.OnceFunc(func() { close(released) })
	s.t.Cleanup(release)
	return func() { <-arrived }, release
}

// deploy deploys the models with pairs of old and new text replaced, and returns the key of "order".
func (s *shop) deploy(tenant string, edits ...string) int64 {
	must(s.runner.Deploy(s.ctx, system, catalog.Deployment{Tenant: tenant, Dialect: graph.Camunda7,
		Repeats: catalog.DeployAlways, Files: []catalog.File{
			{Name: "order.bpmn", Data: []byte(strings.NewReplacer(edits...).Replace(orderModel))},
			{Name: "fee.dmn", Data: feeModel},
		}}))
	return s.latest(tenant, "order")
}

func (s *shop) latest(tenant, id string) int64 {
	return must(s.find.Definitions.First(s.ctx, system,
		q.And(q.Eq("tenant", tenant), q.Eq("id", id), q.Eq("latest", true)))).Key
}

func (s *shop) start(tenant, process, businessKey string, orders int64) int64 {
	return must(s.runner.Start(s.ctx, system, runner.Start{
		Ref: runner.Ref{Tenant: tenant, ID: process}, BusinessKey: businessKey,
		Data: core.Data{Variables: value.Vars{"orders": value.Int(orders)}},
	})).Key
}

func (s *shop) order(businessKey string) int64 { return s.start("", "order", businessKey, 1) }

func (s *shop) orders(n int) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { s.order(fmt.Sprint(i)) })
	}
	all.Wait()
}

// ship completes an order's review, and returns the job that follows.
func (s *shop) ship(order int64) (job int64) {
	task := must(s.find.Tasks.First(s.ctx, system, q.Eq("instance", order))).Key
	return must(s.runner.Step(s.ctx, system, task, core.CompleteTask{Key: task})).Jobs[0].Record.Key
}

func (s *shop) fail(job int64, message string) {
	must(s.runner.Step(s.ctx, system, job, core.FailJob{Key: job, Retries: new(0), Message: message}))
}

func (s *shop) cancel(instance int64) int64 {
	must(s.runner.Step(s.ctx, system, instance, core.Cancel{Instance: instance}))
	return instance
}

func progress(o ops.Operation) string {
	return fmt.Sprintf("%s: %d done, %d skipped, %d failed of %d", o.State, o.Done, o.Skipped, o.Failed, o.Total)
}

// ends waits for an operation, and checks its progress.
func (s *shop) ends(o ops.Operation, want string) ops.Operation {
	s.t.Helper()
	if o = must(s.Wait(s.ctx, system, o.Key)); progress(o) != want {
		s.t.Errorf("%s: got %q, want %q; failures: %v", o.Kind, progress(o), want,
			must(s.Failures(s.ctx, system, o.Key, 0, 3)))
	}
	return o
}

// do runs an operation that must succeed on so many targets.
func (s *shop) do(r ops.Request, targets int) ops.Operation {
	s.t.Helper()
	return s.ends(must(s.Submit(s.ctx, system, r)),
		fmt.Sprintf("completed: %d done, 0 skipped, 0 failed of %[1]d", targets))
}

// has checks the business keys of the root instances that match.
func (s *shop) has(f q.Filter, want ...string) {
	s.t.Helper()
	var got []string
	for _, in := range must(s.find.Instances.List(s.ctx, system, q.And(q.Missing("parent"), f), q.Asc("businessKey"))) {
		got = append(got, in.BusinessKey)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%v: got %q, want %q", f, got, want)
	}
}

// rows returns the number of rows in each of the tables that has any.
func (s *shop) rows(tables ...string) map[string]int64 {
	counts := map[string]int64{}
	for _, table := range tables {
		if n := must(db.Column[int64](s.db.QueryRow(s.ctx, "SELECT count(*) FROM potok_"+table))); n > 0 {
			counts[table] = n
		}
	}
	return counts
}

// eventually waits for what the background work must bring about.
func (s *shop) eventually(what string, holds func() bool) {
	s.t.Helper()
	for !holds() {
		select {
		case <-s.ctx.Done():
			s.t.Fatalf("never: %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}
