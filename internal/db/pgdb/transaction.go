package pgdb

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

func (s *server) Write(ctx context.Context, fn func(db.Tx) error) error {
	// The pool closes a connection that comes back inside a transaction.
	return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		if s.pool.borrowed {
			if err := s.pool.begin(ctx, conn, readCommitted); err != nil {
				return err
			}
		}
		tx := transaction{conn.Conn()}
		err := fn(within(tx))
		if !tx.begun() && !conn.Conn().IsClosed() {
			return err
		}
		if err != nil {
			_, _ = conn.Exec(ctx, "ROLLBACK")
			return err
		}
		tag, err := conn.Exec(ctx, "COMMIT")
		if err != nil && ctx.Err() != nil && !pgconn.SafeToRetry(err) {
			// The server may have committed, which the context's own error would deny.
			return fault.New(fault.ErrUnavailable, "the call ended before the database confirmed the commit")
		}
		if err == nil && tag.String() == "ROLLBACK" {
			return pgx.ErrTxCommitRollback
		}
		return err
	})
}

func (s *server) Read(ctx context.Context, fn func(db.Reader) error) error {
	return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		if err := s.pool.begin(ctx, conn, snapshot); err != nil {
			return err
		}
		err := fn(querier{conn})
		_, ended := conn.Exec(ctx, "ROLLBACK")
		return cmp.Or(err, ended)
	})
}

// CopyRows writes many rows quickly, within a transaction of this package. At their end, next returns nil.
func CopyRows(ctx context.Context, tx db.Tx, table string, columns []string, next func() ([]any, error)) error {
	t := tx.(sender).tx.(transaction)
	if err := t.begin(ctx); err != nil {
		return err
	}
	_, err := t.conn.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(next))
	return err
}

// transaction begins with its first statement, so that a batch can carry the
// BEGIN. On a busy node each round trip also waits for a processor.
type transaction struct{ conn *pgx.Conn }

func (t transaction) begun() bool { return t.conn.PgConn().TxStatus() != 'I' }

func (t transaction) begin(ctx context.Context) (err error) {
	if !t.begun() {
		_, err = t.conn.Exec(ctx, "BEGIN")
	}
	return err
}

func (t transaction) Exec(ctx context.Context, query string, args ...any) (pgconn.CommandTag, error) {
	if err := t.begin(ctx); err != nil {
		return pgconn.CommandTag{}, err
	}
	return t.conn.Exec(ctx, query, args...)
}

func (t transaction) Query(ctx context.Context, query string, args ...any) (pgx.Rows, error) {
	if err := t.begin(ctx); err != nil {
		return nil, err
	}
	return t.conn.Query(ctx, query, args...)
}

func (t transaction) SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults {
	if !t.begun() {
		b.QueuedQueries = append([]*pgx.QueuedQuery{{SQL: "BEGIN"}}, b.QueuedQueries...)
	}
	return t.conn.SendBatch(ctx, b)
}

func (*server) Lock() (func() error, error) { return func() error { return nil }, nil }
