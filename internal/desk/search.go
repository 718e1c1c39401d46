package desk

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/report"
	"github.com/potok/potok/internal/desk/search"
)

// TicketFilter selects tickets. The tags make it the query of a route.
type TicketFilter struct {
	Search        string    `query:"search" maxLength:"500" doc:"Words that must all be in the number, title, description, fields or comments, in any form."`
	State         string    `query:"state" enum:"open,closed,resolved,cancelled" doc:"Closed is resolved or cancelled."`
	Outcome       string    `query:"outcome" enum:"resolved,refused,cancelled" doc:"How it ended. Resolved here leaves out refusals."`
	Status        string    `query:"status"`
	Type          string    `query:"type"`
	Tag           []string  `query:"tag,explode" maxItems:"20" doc:"Tags that a ticket must all have."`
	Priority      []string  `query:"priority,explode" maxItems:"4" enum:"low,normal,high,urgent"`
	Requester     string    `query:"requester"`
	Assignee      string    `query:"assignee"`
	Unassigned    bool      `query:"unassigned"`
	Overdue       bool      `query:"overdue"`
	Incident      bool      `query:"incident"`
	CreatedAfter  time.Time `query:"createdAfter"`
	CreatedBefore time.Time `query:"createdBefore"`
	ClosedAfter   time.Time `query:"closedAfter"`
	ActiveSince   time.Time `query:"activeSince" doc:"Only tickets that are open, or were closed after this. It suits a board."`

	Figure string `query:"figure" maxLength:"40" doc:"Only the tickets that this figure of a report counts."`
	Step   string `query:"step" maxLength:"600" doc:"Only those that a report counts at a step: PROCESS/ELEMENT."`
	report.Scope
	// counted has the keys of those tickets, once they have been found.
	counted []int64
}

// TicketPosition is a place in a sorted list.
type TicketPosition [2]int64

// TicketOrder is created, updated, due, deadline or priority, with "-" before it for descending.
type TicketOrder string

func (o TicketOrder) column() string { return strings.TrimPrefix(string(o), "-") }

// Position returns the place of a ticket in this order.
func (o TicketOrder) Position(t *Ticket) TicketPosition {
	values := map[string]int64{
		"created": millis(t.Created), "updated": millis(t.Updated), "due": dueMillis(t.Due),
		"priority": int64(slices.Index(priorities, t.Priority)),
	}
	values["deadline"] = t.deadline()
	return TicketPosition{values[o.column()], t.key}
}

// selection is the FROM and WHERE of a search. key is the column that orders it by creation.
type selection struct {
	from, key string
	where     []string
	args      params
	// words is the condition on the search index, if there is one.
	words string
}

func (s *selection) sql() string {
	where := s.where
	if s.words != "" {
		where = append(slices.Clone(where), s.words)
	}
	return " FROM " + s.from + " WHERE " + strings.Join(where, " AND ")
}

func (s *selection) and(condition string, arg any) {
	s.where = append(s.where, strings.ReplaceAll(condition, "?", s.args.add(arg)))
}

func (d *Desk) selectTickets(
	ctx context.Context, actor access.Actor, workspace string, f TicketFilter,
) (*selection, error) {
	ws, err := d.enter(ctx, actor, workspace, access.Request)
	if err != nil {
		return nil, err
	}
	s := &selection{from: "potok_tickets t", key: "t.key"}
	s.and("t.workspace = ?", workspace)
	if err := d.narrowToVisible(ctx, actor, workspace, s, &f); err != nil {
		return nil, err
	}
	if f, err = d.withFigure(ctx, actor, workspace, f); err != nil {
		return nil, err
	}
	f.narrow(s, d.db.Dialect)
	if err := d.narrowByWords(ctx, actor, ws, s, f); err != nil {
		return nil, err
	}
	return s, nil
}

// narrowByWords keeps the tickets that have all words of the search, in what the actor may read.
func (d *Desk) narrowByWords(
	ctx context.Context, actor access.Actor, ws *Workspace, s *selection, f TicketFilter,
) error {
	if strings.TrimSpace(f.Search) == "" {
		return nil
	}
	q := search.Query{
		Workspace: search.Workspace(ws.id), Text: f.Search, Internal: staff(actor, ws.Key), Requester: f.Requester,
	}
	if !q.Internal {
		if err := d.reindexFor(ctx, ws, actor.Name); err != nil {
			return err
		}
	}
	match, err := search.Compile(ctx, d.db, q)
	if err != nil || match.Argument == "" {
		s.where = append(s.where, "FALSE")
		return err
	}
	matches := search.Condition(d.db.Dialect, s.args.add(match.Argument))
	s.key = "w.rowid"
	if match.Rare {
		// The planner takes words to be independent, and might walk all tickets for a few matches.
		// OFFSET 0 makes it find those first, and then look up their tickets, newest first.
		s.from = "(SELECT rowid FROM (SELECT rowid FROM potok_ticket_words w WHERE " + matches + " OFFSET 0) found " +
			"ORDER BY rowid DESC) w CROSS JOIN LATERAL (SELECT * FROM potok_tickets WHERE key = w.rowid OFFSET 0) t"
		return nil
	}
	s.from, s.words = "potok_ticket_words w"+d.db.Pick(" CROSS", "")+" JOIN potok_tickets t ON t.key = w.rowid", matches
	return nil
}

func (f TicketFilter) narrow(s *selection, dialect db.Dialect) {
	// SQLite keeps no statistics here, so each condition says how many rows it may leave.
	likely := func(condition, share string) string {
		return dialect.Pick("likelihood("+condition+", "+share+")", condition)
	}
	for _, c := range []struct{ condition, share, arg string }{
		{"t.status = ?", "0.2", f.Status}, {"t.type = ?", "0.3", f.Type}, {"t.requester = ?", "0.001", f.Requester},
		{"t.assignee = ?", "0.02", f.Assignee},
	} {
		if c.arg != "" {
			s.and(likely(c.condition, c.share), c.arg)
		}
	}
	for _, c := range []struct {
		condition string
		arg       time.Time
	}{
		{"t.created >= ?", f.CreatedAfter}, {"t.created < ?", f.CreatedBefore},
		{likely("t.closed > ?", "0.005"), f.ActiveSince}, {likely("t.closed >= ?", "0.005"), f.ClosedAfter},
	} {
		if !c.arg.IsZero() {
			s.and(c.condition, millis(c.arg))
		}
	}
	for _, c := range []struct {
		condition string
		wanted    bool
	}{
		{likely("t.state = 'open'", "0.01"), f.State == "open" || f.Overdue},
		{"t.state <> 'open'", f.State == "closed" || !f.ClosedAfter.IsZero()},
		{likely("t.state = 'resolved'", "0.9"), f.State == "resolved"},
		{likely("t.state = 'cancelled'", "0.05"), f.State == "cancelled" || f.Outcome == "cancelled"},
		{likely(isResolved, "0.9"), f.Outcome == "resolved"}, {likely(isRefused, "0.05"), f.Outcome == "refused"},
		{likely("t.assignee = ''", "0.3"), f.Unassigned}, {"t.incident <> ''", f.Incident},
	} {
		if c.wanted {
			s.where = append(s.where, c.condition)
		}
	}
	if f.Overdue {
		s.and("t.deadline + 0 < ?", millis(now()))
	}
	if f.counted != nil {
		s.and(dialect.In("t.key", "?"), f.counted)
	}
	if len(f.Priority) > 0 {
		var places []string
		for _, p := range f.Priority {
			places = append(places, s.args.add(slices.Index(priorities, Priority(p))))
		}
		s.where = append(s.where, likely("t.priority IN ("+strings.Join(places, ", ")+")", "0.25"))
	}
}

// Tickets lists the tickets that the actor may see.
func (d *Desk) Tickets(
	ctx context.Context, actor access.Actor, workspace string, f TicketFilter, order TicketOrder,
	p auth.Page[TicketPosition],
) ([]*Ticket, error) {
	s, err := d.selectTickets(ctx, actor, workspace, f)
	if err != nil {
		return nil, err
	}
	direction, beyond := "", " > "
	if strings.HasPrefix(string(order), "-") {
		direction, beyond = " DESC", " < "
	}
	by := s.key + direction
	imported, err := d.hasImports(ctx, workspace)
	if err != nil {
		return nil, err
	}
	// Without imports, keys follow the time of creation, and every index ends in them. Only a span of time is
	// quicker by its own.
	span := s.key == "t.key" && (!f.CreatedAfter.IsZero() || !f.CreatedBefore.IsZero())
	switch column := "t." + order.column(); {
	case column == "t.created" && !span && !imported:
		if p.After[1] != 0 {
			s.and(s.key+beyond+"?", p.After[1])
		}
	case slices.Contains([]string{"t.created", "t.updated", "t.due", "t.deadline", "t.priority"}, column):
		if !d.db.Postgres && !span && f.State != "open" {
			if err := d.preferOrder(ctx, s, order); err != nil {
				return nil, err
			}
		}
		by = column + direction + ", t.key" + direction
		if p.After[1] != 0 {
			s.and("("+column+", t.key)"+beyond+"("+s.args.add(p.After[0])+", ?)", p.After[1])
		}
	default:
		return nil, invalid("tickets cannot be sorted by %.40q", order)
	}
	limit := s.args.add(p.Limit)
	statement := "SELECT " + ticketColumns + s.sql() + " ORDER BY " + by + " LIMIT " + limit
	tickets, err := db.All(ctx, d.db.Search(), scanTicket, statement, s.args...)
	if err = cmp.Or(err, d.show(ctx, actor, tickets...)); err != nil {
		return nil, err
	}
	return tickets, nil
}

// preferOrder has SQLite walk the index of the order if there are too many matches to sort.
func (d *Desk) preferOrder(ctx context.Context, s *selection, order TicketOrder) error {
	var many bool
	err := d.db.Search().QueryRow(ctx, "SELECT EXISTS (SELECT 1"+s.sql()+" LIMIT 1 OFFSET 20000)", s.args...).
		Scan(&many)
	if many {
		s.from = "potok_tickets t INDEXED BY potok_tickets_" + order.column()
	}
	if many && s.words != "" {
		s.words = "+t.key IN (SELECT rowid FROM potok_ticket_words w WHERE " + s.words + ")"
	}
	return err
}

// CountTickets counts the tickets that the actor may see.
func (d *Desk) CountTickets(
	ctx context.Context, actor access.Actor, workspace string, f TicketFilter,
) (n int64, err error) {
	s, err := d.selectTickets(ctx, actor, workspace, f)
	if err == nil {
		err = d.db.Search().QueryRow(ctx, "SELECT count(*)"+s.sql(), s.args...).Scan(&n)
	}
	return n, err
}

// BoardColumn is a status and the number of tickets in it.
type BoardColumn struct {
	Status string `json:"status"`
	Count  int64  `json:"count"`
	Closed bool   `json:"closed" doc:"None of its tickets is open."`
}

const maxColumns = 200

// Board counts tickets by status, in the order in which processes reach the statuses.
func (d *Desk) Board(ctx context.Context, actor access.Actor, workspace string, f TicketFilter) ([]BoardColumn, error) {
	s, err := d.selectTickets(ctx, actor, workspace, f)
	if err != nil {
		return nil, err
	}
	limit := s.args.add(maxColumns)
	// The expression keeps SQLite from walking the index of statuses, which holds every closed ticket.
	return db.All(ctx, d.db.Search(), func(row db.Row) (c BoardColumn, err error) {
		err = row.Scan(&c.Status, &c.Count, &c.Closed)
		return c, err
	}, "SELECT t.status || '', count(*), max(t.closed) < "+strconv.FormatInt(never,
		10)+s.sql()+" GROUP BY 1 ORDER BY min(t.status_rank), 1 LIMIT "+limit, s.args...)
}
