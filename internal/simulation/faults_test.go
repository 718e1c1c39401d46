package simulation

import (
	"context"
	"errors"
	"regexp"

	"github.com/potok/potok/internal/db"
)

var errInjected = errors.New("injected fault")

// A link is one node's connection to the database. It pauses calls, and fails them.
type link struct {
	db.Driver
	world *world
	node  int
	// dead says that the node has crashed: nothing it does has any effect.
	dead bool
}

func (l *link) Unavailable(err error) bool { return errors.Is(err, errInjected) }

func (l *link) Migrating(context.Context, func(db.Tx) error) error { return nil }

// Every notice is lost, as waiting for one on the network would stop the virtual clock.
func (l *link) Listen(ctx context.Context, _ string, _ func(string)) { <-ctx.Done() }

func (l *link) Notify(context.Context, string, string) error { return nil }

var sharedRead = regexp.MustCompile(`^WITH|FROM potok_(definitions|deployments) WHERE|potok_(resources|old_ids)`)

// read pauses, but not where the runner holds a mutex or shares the answer among callers.
func (l *link) read(query string) error {
	if !sharedRead.MatchString(query) {
		l.world.pause(0)
	}
	if l.dead || l.world.fault("failed read", 200) {
		return errInjected
	}
	return nil
}

func (l *link) Query(ctx context.Context, query string, args ...any) (db.Rows, error) {
	if err := l.read(query); err != nil {
		return nil, err
	}
	return l.Driver.Query(ctx, query, args...)
}

func (l *link) QueryRow(ctx context.Context, query string, args ...any) db.Row {
	return db.First(l.Query(ctx, query, args...))
}

func (l *link) Exec(ctx context.Context, query string, args ...any) (n int64, err error) {
	err = l.Write(ctx, func(tx db.Tx) (err error) {
		n, err = tx.Exec(ctx, query, args...)
		return err
	})
	return n, err
}

func (l *link) Write(ctx context.Context, fn func(db.Tx) error) error {
	w := l.world
	// The group committer's context has a deadline on PostgreSQL alone. Callers queue up behind it.
	if _, bounded := ctx.Deadline(); ctx == context.Background() || bounded && w.db.Postgres {
		w.pause(-l.node)
		defer w.pause(-l.node)
	}
	if l.dead {
		return errInjected
	}
	failed := w.fault("failed commit", 25)
	err := l.Driver.Write(ctx, func(tx db.Tx) error {
		if err := fn(tx); err != nil || !failed {
			return err
		}
		return errInjected
	})
	if err == nil && w.fault("lost reply", 25) {
		return errInjected
	}
	return err
}
