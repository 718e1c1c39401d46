package desk

import (
	"context"
	"errors"

	"github.com/potok/potok/internal/db"
)

// pipeline is an edit's transaction. It keeps back a batch that returns nothing, and sends it with the next
// statement, since each round trip to PostgreSQL prolongs the edit's locks. That statement gets the batch's error.
type pipeline struct {
	db.Tx
	kept []db.Statement
}

func (p *pipeline) Send(ctx context.Context, b *db.Batch) error {
	p.kept = append(p.kept, b.Statements...)
	for _, s := range b.Statements {
		if s.Scan != nil || s.Changed != nil {
			return p.flush(ctx)
		}
	}
	return nil
}

func (p *pipeline) flush(ctx context.Context) error {
	b := db.Batch{Statements: p.kept}
	p.kept = nil
	return p.Tx.Send(ctx, &b)
}

func (p *pipeline) Exec(ctx context.Context, query string, args ...any) (n int64, err error) {
	p.kept = append(p.kept, db.Statement{SQL: query, Args: args, Changed: &n})
	err = p.flush(ctx)
	return n, err
}

func (p *pipeline) Query(ctx context.Context, query string, args ...any) (db.Rows, error) {
	if err := p.flush(ctx); err != nil {
		return nil, err
	}
	return p.Tx.Query(ctx, query, args...)
}

// QueryRow runs its statement when the row is scanned, as only then can it be a part of a batch.
func (p *pipeline) QueryRow(ctx context.Context, query string, args ...any) db.Row {
	return scanFunc(func(dest ...any) error {
		outcome := db.ErrNoRows
		scan := func(row db.Row) error {
			if errors.Is(outcome, db.ErrNoRows) {
				outcome = row.Scan(dest...)
			}
			return outcome
		}
		p.kept = append(p.kept, db.Statement{SQL: query, Args: args, Scan: scan})
		if err := p.flush(ctx); err != nil {
			return err
		}
		return outcome
	})
}

type scanFunc func(dest ...any) error

func (f scanFunc) Scan(dest ...any) error { return f(dest...) }

// uncounted is a transaction for writes whose number of rows nobody asks, so that a pipeline can keep them back.
type uncounted struct{ db.Tx }

func (u uncounted) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	var b db.Batch
	b.Exec(query, args...)
	return 0, u.Send(ctx, &b)
}
