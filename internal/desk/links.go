package desk

import (
	"cmp"
	"context"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

// LinkKind says what one ticket is to another.
type LinkKind string

// The kinds of link.
const (
	LinkRelates    LinkKind = "relates"
	LinkBlocks     LinkKind = "blocks"
	LinkFollows    LinkKind = "follows"
	LinkDuplicates LinkKind = "duplicates"
)

const maxLinks = 1000 // of one ticket

// NewTicketLink names another ticket.
type NewTicketLink struct {
	Ticket    string   `json:"ticket" doc:"Its id or its number."`
	Workspace string   `json:"workspace,omitempty" doc:"By default, the same."`
	Kind      LinkKind `json:"kind,omitempty" enum:"relates,blocks,follows" default:"relates"`
}

// TicketLink is a ticket that another is linked with.
type TicketLink struct {
	Kind      LinkKind `json:"kind" enum:"relates,blocks,follows,duplicates"`
	Reverse   bool     `json:"reverse" doc:"It is the listed ticket that blocks, follows or duplicates."`
	ID        string   `json:"id"`
	Workspace string   `json:"workspace"`
	Number    int64    `json:"number"`
	Title     string   `json:"title"`
	State     State    `json:"state" enum:"open,resolved,cancelled"`
}

// typedNumber takes "#12" for 12.
func typedNumber(typed string) string { return strings.Trim(typed, "#№ \t") }

// Links lists the linked tickets that the actor may open.
func (d *Desk) Links(ctx context.Context, actor access.Actor, workspace, id string) (links []TicketLink, err error) {
	_, t, err := d.openTicket(ctx, actor, workspace, id)
	if err != nil {
		return nil, err
	}
	return links, db.Each(ctx, d.db, func(row db.Row) error {
		var l TicketLink
		var other Ticket
		err := row.Scan(&l.Kind, &l.Reverse, &l.ID, &l.Workspace, &l.Number, &l.Title, &l.State, &other.Requester,
			jsonColumn{&other.Copy}, jsonColumn{&other.StaffGroups})
		if other.Workspace = l.Workspace; other.shows(actor) {
			links = append(links, l)
		}
		return err
	}, `SELECT l.kind, l.other = $1, t.id, t.workspace, t.number, t.title, t.state, t.requester, t.copied,
		t.staff_groups
		FROM potok_ticket_links l JOIN potok_tickets t ON t.key = l.ticket + l.other - $1
		WHERE l.ticket = $1 OR l.other = $1 ORDER BY t.key`, t.key)
}

// Link joins two tickets. It replaces any link between them.
func (d *Desk) Link(ctx context.Context, actor access.Actor, workspace, id string, n NewTicketLink) error {
	_, other, err := d.openTicket(ctx, actor, cmp.Or(n.Workspace, workspace), typedNumber(n.Ticket))
	if err != nil {
		return err
	}
	_, err = d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) error {
		if err := t.allowWork(actor); err != nil {
			return err
		}
		return e.link(t, other, cmp.Or(n.Kind, LinkRelates))
	})
	return err
}

// dropLink leaves what a merge has linked, since that is how people find where a duplicate went.
const dropLink = `DELETE FROM potok_ticket_links
	WHERE (ticket = $1 AND other = $2 OR ticket = $2 AND other = $1) AND kind <> 'duplicates'`

func (e *edit) link(t, other *Ticket, kind LinkKind) error {
	if t.key == other.key {
		return invalid("a ticket cannot be linked with itself, nor merged into itself")
	}
	var has int
	err := e.tx.QueryRow(e.ctx, "SELECT count(*) FROM potok_ticket_links WHERE ticket IN ($1, $2) OR other IN ($1, $2)",
		t.key, other.key).Scan(&has)
	if err != nil || has >= maxLinks {
		return cmp.Or(err, invalid("two tickets have at most %d links together", maxLinks))
	}
	e.touch(t)
	e.tell(Change{Topic: TopicTicket, Key: other.Number, Requester: other.Requester})
	var b db.Batch
	b.Exec(dropLink, t.key, other.key)
	b.Exec("INSERT INTO potok_ticket_links VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", t.key, other.key, string(kind))
	return e.tx.Send(e.ctx, &b)
}

// Unlink removes the link with the ticket that has an id.
func (d *Desk) Unlink(ctx context.Context, actor access.Actor, workspace, id, otherID string) error {
	_, err := d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) error {
		if err := t.allowWork(actor); err != nil {
			return err
		}
		var other int64
		if err := e.tx.QueryRow(ctx, "SELECT key FROM potok_tickets WHERE id = $1", otherID).Scan(&other); err != nil {
			return found(err, "ticket %.80s", otherID)
		}
		e.touch(t)
		_, err := e.tx.Exec(ctx, dropLink, t.key, other)
		return err
	})
	return err
}
