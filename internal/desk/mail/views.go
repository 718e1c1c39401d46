package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

// Describe adds to timeline entries, which the actor may see, what is known of the mails that they came from.
// A quote may hold what was meant for another, so only the staff and the mail's author get more than its text.
func (s *Service) Describe(
	ctx context.Context, actor access.Actor, workspace, ticket string, entries []desk.TicketEvent,
) error {
	t, err := s.desk.Ticket(ctx, actor, workspace, ticket)
	if err != nil {
		return err
	}
	byID, ids := map[int64]*desk.TicketEvent{}, []int64{}
	for i, e := range entries {
		byID[e.ID], ids = &entries[i], append(ids, e.ID)
	}
	return db.Each(ctx, s.db, func(row db.Row) error {
		var entry int64
		var author string
		var private bool
		var f facts
		if err := row.Scan(&entry, &author, &private, jsonColumn{&f}); err != nil {
			return err
		}
		if own := author == actor.Name; own || t.Staff(actor) {
			f.Original = own || !private
		} else {
			f.EntryMail = desk.EntryMail{Verified: f.Verified, Images: f.Images}
		}
		byID[entry].Mail = &f.EntryMail
		return nil
	}, "SELECT entry, author, private, facts FROM potok_mails WHERE "+s.db.In("entry", "$1"), ids)
}

// filed returns the mail behind a timeline entry, to the ticket's staff or to its author.
func (s *Service) filed(
	ctx context.Context, actor access.Actor, workspace, ticket string, entry int64,
) (id int64, html string, err error) {
	t, err := s.desk.Ticket(ctx, actor, workspace, ticket)
	if err != nil {
		return 0, "", err
	}
	err = s.db.QueryRow(ctx, "SELECT m.id, m.html"+mailsWithTickets+`WHERE m.entry = $1 AND t.id = $2
		AND (m.author = $3 AND m.author <> '' OR $4 AND NOT m.private)`, entry, t.ID, actor.Name, t.Staff(actor)).
		Scan(&id, &html)
	if errors.Is(err, db.ErrNoRows) {
		err = fault.New(fault.ErrNotFound, "entry %d has no mail that you may read", entry)
	}
	return id, html, err
}

// FormattedMail is a mail as its sender laid it out.
type FormattedMail struct {
	HTML string `json:"html" doc:"Sanitised. The source of an enclosed image is \"cid:\" and the id of the ticket's file."`
}

// Formatted returns the HTML of the mail behind a timeline entry.
func (s *Service) Formatted(
	ctx context.Context, actor access.Actor, workspace, ticket string, entry int64,
) (FormattedMail, error) {
	_, html, err := s.filed(ctx, actor, workspace, ticket, entry)
	return FormattedMail{html}, err
}

// Original returns the mail behind a timeline entry as it arrived.
func (s *Service) Original(
	ctx context.Context, actor access.Actor, workspace, ticket string, entry int64,
) (io.Reader, error) {
	id, _, err := s.filed(ctx, actor, workspace, ticket, entry)
	if err != nil {
		return nil, err
	}
	o, err := s.stored(ctx, id)
	return s.open(ctx, o), err
}

// AsideMail is a mail that was set aside.
type AsideMail struct {
	ID       int64     `json:"id"`
	Received time.Time `json:"received"`
	From     string    `json:"from"`
	Subject  string    `json:"subject"`
	Excerpt  string    `json:"excerpt"`
	Size     int64     `json:"size"`
	Reason   Reason    `json:"reason" enum:"too-large,unreadable,no-sender,stranger,disabled,forged,unverified,automatic,loop,bounce,refused"`
	Detail   string    `json:"detail"`
	Original bool      `json:"original" doc:"False if it repeats a personal link."`
}

const selectAside = `SELECT id, received, size, reason, NOT private, facts FROM potok_mails
	WHERE workspace = $1 AND entry IS NULL AND outcome = 'set-aside' AND `

func scanAside(row db.Row) (m AsideMail, err error) {
	var received int64
	var f facts
	err = row.Scan(&m.ID, &received, &m.Size, &m.Reason, &m.Original, jsonColumn{&f})
	m.Received, m.From, m.Subject, m.Excerpt, m.Detail = timeOf(received), f.From, f.Subject, f.Excerpt, f.Detail
	return m, err
}

// SetAside lists a workspace's mail that was set aside, newest first.
func (s *Service) SetAside(
	ctx context.Context, actor access.Actor, workspace string, p auth.Page[int64],
) ([]AsideMail, error) {
	if _, err := s.enter(ctx, actor, workspace, access.Administer); err != nil {
		return nil, err
	}
	return db.All(ctx, s.db, scanAside, selectAside+"id < $2 ORDER BY id DESC LIMIT $3",
		workspace, cmp.Or(p.After, math.MaxInt64), p.Limit)
}

func (s *Service) aside(
	ctx context.Context, actor access.Actor, workspace string, id int64,
) (desk.Workspace, AsideMail, error) {
	ws, err := s.enter(ctx, actor, workspace, access.Administer)
	if err != nil {
		return ws, AsideMail{}, err
	}
	m, err := scanAside(s.db.QueryRow(ctx, selectAside+"id = $2", workspace, id))
	if errors.Is(err, db.ErrNoRows) {
		err = fault.New(fault.ErrNotFound, "no mail %d is set aside", id)
	}
	return ws, m, err
}

// AsideOriginal returns a mail that was set aside as it arrived.
func (s *Service) AsideOriginal(
	ctx context.Context, actor access.Actor, workspace string, id int64,
) (io.Reader, error) {
	_, m, err := s.aside(ctx, actor, workspace, id)
	if err != nil {
		return nil, err
	}
	if !m.Original {
		return nil, fault.New(fault.ErrForbidden, "the mail repeats a personal link, so its original is not shown")
	}
	o, err := s.stored(ctx, id)
	return s.open(ctx, o), err
}

// ReleaseMail files a mail that was set aside. One with no usable sender opens a ticket in the actor's name.
func (s *Service) ReleaseMail(ctx context.Context, actor access.Actor, workspace string, id int64) (MailResult, error) {
	ws, m, err := s.aside(ctx, actor, workspace, id)
	if err != nil {
		return MailResult{}, err
	}
	o, err := s.stored(ctx, id)
	if err != nil {
		return MailResult{}, err
	}
	result, err := s.take(ctx, ws, o, arrival{releaser: &actor})
	if err != nil {
		return result, err
	}
	return result, auth.Record(ctx, s.db, actor, m.audited("release-mail", workspace))
}

func (m AsideMail) audited(action, workspace string) auth.Entry {
	return auth.Entry{Action: action, Tenant: &workspace, Target: fmt.Sprintf("%d (%s)", m.ID, m.Reason)}
}

// DeleteMail removes a mail that was set aside.
func (s *Service) DeleteMail(ctx context.Context, actor access.Actor, workspace string, id int64) error {
	_, m, err := s.aside(ctx, actor, workspace, id)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx db.Tx) error {
		if _, err := tx.Exec(ctx, "DELETE FROM potok_mails WHERE id = $1 AND outcome = 'set-aside'", id); err != nil {
			return err
		}
		return auth.Record(ctx, tx, actor, m.audited("delete-mail", workspace))
	})
}
