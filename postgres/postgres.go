// Package postgres opens a Potok engine on PostgreSQL. Any number of programs
// and Potok servers can share one database as equals: each job and timer goes
// to one of them.
package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
)

// Config says where the engine's tables are. It needs a URL or a Pool.
type Config struct {
	// URL is a connection string, such as "postgres://app@localhost/shop".
	URL string
	// Pool is the program's own pool. The engine connects as it does, hooks and
	// all, but keeps connections of its own, because it changes their settings.
	// The pool stays the program's to close.
	Pool *pgxpool.Pool
	// Schema holds the tables, and is created if need be. By default they go
	// where the search path puts them. Their names begin with "potok_".
	Schema string
	// MaxConns bounds the connections that run processes. The default is 12.
	// Lists take up to half as many again.
	MaxConns int
}

// Open connects, creates or upgrades the tables, and starts an engine.
func Open(ctx context.Context, config Config, opts ...potok.Options) (*potok.Engine, error) {
	d, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return potok.Driver{}.Open(ctx, d, opts...)
}

func connect(ctx context.Context, c Config) (*db.DB, error) {
	opts := pgdb.Options{Schema: c.Schema, MaxConns: c.MaxConns}
	switch {
	case (c.URL == "") == (c.Pool == nil):
		return nil, fmt.Errorf("%w: give postgres.Config a URL or a Pool, and not both", potok.ErrInvalid)
	case c.Pool != nil:
		return pgdb.OpenConfig(ctx, c.Pool.Config(), opts)
	}
	return pgdb.Open(ctx, c.URL, opts)
}

// StartTx is [potok.Engine.StartTx] for a transaction of pgx: it starts an
// instance if and only if tx commits.
func StartTx(
	ctx context.Context, engine *potok.Engine, tx pgx.Tx, process string, vars any, opts ...potok.StartOptions,
) (int64, error) {
	return In(ctx, engine, tx).Start(ctx, process, vars, opts...)
}

// In is [potok.Engine.In] for a transaction of pgx.
func In(ctx context.Context, engine *potok.Engine, tx pgx.Tx) potok.Tx {
	d := potok.Driver{}.Core(engine).DB
	return potok.Driver{}.In(engine, func(fn func(db.Tx) error) error {
		if !d.Postgres {
			return fmt.Errorf("%w: the engine is not on PostgreSQL", potok.ErrInvalid)
		}
		return pgdb.Join(ctx, d, tx, fn)
	})
}
