package report

import (
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/fault"
)

// Scope chooses the tickets of a report. The tags make it the query of a route.
type Scope struct {
	From  string `query:"from" maxLength:"40" doc:"The report's first day. By default, the first of this month."`
	To    string `query:"to" maxLength:"40" doc:"Its last day. By default, the last of the first day's month."`
	By    string `query:"by" enum:"type,team,agent,priority" doc:"With group, it narrows the report to that group."`
	Group string `query:"group" maxLength:"300" doc:"Empty is the tickets that have none."`
}

// dimensions are what tickets are grouped by.
var dimensions = []string{"type", "team", "agent", "priority"}

var priorities = []string{"low", "normal", "high", "urgent"}

func (t *row) groups() [4]string { return [...]string{t.kind, t.team, t.agent, priorities[t.priority]} }

// Query is a checked scope in a workspace.
type Query struct {
	Workspace string
	// HiddenTypes are left out.
	HiddenTypes []string

	group     string
	dimension int // or -1
	// first and last are dates, and from, to and now are milliseconds. To is the first moment after the period.
	first, last   time.Time
	from, to, now int64
	zone          *time.Location
}

// NewQuery reads a scope in the zone of now.
func NewQuery(workspace string, s Scope, now time.Time) (q *Query, err error) {
	q = &Query{Workspace: workspace, group: s.Group, dimension: slices.Index(dimensions, s.By), zone: now.Location()}
	if q.dimension < 0 && s.By+s.Group != "" {
		return nil, fault.New(fault.ErrInvalid, "a group needs by, which is type, team, agent or priority")
	}
	day := func(text string, otherwise time.Time) time.Time {
		if strings.TrimSpace(text) == "" || err != nil {
			return otherwise
		}
		otherwise, err = calendar.ParseDay(text)
		return otherwise
	}
	monthOf := func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC) }
	q.first = day(s.From, monthOf(day(s.To, now)))
	q.last = day(s.To, monthOf(q.first).AddDate(0, 1, -1))
	if err != nil {
		return nil, fault.New(fault.ErrInvalid, "the period: %w", err)
	}
	if q.last.Before(q.first) {
		return nil, fault.New(fault.ErrInvalid, "the period ends on %s, before it begins on %s",
			q.last.Format(time.DateOnly), q.first.Format(time.DateOnly))
	}
	q.from, q.to = calendar.Midnight(q.first, 0, q.zone).UnixMilli(), calendar.Midnight(q.last, 1, q.zone).UnixMilli()
	q.now = now.UnixMilli()
	return q, nil
}

func (q *Query) takes(t *row) bool {
	return (q.dimension < 0 || t.groups()[q.dimension] == q.group) && !slices.Contains(q.HiddenTypes, t.kind)
}

// within reports whether a time is in the period, and has come.
func (q *Query) within(at int64) bool { return at >= q.from && at < q.to && at <= q.now }
