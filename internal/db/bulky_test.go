package db_test

import (
	"errors"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
)

func TestTheCacheIsSmallOnlyWhileABulkyValuePasses(t *testing.T) {
	d, failure := dbtest.SQLite(t)(), errors.New("failed")
	for range 2 { // the second time, the statements are prepared already
		var before, during, after int64
		err := d.Write(t.Context(), func(tx db.Tx) error {
			read := func(size *int64) error { return tx.QueryRow(t.Context(), "PRAGMA cache_size").Scan(size) }
			return errors.Join(read(&before),
				d.Bulky(t.Context(), tx, 1<<20, func() error { return errors.Join(read(&during), failure) }),
				read(&after))
		})
		if !errors.Is(err, failure) || during != 256 || before == during || after != before {
			t.Errorf("the sizes are %d, %d and %d, with %v", before, during, after, err)
		}
	}
}
