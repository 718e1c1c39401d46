package desk

import "github.com/potok/potok/internal/desk/notify"

// notify queues a notice about a ticket with this edit. Nobody is told of their own act.
func (e *edit) notify(t *Ticket, n notify.Notice) error {
	n.Workspace, n.Ticket = t.Workspace, t.ID
	if e.rule == "" {
		n.Actor = e.actor
	}
	ownAct := n.To == n.Actor && n.Address == "" && n.Kind != notify.Received && n.Link == ""
	if ownAct || e.rehearsing {
		return nil
	}
	return notify.Queue(e.ctx, e.tx, n)
}
