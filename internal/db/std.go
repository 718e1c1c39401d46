package db

import (
	"context"
	"database/sql"
)

// Handle is a *sql.DB, *sql.Conn or *sql.Tx.
type Handle interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Over runs statements on a handle of database/sql.
func (d Dialect) Over(h Handle) Tx { return std{d, h} }

type std struct {
	dialect Dialect
	handle  Handle
}

func (s std) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := s.handle.ExecContext(ctx, query, s.dialect.Args(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s std) Query(ctx context.Context, query string, args ...any) (Rows, error) {
	rows, err := s.handle.QueryContext(ctx, query, s.dialect.Args(args)...)
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func (s std) QueryRow(ctx context.Context, query string, args ...any) Row {
	return First(s.Query(ctx, query, args...))
}

func (s std) Send(ctx context.Context, b *Batch) error { return b.Run(ctx, s) }
