package sla

import (
	"slices"
	"time"
)

// Interval is a span of time.
type Interval struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to,omitzero" doc:"Absent while it lasts."`
}

// Lasts reports whether the interval has no end yet.
func (i Interval) Lasts() bool { return i.To.IsZero() }

func (i Interval) equal(other Interval) bool { return i.From.Equal(other.From) && i.To.Equal(other.To) }

// until returns the part of the interval before a moment, which is empty if it begins later.
func (i Interval) until(end time.Time) Interval {
	if i.Lasts() || i.To.After(end) {
		i.To = end
	}
	if i.To.Before(i.From) {
		i.To = i.From
	}
	return i
}

func lasting(all []Interval) bool { return len(all) > 0 && all[len(all)-1].Lasts() }

// toggle begins or ends the last of some intervals.
func toggle(all []Interval, on bool, at time.Time) []Interval {
	switch {
	case on && !lasting(all):
		return append(all, Interval{From: at})
	case !on && lasting(all):
		all[len(all)-1] = all[len(all)-1].until(at)
	}
	return all
}

// Union sorts intervals, joins those that touch, and drops empty ones.
func Union(all []Interval) (joined []Interval) {
	for _, i := range slices.SortedFunc(slices.Values(all), func(a, b Interval) int { return a.From.Compare(b.From) }) {
		last := len(joined) - 1
		switch {
		case !i.Lasts() && !i.To.After(i.From), lasting(joined):
		case last < 0 || i.From.After(joined[last].To):
			joined = append(joined, i)
		case i.Lasts() || i.To.After(joined[last].To):
			joined[last].To = i.To
		}
	}
	return joined
}

// without returns the parts of an interval that none of the gaps covers.
func (i Interval) without(gaps []Interval) (parts []Interval) {
	for _, gap := range Union(gaps) {
		if !gap.Lasts() && !gap.To.After(i.From) {
			continue
		}
		parts = append(parts, i.until(gap.From))
		if gap.Lasts() || !i.Lasts() && !gap.To.Before(i.To) {
			return Union(parts)
		}
		i.From = gap.To
	}
	return Union(append(parts, i))
}
