package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/markdown"
)

// Recipient implements [notify.Source].
func (d *Desk) Recipient(ctx context.Context, name string) (notify.Recipient, error) {
	actor, err := d.auth.Lookup(ctx, d.db, name)
	if err != nil {
		return notify.Recipient{}, err
	}
	u, err := auth.ReadUser(ctx, d.db, actor.Name)
	return notify.Recipient{Actor: actor, DisplayName: u.DisplayName, Address: u.Email, Language: u.Language,
		LogsIn: u.HasPassword || u.External}, err
}

// ViewNotice implements [notify.Source].
func (d *Desk) ViewNotice(ctx context.Context, reader access.Actor, n notify.Notice) (notify.View, error) {
	v := notify.View{Workspace: n.Workspace, Text: n.Text}
	var err error
	switch {
	case n.Ticket != "":
		err = d.viewTicket(ctx, reader, n, &v)
	case n.Kind == notify.Report:
		err = d.viewReport(ctx, reader, n, &v)
	case n.Kind.ForStaff():
		v.Path = "/w/" + n.Workspace + "/settings/mail"
		if n.Kind == notify.SetAside {
			v.Path += "/set-aside"
		}
		if !reader.Can(n.Workspace, access.Administer) {
			err = notify.ErrHidden
		}
	}
	if err == nil && v.Workspace != "" {
		var ws *Workspace
		if ws, err = readWorkspace(ctx, d.db, v.Workspace, ""); err == nil {
			v.WorkspaceName, v.ReplyTo, v.Language = ws.Name, ws.Mail.Address, ws.Mail.Language
		}
	}
	if err == nil {
		v.Actor, err = d.displayName(ctx, n.Actor)
	}
	if errors.Is(err, fault.ErrNotFound) || errors.Is(err, db.ErrNoRows) {
		err = notify.ErrHidden
	}
	return v, err
}

func (d *Desk) displayName(ctx context.Context, name string) (string, error) {
	u, err := auth.ReadUser(ctx, d.db, name)
	if errors.Is(err, fault.ErrNotFound) {
		err = nil
	}
	return cmp.Or(u.DisplayName, name), err
}

func (d *Desk) viewTicket(ctx context.Context, reader access.Actor, n notify.Notice, v *notify.View) error {
	t, err := scanTicket(d.db.QueryRow(ctx, "SELECT "+ticketColumns+" FROM potok_tickets t WHERE id = $1", n.Ticket))
	if err != nil {
		return err
	}
	v.Workspace, v.Number, v.Title, v.Status = t.Workspace, t.Number, t.Title, t.Status
	v.Path = fmt.Sprintf("/w/%s/tickets/%d", t.Workspace, t.Number)
	if v.Requester, err = d.displayName(ctx, t.Requester); err != nil {
		return err
	}
	// Whoever names a bare address has chosen to tell it.
	sees := n.To == "" || t.shows(reader)
	if n.Task != 0 {
		k, err := scanTaskFor(reader)(d.db.QueryRow(ctx,
			taskSelect+" FROM "+taskFrom+" WHERE "+taskOpen+" AND k.id = $1", n.Task))
		if err != nil && !errors.Is(err, db.ErrNoRows) {
			return err
		}
		waits := err == nil && k.shows(reader) &&
			(k.Assignee == "" || k.Assignee == reader.Name || n.Link != "" && k.Workable)
		v.Task, v.Text, v.Outdated = cmp.Or(k.Name, n.Text), "", !waits
		if waits {
			sees, v.Path = true, fmt.Sprint("/inbox/", k.ID)
		}
	}
	if !sees || n.Kind.ForStaff() && !t.Staff(reader) {
		return notify.ErrHidden
	}
	switch n.Kind {
	case notify.Opened:
		v.Outdated = t.Assignee != "" || t.State != StateOpen
	case notify.Assigned:
		v.Outdated = t.Assignee != reader.Name || t.State != StateOpen
	case notify.Closed, notify.Rating:
		v.Outdated = t.State == StateOpen
	case notify.Incident:
		v.Outdated = t.Incident == ""
	case notify.TargetNear, notify.TargetMissed, notify.Message:
		v.Internal, v.Quotes = !slices.Contains(t.audience(), reader.Name), n.Kind == notify.Message
	}
	if n.Event == 0 {
		return nil
	}
	return d.viewEntry(ctx, reader, t, n.Event, v)
}

func (d *Desk) viewEntry(ctx context.Context, reader access.Actor, t *Ticket, id int64, v *notify.View) error {
	var kind string
	var plain bool
	err := d.db.QueryRow(ctx,
		"SELECT kind, internal, text, plain FROM potok_ticket_events WHERE id = $1 AND ticket = $2",
		id, t.key).Scan(&kind, &v.Internal, &v.Text, &plain)
	switch {
	case err != nil:
		return err
	case v.Internal && !t.Staff(reader):
		return notify.ErrHidden
	case kind == "comment" && plain:
		v.Quotes = true
	case kind == "comment":
		v.Quotes, v.HTML = true, markdown.HTML(v.Text, nil)
	case kind == "attached":
		v.File.Name = v.Text
		return d.db.QueryRow(ctx,
			`SELECT id, size FROM potok_ticket_attachments WHERE ticket = $1 AND name = $2 AND NOT internal
			ORDER BY id DESC LIMIT 1`, t.key, v.Text).Scan(&v.File.ID, &v.File.Size)
	}
	return nil
}

// NoticeFile implements [notify.Source].
func (d *Desk) NoticeFile(ctx context.Context, id int64) ([]byte, error) {
	return readContent(ctx, d.db, id)
}

// StaffTicket implements [notify.Source].
func (d *Desk) StaffTicket(ctx context.Context, actor access.Actor, workspace, id string) (string, error) {
	_, t, err := d.openTicket(ctx, actor, workspace, id)
	if err != nil {
		return "", err
	}
	if !t.Staff(actor) {
		return "", fault.New(fault.ErrForbidden, "only the staff see who was told of a ticket")
	}
	return t.ID, nil
}
