package desk

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/notify"
	"github.com/potok/potok/internal/desk/report"
	"github.com/potok/potok/internal/fault"
)

const maxSubscribers = 200

// ReportSubscribers lists who gets the monthly report. Only an administrator sees others than themselves.
func (d *Desk) ReportSubscribers(
	ctx context.Context, actor access.Actor, workspace string,
) ([]report.Subscriber, error) {
	if _, err := d.enterAsStaff(ctx, actor, workspace); err != nil {
		return nil, err
	}
	all, err := report.Subscribers(ctx, d.db, workspace)
	return slices.DeleteFunc(all, func(s report.Subscriber) bool {
		return s.User != actor.Name && !actor.Can(workspace, access.Administer)
	}), err
}

// SubscribeToReport begins or ends the monthly mail of the actor or, for an administrator, of any of the staff.
func (d *Desk) SubscribeToReport(ctx context.Context, actor access.Actor, workspace, user string, on bool) error {
	ws, err := d.enterAsStaff(ctx, actor, workspace)
	if user = strings.TrimSpace(user); err == nil && user != actor.Name {
		err = actor.Allow(workspace, access.Administer)
	}
	if err != nil {
		return err
	}
	if !on {
		return d.configure(ctx, actor, workspace, "unsubscribe-report", func(tx db.Tx, entry *auth.Entry) error {
			entry.Target = user
			return report.Unsubscribe(ctx, tx, workspace, user)
		})
	}
	return d.configure(ctx, actor, workspace, "subscribe-report", func(tx db.Tx, entry *auth.Entry) error {
		person, err := d.auth.Lookup(ctx, tx, user)
		if err != nil && !errors.Is(err, auth.ErrNoUser) {
			return err
		}
		if !staff(person, workspace) {
			return invalid("%.80q is not an active user who sees all tickets of workspace %q", user, workspace)
		}
		all, err := report.Subscribers(ctx, tx, workspace)
		if err != nil {
			return err
		}
		if entry.Target = person.Name; len(all) >= maxSubscribers {
			return invalid("a workspace has at most %d subscribers", maxSubscribers)
		}
		due := monthAfter(now().In(d.zoneOf(ws)), 1)
		return report.Subscribe(ctx, tx, report.Subscriber{Workspace: workspace, User: person.Name, Due: due})
	})
}

// monthAfter returns the start of the nth month after that of t, in its zone.
func monthAfter(t time.Time, n int) time.Time {
	return calendar.Midnight(time.Date(t.Year(), t.Month()+time.Month(n), 1, 0, 0, 0, 0, time.UTC), 0, t.Location())
}

// mailReports queues the report of the month that has ended, once for each subscriber.
func (d *Desk) mailReports(ctx context.Context) error { return d.mailReportsDue(ctx, now()) }

func (d *Desk) mailReportsDue(ctx context.Context, at time.Time) error {
	due, err := report.DueSubscribers(ctx, d.db, at)
	for _, s := range due {
		err = errors.Join(err, d.db.Write(ctx, func(tx db.Tx) error {
			ws, err := readWorkspace(ctx, tx, s.Workspace, "")
			if err != nil {
				return err
			}
			// The zone may have changed since the due time was set, so the month is told by its middle.
			month := monthAfter(s.Due.In(d.zoneOf(ws)).AddDate(0, 0, -15), 0)
			ended, next := !monthAfter(month, 1).After(at), monthAfter(month, 1)
			if ended {
				next = monthAfter(month, 2)
			}
			if mine, err := report.Postpone(ctx, tx, s, next); err != nil || !mine || !ended {
				return err
			}
			return notify.Queue(ctx, tx,
				notify.Notice{Kind: notify.Report, To: s.User, Workspace: ws.Key, Text: month.Format(time.DateOnly)})
		}))
	}
	return err
}

// viewReport words a month's report from what the reader may see. The notice's text is the month's first day.
func (d *Desk) viewReport(ctx context.Context, reader access.Actor, n notify.Notice, v *notify.View) error {
	ws, err := d.enterAsStaff(ctx, reader, n.Workspace)
	if errors.Is(err, fault.ErrForbidden) {
		return notify.ErrHidden
	}
	if err != nil {
		return err
	}
	r, err := d.Report(ctx, reader, n.Workspace, report.Scope{From: n.Text})
	types, err2 := d.Types(ctx, reader, n.Workspace)
	to, err3 := d.Recipient(ctx, reader.Name)
	if err = errors.Join(err, err2, err3); err != nil {
		return err
	}
	table, err := reportFile(ws.Key, "groups", r, r.Table())
	if err != nil {
		return err
	}
	v.File = notify.File{Name: table.Name, Size: int64(len(table.Data)), Data: table.Data}
	v.Path = "/w/" + ws.Key + "/reports?from=" + r.From + "&to=" + r.To
	v.Text = r.Summary(cmp.Or(to.Language, ws.Mail.Language), func(by, group string) string {
		if i := slices.IndexFunc(types, func(t TicketType) bool { return t.Key == group }); by == "type" && i >= 0 {
			return types[i].Name
		}
		if by == "agent" {
			group, _ = d.displayName(ctx, group) // the login name will do if this fails
		}
		return group
	})
	return nil
}
