package desk

import (
	"context"
	"errors"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/outbox"
)

// courier is the desk as an outbox worker sees it.
type courier struct{ *Desk }

func (c courier) Workspaces(ctx context.Context) ([]string, error) {
	return db.All(ctx, c.db, db.Column[string], "SELECT key FROM potok_workspaces")
}

func (c courier) Engine(ctx context.Context, workspace string) (outbox.Engine, error) {
	ws, err := readWorkspace(ctx, c.db, workspace, "")
	if err != nil {
		return nil, err
	}
	return c.engine(ws), nil
}

func (c courier) Attach(ctx context.Context, tx db.Tx, r outbox.Row) (bool, error) {
	n, err := tx.Exec(ctx, "UPDATE potok_tickets SET instance = $2, followed = (state = 'open') WHERE id = $1", r.Ticket, r.Instance)
	return n > 0, err
}

func (c courier) Settled(ctx context.Context, r outbox.Row) {
	c.options.Changed(Change{Topic: TopicOutbox, Workspace: r.Workspace})
	if r.Status == outbox.Done && r.Kind != outbox.Cancel {
		c.Moved(r.Instance)
	}
	var what TicketEvent
	switch {
	case r.Status == outbox.Parked:
		what = TicketEvent{Kind: "undelivered", Text: string(r.Kind) + ": " + r.Error}
	case r.Status == outbox.Done && r.Kind == outbox.Message && r.Error != "":
		what = TicketEvent{Kind: "undelivered", Text: "message " + r.Message + ": " + r.Error}
	default:
		return
	}
	what.Internal = true
	err := c.editTicket(ctx, r.Workspace, r.Ticket, func(e *edit, t *Ticket) error {
		if r.Kind == outbox.Start && t.State == StateOpen && t.ProcessInstanceID == "" {
			t.Incident = "The process cannot start: " + r.Error
		}
		return e.note(t, what)
	})
	if !errors.Is(err, ErrNotFound) {
		c.report(ctx, "note an undelivered row", err)
	}
}

// Outbox lists a workspace's rows.
func (d *Desk) Outbox(ctx context.Context, actor access.Actor, f outbox.Filter) ([]outbox.Row, error) {
	if _, err := d.enter(ctx, actor, f.Workspace, access.ReadInstances); err != nil {
		return nil, err
	}
	return d.outbox.List(ctx, f)
}

// RetryOutbox makes a parked or failed row due now, or with id 0 all of them, and says how many.
func (d *Desk) RetryOutbox(ctx context.Context, actor access.Actor, workspace string, id int64) (int64, error) {
	if _, err := d.enter(ctx, actor, workspace, access.Operate); err != nil {
		return 0, err
	}
	n, err := d.outbox.Retry(ctx, workspace, id)
	if err == nil && n == 0 && id != 0 {
		err = refuse(ErrNotFound, "the outbox has no row %d that is parked or waits after a failure", id)
	}
	d.options.Changed(Change{Topic: TopicOutbox, Workspace: workspace})
	return n, err
}

// Backlogs counts the outbox rows that are not done, by workspace.
func (d *Desk) Backlogs(ctx context.Context) (map[string]outbox.Backlog, error) {
	return d.outbox.Backlogs(ctx)
}
