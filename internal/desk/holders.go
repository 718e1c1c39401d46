package desk

import (
	"cmp"
	"context"

	"github.com/potok/potok/internal/access"
)

// TaskSummary is what someone needs of a ticket to do its task: what the requester has asked for.
type TaskSummary struct {
	Description string             `json:"description"`
	Plain       bool               `json:"plain,omitempty" doc:"The description is not Markdown."`
	Fields      []TicketAnswer     `json:"fields"`
	Files       []TicketAttachment `json:"files"`
	// People gives display names by user name.
	People map[string]string `json:"people"`
}

// summarise has no comments, and nothing that the requester does not see.
func (d *Desk) summarise(ctx context.Context, t *Ticket, a *Approval) (*TaskSummary, error) {
	kind, err := typeOrNone(ctx, d.db, t.Workspace, t.Type)
	if err != nil {
		return nil, err
	}
	s := &TaskSummary{Description: t.Description, Plain: t.Plain, Fields: []TicketAnswer{}, People: map[string]string{}}
	people := []string{t.Requester}
	for _, field := range cmp.Or(kind, &TicketType{}).Fields {
		if v := t.Fields[field.Name]; v.String() != "" && kind.RequesterSees(field.Name) {
			s.Fields = append(s.Fields, TicketAnswer{Name: field.Name, Label: cmp.Or(field.Label, field.Name), Value: v,
				Option: field.OptionLabels[v.String()]})
		}
	}
	if a != nil {
		for _, seat := range a.Approvers {
			people = append(people, seat.Name, seat.HandedTo, seat.StandIn, seat.DecidedBy)
		}
	}
	known, err := d.auth.People(ctx, access.System, names(people))
	if err != nil {
		return nil, err
	}
	for _, p := range known {
		s.People[p.Name] = p.DisplayName
	}
	s.Files, err = d.readAttachments(ctx, t, false)
	s.Files = append([]TicketAttachment{}, s.Files...)
	return s, err
}

func (d *Desk) ticketOfTask(ctx context.Context, actor access.Actor, id int64) (*Workspace, InboxTask, *Ticket, error) {
	ws, k, err := d.openTask(ctx, actor, id)
	if err != nil {
		return nil, k, nil, err
	}
	t, err := readTicket(ctx, d.db, ws.Key, k.Ticket.ID, "")
	return ws, k, t, err
}

// TaskFile returns a file of a task's summary.
func (d *Desk) TaskFile(ctx context.Context, actor access.Actor, id, attachment int64) (TicketAttachment, error) {
	_, _, t, err := d.ticketOfTask(ctx, actor, id)
	if err != nil {
		return TicketAttachment{}, err
	}
	return d.readAttachment(ctx, t, attachment, false)
}

// AttachToTask adds the files of a task's form to its ticket, which its holder may be unable to open.
func (d *Desk) AttachToTask(
	ctx context.Context, actor access.Actor, id int64, files []File,
) (added []TicketAttachment, err error) {
	ws, k, t, err := d.ticketOfTask(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	if !k.Workable {
		return nil, k.held()
	}
	err = d.write(ctx, ws, actor.Name, func(e *edit) error {
		return e.change(t.ID, func(t *Ticket) (err error) {
			added, err = e.attachAll(t, files, false)
			return err
		})
	})
	return added, err
}

// SetFileInternal hides a file from the requester, or shows it to them.
func (d *Desk) SetFileInternal(
	ctx context.Context, actor access.Actor, workspace, id string, attachment int64, internal bool,
) error {
	_, err := d.act(ctx, actor, workspace, id, func(e *edit, t *Ticket) error {
		if err := t.allowWork(actor); err != nil {
			return err
		}
		var name string
		var created int64
		err := e.tx.QueryRow(ctx, `UPDATE potok_ticket_attachments SET internal = $3 WHERE ticket = $1 AND id = $2
			RETURNING name, created`, t.key, attachment, internal).Scan(&name, &created)
		if err != nil {
			return found(err, "attachment %d", attachment)
		}
		e.touch(t)
		_, err = e.tx.Exec(ctx, `UPDATE potok_ticket_events SET internal = $3
			WHERE ticket = $1 AND kind = 'attached' AND text = $2 AND ($3 OR time = $4)`, t.key, name, internal,
			created)
		return err
	})
	return err
}
