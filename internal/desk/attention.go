package desk

import (
	"context"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
)

// noticeReply keeps a requester's words on a closed ticket from going unread: the ticket enters the
// inbox and, unless a process drove it, reopens. A public answer from the staff settles that.
func (e *edit) noticeReply(t *Ticket, author access.Actor) error {
	works := t.allowWork(author) == nil
	switch {
	case author.Name != t.Requester && t.Staff(author) || works && (t.Assignee == "" || t.Assignee == author.Name):
		return e.setReplied(t, time.Time{})
	case t.State == StateOpen:
		return nil
	case t.ProcessKey == "" && t.State == StateResolved && t.mergedInto == 0:
		if err := e.apply(t, TicketChange{State: new(StateOpen)}); err != nil {
			return err
		}
	}
	return e.setReplied(t, e.now)
}

func (e *edit) setReplied(t *Ticket, at time.Time) error {
	if t.Replied.Equal(at) {
		return nil
	}
	t.Replied = at
	e.tasksChanged(t)
	_, err := e.tx.Exec(e.ctx, "UPDATE potok_tickets SET replied = $2 WHERE key = $1", t.key, millis(at))
	return err
}

// DismissReply takes a requester's reply out of the inbox without an answer.
func (d *Desk) DismissReply(ctx context.Context, actor access.Actor, workspace, id string) error {
	_, err := d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) error {
		if err := t.allowWork(actor); err != nil {
			return err
		}
		return e.setReplied(t, time.Time{})
	})
	return err
}

// selectInboxTickets selects the tickets that need the actor, although no task says so.
func (d *Desk) selectInboxTickets(actor access.Actor, f InboxFilter) *selection {
	s := &selection{from: "potok_tickets t"}
	workspaces := "SELECT key FROM potok_workspaces w WHERE TRUE"
	if !actor.Admin {
		tenants, _ := actor.Tenants(access.WorkTasks)
		workspaces += " AND " + d.db.In("w.key", s.args.add(tenants))
	}
	if f.Workspace != "" {
		workspaces += " AND w.key = " + s.args.add(f.Workspace)
	}
	me := s.args.add(actor.Name)
	from := "SELECT a.key FROM potok_tickets a WHERE a.workspace IN (" + workspaces + ")"
	replied := from + " AND a.replied > 0"
	assigned := from + " AND a.state = 'open' AND a.assignee <> '' AND a.assignee = " + me + ` AND NOT EXISTS (
		SELECT 1 FROM potok_ticket_tasks k WHERE k.ticket = a.key AND NOT k.done AND k.assignee = a.assignee)`
	switch f.Scope {
	case "all":
	case "mine":
		replied += " AND a.assignee = " + me
	case "available":
		replied, assigned = replied+" AND a.assignee = ''", assigned+" AND FALSE"
	default:
		// Once they have done a task of it, the ticket waits for its process and not for them.
		replied += " AND a.assignee IN ('', " + me + ")"
		assigned += ` AND NOT EXISTS (SELECT 1 FROM potok_ticket_events e
			WHERE e.ticket = a.key AND e.kind = 'task-completed' AND e.actor = a.assignee)`
	}
	s.where = append(s.where, "t.key IN ("+replied+" UNION "+assigned+")", d.admits(s, actor))
	return s
}

// InboxPosition returns the ticket's place among those of the inbox: by priority, and then by due time.
func (t *Ticket) InboxPosition() InboxPosition {
	return InboxPosition{-int64(slices.Index(priorities, t.Priority)), 0, t.deadline(), t.key}
}

// InboxTickets lists the open tickets that are assigned to the actor but have no task for them,
// and those with a requester's reply that nobody has attended to.
func (d *Desk) InboxTickets(
	ctx context.Context, actor access.Actor, f InboxFilter, p auth.Page[InboxPosition],
) ([]*Ticket, error) {
	s := d.selectInboxTickets(actor, f)
	order := f.order(s, [4]string{"-t.priority", "", "t.deadline", "t.key"}, p.After)
	query := "SELECT " + ticketColumns + s.sql() + " ORDER BY " + order + " LIMIT " + s.args.add(p.Limit)
	return db.All(ctx, d.db.Search(), scanTicket, query, s.args...)
}

// CountInboxTickets counts what InboxTickets lists.
func (d *Desk) CountInboxTickets(ctx context.Context, actor access.Actor, f InboxFilter) (n int64, err error) {
	s := d.selectInboxTickets(actor, f)
	err = d.db.Search().QueryRow(ctx, "SELECT count(*)"+s.sql(), s.args...).Scan(&n)
	return n, err
}
