package sqlitedb

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/potok/potok/internal/db"
)

// writer is the one connection that writes. All steps pass through it in turn,
// so its batches go straight to the driver: database/sql would add a tenth.
type writer struct {
	db.Tx
	conn  *sql.Conn
	stmts map[string]driver.Stmt
	args  []driver.NamedValue
}

func (w *writer) Send(ctx context.Context, b *db.Batch) error {
	direct := func(s db.Statement) bool { return s.Scan == nil && len(w.stmts) < maxPrepared }
	for rest := b.Statements; len(rest) > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		var err error
		if !direct(rest[0]) {
			err, rest = w.Tx.Send(ctx, &db.Batch{Statements: rest[:1]}), rest[1:]
		} else {
			err = w.conn.Raw(func(conn any) (err error) {
				for ; err == nil && len(rest) > 0 && direct(rest[0]); rest = rest[1:] {
					err = w.exec(conn.(driver.Conn), &rest[0])
				}
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) exec(conn driver.Conn, s *db.Statement) (err error) {
	stmt := w.stmts[s.SQL]
	if stmt == nil {
		if stmt, err = conn.Prepare(s.SQL); err != nil {
			return err
		}
		w.stmts[s.SQL] = stmt
	}
	w.args = w.args[:0]
	defer func() { clear(w.args) }()
	for i, arg := range dialect.Args(s.Args) {
		if !driver.IsValue(arg) {
			if arg, err = driver.DefaultParameterConverter.ConvertValue(arg); err != nil {
				return err
			}
		}
		w.args = append(w.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	result, err := stmt.(driver.StmtExecContext).ExecContext(context.Background(), w.args)
	if err == nil && s.Changed != nil {
		*s.Changed, err = result.RowsAffected()
	}
	return err
}

func (w *writer) close() {
	for _, s := range w.stmts {
		_ = s.Close() // repeats the statement's last error at most
	}
}
