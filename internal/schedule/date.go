package schedule

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/potok/potok/internal/fault"
)

var (
	// dateSyntax splits a date from its time, its offset and its zone, which
	// java.time writes as [Europe/Berlin] and FEEL as @Europe/Berlin.
	dateSyntax = regexp.MustCompile(`^\+?(\d{4})(-\d\d?(?:-\d\d?)?|-\d{3}|-W\d\d?(?:-\d)?|\d{4})(?:[Tt ]([\d:.,]*))?` +
		`([Zz]|[-+]\d\d(?::?\d\d){0,2})?(?:\[(.+)\]|@(.+))?$`)
	clockSyntax = regexp.MustCompile(`^(?:(\d\d?)(?:(:\d\d?|\d\d)(:\d\d?|\d\d)?)?(?:[.,](\d+))?)?$`)
)

// ParseDate reads an ISO 8601 date, with or without a time. The result is in
// the zone that the text names, else at its offset, else in zone.
func ParseDate(text string, zone *time.Location) (time.Time, error) {
	if len(text) > MaxText {
		return time.Time{}, errTooLong
	}
	m := dateSyntax.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return time.Time{}, fault.Errorf(`%q is not an ISO 8601 date; write one such as "2030-01-31T09:00:00Z" or `+
			`"2030-01-31T09:00:00[Europe/Berlin]"`, text)
	}
	date, dayExists := dayOfYear(numberIn(m[1]), m[2])
	clock, clockExists := timeOfDay(m[3])
	offset, name := strings.ReplaceAll(m[4], ":", ""), m[5]+m[6]
	east, offsetExists := timeOfDay(strings.TrimLeft(offset, "+-Zz"))
	if !dayExists || !clockExists || !offsetExists {
		return time.Time{}, fault.Errorf(
			"%q is not a day and time that exist; check the order year-month-dayThour:minute:second", text)
	}
	if strings.HasPrefix(offset, "-") {
		east = -east
	}
	switch {
	case name != "":
		var err error
		if zone, err = Zone(name); err != nil {
			return time.Time{}, err
		}
	case offset != "" && east == 0:
		zone = time.UTC
	case offset != "":
		zone = time.FixedZone("", int(east.Seconds()))
	}
	if offset == "" {
		return InZone(date.Add(clock), zone), nil
	}
	return date.Add(clock - east).In(zone), nil
}

// numberIn reads the digits that a pattern has matched, after their separator. No digits are 0.
func numberIn(text string) int {
	n, _ := strconv.Atoi(strings.TrimLeft(text, ":-W"))
	return n
}

// dayOfYear reads what follows the year: "-01-31", "-01", "0131", the day "-031" or the week "-W05-4".
func dayOfYear(year int, text string) (date time.Time, exists bool) {
	first, second, _ := strings.Cut(text[1:], "-")
	if text[0] != '-' {
		first, second = text[:2], text[2:]
	}
	n, dayNumber := numberIn(first), 1
	if second != "" {
		dayNumber = numberIn(second)
	}
	switch {
	case first[0] == 'W':
		fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC) // always in week 1
		date = fourth.AddDate(0, 0, 7*(n-1)+dayNumber-1-(int(fourth.Weekday())+6)%7)
		weekYear, week := date.ISOWeek()
		return date, weekYear == year && week == n
	case len(first) == 3:
		date = time.Date(year, time.January, n, 0, 0, 0, 0, time.UTC)
		return date, date.Year() == year
	}
	date = time.Date(year, time.Month(n), dayNumber, 0, 0, 0, 0, time.UTC)
	return date, int(date.Month()) == n && date.Day() == dayNumber
}

// timeOfDay reads hours, minutes and seconds, of which the last may have a fraction.
func timeOfDay(text string) (clock time.Duration, exists bool) {
	m := clockSyntax.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	var last time.Duration
	for i, unit := range []time.Duration{time.Hour, time.Minute, time.Second} {
		if m[i+1] != "" {
			clock, last = clock+time.Duration(numberIn(m[i+1]))*unit, unit
		}
	}
	billionths := time.Duration(numberIn((m[4] + "000000000")[:9]))
	return clock + billionths*(last/time.Second), numberIn(m[1]) < 24 && numberIn(m[2]) < 60 && numberIn(m[3]) < 60
}

var zones sync.Map // name to *time.Location; loading one reads a file

// Zone returns the time zone of that IANA name, or of an offset such as
// "+02:00" or "GMT+02:00".
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if t, err := time.Parse("Z07:00", strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC")); err == nil {
		_, seconds := t.Zone()
		return time.FixedZone("", seconds), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, fault.Errorf(`%q is not a time zone; write an IANA name such as "Europe/Berlin"`, name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// wallClock returns what a clock in the zone of t shows, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// InZone returns the moment at which clocks in zone show what wall shows in
// UTC. As in java.time, a time that occurs twice is the earlier one, and a
// time that is skipped moves on by the length of the gap.
func InZone(wall time.Time, zone *time.Location) time.Time {
	at := func(near time.Time) time.Time {
		_, offset := near.In(zone).Zone()
		return wall.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	before, after := at(wall.Add(-day)), at(wall.Add(day))
	if !wallClock(before).Equal(wall) && wallClock(after).Equal(wall) {
		return after
	}
	return before
}
