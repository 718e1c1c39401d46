package desk

import (
	"context"

	"github.com/potok/potok/internal/access"
	"golang.org/x/sync/errgroup"
)

const maxBulk = 200

// BulkChange is one change for many tickets. Its parts are done in this order.
type BulkChange struct {
	Tickets []string          `json:"tickets" doc:"Ids or numbers, at most 200."`
	Reopen  bool              `json:"reopen,omitempty"`
	Change  *TicketChange     `json:"change,omitempty"`
	Comment *NewTicketComment `json:"comment,omitempty"`
	Cancel  bool              `json:"cancel,omitempty"`
}

// ChangeTickets does to each ticket what the calls for one would. It returns an error or nil for
// each: a ticket that refuses one part is spared the rest, and does not stop the others.
func (d *Desk) ChangeTickets(ctx context.Context, actor access.Actor, workspace string, c BulkChange) ([]error, error) {
	if _, err := d.enter(ctx, actor, workspace, access.WorkTasks); err != nil {
		return nil, err
	}
	if len(c.Tickets) == 0 || len(c.Tickets) > maxBulk || len(names(c.Tickets)) < len(c.Tickets) {
		return nil, invalid("name 1 to %d tickets, each once", maxBulk)
	}
	faults := make([]error, len(c.Tickets))
	var group errgroup.Group
	group.SetLimit(readers)
	for i, id := range c.Tickets {
		group.Go(func() error {
			faults[i] = d.changeOne(ctx, actor, workspace, typedNumber(id), c)
			return nil
		})
	}
	return faults, group.Wait()
}

func (d *Desk) changeOne(ctx context.Context, actor access.Actor, workspace, id string, c BulkChange) (err error) {
	if c.Reopen {
		_, err = d.Reopen(ctx, actor, workspace, id)
	}
	if c.Change != nil && err == nil {
		_, err = d.UpdateTicket(ctx, actor, workspace, id, *c.Change)
	}
	if c.Comment != nil && err == nil {
		_, err = d.Comment(ctx, actor, workspace, id, *c.Comment)
	}
	if c.Cancel && err == nil {
		_, err = d.CancelTicket(ctx, actor, workspace, id)
	}
	return err
}
