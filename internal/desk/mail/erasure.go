package mail

import (
	"context"
	"errors"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/mail/parse"
)

// scanText returns a mail's id, and all that it says besides the text of its entry.
func scanText(row db.Row, more ...any) (id int64, text string, err error) {
	var f facts
	var formatted string
	err = row.Scan(append([]any{&id, jsonColumn{&f}, &formatted}, more...)...)
	parts := append(f.Recipients, f.From, f.Subject, f.Quote, f.Detail, f.Excerpt, html.UnescapeString(formatted))
	return id, strings.Join(parts, "\n"), err
}

// Forget implements [desk.Mails].
func (s *Service) Forget(
	ctx context.Context, tx db.Tx, entries []int64, unwanted func(entry int64, text string) bool,
) error {
	var ids []int64
	err := db.Each(ctx, tx, func(row db.Row) error {
		var entry int64
		id, text, err := scanText(row, &entry)
		if unwanted(entry, text) {
			ids = append(ids, id)
		}
		return err
	}, "SELECT id, facts, html, entry FROM potok_mails WHERE "+s.db.In("entry", "$1"), entries)
	if err == nil {
		_, err = tx.Exec(ctx, "DELETE FROM potok_mails WHERE "+s.db.In("id", "$1"), ids)
	}
	return err
}

// Held returns the mails that a person has sent, and those of others that name them, such as in Cc or in a quote.
func (s *Service) Held(ctx context.Context, p *auth.DataSubject) (sent, naming []int64, err error) {
	args := []any{p.Names, p.Address}
	own := "(" + s.db.In("author", "$1") + " OR $2 <> '' AND sender = $2)"
	where := own + " OR " + p.MayBeIn(s.db.Dialect, "facts || html", &args)
	err = db.Each(ctx, s.db.Search(), func(row db.Row) error {
		var isOwn bool
		id, text, err := scanText(row, &isOwn)
		if isOwn {
			sent = append(sent, id)
		} else if p.In(text) {
			naming = append(naming, id)
		}
		return err
	}, "SELECT id, facts, html, "+own+" FROM potok_mails WHERE "+where+" ORDER BY id", args...)
	if err != nil {
		return nil, nil, err
	}
	aside, err := s.setAsideNaming(ctx, p, slices.Concat(sent, naming))
	return sent, append(naming, aside...), err
}

// setAsideNaming reads the originals of the mails that are set aside, since only their beginning is kept as text.
func (s *Service) setAsideNaming(ctx context.Context, p *auth.DataSubject, known []int64) (naming []int64, err error) {
	ids, err := db.All(ctx, s.db.Search(), db.Column[int64],
		"SELECT id FROM potok_mails WHERE outcome = $1 AND NOT "+s.db.In("id", "$2"), string(SetAside),
		append(known, 0))
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		original, err := s.Open(ctx, id)
		if errors.Is(err, db.ErrNoRows) {
			continue
		} else if err != nil {
			return nil, err
		}
		// A mail that is damaged gives what could be read of it.
		if m, _ := parse.Read(original); m != nil && p.In(m.Text+"\n"+html.UnescapeString(m.HTML)) {
			naming = append(naming, id)
		}
	}
	return naming, nil
}

// Open returns a mail that [Service.Held] has listed, as it arrived.
func (s *Service) Open(ctx context.Context, id int64) (io.Reader, error) {
	o, err := s.stored(ctx, id)
	return s.open(ctx, o), err
}

// Erase removes mails that [Service.Held] has listed. The comments that were made of them stay.
func (s *Service) Erase(ctx context.Context, ids []int64) error {
	const mailsAtOnce = 20
	for batch := range slices.Chunk(ids, mailsAtOnce) {
		if _, err := s.db.Exec(ctx, "DELETE FROM potok_mails WHERE "+s.db.In("id", "$1"), batch); err != nil {
			return err
		}
	}
	return nil
}
