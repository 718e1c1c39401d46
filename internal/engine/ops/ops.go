// Package ops runs the work that an operator asks for but does not wait for:
// bulk operations, and the removal of old history.
package ops

import (
	"context"
	_ "embed"
	"log/slog"
	"sync"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

//go:embed schema.sql
var schema string

// Engine is what operations need of the runner.
type Engine interface {
	// Graph returns a compiled process.
	Graph(ctx context.Context, definition int64) (*core.Definition, error)
	// Apply runs a command on the tree that holds key. Of the calls that have
	// one name, unless it is "", only the first does anything.
	Apply(ctx context.Context, actor access.Actor, key int64, name string, cmd core.Command) error
}

// Options are the settings of [Start]. All are optional.
type Options struct {
	Retention Retention
	// Now is the engine's clock, by which history ages.
	Now    func() time.Time
	Logger *slog.Logger
	// Audit records, once for each tenant and in the same transaction, what an actor sets going, stops or deletes.
	Audit func(ctx context.Context, tx db.Tx, actor access.Actor, tenant, action, target string) error
}

// Service runs on every node. It is safe for concurrent use.
type Service struct {
	db      *db.DB
	history store.History
	engine  Engine
	queries *query.Service
	opts    Options

	wake    chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// idlePoll is how often a node looks for operations that others have left.
const idlePoll = 2 * time.Second

// Start prepares the tables and begins to work in the background, until [Service.Close].
func Start(ctx context.Context, d *db.DB, engine Engine, queries *query.Service, opts Options) (*Service, error) {
	if opts.Retention.MaxAge < 0 {
		return nil, invalid("the retention of history must not be negative, but is %v", opts.Retention.MaxAge)
	}
	if err := d.Migrate(ctx, "ops", schema, retriedSchema, itemsSchema); err != nil {
		return nil, err
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	s := &Service{
		db: d, history: store.HistoryIn(d), engine: engine, queries: queries, opts: opts, wake: make(chan struct{}, 1),
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.wake <- struct{}{}
	s.running.Go(func() { s.repeat(ctx, "bulk operation", idlePoll, s.wake, s.drain) })
	s.running.Go(func() { s.repeat(ctx, "history retention", opts.Retention.interval(), nil, s.sweeper()) })
	return s, nil
}

// interval is short enough that expired history adds a tenth to what is kept.
func (r Retention) interval() time.Duration {
	if r.MaxAge == 0 {
		return time.Minute
	}
	return min(max(r.MaxAge/10, time.Second), time.Minute)
}

// Close stops the background work. Call it before the engine stops. Operations
// go on at another node, or after the next start.
func (s *Service) Close() {
	s.stop()
	s.running.Wait()
}

func (s *Service) repeat(
	ctx context.Context, what string, pause time.Duration, wake <-chan struct{}, work func(context.Context) error,
) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(pause):
		}
		if err := work(ctx); err != nil && ctx.Err() == nil {
			s.opts.Logger.Warn("background work failed and will be tried again", "work", what, "error", err)
		}
	}
}

func (s *Service) audit(ctx context.Context, tx db.Tx, by access.Actor, tenants []string, action, target string) error {
	if s.opts.Audit == nil {
		return nil
	}
	for _, tenant := range tenants {
		if err := s.opts.Audit(ctx, tx, by, tenant, action, target); err != nil {
			return err
		}
	}
	return nil
}

func invalid(format string, args ...any) error { return fault.New(fault.ErrInvalid, format, args...) }
