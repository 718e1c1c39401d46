package sla

import (
	"cmp"
	"slices"
	"time"

	"github.com/potok/potok/internal/calendar"
)

// maxExplained is how many days of a clock are listed.
const maxExplained = 100

// ClockAccount says how a clock stands, and how its due time came about.
type ClockAccount struct {
	Target         Target     `json:"target" enum:"firstResponse,nextResponse,resolution"`
	State          string     `json:"state" enum:"running,paused,met,missed,cancelled"`
	Policy         string     `json:"policy"`
	Calendar       string     `json:"calendar,omitempty" doc:"With none, it runs day and night."`
	Zone           string     `json:"zone" doc:"That of the days."`
	AllowedSeconds float64    `json:"allowedSeconds"`
	UsedSeconds    float64    `json:"usedSeconds" doc:"Working time so far."`
	Start          time.Time  `json:"start"`
	Stop           time.Time  `json:"stop,omitzero"`
	Due            time.Time  `json:"due,omitzero" doc:"Absent if it rested or stopped before."`
	WarnAt         time.Time  `json:"warnAt,omitzero"`
	Runs           []Interval `json:"runs" doc:"When it ran."`
	Waits          []Interval `json:"waits" doc:"When it rested for the customer."`
	Closures       []Interval `json:"closures" doc:"When the ticket was closed before it reopened."`
	Days           []ClockDay `json:"days" doc:"From the start to the due time or the last run: the first 100."`
}

// ClockDay is what one date adds to a clock.
type ClockDay struct {
	Date      string     `json:"date" format:"date"`
	Counted   []Interval `json:"counted"`
	Seconds   float64    `json:"seconds"`
	Working   bool       `json:"working" doc:"The calendar has hours on it."`
	Exception bool       `json:"exception,omitempty" doc:"The calendar gives it hours of its own."`
	Name      string     `json:"name,omitempty"`
}

// Explain accounts for each clock that has a target. Days are in its calendar's zone, or else in the given one.
func (r *Record) Explain(terms *Terms, zone *time.Location, now time.Time) (all []ClockAccount) {
	for i := range r.Clocks {
		c := &r.Clocks[i]
		if c.Allowed == 0 {
			continue
		}
		cal, life := terms.Calendars[c.Calendar], Interval{c.Start, c.Stop}
		zone, used := cmp.Or(cal.Zone(), zone), c.Used
		if lasting(c.Runs) {
			used += cal.Between(c.Runs[len(c.Runs)-1].From, now)
		}
		all = append(all, ClockAccount{
			Target: c.Target, State: c.state(), Policy: c.Policy, Calendar: c.Calendar,
			Zone:           calendar.ZoneName(zone),
			AllowedSeconds: c.Allowed.Seconds(), UsedSeconds: used.Seconds(),
			Start: c.Start, Stop: c.Stop, Due: c.Due, WarnAt: c.WarnAt,
			Runs: append([]Interval{}, c.Runs...), Waits: life.touching(r.waits(c)),
			Closures: life.touching(r.Closures),
			Days:     c.days(cal, zone),
		})
	}
	slices.SortStableFunc(all, func(a, b ClockAccount) int { return cmp.Compare(a.Target, b.Target) })
	return all
}

func (c *Clock) state() string {
	switch {
	case lasting(c.Runs):
		return "running"
	case !c.stopped():
		return "paused"
	case c.Met():
		return "met"
	case !c.Due.IsZero():
		return "missed"
	}
	return "cancelled"
}

// touching returns those of some intervals that share time with this one.
func (i Interval) touching(others []Interval) []Interval {
	return slices.DeleteFunc(append([]Interval{}, others...), func(other Interval) bool {
		return !i.Lasts() && !other.From.Before(i.To) || !other.Lasts() && !other.To.After(i.From)
	})
}

func (c *Clock) days(cal *calendar.Calendar, zone *time.Location) []ClockDay {
	days, end := []ClockDay{}, c.Due
	if end.IsZero() && len(c.Runs) > 0 {
		end = c.Runs[len(c.Runs)-1].To
	}
	first := c.Start.In(zone)
	for n := range maxExplained {
		from, to := calendar.Midnight(first, n, zone), calendar.Midnight(first, n+1, zone)
		if !from.Before(end) {
			break
		}
		day := ClockDay{Date: from.Format(time.DateOnly), Counted: []Interval{}, Working: cal.Between(from, to) > 0}
		day.Name, day.Exception = cal.Exception(from)
		for _, run := range c.Runs {
			run = run.until(end).until(to)
			if run.From.Before(from) {
				run.From = from
			}
			for start, stop := range cal.Working(run.From, run.To) {
				day.Counted = append(day.Counted, Interval{start, stop})
				day.Seconds += stop.Sub(start).Seconds()
			}
		}
		days = append(days, day)
	}
	return days
}
