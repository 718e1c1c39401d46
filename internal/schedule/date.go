package schedule

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
)

// dateSyntax splits a date from its time, its offset and its zone, which
// java.time writes as [Europe/Berlin] and FEEL as @Europe/Berlin.
var dateSyntax = regexp.MustCompile(`^(\d{4}(?:-\d\d){1,2}|\d{8})(?:[Tt ]([\d:.,]+))?([Zz]|[-+]\d\d(?::?\d\d)?)?(?:\[(.+)\]|@(.+))?$`)

// ParseDate reads an ISO 8601 date, with or without a time. The result is in
// the zone that the text names, else at its offset, else in zone.
func ParseDate(text string, zone *time.Location) (time.Time, error) {
	if len(text) > MaxText {
		return time.Time{}, errTooLong
	}
	m := dateSyntax.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return time.Time{}, fmt.Errorf(`%q is not an ISO 8601 date; write one such as "2030-01-31T09:00:00Z" or "2030-01-31T09:00:00[Europe/Berlin]"`, text)
	}
	date, clock := strings.ReplaceAll(m[1], "-", ""), strings.ReplaceAll(m[2], ":", "")
	offset, name := strings.ToUpper(strings.ReplaceAll(m[3], ":", "")), m[4]+m[5]
	date += "01"[:8-len(date)]
	if len(clock)%2 == 0 {
		clock += "000000"[min(6, len(clock)):]
	}
	if offset == "Z" {
		offset = "+00"
	}
	t, err := time.Parse("20060102T150405-0700", date+"T"+clock+offset+"+0000"[len(offset):])
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not a day and time that exist; check the order year-month-dayThour:minute:second", text)
	}
	_, seconds := t.Zone()
	switch {
	case name != "":
		if zone, err = Zone(name); err != nil {
			return time.Time{}, err
		}
	case offset != "" && seconds == 0:
		zone = time.UTC
	case offset != "":
		zone = time.FixedZone("", seconds) // time.Parse would pick the host's zone if it matched
	}
	if offset == "" {
		return InZone(t.UTC(), zone), nil
	}
	return t.In(zone), nil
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
		return nil, fmt.Errorf(`%q is not a time zone; write an IANA name such as "Europe/Berlin"`, name)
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
