package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// maxDays is the longest period that is also given day by day.
const maxDays = 366

// Report is what a workspace's tickets did in a period.
type Report struct {
	From   string      `json:"from" format:"date"`
	To     string      `json:"to" format:"date" doc:"The last day."`
	Zone   string      `json:"zone"`
	Total  Figures     `json:"total"`
	Groups []Breakdown `json:"groups" doc:"By type, team, agent and priority."`
	Days   []DayCount  `json:"days" doc:"Up to today. Empty for a period of more than 366 days."`
}

// Breakdown is the figures of one group of tickets.
type Breakdown struct {
	By      string  `json:"by" enum:"type,team,agent,priority"`
	Group   string  `json:"group" doc:"Empty is the tickets that have none."`
	Figures Figures `json:"figures"`
}

// DayCount is one day of a report.
type DayCount struct {
	Date    string `json:"date" format:"date"`
	Opened  int64  `json:"opened"`
	Closed  int64  `json:"closed"`
	Backlog int64  `json:"backlog" doc:"At its end."`
}

// Report counts in one pass.
func (q *Query) Report(ctx context.Context, r db.Reader) (*Report, error) {
	var total tally
	groups := [4]map[string]*tally{{}, {}, {}, {}}
	days, ends := q.days()
	dayOf := func(at int64) *DayCount {
		if i, _ := slices.BinarySearch(ends, at+1); i < len(days) {
			return &days[i]
		}
		return &DayCount{}
	}
	err := q.each(ctx, r, false, func(t *row) error {
		in := q.classify(t)
		total.add(t, &in)
		for dimension, group := range t.groups() {
			if groups[dimension][group] == nil {
				groups[dimension][group] = &tally{}
			}
			groups[dimension][group].add(t, &in)
		}
		if in[opened] {
			dayOf(t.created).Opened++
		}
		if in[closed] {
			dayOf(t.closed).Closed++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	open := total.counts[backlog] + total.counts[closed] - total.counts[opened]
	for i := range days {
		open += days[i].Opened - days[i].Closed
		days[i].Backlog = open
	}
	return &Report{
		From: q.first.Format(time.DateOnly), To: q.last.Format(time.DateOnly), Zone: calendar.ZoneName(q.zone),
		Total: total.figures(), Groups: breakdowns(groups), Days: days,
	}, nil
}

// days returns the days of the period that have begun, and the moment after each.
func (q *Query) days() (days []DayCount, ends []int64) {
	days = []DayCount{}
	if !q.last.Before(q.first.AddDate(0, 0, maxDays)) {
		return days, nil
	}
	for n, start := 0, q.from; q.within(start); n++ {
		start = calendar.Midnight(q.first, n+1, q.zone).UnixMilli()
		days, ends = append(days, DayCount{Date: q.first.AddDate(0, 0, n).Format(time.DateOnly)}), append(ends, start)
	}
	return days, ends
}

// breakdowns puts the most urgent priority first, and of other groups the busiest.
func breakdowns(groups [4]map[string]*tally) []Breakdown {
	all := []Breakdown{}
	for dimension, tallies := range groups {
		start := len(all)
		for group, y := range tallies {
			all = append(all, Breakdown{dimensions[dimension], group, y.figures()})
		}
		weight := func(b Breakdown) int64 {
			if b.By == "priority" {
				return int64(slices.Index(priorities, b.Group))
			}
			return b.Figures.Closed + b.Figures.Backlog
		}
		slices.SortFunc(all[start:], func(a, b Breakdown) int {
			return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.Group, b.Group))
		})
	}
	return all
}

// Tickets returns the keys of the tickets that a figure counts. Some may have been erased.
func (q *Query) Tickets(ctx context.Context, r db.Reader, name string) (keys []int64, err error) {
	f, known := figureNames[name]
	if !known {
		return nil, fault.New(fault.ErrInvalid, "a report has no figure %.40q", name)
	}
	err = q.each(ctx, r, false, func(t *row) error {
		if q.classify(t)[f] {
			keys = append(keys, t.ticket)
		}
		return nil
	})
	return keys, err
}
