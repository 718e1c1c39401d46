package sqlitedb_test

import (
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/potok/potok/internal/db"
)

// Writers share transactions, and each must still be all or nothing, and readable once it has returned.
func TestWritersWhoShareACommitKeepTheirOwnOutcome(t *testing.T) {
	d, ctx := open(t, filepath.Join(t.TempDir(), "potok.db")), t.Context()
	must(d.Exec(ctx, "CREATE TABLE numbers (n PRIMARY KEY)"))
	refused := errors.New("refused")
	var shared atomic.Bool
	var writers sync.WaitGroup
	for n := range 600 {
		writers.Go(func() {
			var err error
			func() {
				defer func() {
					if recover() != nil {
						err = refused
					}
				}()
				err = d.Write(ctx, func(tx db.Tx) error {
					const count = "SELECT count(*) FROM numbers"
					if must(db.Column[int](tx.QueryRow(ctx, count))) > must(db.Column[int](d.QueryRow(ctx, count))) {
						shared.Store(true)
					}
					must(tx.Exec(ctx, "INSERT INTO numbers VALUES ($1)", n))
					switch n % 50 {
					case 1, 11, 21:
						return refused
					case 2:
						panic(refused)
					case 3: // as SQLite does by itself when the disk is full
						must(tx.Exec(ctx, "ROLLBACK"))
						return refused
					}
					return nil
				})
			}()
			stored := must(db.Column[int](d.QueryRow(ctx, "SELECT count(*) FROM numbers WHERE n = $1", n))) == 1
			if stored != (err == nil) || err != nil && !errors.Is(err, refused) {
				t.Errorf("writer %d got the error %v, and its row is stored: %v", n, err, stored)
			}
		})
	}
	writers.Wait()
	if !shared.Load() {
		t.Error("no two writers shared a transaction")
	}
}
