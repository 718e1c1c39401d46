package desk

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/outbox"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

const (
	// cancelMessage starts the event subprocess in which a process undoes its work.
	cancelMessage = "ticket-cancelled"
	// undoGrace is how long a repeated cancellation counts as the same one, and leaves that subprocess alone.
	undoGrace = time.Minute
)

// CancelTicket closes a ticket at once, and queues the cancellation of its instance. A process that handles its own
// cancellation gets a message instead, and the ticket closes when that process ends.
func (d *Desk) CancelTicket(ctx context.Context, actor access.Actor, workspace, id string) (*Ticket, error) {
	return d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) error {
		notStaff := t.allowWork(actor)
		switch {
		case notStaff != nil && t.Requester != actor.Name:
			return notStaff
		case t.State == StateCancelled:
			return nil
		case t.State != StateOpen:
			return fault.New(fault.ErrState, "ticket %d is resolved already", t.Number)
		}
		var asked time.Time
		err := e.tx.QueryRow(ctx, "SELECT asked FROM potok_cancel_handlers WHERE ticket = $1 AND run = $2", t.key,
			t.run).Scan(timeColumn{&asked})
		switch {
		case errors.Is(err, db.ErrNoRows):
		case err != nil:
			return err
		case asked.IsZero():
			return e.askToUndo(t)
		case notStaff != nil || e.now.Sub(asked) < undoGrace:
			return nil
		}
		t.end(StateCancelled, statusCancelled, e.now)
		t.followed = false
		return e.withdraw(t, outbox.Cancel)
	})
}

func (e *edit) askToUndo(t *Ticket) error {
	_, err := e.tx.Exec(e.ctx, "UPDATE potok_cancel_handlers SET asked = $2 WHERE ticket = $1", t.key, millis(e.now))
	if err != nil {
		return err
	}
	return e.send(t, TicketMessage{Name: cancelMessage})
}

// noteCancelHandler records that a ticket's process handles its cancellation, since its engine may be away then.
func (e *edit) noteCancelHandler(t *Ticket, s *snapshot) error {
	if s.State != StateOpen || len(s.models[s.Definition].cancelHandlers) == 0 {
		return nil
	}
	_, err := e.tx.Exec(e.ctx, `INSERT INTO potok_cancel_handlers VALUES ($1, $2, 0)
		ON CONFLICT (ticket) DO UPDATE SET run = $2, asked = 0 WHERE potok_cancel_handlers.run <> $2`, t.key, t.run)
	return err
}

// cancelHandlersOf returns the start events that interrupt a whole process on [cancelMessage].
func cancelHandlersOf(p *graph.Process) (ids []string) {
	for _, handler := range p.Root.EventSubprocesses {
		for _, start := range handler.Starts {
			if start.Interrupting && slices.ContainsFunc(start.Events, isCancelMessage) {
				ids = append(ids, start.ID)
			}
		}
	}
	return ids
}

func isCancelMessage(e *graph.Event) bool {
	return e.Kind == graph.Message && slices.Equal(spelledOut(e.Name), []string{cancelMessage})
}

// undone reports whether an instance has completed by handling its cancellation.
func (s *snapshot) undone() bool {
	return s.State == StateResolved && slices.ContainsFunc(s.Visits, func(v Visit) bool {
		return v.Definition == s.Definition && slices.Contains(s.models[s.Definition].cancelHandlers, v.Element)
	})
}
