package calendar

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"

	"github.com/potok/potok/internal/schedule"
)

const maxHours = 100_000

// ParseDuration reads an amount of working time, such as PT4H30M or 4h30m.
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil {
		period, err := schedule.ParsePeriod(text)
		if err != nil {
			return 0, err
		}
		if period.Months != 0 || period.Days != 0 || hasDays.MatchString(text) {
			return 0, fault.Errorf("%q counts days or months, whose working time differs from one to the next; "+
				`write it in hours, such as "PT16H" for two days of eight hours`, text)
		}
		d = period.Clock
	}
	if d < 0 || d > maxHours*time.Hour {
		return 0, fault.Errorf("%.40q is not between 0 and %d hours", text, maxHours)
	}
	return d, nil
}

// hasDays also finds a fraction of a day, which a period holds as hours.
var hasDays = regexp.MustCompile(`(?i)[1-9][\d.,]*[DW]`)

// Timer falls due after an amount of working time, once or again and again.
type Timer struct {
	Every time.Duration
	// Times is the number of firings, or -1 for no limit.
	Times    int
	Calendar *Calendar
}

// First returns when a timer that is set now is due.
func (t Timer) First(now time.Time) (time.Time, bool) { return t.Next(0, now, now) }

// Next returns the due time that follows a number of firings. Those that were missed are not made up.
func (t Timer) Next(fired int, lastDue, now time.Time) (time.Time, bool) {
	if t.Times >= 0 && fired >= t.Times {
		return time.Time{}, false
	}
	late := t.Calendar.Between(lastDue, now)
	return t.Calendar.Due(later(lastDue, now), t.Every-late%max(t.Every, 1))
}

var cycleSyntax = regexp.MustCompile(`(?i)^\s*R(\d{0,9})/([^/]+)$`)

// ParseTimer reads a duration or, with cycle, a cycle such as R3/PT2H or R/PT2H.
func ParseTimer(text string, cycle bool) (Timer, error) {
	if !cycle {
		after, err := ParseDuration(text)
		return Timer{Every: after, Times: 1}, err
	}
	m := cycleSyntax.FindStringSubmatch(text)
	if m == nil {
		return Timer{}, fault.Errorf(`%.80q cannot count working hours; write a cycle with no dates, such as "R3/PT2H"`,
			text)
	}
	every, err := ParseDuration(m[2])
	if err == nil && every < time.Millisecond {
		err = fault.Errorf("cycle %q has no time between its firings", text)
	}
	times, unlimited := strconv.Atoi(m[1])
	if unlimited != nil {
		times = -1
	}
	return Timer{Every: every, Times: times}, err
}
