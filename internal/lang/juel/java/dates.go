package java

import (
	"cmp"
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
	"clone/0":      func(_ call, t time.Time) any { return t },
	"hashCode/0":   func(_ call, t time.Time) any { return int32(t.UnixMilli() ^ t.UnixMilli()>>32) },

	"toGMTString/0":       func(_ call, t time.Time) any { return t.UTC().Format("2 Jan 2006 15:04:05 GMT") },
	"toLocaleString/0":    func(_ call, t time.Time) any { return t.Format("Jan 2, 2006, 3:04:05 PM") },
	"getTimezoneOffset/0": func(_ call, t time.Time) any { _, seconds := t.Zone(); return int32(-seconds / 60) },
}

func (c call) zone(i int) *time.Location {
	zone, err := schedule.Zone(c.text(i))
	must(err)
	return zone
}

var writtenOffset = regexp.MustCompile(`T.*(Z|[+-]\d\d(:?\d\d)?)$`)

// parse is DateTime.parse, which keeps the offset that the text has.
func (c call) parse(time.Time) any {
	t := c.time(0)
	if offset := writtenOffset.FindStringSubmatch(c.text(0)); offset != nil {
		for _, layout := range []string{"Z07:00", "Z0700", "Z07"} {
			if written, err := time.ParseInLocation(layout, offset[1], time.UTC); err == nil {
				return DateTime{t.In(written.Location())}
			}
		}
	}
	return DateTime{t.In(c.Env.Now().Location())}
}

// atOverlap returns the first or last moment that has t's time on the wall clock.
func atOverlap(t time.Time, direction int) DateTime {
	_, own := t.Zone()
	_, near := t.Add(time.Duration(direction) * 3 * time.Hour).Zone()
	if twin := t.Add(time.Duration(own-near) * time.Second); wallOf(twin).Equal(wallOf(t)) {
		return DateTime{twin}
	}
	return DateTime{t}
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
		"withZone/1": func(c call, t time.Time) any { return DateTime{t.In(c.zone(0))} },
		"withZoneRetainFields/1": func(c call, t time.Time) any {
			return DateTime{schedule.InZone(wallOf(t), c.zone(0))}
		},
		"withDurationAdded/2": func(c call, t time.Time) any {
			return DateTime{inRange(aMilli.Add(t, Long(c.args[0])*int64(c.int(1))))}
		},
		"withEarlierOffsetAtOverlap/0": func(_ call, t time.Time) any { return atOverlap(t, -1) },
		"withLaterOffsetAtOverlap/0":   func(_ call, t time.Time) any { return atOverlap(t, 1) },

		"now/0":             func(c call, _ time.Time) any { return DateTime{c.now()} },
		"now/1":             func(c call, _ time.Time) any { return DateTime{c.now().In(c.zone(0))} },
		"parse/1":           call.parse,
		"isEqualNow/0":      func(c call, t time.Time) any { return t.Equal(c.now()) },
		"toInstant/0":       dateMethods["toInstant/0"],
		"toLocalDateTime/0": func(_ call, t time.Time) any { return t.Format("2006-01-02T15:04:05.000") },
		"getZone/0":         func(_ call, t time.Time) any { return cmp.Or(t.Location().String(), t.Format("-07:00")) },
		"getEra/0":          func(_ call, t time.Time) any { return int32(min(t.Year(), 1)) },
		"getWeekyear/0":     func(_ call, t time.Time) any { year, _ := t.ISOWeek(); return int32(year) },
	}
	m["toDateTimeISO/0"], m["toDateTime/1"] = m["toDateTime/0"], m["withZone/1"]
	m["toDateMidnight/0"] = m["withTimeAtStartOfDay/0"]
	for name, unit := range map[string]schedule.Period{
		"Years": aYear, "Months": aMonth, "Weeks": aWeek, "Days": aDay,
		"Hours": anHour, "Minutes": aMinute, "Seconds": aSecond, "Millis": aMilli,
	} {
		m["plus"+name+"/1"] = func(c call, t time.Time) any { return DateTime{inRange(unit.Add(t, int64(c.int(0))))} }
		m["minus"+name+"/1"] = func(c call, t time.Time) any { return DateTime{inRange(unit.Add(t, -int64(c.int(0))))} }
	}
	for _, f := range fields {
		property := strings.ToLower(f.name[:1]) + f.name[1:]
		m[property+"/0"] = func(_ call, t time.Time) any { return dateProperty{&f, t} }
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
		'h': (t.Hour()+11)%12 + 1, 'm': t.Minute(), 's': t.Second(), 'S': milli.get(t), 'e': dayOfWeek.get(t),
		'w': week.get(t),
	}
	layouts := map[string]string{
		"yy": "06", "YY": "06", "MMM": "Jan", "MMMM": "January", "E": "Mon", "EE": "Mon", "EEE": "Mon",
		"EEEE": "Monday",
		"a":    "PM", "aa": "PM", "Z": "-0700", "ZZ": "-07:00", "z": "MST", "zzz": "MST", "X": "Z07", "XX": "Z0700",
		"XXX": "Z07:00",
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
