package desk

import (
	"context"
	"time"

	"github.com/potok/potok/internal/access"
)

// Past acts on a workspace's tickets as of a moment.
type Past struct {
	Desk      *Desk
	Workspace string
	At        time.Time
}

func (p Past) write(actor access.Actor, fn func(*edit) error) {
	ctx := context.Background()
	ws, err := readWorkspace(ctx, p.Desk.db, p.Workspace, "")
	if err == nil {
		err = p.Desk.write(ctx, ws, actor.Name, func(e *edit) error {
			e.now = p.At.UTC()
			return fn(e)
		})
	}
	if err != nil {
		panic(err)
	}
}

func (p Past) Create(actor access.Actor, n NewTicket) (t *Ticket) {
	p.write(actor, func(e *edit) (err error) {
		t, err = e.create(n, 0)
		return err
	})
	return t
}

func (p Past) change(actor access.Actor, t *Ticket, fn func(*edit, *Ticket) error) {
	p.write(actor, func(e *edit) error { return e.change(t.ID, func(t *Ticket) error { return fn(e, t) }) })
}

func (p Past) Update(actor access.Actor, t *Ticket, c TicketChange) {
	p.change(actor, t, func(e *edit, t *Ticket) error { return e.apply(t, c) })
}

func (p Past) Cancel(actor access.Actor, t *Ticket) {
	p.change(actor, t, func(e *edit, t *Ticket) error {
		t.end(StateCancelled, statusCancelled, e.now)
		return nil
	})
}

func (p Past) Comment(actor access.Actor, t *Ticket) {
	p.change(actor, t, func(e *edit, t *Ticket) error {
		t.heard(actor)
		return e.note(t, TicketEvent{Kind: "comment", Text: "Hello"})
	})
}

// WatchClocks does once what a running desk does all the time.
func (d *Desk) WatchClocks(ctx context.Context) error { return d.watchClocks(ctx) }

// MailReports queues the monthly reports that are due at a moment.
func (d *Desk) MailReports(ctx context.Context, at time.Time) error { return d.mailReportsDue(ctx, at) }
