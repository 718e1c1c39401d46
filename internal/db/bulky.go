package db

import (
	"context"
	"errors"
	"fmt"
)

// bulkyBytes is the size from which a value is not worth caching.
const bulkyBytes = 512 << 10

// Bulky calls fn, which reads or writes a value of some size in the transaction tx. SQLite would fill its page
// cache with a large one, on top of the copies that it makes, so meanwhile that connection caches next to nothing.
func (d Dialect) Bulky(ctx context.Context, tx Reader, size int, fn func() error) error {
	if d.Postgres || size < bulkyBytes {
		return fn()
	}
	var usual int64
	if err := tx.QueryRow(ctx, "PRAGMA cache_size").Scan(&usual); err != nil {
		return err
	}
	resize := func(pages int64) error {
		return Each(context.WithoutCancel(ctx), tx, func(Row) error { return nil },
			fmt.Sprint("PRAGMA cache_size = ", pages))
	}
	if err := resize(256); err != nil {
		return err
	}
	return errors.Join(fn(), resize(usual))
}
