package webhook

import (
	"context"
	"slices"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
)

// A delivery holds a copy of its ticket, and the other side's reply. When something is erased, a delivery that is
// finished leaves the log. One that is yet to be made still goes, without what was erased.

// cleaned is a delivery with the body that it is to have.
type cleaned struct {
	id   int64
	body string
}

// store moves the due time a little, so that an attempt which is under way does not log the old body.
func (c cleaned) store(b *db.Batch) {
	b.Exec(`UPDATE potok_webhook_deliveries SET body = $2, error = '', request = '', reply = '', due = due + 1
		WHERE id = $1 AND due > 0`, c.id, c.body)
}

// ForgetCopies adds to a batch what removes a ticket's finished deliveries, and cleans the JSON of the others.
func ForgetCopies(ctx context.Context, r db.Reader, b *db.Batch, ticket string, clean func(body string) string) error {
	err := db.Each(ctx, r, func(row db.Row) error {
		var c cleaned
		err := row.Scan(&c.id, &c.body)
		if body := clean(c.body); body != c.body {
			cleaned{c.id, body}.store(b)
		}
		return err
	}, "SELECT id, body FROM potok_webhook_deliveries WHERE ticket = $1 AND due > 0", ticket)
	b.Exec("DELETE FROM potok_webhook_deliveries WHERE ticket = $1 AND due = 0", ticket)
	return err
}

// Erase takes a person out of all deliveries, whatever their ticket. Clean takes them out of a body's JSON.
func Erase(ctx context.Context, d *db.DB, p *auth.DataSubject, clean func(body string) string) error {
	var naming []cleaned
	var args []any
	const log = "error || ' ' || request || ' ' || reply"
	where := p.MayBeIn(d.Dialect, "body || "+log, &args)
	err := db.Each(ctx, d.Search(), func(row db.Row) error {
		var c cleaned
		var body, logged string
		var finished bool
		err := row.Scan(&c.id, &body, &logged, &finished)
		if c.body = clean(body); c.body != body || p.InEncoded(logged) {
			if finished {
				c.body = ""
			}
			naming = append(naming, c)
		}
		return err
	}, "SELECT id, body, "+log+", due = 0 FROM potok_webhook_deliveries WHERE "+where, args...)
	if err != nil {
		return err
	}
	const atOnce = 200
	for some := range slices.Chunk(naming, atOnce) {
		var b db.Batch
		for _, c := range some {
			if c.body != "" {
				c.store(&b)
			}
			b.Exec("DELETE FROM potok_webhook_deliveries WHERE id = $1 AND (due = 0 OR $2)", c.id, c.body == "")
		}
		if err := d.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, &b) }); err != nil {
			return err
		}
	}
	return nil
}
