// Package pgdb connects to PostgreSQL.
package pgdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/potok/potok/internal/db"
)

var dialect = db.Dialect{Postgres: true}

const (
	defaultConns = 12
	searchConns  = 6
)

// Options are the settings of [Open].
type Options struct {
	// Schema holds the tables, and is created if need be. Without it, they go
	// where the connection's search path puts them.
	Schema string
	// MaxConns bounds the engine's connections, unless the URL has
	// pool_max_conns. Searches take up to half as many again.
	MaxConns int
}

type server struct {
	querier
	pool, searches *pgxpool.Pool
	schema         string // as found, never empty
	// lastID is the db.ServerID that the latest connection found.
	lastID, generation atomic.Int64
}

// Open connects to the database at a URL.
func Open(ctx context.Context, url string, opts Options) (*db.DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if strings.Contains(url, "pool_max_conns") {
		opts.MaxConns = int(config.MaxConns)
	}
	return OpenConfig(ctx, config, opts)
}

// OpenConfig connects as a host's own pool does, but with connections of its
// own, because it changes their settings.
func OpenConfig(ctx context.Context, config *pgxpool.Config, opts Options) (*db.DB, error) {
	s, err := open(ctx, config.Copy(), opts)
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL database %s on %s: %w", config.ConnConfig.Database,
			config.ConnConfig.Host, err)
	}
	return &db.DB{Dialect: dialect, Driver: s}, nil
}

func open(ctx context.Context, config *pgxpool.Config, opts Options) (*server, error) {
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	config.MaxConns, config.MinConns = defaultConns, 0
	if opts.MaxConns > 0 {
		config.MaxConns = int32(max(2, opts.MaxConns))
	}
	// Queue tables swing between empty and full faster than their statistics
	// follow. A plan made while one was empty must still use its index.
	settings := "SET enable_seqscan = off; SET jit = off; SET default_transaction_isolation = 'read committed';"
	// A frozen node must not keep its row locks.
	settings += "SET idle_in_transaction_session_timeout = '15s';"
	if opts.Schema != "" {
		settings += "SET search_path = " + pgx.Identifier{opts.Schema}.Sanitize() + ";"
	}
	s := &server{}
	searchConfig := s.with(config, settings+"SET plan_cache_mode = force_custom_plan; SET random_page_cost = 1.1")
	searchConfig.MaxConns = max(1, config.MaxConns*searchConns/defaultConns)

	var err error
	if s.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx),
		s.with(config, settings+"SET enable_bitmapscan = off")); err != nil {
		return nil, err
	}
	s.querier = querier{s.pool}
	if s.searches, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), searchConfig); err != nil {
		s.pool.Close()
		return nil, err
	}
	if err := s.findSchema(ctx, opts.Schema); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *server) with(config *pgxpool.Config, settings string) *pgxpool.Config {
	config = config.Copy()
	hosts := config.AfterConnect
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if hosts != nil {
			if err := hosts(ctx, conn); err != nil {
				return err
			}
		}
		if _, err := conn.Exec(ctx, settings); err != nil {
			return err
		}
		return s.recognise(ctx, conn)
	}
	return config
}

// recognise begins a new generation if conn has reached another server than the last connection did.
func (s *server) recognise(ctx context.Context, conn *pgx.Conn) error {
	var id int64
	if err := conn.QueryRow(ctx, "SELECT "+db.ServerID).Scan(&id); err != nil {
		return err
	}
	// In this order, no connection finds the new id beside the old generation.
	if s.lastID.Load() != id {
		s.generation.Add(1)
		s.lastID.Store(id)
	}
	return nil
}

func (s *server) Generation() int64 { return s.generation.Load() }

// findSchema creates the wanted schema only if it is missing, as that takes a right.
func (s *server) findSchema(ctx context.Context, wanted string) error {
	if err := s.QueryRow(ctx, "SELECT coalesce(current_schema(), '')").Scan(&s.schema); err != nil || s.schema != "" {
		return err
	}
	if wanted == "" {
		return errors.New("no schema on the search path exists; create it, or name one for Potok to create")
	}
	s.schema = wanted
	return s.Migrating(ctx, func(conn *sql.DB) error {
		_, err := conn.ExecContext(ctx, "CREATE SCHEMA IF NOT EXISTS "+pgx.Identifier{wanted}.Sanitize())
		return err
	})
}

// Pool returns the engine's pool, or nil if d is not PostgreSQL.
func Pool(d *db.DB) *pgxpool.Pool {
	if s, ok := d.Driver.(*server); ok {
		return s.pool
	}
	return nil
}

func (s *server) Unavailable(err error) bool {
	var refused *pgconn.PgError
	var connect *pgconn.ConnectError
	var broken *net.OpError
	switch {
	case errors.As(err, &connect):
		return true
	case errors.As(err, &refused):
		// The classes: connection, resources, and an operator's intervention.
		class := refused.Code[:min(2, len(refused.Code))]
		return class == "08" || class == "53" || class == "57" || refused.Code == "25P03" || refused.Code == "25006" ||
			db.IsBusy(err)
	}
	return errors.As(err, &broken) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		errors.Is(err, pgconn.ErrConnClosed)
}

func (s *server) Close() error {
	s.searches.Close()
	s.pool.Close()
	return nil
}

func (s *server) Search() db.Reader { return querier{s.searches} }

func (s *server) Join(ctx context.Context, host *sql.Tx, fn func(db.Tx) error) error {
	return s.join(ctx, dialect.Over(host), fn)
}

// Join is [db.Driver.Join] for a host that uses pgx directly.
func Join(ctx context.Context, d *db.DB, host pgx.Tx, fn func(db.Tx) error) error {
	s, ok := d.Driver.(*server)
	if !ok {
		return errors.New("a pgx transaction needs an engine that runs on PostgreSQL")
	}
	return s.join(ctx, querier{host}, fn)
}

// join points the host's search path at Potok's schema while fn runs.
func (s *server) join(ctx context.Context, tx db.Tx, fn func(db.Tx) error) error {
	const setPath = "SELECT set_config('search_path', $1, true)"
	return db.Savepoint(ctx, tx, func() error {
		var path string
		if err := tx.QueryRow(ctx, "SELECT current_setting('search_path')").Scan(&path); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, setPath, pgx.Identifier{s.schema}.Sanitize()); err != nil {
			return err
		}
		if err := fn(tx); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, setPath, path)
		return err
	})
}

// id tells apart the locks and channels of installations that share a database.
func (s *server) id() int64 {
	h := fnv.New64a()
	h.Write([]byte("potok " + s.schema))
	return int64(h.Sum64() >> 1)
}

func (s *server) Migrating(ctx context.Context, fn func(*sql.DB) error) error {
	return s.Write(ctx, func(tx db.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0"); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", s.id()); err != nil {
			return err
		}
		// The other pool cannot be drained by callers who wait for the lock.
		conn := stdlib.OpenDBFromPool(s.searches)
		defer conn.Close()
		return fn(conn)
	})
}

func (s *server) Backup(context.Context, string) error {
	return errors.New("only SQLite can be backed up this way; use pg_dump for PostgreSQL")
}
