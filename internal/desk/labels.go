package desk

import (
	"context"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/value"
)

// label is a kind of row in potok_ticket_labels.
type label string

const (
	labelTag       label = "tag"
	labelCopy      label = "copy"
	labelRequested label = "requested"
	labelApproved  label = "approved"
)

// Limits on one ticket.
const (
	maxTags      = 20
	maxTagLength = 50
	maxCopy      = 50
)

// labelled selects the keys of the tickets with a label, whose name is a placeholder.
func labelled(kind label, name string) string {
	return "SELECT ticket FROM potok_ticket_labels WHERE kind = '" + string(kind) + "' AND name = " + name
}

func (e *edit) labels(t *Ticket, kind label) ([]string, error) {
	return db.All(e.ctx, e.tx, db.Column[string],
		"SELECT name FROM potok_ticket_labels WHERE ticket = $1 AND kind = $2 ORDER BY name", t.key, string(kind))
}

// relabel stores how a list of labels has changed.
func (e *edit) relabel(t *Ticket, kind label, before, after []string) error {
	var b db.Batch
	for _, name := range without(before, after) {
		b.Exec("DELETE FROM potok_ticket_labels WHERE kind = $1 AND name = $2 AND ticket = $3", string(kind), name,
			t.key)
	}
	for _, name := range without(after, before) {
		b.Exec("INSERT INTO potok_ticket_labels VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", string(kind), name, t.key)
	}
	return e.tx.Send(e.ctx, &b)
}

func without(all, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(unwanted, name) })
}

// normalTag makes one tag of "#VPN" and "vpn".
func normalTag(typed string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.TrimLeft(typed, "# "))), " ")
}

// normalTags also parts tags that were typed with commas between them.
func normalTags(typed []string) (tags []string) {
	for tag := range strings.SplitSeq(strings.Join(typed, ","), ",") {
		tags = append(tags, normalTag(tag))
	}
	return names(tags)
}

func (e *edit) changeTags(t *Ticket, add, remove []string) error {
	tags := names(append(without(t.Tags, normalTags(remove)), normalTags(add)...))
	if slices.Equal(tags, t.Tags) {
		return nil
	}
	if len(tags) > maxTags {
		return invalid("a ticket has at most %d tags", maxTags)
	}
	for _, tag := range tags {
		if err := checkText("the tag", tag, maxTagLength); err != nil {
			return err
		}
	}
	if err := e.relabel(t, labelTag, t.Tags, tags); err != nil {
		return err
	}
	t.Tags = tags
	_, err := e.tx.Exec(e.ctx, "UPDATE potok_tickets SET tags = $2 WHERE key = $1", t.key, encodeList(tags))
	return err
}

// TagCount is a tag and the number of tickets that have it.
type TagCount struct {
	Tag   string `json:"tag"`
	Count int64  `json:"count"`
}

// Tags lists the 500 commonest tags of the tickets that the actor works.
func (d *Desk) Tags(ctx context.Context, actor access.Actor, workspace string) ([]TagCount, error) {
	if _, err := d.enterAsStaff(ctx, actor, workspace); err != nil {
		return nil, err
	}
	s := &selection{from: "potok_ticket_labels l CROSS JOIN potok_tickets t", where: []string{"t.key = l.ticket"}}
	s.and("l.kind = ?", string(labelTag))
	s.and("t.workspace = ?", workspace)
	s.where = append(s.where, d.admits(s, actor))
	return db.All(ctx, d.db.Search(), func(row db.Row) (c TagCount, err error) {
		err = row.Scan(&c.Tag, &c.Count)
		return c, err
	}, "SELECT l.name, count(*)"+s.sql()+" GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 500", s.args...)
}

// setCopy replaces the people in copy. The names are as they are stored.
func (e *edit) setCopy(t *Ticket, people []string) error {
	before, after := t.Copy, without(names(people), []string{t.Requester})
	if slices.Equal(before, after) {
		return nil
	}
	if len(after) > maxCopy {
		return invalid("a ticket has at most %d people in copy", maxCopy)
	}
	e.touch(t) // for those who leave
	t.Copy = after
	if _, err := e.tx.Exec(e.ctx, "UPDATE potok_tickets SET copied = $2 WHERE key = $1", t.key,
		encodeList(after)); err != nil {
		return err
	}
	var changes []FieldChange
	for _, name := range without(before, after) {
		changes = append(changes, FieldChange{Field: "copy", From: value.Text(name)})
	}
	for _, name := range without(after, before) {
		changes = append(changes, FieldChange{Field: "copy", To: value.Text(name)})
		if err := e.notify(t, notify.Notice{Kind: notify.Copied, To: name}); err != nil {
			return err
		}
	}
	if err := e.relabel(t, labelCopy, before, after); err != nil {
		return err
	}
	return e.note(t, TicketEvent{Kind: "changed", Changes: changes})
}

// AddToCopy lets a member of the workspace follow a ticket as its requester does.
// The requester and the staff may do so.
func (d *Desk) AddToCopy(ctx context.Context, actor access.Actor, workspace, id, person string) (*Ticket, error) {
	ws, t, err := d.openTicket(ctx, actor, workspace, id)
	if err == nil {
		err = d.admitOutsider(ctx, actor, t, ws, person)
	}
	if err != nil {
		return nil, err
	}
	return d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) error {
		if err := t.allowWork(actor); err != nil && actor.Name != t.Requester {
			return err
		}
		name, err := d.needMember(ctx, e.tx, workspace, person)
		if err != nil {
			return err
		}
		return e.setCopy(t, append(slices.Clone(t.Copy), name))
	})
}

// RemoveFromCopy may also be done by the person themselves.
func (d *Desk) RemoveFromCopy(ctx context.Context, actor access.Actor, workspace, id, person string) error {
	_, err := d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) error {
		if err := t.allowWork(actor); err != nil && actor.Name != t.Requester && actor.Name != person {
			return err
		}
		return e.setCopy(t, without(t.Copy, []string{person}))
	})
	return err
}
