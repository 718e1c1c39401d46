package desk

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/sla"
)

// This file gives sample data a past.

// Backdate spreads what has happened to a ticket so far over a past span of
// time, and moves its due time and its clocks with its creation.
func (d *Desk) Backdate(ctx context.Context, workspace, id string, from time.Time, span time.Duration) error {
	ws, err := readWorkspace(ctx, d.db, workspace, "")
	if err != nil {
		return err
	}
	t, err := readTicket(ctx, d.db, workspace, id, "")
	var seen *snapshot
	if err == nil && t.ProcessInstanceID != "" {
		seen, err = d.engine(ws).takeSnapshot(ctx, ws, t.ProcessInstanceID)
	}
	if err != nil {
		return err
	}
	return d.write(ctx, ws, "", func(e *edit) error {
		t, err := readTicket(ctx, e.tx, workspace, id, d.db.ForUpdate())
		if err != nil {
			return err
		}
		moved, err := e.backdate(t, from.UTC().Truncate(time.Millisecond), span)
		if err != nil {
			return err
		}
		if seen != nil {
			t.news.reading = &snapshot{Observation: seen.Observation, models: seen.models}
			t.news.reading.Visits = slices.Clone(seen.Visits)
			for i, v := range seen.Visits {
				t.news.reading.Visits[i].Started, t.news.reading.Visits[i].Ended = moved(v.Started), moved(v.Ended)
			}
		}
		row, err := sla.ReadRow(ctx, e.tx, t.key)
		entries, fault := e.clockEntries(t)
		if err = errors.Join(err, fault); err != nil {
			return err
		}
		r := replay(t, entries)
		r.Policy, r.Team, r.Quiet, row.Record = row.Policy, row.Team, e.now, r
		if err := e.measure(t, &row, false); err != nil {
			return err
		}
		return e.storeClocks(t, row, false)
	})
}

// backdate moves a ticket and its timeline. It returns what moves any other time to the entry that followed it.
func (e *edit) backdate(t *Ticket, from time.Time, span time.Duration) (func(time.Time) time.Time, error) {
	entries, err := db.All(e.ctx, e.tx, func(row db.Row) (entry TicketEvent, err error) {
		err = row.Scan(&entry.ID, timeColumn{&entry.Time})
		return entry, err
	}, "SELECT id, time FROM potok_ticket_events WHERE ticket = $1 ORDER BY id", t.key)
	timeOf := func(i int) time.Time {
		return from.Add(span * time.Duration(i) / time.Duration(max(1, len(entries)-1))).Truncate(time.Millisecond)
	}
	var b db.Batch
	for i, entry := range entries {
		b.Exec("UPDATE potok_ticket_events SET time = $2 WHERE id = $1", entry.ID, millis(timeOf(i)))
	}
	last := from.Add(span)
	if !t.Due.IsZero() {
		t.Due = t.Due.Add(from.Sub(t.Created))
	}
	if t.Created = from; t.State != StateOpen {
		t.Closed = last
	}
	b.Exec("UPDATE potok_tickets SET created = $2, updated = $3, closed = $4, due = $5 WHERE key = $1",
		t.key, millis(from), millis(last), dueMillis(t.Closed), dueMillis(t.Due))
	b.Exec("UPDATE potok_ticket_attachments SET created = $2 WHERE ticket = $1", t.key, millis(from))
	b.Exec("UPDATE potok_ticket_tasks SET created = $2 WHERE ticket = $1", t.key, millis(last))
	return func(at time.Time) time.Time {
		if i := slices.IndexFunc(entries, func(entry TicketEvent) bool { return !entry.Time.Before(at) }); i >= 0 {
			return timeOf(i)
		}
		return last
	}, errors.Join(err, e.tx.Send(e.ctx, &b))
}

// Sample is a ticket that was resolved in the past.
type Sample struct {
	NewTicket
	Created time.Time
	// Reply is the assignee's comment after the first step.
	Reply string
	Steps []SampleStep
	// Rating is from 1 to 5, or 0 for none.
	Rating int
}

// SampleStep is a stay at an element of the ticket's process.
type SampleStep struct {
	Element, Status, Team string
	Waiting               bool
	// Took is working time.
	Took time.Duration
}

// AddSamples adds tickets that start no process, fire no rule and tell nobody.
func (d *Desk) AddSamples(ctx context.Context, workspace string, samples []Sample) error {
	ws, err := readWorkspace(ctx, d.db, workspace, "")
	if err != nil {
		return err
	}
	return d.write(ctx, ws, "", func(e *edit) error {
		e.rules, e.quiet = []*Rule{}, true
		for _, s := range samples {
			e.now, e.actor = s.Created.UTC(), s.Requester
			t, err := e.create(s.NewTicket, 0)
			if err == nil {
				err = e.change(t.ID, func(t *Ticket) error { return e.playSample(t, s) })
			}
			if err == nil && s.Rating > 0 {
				e.actor = s.Requester
				err = e.change(t.ID, func(t *Ticket) error { return e.rate(t, NewRating{Score: s.Rating}) })
			}
			if err != nil {
				return err
			}
			e.rows, e.changes = nil, nil
		}
		return nil
	})
}

func (e *edit) playSample(t *Ticket, s Sample) error {
	row, err := sla.ReadRow(e.ctx, e.tx, t.key)
	terms, fault := e.termsOf(e.ctx, e.tx, e.ws)
	if err = errors.Join(err, fault); err != nil {
		return err
	}
	cal, stays := terms.CalendarOf(row.Record), map[string][]sla.Interval{}
	for i, step := range s.Steps {
		e.actor = ""
		err = errors.Join(err, e.note(t, TicketEvent{Kind: "status", Text: step.Status}))
		stay := sla.Interval{From: e.now}
		stay.To, _ = cal.Due(e.now, step.Took)
		e.now, stays[step.Element], row.Team = stay.To, append(stays[step.Element], stay), cmp.Or(step.Team, row.Team)
		if step.Waiting {
			row.StepWaits = append(row.StepWaits, stay)
		}
		if i == 0 {
			e.actor = t.Assignee
			row.StaffAnswered(e.now)
			err = errors.Join(err, e.note(t, TicketEvent{Kind: "comment", Text: s.Reply}))
		}
	}
	if e.actor = ""; t.ProcessKey != "" {
		row.SetSteps("", stays, cal)
	}
	err = errors.Join(err, e.storeClocks(t, row, false))
	t.end(StateResolved, statusResolved, e.now)
	return err
}
