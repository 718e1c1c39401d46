package sqlitedb

import (
	"context"
	"database/sql"
	"sync"

	"github.com/potok/potok/internal/db"
)

// maxPrepared bounds the statements kept. Further ones are parsed at each use.
const maxPrepared = 1000

// prepared keeps statements parsed. It runs them to their end whatever the
// context says: they are short, and watching a context costs a goroutine each.
type prepared struct {
	on interface {
		db.Handle
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	mu    sync.Mutex
	stmts map[string]*sql.Stmt
}

// stmt returns nil when no more statements can be kept.
func (p *prepared) stmt(ctx context.Context, query string) (*sql.Stmt, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p.mu.Lock()
	s, full := p.stmts[query], len(p.stmts) >= maxPrepared
	p.mu.Unlock()
	if s != nil || full {
		return s, nil
	}
	s, err := p.on.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier := p.stmts[query]; earlier != nil {
		return earlier, s.Close()
	}
	if p.stmts == nil {
		p.stmts = map[string]*sql.Stmt{}
	}
	p.stmts[query] = s
	return s, nil
}

func (p *prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	s, err := p.stmt(ctx, query)
	if err != nil {
		return nil, err
	}
	if s == nil {
		return p.on.ExecContext(context.Background(), query, args...)
	}
	return s.Exec(args...)
}

func (p *prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	s, err := p.stmt(ctx, query)
	if err != nil {
		return nil, err
	}
	if s == nil {
		return p.on.QueryContext(context.Background(), query, args...)
	}
	return s.Query(args...)
}

// close frees the statements of a single connection, which does not track them.
func (p *prepared) close() {
	for _, s := range p.stmts {
		_ = s.Close() // repeats the statement's last error at most
	}
}
