package pgdb

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// borrower runs statements through a pooler. Each gets a transaction of its own, to carry the settings.
type borrower struct{ pool *pool }

func (b borrower) Exec(ctx context.Context, query string, args ...any) (pgconn.CommandTag, error) {
	results, err := b.send(ctx, query, args)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	tag, err := results.Exec()
	return tag, cmp.Or(err, results.Close())
}

func (b borrower) Query(ctx context.Context, query string, args ...any) (pgx.Rows, error) {
	results, err := b.send(ctx, query, args)
	if err != nil {
		return nil, err
	}
	found, err := results.Query()
	if err != nil {
		return nil, cmp.Or(err, results.Close())
	}
	return &borrowedRows{Rows: found, results: results}, nil
}

// send sends the commit with the statement, so that a slow reader does not keep the server process.
func (b borrower) send(ctx context.Context, query string, args []any) (*loan, error) {
	conn, err := b.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	if err := b.pool.begin(ctx, conn, readCommitted); err != nil {
		conn.Release()
		return nil, err
	}
	var batch pgx.Batch
	batch.Queue(query, args...)
	batch.Queue("COMMIT")
	return &loan{BatchResults: conn.SendBatch(ctx, &batch), ctx: ctx, conn: conn}, nil
}

// A loan keeps its connection until the results are closed.
type loan struct {
	pgx.BatchResults
	ctx  context.Context // the statement's
	conn *pgxpool.Conn
}

func (l *loan) Close() error {
	defer l.conn.Release()
	err := l.BatchResults.Close()
	if err != nil && l.conn.Conn().PgConn().TxStatus() != 'I' {
		_, _ = l.conn.Exec(l.ctx, "ROLLBACK") // or else the pool closes the connection
	}
	return err
}

// borrowedRows count a failed commit as their own failure.
type borrowedRows struct {
	pgx.Rows
	results *loan
	closed  bool
	err     error
}

func (r *borrowedRows) Next() bool {
	if !r.closed && r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *borrowedRows) Close() {
	if !r.closed {
		r.Rows.Close()
		r.closed, r.err = true, cmp.Or(r.Rows.Err(), r.results.Close())
	}
}

func (r *borrowedRows) Err() error { return cmp.Or(r.err, r.Rows.Err()) }
