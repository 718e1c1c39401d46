package notify

import (
	"context"
	"slices"
	"time"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
)

// ForgetCopies removes what notices have copied from a ticket, and those that tell of some of its entries.
func ForgetCopies(b *db.Batch, d db.Dialect, ticket string, entries []int64) {
	b.Exec("DELETE FROM potok_notices WHERE ticket = $1 AND (due = 0 AND text || detail <> '' OR "+d.In("event",
		"$2")+")",
		ticket, entries)
	b.Exec("DELETE FROM potok_demo_mails WHERE ticket = $1", ticket)
}

// CleanQueued adds to a batch what changes the text of a ticket's notices that have not gone yet.
func CleanQueued(ctx context.Context, r db.Reader, b *db.Batch, ticket string, clean func(string) string) error {
	return db.Each(ctx, r, func(row db.Row) error {
		var id int64
		var text string
		err := row.Scan(&id, &text)
		if cleaned := clean(text); cleaned != text {
			b.Exec("UPDATE potok_notices SET text = $2 WHERE id = $1", id, cleaned)
		}
		return err
	}, "SELECT id, text FROM potok_notices WHERE ticket = $1 AND due > 0 AND text <> ''", ticket)
}

// HeldNotice is a notice in the export of a person's data.
type HeldNotice struct {
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	Ticket  string    `json:"ticket,omitempty"`
	Address string    `json:"address,omitempty"`
	Outcome Outcome   `json:"outcome"`
	Text    string    `json:"text,omitempty"`
}

func (s *Service) toSubject() string {
	return " WHERE " + s.db.In("recipient", "$1") + " OR $2 <> '' AND " + s.db.Lower("address") + " = $2"
}

// Held lists the notices to a person.
func (s *Service) Held(ctx context.Context, p *auth.DataSubject) ([]HeldNotice, error) {
	return db.All(ctx, s.db.Search(), func(row db.Row) (n HeldNotice, err error) {
		var created int64
		err = row.Scan(&n.Kind, &created, &n.Ticket, &n.Address, &n.Outcome, &n.Text)
		n.Time = time.UnixMilli(created).UTC()
		return n, err
	}, "SELECT kind, created, coalesce(ticket, ''), address, outcome, text FROM potok_notices"+s.toSubject()+
		" ORDER BY id",
		p.Names, p.Address)
}

// Erase removes what was sent to a person's address, and the notices and subjects that name them.
// [Service.Disown] does the rest.
func (s *Service) Erase(ctx context.Context, p *auth.DataSubject) error {
	var b db.Batch
	b.Exec("DELETE FROM potok_notices"+s.toSubject(), p.Names, p.Address)
	b.Exec("DELETE FROM potok_sent_mails"+s.toSubject(), p.Names, p.Address)
	b.Exec("DELETE FROM potok_blocked_addresses WHERE "+s.db.Lower("address")+" = $1", p.Address)
	for _, c := range []struct{ table, text string }{
		{"potok_notices", "text"}, {"potok_mail_threads", "subject"}, {"potok_demo_mails", "body"},
	} {
		var args []any
		where := p.MayBeIn(s.db.Dialect, c.text, &args)
		texts, err := db.All(ctx, s.db.Search(), db.Column[string], "SELECT "+c.text+" FROM "+c.table+" WHERE "+where,
			args...)
		if err != nil {
			return err
		}
		texts = slices.DeleteFunc(texts, func(text string) bool { return !p.InEncoded(text) })
		b.Exec("DELETE FROM "+c.table+" WHERE "+s.db.In(c.text, "$1"), texts)
	}
	return s.db.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, &b) })
}
