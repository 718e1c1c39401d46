package sla

import (
	"cmp"
	"time"

	"github.com/potok/potok/internal/calendar"
)

// Clock times one target of a ticket. Its JSON is a stored format.
type Clock struct {
	Target Target    `json:"target"`
	Start  time.Time `json:"start"`
	Stop   time.Time `json:"stop,omitzero"`
	Ending Ending    `json:"ending,omitempty"`
	// Runs are the intervals in which it ran. All that follows derives from them.
	Runs []Interval `json:"runs,omitempty"`

	Policy   string `json:"policy,omitempty"`
	Calendar string `json:"calendar,omitempty"`
	// Allowed is 0 if there is no target.
	Allowed    time.Duration `json:"allowed,omitempty"`
	WarnBefore time.Duration `json:"warnBefore,omitempty"`
	// Settled says that it was measured after it stopped.
	Settled bool `json:"settled,omitempty"`

	// Used is the working time of the runs that have ended.
	Used time.Duration `json:"used,omitempty"`
	// Due and WarnAt are zero if the clock rested or stopped before them.
	Due    time.Time `json:"due,omitzero"`
	WarnAt time.Time `json:"warnAt,omitzero"`
	// Warned and Breached say that the alarm has been raised.
	Warned   bool `json:"warned,omitempty"`
	Breached bool `json:"breached,omitempty"`
}

func (c *Clock) stopped() bool { return c.Ending != "" }

func (c *Clock) stop(at time.Time, how Ending) {
	c.Stop, c.Ending = Interval{From: c.Start}.until(at).To, how
}

func (c *Clock) resume() { c.Stop, c.Ending, c.Settled = time.Time{}, "", false }

// Missed reports whether the clock has run past its due time.
func (c *Clock) Missed(now time.Time) bool { return !c.Due.IsZero() && !c.Due.After(now) }

// Met reports whether the clock was stopped in time, other than by a cancellation.
func (c *Clock) Met() bool {
	return c.Allowed > 0 && c.Due.IsZero() && (c.Ending == Answered || c.Ending == Resolved)
}

func (c *Clock) measure(cal *calendar.Calendar) {
	c.Used, c.Due, c.WarnAt = 0, time.Time{}, time.Time{}
	for _, run := range c.Runs {
		if c.Allowed > 0 {
			c.Due = cmp.Or(c.Due, run.reaches(cal, c.Allowed-c.Used))
			c.WarnAt = cmp.Or(c.WarnAt, run.reaches(cal, c.Allowed-c.WarnBefore-c.Used))
		}
		if !run.Lasts() {
			c.Used += cal.Between(run.From, run.To)
		}
	}
}

// reaches returns when that much working time has passed, or zero if the interval ends by then.
func (i Interval) reaches(cal *calendar.Calendar, left time.Duration) time.Time {
	if at, ok := cal.Due(i.From, left); ok && (i.Lasts() || at.Before(i.To)) {
		return at.Truncate(time.Millisecond)
	}
	return time.Time{}
}
