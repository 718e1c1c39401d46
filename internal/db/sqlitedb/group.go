package sqlitedb

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/potok/potok/internal/db"
)

// maxGroupAge is how long a transaction takes in further writers.
const maxGroupAge = 10 * time.Millisecond

// A group is the calls of Write that share one transaction, and so one write of each page and one sync. A call that
// has done its work hands the open transaction to one that is waiting, or else commits. None returns before that.
type group struct {
	began time.Time
	// ended is closed after the commit or the rollback. err then says why the work of all is lost.
	ended chan struct{}
	err   error
}

func (f *file) Write(ctx context.Context, fn func(db.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case g := <-f.joining:
		return f.follow(g, fn)
	case <-f.turn:
	case <-f.closed:
		return db.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	err := f.lead(fn)
	if db.IsBusy(err) {
		return fmt.Errorf("another transaction has held SQLite's write lock for %v; if this call was made inside "+
			"that transaction, make it through engine.In(ctx, tx), or after the commit: %w", f.patience, err)
	}
	return err
}

// lead begins a group. Nobody has joined it yet if fn fails or panics.
func (f *file) lead(fn func(db.Tx) error) error {
	g, worked := &group{ended: make(chan struct{})}, false
	defer func() {
		if !worked {
			f.rollBack(g)
		}
	}()
	if err := f.control("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	g.began = time.Now()
	if err := fn(&f.writer); err != nil {
		return err
	}
	worked = true
	return f.pass(g)
}

// follow runs fn under a savepoint. Even if fn fails it waits for the commit, since the cause may lie in what the
// others have written, and its caller must be able to read that.
func (f *file) follow(g *group, fn func(db.Tx) error) (err error) {
	worked := false
	defer func() {
		var undoing error
		if !worked {
			undoing = f.control("ROLLBACK TO potok_member")
		}
		if broken := cmp.Or(undoing, f.control("RELEASE potok_member")); broken != nil {
			// SQLite has rolled everything back, as it does when the disk is full.
			g.err = cmp.Or(err, broken)
			f.rollBack(g)
			err = g.err
			return
		}
		err = cmp.Or(f.pass(g), err)
	}()
	if err := f.control("SAVEPOINT potok_member"); err != nil {
		return err
	}
	err = fn(&f.writer)
	worked = err == nil
	return err
}

// pass hands the transaction on or commits it, and returns the outcome of the commit.
func (f *file) pass(g *group) error {
	if time.Since(g.began) < maxGroupAge {
		select {
		case f.joining <- g:
			<-g.ended
			return g.err
		default:
		}
	}
	if g.err = f.control("COMMIT"); g.err != nil {
		f.rollBack(g)
		return g.err
	}
	f.dissolve(g)
	return nil
}

func (f *file) rollBack(g *group) {
	_ = f.control("ROLLBACK") // fails if SQLite has rolled back already
	f.dissolve(g)
}

func (f *file) dissolve(g *group) {
	close(g.ended)
	f.turn <- struct{}{}
}

func (f *file) control(statement string) error {
	_, err := f.writer.Exec(context.Background(), statement)
	return err
}
