//go:build full

package potok_test

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/postgres"
)

// beside returns a host's pool, and an engine in a schema that the host does not search.
func beside(t *testing.T) (*pgxpool.Pool, *potok.Engine) {
	pool, schema := must(pgxpool.New(t.Context(), dbtest.URL(t))), "Engine "+rand.Text()
	engine := must(postgres.Open(t.Context(), postgres.Config{Pool: pool, Schema: schema, MaxConns: 4}))
	t.Cleanup(func() {
		defer pool.Close()
		check(engine.Close())
		must(pool.Exec(context.Background(), "DROP SCHEMA "+pgx.Identifier{schema}.Sanitize()+" CASCADE"))
	})
	return pool, engine
}

func TestStartInAPgxTransaction(t *testing.T) {
	pool, engine := beside(t)
	ctx := t.Context()
	startsOnlyOnCommit(t, engine, func() hostTx {
		tx := must(pool.Begin(ctx))
		return hostTx{
			func(process string) (int64, error) { return postgres.StartTx(ctx, engine, tx, process, nil) },
			func() error { return tx.Commit(ctx) }, func() error { return tx.Rollback(ctx) },
		}
	})
}

func TestStartInAPostgresSQLTransaction(t *testing.T) {
	pool, engine := beside(t)
	host := stdlib.OpenDBFromPool(pool)
	startsOnlyOnCommit(t, engine, beginSQL(t, engine, host))
	commandsOnlyOnCommit(t, engine, host)
	completionStandsAgainstPlainCalls(t, engine, host)
}

func TestTwoEnginesShareTheWork(t *testing.T) {
	ctx, url := patient(t), dbtest.URL(t)
	refused(t, errOf(postgres.Open(ctx, postgres.Config{})), potok.ErrInvalid, "URL or a Pool")
	var calls atomic.Int64
	var engines []*potok.Engine
	for range 2 {
		engine := must(postgres.Open(ctx, postgres.Config{URL: url, MaxConns: 4}))
		defer engine.Close()
		must(engine.Deploy(ctx, oneJob))
		check(potok.Handle(engine, "work", func(context.Context, potok.Job[none]) (none, error) {
			calls.Add(1)
			return none{}, nil
		}, potok.HandlerOptions{Concurrency: 1}))
		engines = append(engines, engine)
	}
	var keys []int64
	for range 50 {
		keys = append(keys, must(engines[0].Start(ctx, "p", nil)))
	}
	for _, key := range keys {
		must(engines[1].Wait(ctx, key))
	}
	equal(t, calls.Load(), 50)
}
