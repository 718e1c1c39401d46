// Package calendar counts working time. A moment is working time if the clocks of the calendar's zone then show a
// time within the hours of that date, so an hour that occurs twice counts twice, and a skipped one not at all.
package calendar

import (
	"iter"
	"time"
)

const (
	day = 24 * time.Hour
	// horizon is how far ahead a due time is looked for.
	horizon = 100 * 365 * day
)

// shift is a part of a day, as times since midnight on the wall clock.
type shift struct{ from, to time.Duration }

// Calendar is checked working hours. Nil works around the clock. It is safe for concurrent use.
type Calendar struct {
	zone *time.Location
	week [7][]shift
	// days and names are by the Unix time of the date's midnight in UTC.
	days  map[int64][]shift
	names map[int64]string
}

// Zone returns the calendar's time zone, which is nil for a nil calendar.
func (c *Calendar) Zone() *time.Location {
	if c == nil {
		return nil
	}
	return c.zone
}

// Exception reports whether the date that t shows has hours of its own, and under which name.
func (c *Calendar) Exception(t time.Time) (name string, is bool) {
	if c == nil {
		return "", false
	}
	date := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC).Unix()
	_, is = c.days[date]
	return c.names[date], is
}

func (c *Calendar) shifts(date time.Time) []shift {
	if own, ok := c.days[date.Unix()]; ok {
		return own
	}
	return c.week[date.Weekday()]
}

// Working yields the start and the end of each stretch of working time between two moments, in order.
func (c *Calendar) Working(from, to time.Time) iter.Seq2[time.Time, time.Time] {
	return func(yield func(time.Time, time.Time) bool) {
		if c == nil {
			if from.Before(to) {
				yield(from.UTC(), to.UTC())
			}
			return
		}
		for at := from; at.Before(to); {
			// Until the clocks next change, the wall clock is UTC plus a fixed offset.
			local, until := at.In(c.zone), to
			if _, change := local.ZoneBounds(); change.After(at) {
				until = earlier(to, change)
			} else if !change.IsZero() {
				// Beyond its table of changes, Go ends each year's last period after 365 days, in a leap year too.
				until = earlier(to, at.Truncate(day).Add(day))
			}
			_, seconds := local.Zone()
			offset := time.Duration(seconds) * time.Second
			first, last := at.UTC().Add(offset), until.UTC().Add(offset)
			for date := first.Truncate(day); date.Before(last); date = date.Add(day) {
				for _, s := range c.shifts(date) {
					start, end := later(date.Add(s.from), first), earlier(date.Add(s.to), last)
					if start.Before(end) && !yield(start.Add(-offset), end.Add(-offset)) {
						return
					}
				}
			}
			at = until
		}
	}
}

// Between returns the working time from one moment to a later one.
func (c *Calendar) Between(from, to time.Time) (worked time.Duration) {
	for start, end := range c.Working(from, to) {
		worked += end.Sub(start)
	}
	return worked
}

// Due returns the earliest moment at which that much working time has passed.
// It returns false if that is more than a hundred years away.
func (c *Calendar) Due(from time.Time, after time.Duration) (time.Time, bool) {
	if after <= 0 {
		return from.UTC(), true
	}
	for start, end := range c.Working(from, from.Add(horizon)) {
		if after <= end.Sub(start) {
			return start.Add(after), true
		}
		after -= end.Sub(start)
	}
	return time.Time{}, false
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
