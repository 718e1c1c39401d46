package search

import (
	"context"

	"github.com/potok/potok/internal/db"
)

// Purge rewrites SQLite's index, which only marks the words of a removed ticket as gone. It takes many short
// transactions, as the manual of FTS5 says of "merge". PostgreSQL's own VACUUM does the same there.
func Purge(ctx context.Context, d *db.DB) error {
	const pagesAtOnce = 500
	for pages, more := -pagesAtOnce, !d.Postgres; more; pages = pagesAtOnce {
		err := d.Write(ctx, func(tx db.Tx) error {
			var before, after int64
			var b db.Batch
			b.Query(func(row db.Row) error { return row.Scan(&before) }, "SELECT total_changes()")
			b.Exec("INSERT INTO potok_ticket_words (potok_ticket_words, rank) VALUES ('merge', $1)", pages)
			b.Query(func(row db.Row) error { return row.Scan(&after) }, "SELECT total_changes()")
			err := tx.Send(ctx, &b)
			more = after-before >= 2
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
