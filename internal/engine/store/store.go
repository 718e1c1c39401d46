package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

var (
	// ErrConflict means that something a change was computed from has changed
	// since. Nothing of the change was written.
	ErrConflict = errors.New("changed by another caller")
)

// Store reads and writes the engine's tables. It is safe for concurrent use.
type Store struct {
	db        *db.DB
	salt      string // keeps this installation's locks apart from others in the database
	committer committer
	shared    atomic.Bool
	server    atomic.Pointer[Server]
	// wariness, if above 0, is the number of transactions that are yet to be pessimistic.
	wariness atomic.Int64

	keys struct {
		sync.Mutex
		next, end, chunk int64
	}
	single struct {
		sync.Mutex
		next int64
	}
}

// Open brings the tables up to date and starts the committer.
func Open(ctx context.Context, d *db.DB) (*Store, error) {
	if err := Migrate(ctx, d); err != nil {
		return nil, err
	}
	s := &Store{db: d}
	s.server.Store(&Server{})
	if _, err := s.Server(ctx); err != nil {
		return nil, err
	}
	if d.Postgres {
		if err := d.QueryRow(ctx, "SELECT current_schema()").Scan(&s.salt); err != nil {
			return nil, err
		}
	}
	transactions := 1
	if d.Postgres {
		transactions = 3 // so that neither the node nor the server idles while one waits for the disk
	}
	s.committer.start(transactions, s.write)
	return s, nil
}

// Share says that other nodes write too. Commits then lock their trees first, in
// one order, which costs more but spares them deadlocks.
func (s *Store) Share() { s.shared.Store(true) }

// Close writes what is queued and stops the committer. The database stays open.
func (s *Store) Close() { s.committer.stop() }

// Classify marks an error that is the database's fault with fault.ErrUnavailable.
func (s *Store) Classify(err error) error {
	if err != nil && !errors.Is(err, fault.ErrUnavailable) && s.db.Unavailable(err) {
		return unavailable(err)
	}
	return err
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", fault.ErrUnavailable, err) }

// A node takes few keys at first, so that short runs give short keys.
const minChunk, maxChunk = 16 * core.BlockSize, 4096 * core.BlockSize

// NewBlock returns the first of core.BlockSize keys that nobody else has.
func (s *Store) NewBlock(ctx context.Context) (int64, error) {
	k := &s.keys
	k.Lock()
	defer k.Unlock()
	if k.next == k.end {
		chunk := min(max(2*k.chunk, minChunk), maxChunk)
		var first int64
		err := s.db.Write(ctx, func(tx db.Tx) (err error) {
			first, err = takeKeys(ctx, s.db.Dialect, tx, chunk)
			return err
		})
		if err != nil {
			return 0, err
		}
		k.next, k.end, k.chunk = first, first+chunk, chunk
	}
	k.next += core.BlockSize
	return k.next - core.BlockSize, nil
}

// NewBlockIn is NewBlock for a caller who has a transaction open.
func (s *Store) NewBlockIn(ctx context.Context, tx db.Tx) (int64, error) {
	if s.db.Postgres { // tx would hold the counter until its end, and with it every node
		return s.NewBlock(ctx)
	}
	return takeKeys(ctx, s.db.Dialect, tx, core.BlockSize) // nobody else can write now
}

// NewKey returns a key for something that belongs to no tree.
func (s *Store) NewKey(ctx context.Context) (int64, error) {
	k := &s.single
	k.Lock()
	defer k.Unlock()
	if k.next == core.Block(k.next) {
		block, err := s.NewBlock(ctx)
		if err != nil {
			return 0, err
		}
		k.next = block
	}
	k.next++
	return k.next - 1, nil
}

func takeKeys(ctx context.Context, d db.Dialect, tx db.Tx, n int64) (first int64, err error) {
	if d.Postgres {
		if err := leap(ctx, tx); err != nil {
			return 0, err
		}
	}
	err = tx.QueryRow(ctx, "UPDATE potok_counters SET value = value + $1 WHERE name = 'key' RETURNING value", n).
		Scan(&first)
	return first - n, err
}

// number returns the one number that a query gives, or 0 if it gives no row.
func number(ctx context.Context, r db.Reader, query string, args ...any) (n int64, err error) {
	if err = r.QueryRow(ctx, query, args...).Scan(&n); errors.Is(err, db.ErrNoRows) {
		return 0, nil
	}
	return n, err
}

// one returns what scan makes of a query's first row, or nil if it has none.
func one[T any](ctx context.Context, r db.Reader, scan func(db.Row) (T, error), query string, args ...any) (*T, error) {
	item, err := scan(r.QueryRow(ctx, query, args...))
	if errors.Is(err, db.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &item, nil
}

// writeAll runs one statement that writes and returns rows.
func writeAll[T any](
	ctx context.Context, d *db.DB, scan func(db.Row) (T, error), query string, args ...any,
) (all []T, err error) {
	if d.Postgres { // one statement is a transaction there, and this saves two round trips
		return db.All(ctx, d, scan, query, args...)
	}
	err = d.Write(ctx, func(tx db.Tx) error {
		all, err = db.All(ctx, tx, scan, query, args...)
		return err
	})
	return all, err
}

// lockedKeys is a condition for the rows that a query for keys selects, less
// those that another transaction has locked.
func (s *Store) lockedKeys(column, query string) string {
	return column + s.db.Pick(" IN ("+query+")", " = ANY(ARRAY("+query+s.db.SkipLocked()+"))")
}

// eachTenant begins a statement with the table "tenants": those that have a
// row of from, which ends in a condition. It probes an index once for each, and
// its last row is null.
func eachTenant(from string) string {
	return "WITH RECURSIVE tenants(name) AS (SELECT (SELECT tenant FROM " + from +
		" ORDER BY tenant LIMIT 1) UNION ALL " +
		"SELECT (SELECT tenant FROM " + from +
		" AND tenant > tenants.name ORDER BY tenant LIMIT 1) FROM tenants WHERE name IS NOT NULL) "
}
