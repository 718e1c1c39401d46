package java

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/potok/potok/internal/schedule"
)

// DateTime is Joda-Time's DateTime, which dateTime() returns.
type DateTime struct{ time.Time }

func (s *Session) now() time.Time { return s.Env.Now().Truncate(time.Millisecond) }

// FromMillis returns the Date that many milliseconds after 1970 began.
func (s *Session) FromMillis(millis int64) time.Time {
	return inRange(time.UnixMilli(millis).In(s.Env.Now().Location()))
}

func inRange(t time.Time) time.Time {
	if t.UTC().Year() < 0 || t.UTC().Year() > 9999 {
		Failf("a date is outside the years 0 to 9999")
	}
	return t
}

func moment(x any) (time.Time, bool) {
	if d, ok := x.(DateTime); ok {
		return d.Time, true
	}
	t, ok := x.(time.Time)
	return t, ok
}

// time coerces an argument. Dates inside lists and maps are stored as text, so text counts.
func (c call) time(i int) time.Time {
	if t, ok := moment(c.args[i]); ok {
		return t
	}
	if text, ok := c.args[i].(string); ok {
		t, err := schedule.ParseDate(text, c.Env.Now().Location())
		must(err)
		return t
	}
	if !IsWhole(c.args[i]) {
		Failf("%s() needs a date, not %s", c.name, TypeName(c.args[i]))
	}
	return c.FromMillis(Long(c.args[i]))
}

var dateMethods = methods[time.Time]{
	"getTime/0":    func(_ call, t time.Time) any { return t.UnixMilli() },
	"getYear/0":    func(_ call, t time.Time) any { return int32(t.Year() - 1900) },
	"getMonth/0":   func(_ call, t time.Time) any { return int32(t.Month() - 1) },
	"getDate/0":    func(_ call, t time.Time) any { return int32(t.Day()) },
	"getDay/0":     func(_ call, t time.Time) any { return int32(t.Weekday()) },
	"getHours/0":   func(_ call, t time.Time) any { return int32(t.Hour()) },
	"getMinutes/0": func(_ call, t time.Time) any { return int32(t.Minute()) },
	"getSeconds/0": func(_ call, t time.Time) any { return int32(t.Second()) },
	"before/1":     func(c call, t time.Time) any { return t.Before(c.time(0)) },
	"after/1":      func(c call, t time.Time) any { return t.After(c.time(0)) },
	"compareTo/1":  func(c call, t time.Time) any { return int32(t.Compare(c.time(0))) },
	"toInstant/0":  func(_ call, t time.Time) any { return DateTime{t.UTC()} },
}

// field is a part of a DateTime that can be read and set.
type field struct {
	name string
	get  func(time.Time) int
	unit schedule.Period
}

var (
	aYear, aMonth   = schedule.Period{Months: 12}, schedule.Period{Months: 1}
	aWeek, aDay     = schedule.Period{Days: 7}, schedule.Period{Days: 1}
	anHour, aMinute = schedule.Period{Clock: time.Hour}, schedule.Period{Clock: time.Minute}
	aSecond, aMilli = schedule.Period{Clock: time.Second}, schedule.Period{Clock: time.Millisecond}

	year      = field{"Year", time.Time.Year, aYear}
	month     = field{"MonthOfYear", func(t time.Time) int { return int(t.Month()) }, aMonth}
	day       = field{"DayOfMonth", time.Time.Day, aDay}
	hour      = field{"HourOfDay", time.Time.Hour, anHour}
	minute    = field{"MinuteOfHour", time.Time.Minute, aMinute}
	second    = field{"SecondOfMinute", time.Time.Second, aSecond}
	milli     = field{"MillisOfSecond", func(t time.Time) int { return t.Nanosecond() / 1e6 }, aMilli}
	dayOfWeek = field{"DayOfWeek", func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }, aDay}
	dayOfYear = field{"DayOfYear", time.Time.YearDay, aDay}
	week      = field{"WeekOfWeekyear", func(t time.Time) int { _, w := t.ISOWeek(); return w }, aWeek}
)

// with sets fields to the arguments in turn, on the wall clock.
func (c call) with(t time.Time, fields ...field) DateTime {
	wall := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
	for i, f := range fields {
		if wall = f.unit.Add(wall, int64(c.int(i)-f.get(wall))); f.get(wall) != c.int(i) {
			Failf("%s(): %d is out of range for %s", c.name, c.int(i), f.name)
		}
	}
	return DateTime{inRange(schedule.InZone(wall, t.Location()))}
}

var dateTimeMethods = func() methods[time.Time] {
	millis := func(_ call, t time.Time) any { return t.UnixMilli() }
	m := methods[time.Time]{
		"toDate/0":       func(c call, t time.Time) any { return c.FromMillis(t.UnixMilli()) },
		"toDateTime/0":   func(_ call, t time.Time) any { return DateTime{t} },
		"toLocalDate/0":  func(_ call, t time.Time) any { return t.Format(time.DateOnly) },
		"toLocalTime/0":  func(_ call, t time.Time) any { return t.Format("15:04:05.000") },
		"toString/1":     func(c call, t time.Time) any { return c.FormatDate(t, c.text(0)) },
		"getMillis/0":    millis,
		"toEpochMilli/0": millis,
		"isBefore/1":     dateMethods["before/1"],
		"isAfter/1":      dateMethods["after/1"],
		"compareTo/1":    dateMethods["compareTo/1"],
		"isEqual/1":      func(c call, t time.Time) any { return t.Equal(c.time(0)) },
		"isBeforeNow/0":  func(c call, t time.Time) any { return t.Before(c.now()) },
		"isAfterNow/0":   func(c call, t time.Time) any { return t.After(c.now()) },
		"plus/1":         func(c call, t time.Time) any { return DateTime{inRange(aMilli.Add(t, Long(c.args[0])))} },
		"minus/1":        func(c call, t time.Time) any { return DateTime{inRange(aMilli.Add(t, -Long(c.args[0])))} },
		"withMillis/1":   func(c call, t time.Time) any { return DateTime{c.time(0).In(t.Location())} },
		"withDate/3":     func(c call, t time.Time) any { return c.with(t, year, month, day) },
		"withTime/4":     func(c call, t time.Time) any { return c.with(t, hour, minute, second, milli) },
		"withTimeAtStartOfDay/0": func(c call, t time.Time) any {
			c.args = make([]any, 4) // null is 0
			return c.with(t, hour, minute, second, milli)
		},
		"withZone/1": func(c call, t time.Time) any {
			zone, err := schedule.Zone(c.text(0))
			must(err)
			return DateTime{t.In(zone)}
		},
	}
	for name, unit := range map[string]schedule.Period{
		"Years": aYear, "Months": aMonth, "Weeks": aWeek, "Days": aDay,
		"Hours": anHour, "Minutes": aMinute, "Seconds": aSecond, "Millis": aMilli,
	} {
		m["plus"+name+"/1"] = func(c call, t time.Time) any { return DateTime{inRange(unit.Add(t, int64(c.int(0))))} }
		m["minus"+name+"/1"] = func(c call, t time.Time) any { return DateTime{inRange(unit.Add(t, -int64(c.int(0))))} }
	}
	for _, f := range []field{year, month, day, hour, minute, second, milli, dayOfWeek, dayOfYear, week} {
		m["get"+f.name+"/0"] = func(_ call, t time.Time) any { return int32(f.get(t)) }
		m["with"+f.name+"/1"] = func(c call, t time.Time) any { return c.with(t, f) }
	}
	return m
}()

var patternPart = regexp.MustCompile(`(?s)'[^']*'|y+|Y+|M+|d+|D+|H+|h+|m+|s+|S+|E+|e+|w+|a+|Z+|z+|X+|.`)

// FormatDate writes t by a pattern of Joda-Time or SimpleDateFormat, in English.
func (s *Session) FormatDate(t time.Time, pattern string) string {
	s.Spend(len(pattern))
	numbers := map[byte]int{
		'y': t.Year(), 'Y': t.Year(), 'M': int(t.Month()), 'd': t.Day(), 'D': t.YearDay(), 'H': t.Hour(),
		'h': (t.Hour()+11)%12 + 1, 'm': t.Minute(), 's': t.Second(), 'S': milli.get(t), 'e': dayOfWeek.get(t), 'w': week.get(t),
	}
	layouts := map[string]string{
		"yy": "06", "YY": "06", "MMM": "Jan", "MMMM": "January", "E": "Mon", "EE": "Mon", "EEE": "Mon", "EEEE": "Monday",
		"a": "PM", "aa": "PM", "Z": "-0700", "ZZ": "-07:00", "z": "MST", "zzz": "MST", "X": "Z07", "XX": "Z0700", "XXX": "Z07:00",
	}
	return patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
		n, numeric := numbers[part[0]]
		switch {
		case layouts[part] != "":
			return t.Format(layouts[part])
		case numeric:
			return fmt.Sprintf("%0*d", len(part), n)
		case part == "''":
			return "'"
		case part[0] == '\'':
			return strings.Trim(part, "'")
		case part[0]|0x20 >= 'a' && part[0]|0x20 <= 'z':
			Failf("date pattern %.40q: %q is not supported; put literal letters in single quotes", pattern, part)
		}
		return part
	})
}
