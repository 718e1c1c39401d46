package desk

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// Mails keeps the mails that timeline entries were made of.
type Mails interface {
	// Forget removes the unwanted ones among the mails of some entries. The text has a mail's quote and its HTML.
	Forget(ctx context.Context, tx db.Tx, entries []int64, unwanted func(entry int64, text string) bool) error
}

// redaction removes things from one locked ticket, together with their copies. Its methods change
// the ticket and its entries in memory, and commit stores them.
type redaction struct {
	*edit
	ticket  *Ticket
	entries []TicketEvent
	stored  []string        // the entries as they were
	written map[string]bool // and the texts
	batch   db.Batch
	// removed has the entries whose mails must go, and passages the texts that others may have quoted.
	removed  []int64
	passages []string
}

func (e *edit) beginRedaction(t *Ticket) (*redaction, error) {
	entries, err := readTimeline(e.ctx, e.tx, t)
	r := &redaction{edit: e, ticket: t, entries: entries}
	for _, entry := range entries {
		r.stored = append(r.stored, encode(entry))
	}
	r.written = r.texts()
	return r, err
}

// removeEntries leaves of each only who made it, and when.
func (r *redaction) removeEntries(unwanted func(TicketEvent) bool) {
	for i, entry := range r.entries {
		if unwanted(entry) {
			r.entries[i].Kind, r.entries[i].Text, r.removed = "redacted", "", append(r.removed, entry.ID)
			if entry.Kind == "comment" {
				r.passages = append(r.passages, unquoted(entry.Text))
			}
		}
	}
}

func (r *redaction) removeDescription(created TicketEvent) {
	r.removed, r.passages = append(r.removed, created.ID), append(r.passages, unquoted(r.ticket.Description))
	r.ticket.Description = auth.Masked
	r.maskChanges("description", func(value.Value) bool { return true })
}

func (r *redaction) maskChanges(field string, unwanted func(value.Value) bool) {
	for _, entry := range r.entries {
		for i := range entry.Changes {
			for _, v := range []*value.Value{&entry.Changes[i].From, &entry.Changes[i].To} {
				if entry.Changes[i].Field == field && unwanted(*v) {
					*v = value.Text(auth.Masked)
				}
			}
		}
	}
}

// files lists the ticket's, without their data.
func (r *redaction) files() ([]TicketAttachment, error) { return readFiles(r.ctx, r.tx, r.ticket) }

func readFiles(ctx context.Context, r db.Reader, t *Ticket) ([]TicketAttachment, error) {
	return db.All(ctx, r, func(row db.Row) (a TicketAttachment, err error) {
		err = row.Scan(&a.ID, &a.Name, &a.Type, &a.Size, &a.Author, timeColumn{&a.Created})
		return a, err
	}, "SELECT id, name, type, size, author, created FROM potok_ticket_attachments WHERE ticket = $1 ORDER BY id",
		t.key)
}

func (r *redaction) removeFiles(unwanted func(TicketAttachment) bool) error {
	files, err := r.files()
	for _, f := range files {
		if unwanted(f) {
			r.batch.Exec("DELETE FROM potok_ticket_attachments WHERE id = $1", f.ID)
			r.forgetFile(f)
		}
	}
	return err
}

// forgetFile removes a file's name from the timeline, and the mail that brought it.
func (r *redaction) forgetFile(f TicketAttachment) {
	r.removeEntries(func(entry TicketEvent) bool {
		return entry.Text == f.Name && (entry.Kind == "detached" || entry.Kind == "attached" && entry.Actor == f.Author)
	})
	for _, entry := range r.entries {
		if entry.Time.Equal(f.Created) && entry.Actor == f.Author {
			r.removed = append(r.removed, entry.ID)
		}
	}
}

// unquoted gives a text the same form however a mail program has wrapped and quoted it.
func unquoted(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(text), func(word string) bool {
		return strings.Trim(word, ">") == ""
	}), " ")
}

// quotes reports whether a text has the beginning or the end of a removed one.
func (r *redaction) quotes(text string) bool {
	const enough = 40 // bytes
	text = unquoted(text)
	return slices.ContainsFunc(r.passages, func(p string) bool {
		return p != "" &&
			(strings.Contains(text, p[:min(len(p), enough)]) || strings.Contains(text, p[max(0, len(p)-enough):]))
	})
}

// withoutQuotes masks the quoted lines of a comment that are part of a removed one.
func (r *redaction) withoutQuotes(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		quoted := unquoted(strings.TrimLeft(line, "> "))
		holds := func(passage string) bool { return strings.Contains(passage, quoted) }
		if strings.HasPrefix(line, ">") && quoted != "" && slices.ContainsFunc(r.passages, holds) {
			lines[i] = "> " + auth.Masked
		}
	}
	return strings.Join(lines, "\n")
}

// commit needs mails only if something was removed.
func (r *redaction) commit(mails Mails) error {
	var ids []int64
	for i, entry := range r.entries {
		if ids = append(ids, entry.ID); entry.Kind == "comment" {
			entry.Text = r.withoutQuotes(entry.Text)
		}
		if encode(entry) != r.stored[i] {
			r.removed = append(r.removed, entry.ID)
			r.batch.Exec(
				"UPDATE potok_ticket_events SET kind = $2, text = $3, changes = $4, answers = $5 WHERE id = $1",
				entry.ID, entry.Kind, entry.Text, encode(entry.Changes), encode(entry.Answers))
		}
	}
	if len(r.removed) > 0 {
		err := mails.Forget(r.ctx, r.tx, ids, func(entry int64, text string) bool {
			return slices.Contains(r.removed, entry) || r.quotes(text)
		})
		if err != nil {
			return err
		}
	}
	if err := r.forgetCopies(); err != nil {
		return err
	}
	r.tell(Change{Topic: TopicTicket, Key: r.ticket.Number, Requester: r.ticket.Requester})
	return cmp.Or(r.tx.Send(r.ctx, &r.batch), r.store(r.ticket), r.reindex(r.ticket), askPurge(r.ctx, r.tx, r.now))
}

// RedactEntry removes a comment for good. Given the entry of the ticket's creation it removes the
// description, and given that of a file, the file. It is for a workspace's administrators.
func (d *Desk) RedactEntry(
	ctx context.Context, actor access.Actor, workspace, id string, entry int64, mails Mails,
) error {
	return d.redact(ctx, actor, workspace, id, mails, func(r *redaction) (func(*redaction) error, error) {
		i := slices.IndexFunc(r.entries, func(e TicketEvent) bool { return e.ID == entry })
		if i < 0 {
			return nil, found(db.ErrNoRows, "entry %d", entry)
		}
		switch target := r.entries[i]; target.Kind {
		case "redacted", "comment":
			return removingComment(target), nil
		case "attached":
			return removingFile(TicketAttachment{Name: target.Text, Author: target.Actor, Created: target.Time}), nil
		case "created":
			// A merge has made a comment of the title and the description.
			target.Text = strings.TrimSpace(r.ticket.Title + "\n\n" + r.ticket.Description)
			target.Actor, target.Time = r.ticket.Requester, r.ticket.Created
			r.removeDescription(target)
			return removingComment(target), nil
		}
		return nil, fault.New(fault.ErrState, "entry %d is neither a comment, nor a file, nor the ticket's creation",
			entry)
	})
}

// RedactFile removes a file for good, with its name and the mail that brought it.
func (d *Desk) RedactFile(
	ctx context.Context, actor access.Actor, workspace, id string, file int64, mails Mails,
) error {
	return d.redact(ctx, actor, workspace, id, mails, func(r *redaction) (func(*redaction) error, error) {
		files, err := r.files()
		i := slices.IndexFunc(files, func(f TicketAttachment) bool { return f.ID == file })
		if i < 0 {
			return nil, found(cmp.Or(err, db.ErrNoRows), "attachment %d", file)
		}
		return removingFile(files[i]), err
	})
}

func removingComment(c TicketEvent) func(*redaction) error {
	return func(r *redaction) error {
		r.removeEntries(func(e TicketEvent) bool {
			return e.Kind == "comment" && e.Time.Equal(c.Time) && e.Actor == c.Actor && e.Text == c.Text
		})
		return nil
	}
}

func removingFile(f TicketAttachment) func(*redaction) error {
	return func(r *redaction) error {
		err := r.removeFiles(func(a TicketAttachment) bool { return a.Name == f.Name && a.Created.Equal(f.Created) })
		r.forgetFile(f) // it may have been detached already
		return err
	}
}

// redact lets choose find what is to go, and removes it from the ticket and from the tickets merged with it.
func (d *Desk) redact(
	ctx context.Context, actor access.Actor, workspace, id string, mails Mails,
	choose func(*redaction) (remove func(*redaction) error, err error),
) error {
	ws, err := d.enter(ctx, actor, workspace, access.Administer)
	if err != nil {
		return err
	}
	return d.write(ctx, ws, actor.Name, func(e *edit) error {
		t, err := readTicket(ctx, e.tx, workspace, id, d.db.ForUpdate())
		if err != nil {
			return err
		}
		r, err := e.beginRedaction(t)
		if err != nil {
			return err
		}
		remove, err := choose(r)
		if err != nil {
			return err
		}
		if err := cmp.Or(remove(r), r.commit(mails), e.redactMerged(t, remove, mails)); err != nil {
			return err
		}
		return auth.Record(ctx, e.tx, actor,
			auth.Entry{Action: "redact", Tenant: &workspace, Target: fmt.Sprintf("%d (%s)", t.Number, t.ID)})
	})
}

// redactMerged follows merges in both directions, since each has copied comments and files.
func (e *edit) redactMerged(t *Ticket, remove func(*redaction) error, mails Mails) error {
	for keys, i := []int64{t.key}, 0; i < len(keys); i++ {
		merged, err := db.All(e.ctx, e.tx, scanTicket,
			"SELECT "+ticketColumns+` FROM potok_tickets t WHERE workspace = $2 AND (
			key = (SELECT merged_into FROM potok_tickets WHERE key = $1)
			OR merged_into = $1 AND key IN (SELECT ticket FROM potok_ticket_links WHERE other = $1
				UNION SELECT other FROM potok_ticket_links WHERE ticket = $1))`+e.db.ForUpdate(), keys[i], t.Workspace)
		if err != nil {
			return err
		}
		for _, other := range merged {
			if slices.Contains(keys, other.key) {
				continue
			}
			keys = append(keys, other.key)
			r, err := e.beginRedaction(other)
			if err != nil {
				return err
			}
			if err := cmp.Or(remove(r), r.commit(mails)); err != nil {
				return err
			}
		}
	}
	return nil
}
