package desk

import (
	"context"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

// Limits on attachments.
const (
	maxAttachmentBytes = 25 << 20
	maxAttachments     = 100 // of one ticket
)

// TicketAttachment is a file on a ticket.
type TicketAttachment struct {
	ID       int64     `json:"id"`
	Name     string    `json:"name"`
	Type     string    `json:"type" doc:"The media type, as told from the content."`
	Size     int64     `json:"size"`
	Author   string    `json:"author"`
	Created  time.Time `json:"created"`
	Internal bool      `json:"internal,omitempty" doc:"Only staff see it."`
	Data     []byte    `json:"-"`
}

// Attach adds files to a ticket: all of them, or none. One that it has already,
// by name and content, is not added again.
func (d *Desk) Attach(
	ctx context.Context, actor access.Actor, workspace, id string, files []File,
) (added []TicketAttachment, err error) {
	_, err = d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) (err error) {
		added, err = e.attachAll(t, files, false)
		if err != nil || actor.Name != t.Requester {
			return err // a file alone answers nobody
		}
		return e.noticeReply(t, actor)
	})
	return added, err
}

// AttachInternal is like Attach, for files that only staff see.
func (d *Desk) AttachInternal(
	ctx context.Context, actor access.Actor, workspace, id string, files []File,
) (added []TicketAttachment, err error) {
	_, err = d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) (err error) {
		if !t.Staff(actor) {
			return t.allowWork(actor)
		}
		added, err = e.attachAll(t, files, true)
		return err
	})
	return added, err
}

func (e *edit) attachAll(t *Ticket, files []File, internal bool) (added []TicketAttachment, err error) {
	if len(files) == 0 {
		return nil, invalid("there is no file to attach")
	}
	var has int
	err = e.tx.QueryRow(e.ctx, "SELECT count(*) FROM potok_ticket_attachments WHERE ticket = $1", t.key).Scan(&has)
	if err != nil {
		return nil, err
	}
	if has+len(files) > maxAttachments {
		return nil, invalid("a ticket holds at most %d attachments", maxAttachments)
	}
	for _, f := range files {
		a, err := e.attach(t, f, internal)
		if err != nil {
			return nil, err
		}
		added = append(added, a)
	}
	return added, nil
}

// baseName drops the folders that some browsers and tools send.
func baseName(name string) string {
	return path.Base(strings.ReplaceAll(strings.TrimSpace(name), `\`, "/"))
}

func (e *edit) attach(t *Ticket, f File, internal bool) (TicketAttachment, error) {
	a := TicketAttachment{Name: baseName(f.Name), Type: http.DetectContentType(f.Data), Size: int64(len(f.Data)),
		Author: e.actor, Created: e.now,
		Internal: internal}
	if err := checkName("the name of the file", a.Name, maxName); err != nil {
		return a, err
	}
	if a.Size > maxAttachmentBytes {
		return a, invalid("%s has %d bytes; the limit is %d MiB", a.Name, a.Size, maxAttachmentBytes>>20)
	}
	namesakes, err := db.All(e.ctx, e.tx, func(row db.Row) (TicketAttachment, error) {
		same := a
		err := row.Scan(&same.ID, &same.Author, timeColumn{&same.Created})
		return same, err
	}, `SELECT id, author, created FROM potok_ticket_attachments
		WHERE ticket = $1 AND name = $2 AND size = $3 AND internal = $4`, t.key, a.Name, a.Size, internal)
	if err != nil {
		return a, err
	}
	for _, same := range namesakes {
		if equal, err := hasContent(e.ctx, e.tx, same.ID, f.Data); equal || err != nil {
			return same, err
		}
	}
	if a.ID, err = e.storeAttachment(t, a, f.Data); err != nil {
		return a, err
	}
	return a, e.note(t, TicketEvent{Kind: "attached", Text: a.Name, Internal: internal})
}

// Attachments lists a ticket's files, without their data.
func (d *Desk) Attachments(ctx context.Context, actor access.Actor, workspace, id string) ([]TicketAttachment, error) {
	_, t, err := d.openTicket(ctx, actor, workspace, id)
	if err != nil {
		return nil, err
	}
	return d.readAttachments(ctx, t, t.Staff(actor))
}

func (d *Desk) readAttachments(ctx context.Context, t *Ticket, internal bool) ([]TicketAttachment, error) {
	return db.All(ctx, d.db, func(row db.Row) (a TicketAttachment, err error) {
		err = row.Scan(&a.ID, &a.Name, &a.Type, &a.Size, &a.Author, timeColumn{&a.Created}, &a.Internal)
		return a, err
	}, `SELECT id, name, type, size, author, created, internal FROM potok_ticket_attachments
		WHERE ticket = $1 AND ($2 OR NOT internal) ORDER BY id`, t.key, internal)
}

// Attachment returns a file's name, type and data.
func (d *Desk) Attachment(
	ctx context.Context, actor access.Actor, workspace, id string, attachment int64,
) (a TicketAttachment, err error) {
	_, t, err := d.openTicket(ctx, actor, workspace, id)
	if err != nil {
		return a, err
	}
	return d.readAttachment(ctx, t, attachment, t.Staff(actor))
}

func (d *Desk) readAttachment(
	ctx context.Context, t *Ticket, attachment int64, internal bool,
) (a TicketAttachment, err error) {
	err = d.db.QueryRow(ctx, `SELECT name, type FROM potok_ticket_attachments
		WHERE ticket = $1 AND id = $2 AND ($3 OR NOT internal)`, t.key, attachment, internal).Scan(&a.Name, &a.Type)
	if err == nil {
		a.Data, err = readContent(ctx, d.db, attachment)
	}
	return a, found(err, "attachment %d", attachment)
}

// Detach removes a file. A requester may remove only their own.
func (d *Desk) Detach(ctx context.Context, actor access.Actor, workspace, id string, attachment int64) error {
	_, err := d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) error {
		var name, author string
		var internal bool
		err := e.tx.QueryRow(ctx,
			`DELETE FROM potok_ticket_attachments WHERE ticket = $1 AND id = $2 AND ($3 OR NOT internal)
			RETURNING name, author, internal`, t.key, attachment, t.Staff(actor)).Scan(&name, &author, &internal)
		if err == nil && author != actor.Name {
			err = t.allowWork(actor)
		}
		if err != nil {
			return found(err, "attachment %d", attachment)
		}
		return e.note(t, TicketEvent{Kind: "detached", Text: name, Internal: internal})
	})
	return err
}
