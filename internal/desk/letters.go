package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// This file is what package mail needs of the desk. That package has checked the sender's rights.

// What comes by mail was not written as Markdown, which would eat its stars and hashes.
const plainTextSchema = `
ALTER TABLE potok_tickets ADD COLUMN plain BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE potok_ticket_events ADD COLUMN plain BOOLEAN NOT NULL DEFAULT FALSE;
`

// EntryMail tells of the mail that a timeline entry came from.
type EntryMail struct {
	From      string   `json:"from,omitempty"`
	Verified  bool     `json:"verified" doc:"False if nothing but the mail itself says who sent it."`
	Automatic bool     `json:"automatic,omitempty"`
	Quote     string   `json:"quote,omitempty" doc:"The earlier mail that stood below the text."`
	Images    []int64  `json:"images,omitempty" doc:"The ticket's files that were pictures within the text."`
	LeftOut   []string `json:"leftOut,omitempty" doc:"The files that are only in the original."`
	Damaged   bool     `json:"damaged,omitempty" doc:"Some of it could not be read."`
	Formatted bool     `json:"formatted,omitempty" doc:"It has HTML."`
	Original  bool     `json:"original,omitempty" doc:"The caller may read the original and the HTML."`
}

// Letter is a mail that opens a ticket, or comments on one.
type Letter struct {
	Author access.Actor
	// Ticket is the id of the one to comment on. Follows is that of a closed one which a new ticket continues.
	Ticket, Follows string
	// Title and Text are cut to what a ticket holds.
	Title, Text string
	Files       []LetterFile
	// Copy names the people to put in copy of a new ticket.
	Copy []string
	// An Automatic comment changes nothing else, and fires no rule.
	Internal, Automatic, Reopens bool
	// Imported, if set, is when an old mail was written. It then starts no process, fires no
	// rule and tells nobody. If it is Settled, its ticket is closed.
	Imported time.Time
	Settled  bool
}

// LetterFile is an attachment, or a picture within the text.
type LetterFile struct {
	File
	Inline bool
}

// Filing is where a letter has gone.
type Filing struct {
	Ticket *Ticket
	// Entry is the timeline entry. Files has the id of each of the letter's files, or 0 if it did not fit.
	Entry int64
	Files []int64
}

// ThreadTicket returns the ticket that a reply to the one with this id belongs to, in whichever workspace.
func (d *Desk) ThreadTicket(ctx context.Context, id string) (*Ticket, error) {
	const query = "SELECT " + ticketColumns + " FROM potok_tickets t WHERE "
	t, err := scanTicket(d.db.QueryRow(ctx, query+"id = $1", id))
	for merges := 0; err == nil && t.mergedInto != 0 && merges < maxLinks; merges++ {
		t, err = scanTicket(d.db.QueryRow(ctx, query+"key = $1", t.mergedInto))
	}
	return t, found(err, "ticket %.80s", id)
}

// TakesPart reports whether a user is on a ticket: they follow it, hold it or a task of it, or have written in it.
func (d *Desk) TakesPart(ctx context.Context, t *Ticket, user string) (yes bool, err error) {
	if user == "" || user == t.Assignee || slices.Contains(t.audience(), user) {
		return user != "", nil
	}
	err = d.db.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM potok_ticket_tasks WHERE ticket = $1 AND assignee = $2)
		OR EXISTS (SELECT 1 FROM potok_ticket_events WHERE ticket = $1 AND actor = $2 AND kind = 'comment')`,
		t.key, user).Scan(&yes)
	return yes, err
}

func cut(text string, limit int) string {
	if utf8.RuneCountInString(text) > limit {
		return fmt.Sprintf("%.*s…", limit-1, text)
	}
	return text
}

// FileLetter opens a ticket or adds a comment. It calls record within that transaction, once for each attempt.
func (d *Desk) FileLetter(
	ctx context.Context, workspace string, l Letter, record func(db.Tx, Filing) error,
) (filed Filing, err error) {
	if l.Ticket != "" {
		t, err := d.ThreadTicket(ctx, l.Ticket)
		if err != nil {
			return filed, err
		}
		workspace = t.Workspace
	}
	ws, err := readWorkspace(ctx, d.db, workspace, "")
	if err != nil {
		return filed, err
	}
	if !l.Imported.IsZero() {
		ws.ProcessKey, ws.Mail.TicketType = "", ""
	}
	err = d.write(ctx, ws, l.Author.Name, func(e *edit) (err error) {
		if !l.Imported.IsZero() {
			e.rules, e.quiet = []*Rule{}, true
			if l.Imported.Before(e.now) && l.Imported.Year() > 1970 {
				e.now = l.Imported.UTC().Truncate(time.Millisecond)
			}
		}
		if l.Ticket == "" {
			filed, err = e.openByMail(l)
		} else {
			err = e.change(l.Ticket, func(t *Ticket) (err error) {
				filed, err = e.commentByMail(t, l)
				return err
			})
		}
		if err != nil {
			return err
		}
		return record(e.tx, filed)
	})
	return filed, err
}

func (e *edit) openByMail(l Letter) (f Filing, err error) {
	n := NewTicket{
		Title: cut(l.Title, maxTitle), Description: cut(l.Text, maxText), Requester: l.Author.Name, unasked: true,
	}
	if kind, err := typeOrNone(e.ctx, e.tx, e.ws.Key, e.ws.Mail.TicketType); err != nil {
		return f, err
	} else if kind != nil {
		n.Type = kind.Key
	}
	if f.Ticket, err = e.create(n, 0); err != nil {
		return f, err
	}
	f.Ticket.Plain = true
	if _, err := e.tx.Exec(e.ctx, "UPDATE potok_tickets SET plain = TRUE WHERE key = $1", f.Ticket.key); err != nil {
		return f, err
	}
	err = e.tx.QueryRow(e.ctx, "SELECT min(id) FROM potok_ticket_events WHERE ticket = $1", f.Ticket.key).Scan(&f.Entry)
	if err != nil {
		return f, err
	}
	if f.Files, err = e.attachLetter(f.Ticket, l); err != nil || !l.Settled && l.Follows == "" && len(l.Copy) == 0 {
		return f, err
	}
	return f, e.change(f.Ticket.ID, func(t *Ticket) error {
		if l.Settled {
			return e.apply(t, TicketChange{State: new(StateResolved)})
		}
		if err := e.setCopy(t, l.Copy[:min(len(l.Copy), maxCopy)]); err != nil || l.Follows == "" {
			return err
		}
		earlier, err := scanTicket(e.tx.QueryRow(e.ctx,
			"SELECT "+ticketColumns+" FROM potok_tickets t WHERE id = $1", l.Follows))
		if err == nil {
			err = e.link(t, earlier, LinkFollows)
		}
		if errors.Is(err, fault.ErrInvalid) {
			return nil // that ticket has all the links that it can have
		}
		return err
	})
}

func (e *edit) commentByMail(t *Ticket, l Letter) (f Filing, err error) {
	f.Ticket, e.automatic = t, l.Automatic
	var names []string
	for _, file := range l.Files {
		names = append(names, file.Name)
	}
	text := cut(cmp.Or(strings.TrimSpace(l.Text), strings.Join(names, ", "), l.Title), maxText)
	entry, err := e.addEntry(t, TicketEvent{Kind: "comment", Text: text, Plain: true, Internal: l.Internal})
	if err != nil {
		return f, err
	}
	f.Entry = entry.ID
	if f.Files, err = e.attachLetter(t, l); err != nil || l.Automatic {
		return f, cmp.Or(err, e.reindex(t))
	}
	t.ruleRuns = 0
	e.later = append(e.later, trigger{event: onCommented, comment: &entry})
	if l.Internal || !l.Imported.IsZero() {
		return f, nil
	}
	t.heard(l.Author)
	if l.Reopens && t.State == StateResolved && slices.Contains(t.audience(), l.Author.Name) {
		if err := cmp.Or(e.noticeReply(t, l.Author), e.reopen(t)); err != nil || t.ProcessKey == "" {
			return f, err
		}
		return f, e.setReplied(t, time.Time{}) // its new instance gives the work to someone
	}
	return f, e.noticeReply(t, l.Author)
}

// attachLetter adds the files that fit. The others stay in the mail's original.
func (e *edit) attachLetter(t *Ticket, l Letter) ([]int64, error) {
	var has int
	err := e.tx.QueryRow(e.ctx, "SELECT count(*) FROM potok_ticket_attachments WHERE ticket = $1", t.key).Scan(&has)
	if err != nil {
		return nil, err
	}
	ids, quiet := make([]int64, len(l.Files)), e.quiet
	defer func() { e.quiet = quiet }()
	for i, f := range l.Files {
		if has >= maxAttachments {
			break
		}
		e.quiet = quiet || f.Inline
		if runes := []rune(f.Name); len(runes) > maxName { // the end tells its type
			f.Name = string(runes[:maxName-20]) + "…" + string(runes[len(runes)-19:])
		}
		a, err := e.attach(t, f.File, l.Internal)
		if err != nil && !errors.Is(err, fault.ErrInvalid) {
			return nil, err
		}
		ids[i], has = a.ID, has+1
	}
	return ids, nil
}

// FileBounce notes on a ticket that a mail about it was not delivered. It calls record within that transaction.
func (d *Desk) FileBounce(
	ctx context.Context, ticket, address, detail string, record func(db.Tx, Filing) error,
) (filed Filing, err error) {
	if filed.Ticket, err = scanTicket(d.db.QueryRow(ctx,
		"SELECT "+ticketColumns+" FROM potok_tickets t WHERE id = $1", ticket)); err != nil {
		return filed, found(err, "ticket %.80s", ticket)
	}
	err = d.editTicket(ctx, filed.Ticket.Workspace, ticket, func(e *edit, t *Ticket) error {
		e.automatic = true
		entry, err := e.addEntry(t, TicketEvent{Kind: "not-delivered", Text: address + ": " + detail, Internal: true})
		filed.Entry = entry.ID
		if err != nil {
			return err
		}
		return record(e.tx, filed)
	})
	return filed, err
}

// NoteUndelivered implements [notify.Source].
func (d *Desk) NoteUndelivered(ctx context.Context, ticket, address, detail string, record func(db.Tx) error) error {
	_, err := d.FileBounce(ctx, ticket, address, detail, func(tx db.Tx, _ Filing) error { return record(tx) })
	return err
}
