package desk

import (
	"context"
	"errors"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/schedule"
)

// pageSize is the number of tickets that background work reads at a time.
const pageSize = 500

// ref finds a ticket again.
type ref struct {
	key           int64
	workspace, id string
}

func scanRef(row db.Row) (r ref, err error) {
	err = row.Scan(&r.key, &r.workspace, &r.id)
	return r, err
}

// editEach passes over tickets that have been deleted.
func (d *Desk) editEach(ctx context.Context, refs []ref, fn func(*edit, *Ticket) error) (faults error) {
	for _, r := range refs {
		if err := d.editTicket(ctx, r.workspace, r.id, fn); !errors.Is(err, ErrNotFound) {
			faults = errors.Join(faults, err)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return faults
}

// alarmOverdue tells the rules, once, of each ticket that has passed its due time.
func (d *Desk) alarmOverdue(ctx context.Context) error {
	refs, err := db.All(ctx, d.db, scanRef, "SELECT key, workspace, id FROM potok_tickets WHERE state = 'open' AND NOT alarmed AND due <= $1 ORDER BY due LIMIT $2",
		millis(now()), pageSize)
	if err != nil {
		return err
	}
	return d.editEach(ctx, refs, func(e *edit, t *Ticket) error {
		if t.alarmed || t.State != StateOpen || dueMillis(t.Due) > millis(e.now) {
			return nil
		}
		t.alarmed, e.later = true, append(e.later, trigger{event: onOverdue})
		return e.note(t, TicketEvent{Kind: "overdue"})
	})
}

func (d *Desk) fireSchedules(ctx context.Context) error {
	refs, err := db.All(ctx, d.db, scanRef, "SELECT id, workspace, '' FROM potok_ticket_rules WHERE due > 0 AND due <= $1", millis(now()))
	for _, r := range refs {
		err = errors.Join(err, d.fireSchedule(ctx, r.workspace, r.key))
	}
	return err
}

// fireSchedule runs a rule on the one node that moves its due time on.
func (d *Desk) fireSchedule(ctx context.Context, workspace string, id int64) error {
	ws, err := readWorkspace(ctx, d.db, workspace, "")
	if err != nil {
		return err
	}
	var r Rule
	err = d.write(ctx, ws, "", func(e *edit) error {
		var fired int
		if err := e.tx.QueryRow(ctx, "SELECT body, due, fired FROM potok_ticket_rules WHERE id = $1 AND due > 0 AND due <= $2"+d.db.ForUpdate(),
			id, millis(e.now)).Scan(jsonColumn{&r}, timeColumn{&r.NextRun}, &fired); err != nil {
			return err
		}
		s, err := schedule.Parse(schedule.Cycle, r.Schedule, d.options.Zone)
		if err != nil {
			return err
		}
		var due int64
		if next, ok := s.Next(fired+1, r.NextRun, e.now); ok {
			due = millis(next)
		}
		if _, err := e.tx.Exec(ctx, "UPDATE potok_ticket_rules SET due = $2, fired = fired + 1 WHERE id = $1", id, due); err != nil || r.EachTicket {
			return err
		}
		err = e.rehearsable(nil, func(e *edit, _ *Ticket) error {
			e.rule = r.Name
			return e.run(&r, nil, trigger{})
		})
		if rulesFault(err) {
			d.options.Log.Warn("desk: a scheduled rule failed", "workspace", workspace, "rule", r.Name, "error", err)
			return nil
		}
		return err
	})
	switch {
	case errors.Is(err, db.ErrNoRows):
		return nil
	case err != nil || !r.EachTicket:
		return err
	}
	return d.fireForEach(ctx, ws, id, &r)
}

// fireForEach goes from the newest open ticket back, so it never meets one that it has opened.
func (d *Desk) fireForEach(ctx context.Context, ws *Workspace, id int64, r *Rule) error {
	cause := trigger{event: onSchedule, rule: id}
	for before := int64(never); ; {
		tickets, err := db.All(ctx, d.db, scanTicket, "SELECT "+ticketColumns+" FROM potok_tickets t WHERE workspace = $1 AND state = 'open' AND key < $2 ORDER BY key DESC LIMIT $3",
			ws.Key, before, pageSize)
		if err != nil || len(tickets) == 0 {
			return err
		}
		// Only a ticket that meets the condition costs a transaction.
		var refs []ref
		for _, t := range tickets {
			if yes, _, _ := d.rehearse(ctx, ws).holds(r, t, cause); yes {
				refs = append(refs, ref{t.key, ws.Key, t.ID})
			}
			before = t.key
		}
		if err := d.editEach(ctx, refs, func(e *edit, t *Ticket) error {
			if t.State == StateOpen {
				t.ruleRuns, e.later = 0, append(e.later, cause)
			}
			return nil
		}); err != nil {
			return err
		}
	}
}
