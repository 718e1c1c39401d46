package feel

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // named zones work on hosts without a zone database
)

const (
	maxYear       = 999_999_999
	maxOffset     = 18 * 3600
	secondsPerDay = 24 * 3600
)

// Moment is a date, a time, or a date and time.
type Moment struct {
	// t is in UTC if there is no zone. A date is at midnight, and a time is on
	// the day that clockOf gives it.
	t    time.Time
	kind Kind
	zone zoning
}

type zoning uint8

const (
	zoneNone zoning = iota
	zoneOffset
	zoneNamed
	// zoneEngine is the offset of a Java date, which is an instant that models
	// also compare with local times.
	zoneEngine
)

// withOffset returns t as a date and time with an offset.
func withOffset(t time.Time) Moment {
	_, offset := t.Zone()
	return Moment{t.In(time.FixedZone("", offset)), KindDateTime, zoneOffset}
}

// JavaDate returns t as a date and time that compares with local ones too.
func JavaDate(t time.Time) Moment { return Moment{t, KindDateTime, zoneEngine} }

// Instant returns the moment as a time, reading one without a zone in local.
func (m Moment) Instant(local *time.Location) time.Time {
	if m.zone != zoneNone {
		return m.t
	}
	return atClock(m.t, m.t, local)
}

func atClock(day, clock time.Time, loc *time.Location) time.Time {
	y, mo, d := day.Date()
	h, mi, s := clock.Clock()
	return time.Date(y, mo, d, h, mi, s, clock.Nanosecond(), loc)
}

func dateOf(t time.Time) Moment { return Moment{t: atClock(t, time.Time{}, time.UTC), kind: KindDate} }

// clockDay is the day on which times are compared. It fixes the offset of a
// time in a named zone.
var clockDay = time.Date(2025, 1, 15, 0, 0, 0, 0, time.UTC)

func clockOf(t time.Time, zone zoning) Moment {
	return Moment{atClock(clockDay, t, t.Location()), KindTime, zone}
}

func combine(date, clock Moment) Moment {
	return Moment{atClock(date.t, clock.t, clock.t.Location()), KindDateTime, clock.zone}
}

// midnight converts a date to a date and time, which DMN puts in UTC.
func (m Moment) midnight() Moment { return Moment{m.t, KindDateTime, zoneOffset} }

func newDate(year, month, day int64) (Moment, bool) {
	if year < -maxYear || year > maxYear || month < 1 || month > 12 || day < 1 || day > 31 {
		return Moment{}, false
	}
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	return Moment{t: t, kind: KindDate}, t.Day() == int(day)
}

func newClock(hour, minute, second, nanos int64, loc *time.Location, zone zoning) (Moment, bool) {
	t := time.Date(0, 1, 1, int(hour), int(minute), int(second), int(nanos), time.UTC)
	ok := min(hour, minute, second, nanos) >= 0 && hour < 24 && minute < 60 && second < 60
	return Moment{atClock(clockDay, t, loc), KindTime, zone}, ok
}

var (
	datePattern   = regexp.MustCompile(`^(-?(?:\d{4}|[1-9]\d{4,8}))-(\d\d)-(\d\d)$`)
	clockPattern  = regexp.MustCompile(`^(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?([Zz]|[+-][\d:]+)?(?:@(.+)|\[(.+)\])?$`)
	offsetPattern = regexp.MustCompile(`^(GMT|UTC)?([+-])(\d\d):?([0-5]\d)(?::([0-5]\d))?$`)
)

// digits reads what a pattern has matched as a number, or as nothing.
func digits(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}

func nanosOf(fraction string) int64 { return digits((fraction + "000000000")[:9]) }

func parseDate(s string) (Moment, bool) {
	g := datePattern.FindStringSubmatch(s)
	if g == nil {
		return Moment{}, false
	}
	return newDate(digits(g[1]), digits(g[2]), digits(g[3]))
}

// parseClock reads a time of day and puts it on a date. Camunda also takes
// Java's forms: no seconds, "+0100", and an offset beside a zone.
func parseClock(s string, date Moment, mode Mode) (Moment, bool) {
	g := clockPattern.FindStringSubmatch(s)
	if g == nil {
		return Moment{}, false
	}
	offset, name := g[5], g[6]+g[7]
	if mode == Standard && (g[3] == "" || g[7] != "" || offset != "" && name != "" || len(offset) == len("+0100")) {
		return Moment{}, false
	}
	hour, minute, second, nanos := digits(g[1]), digits(g[2]), digits(g[3]), nanosOf(g[4])
	if hour == 24 && minute+second+nanos == 0 {
		hour, date.t = 0, date.t.AddDate(0, 0, 1)
	}
	if mode == Standard && offsetPattern.MatchString(name) {
		return Moment{}, false
	}
	loc, zone, ok := time.UTC, zoneNone, true
	if offset != "" {
		loc, zone, ok = parseZone(offset)
	} else if name != "" {
		loc, zone, ok = parseZone(name)
	}
	if !ok {
		return Moment{}, false
	}
	clock, ok := newClock(hour, minute, second, nanos, loc, zone)
	m := combine(date, clock)
	if ok && offset != "" && name != "" {
		return m.in(name)
	}
	return m, ok
}

func parseTime(s string, mode Mode) (Moment, bool) {
	m, ok := parseClock(strings.TrimPrefix(s, "T"), dateOf(clockDay), mode)
	return clockOf(m.t, m.zone), ok
}

func parseDateTime(s string, mode Mode) (Moment, bool) {
	day, clock, hasClock := strings.Cut(s, "T")
	date, ok := parseDate(day)
	if !ok || !hasClock {
		return Moment{t: date.t, kind: KindDateTime}, ok
	}
	return parseClock(clock, date, mode)
}

// in returns the same instant in another zone.
func (m Moment) in(name string) (Moment, bool) {
	loc, zone, ok := parseZone(name)
	if !ok {
		return m, false
	}
	return Moment{m.Instant(loc).In(loc), m.kind, zone}, true
}

var (
	zones       sync.Map // of *time.Location, by name
	zonePattern = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)
)

func parseZone(s string) (*time.Location, zoning, bool) {
	if s == "Z" || s == "z" {
		return time.UTC, zoneOffset, true
	}
	if g := offsetPattern.FindStringSubmatch(s); g != nil {
		seconds := int(digits(g[3])*3600 + digits(g[4])*60 + digits(g[5]))
		ok := seconds <= maxOffset
		if g[2] == "-" {
			seconds = -seconds
		}
		if g[1] != "" {
			return time.FixedZone(s, seconds), zoneNamed, ok
		}
		return time.FixedZone("", seconds), zoneOffset, ok
	}
	if loc, ok := zones.Load(s); ok {
		return loc.(*time.Location), zoneNamed, true
	}
	if s == "Local" || !zonePattern.MatchString(s) {
		return nil, zoneNone, false
	}
	loc, err := time.LoadLocation(s)
	if err != nil {
		return nil, zoneNone, false
	}
	zones.Store(s, loc)
	return loc, zoneNamed, true
}

// ParseTemporal reads text as a value of a temporal kind. With KindAny the
// text decides, as in an @ literal.
func ParseTemporal(s string, kind Kind, mode Mode) (Value, bool) {
	if len(s) > 200 {
		return nil, false
	}
	var v Value
	ok := false
	switch kind {
	case KindDate:
		v, ok = parseDate(s)
	case KindTime:
		v, ok = parseTime(s, mode)
	case KindDateTime:
		v, ok = parseDateTime(s, mode)
	case KindMonths:
		v, ok = parseMonths(s, mode)
	case KindDuration:
		v, ok = parseDuration(s, mode)
	case KindAny:
		for k := KindDate; k <= KindDuration && !ok; k++ {
			v, ok = ParseTemporal(s, k, mode)
		}
	}
	if !ok {
		return nil, false
	}
	return v, true
}

// String returns FEEL's notation, which has "@" before a named zone.
func (m Moment) String() string {
	switch m.zone {
	case zoneOffset, zoneEngine:
		return m.wall() + m.offset()
	case zoneNamed:
		return m.wall() + "@" + m.t.Location().String()
	}
	return m.wall()
}

// iso returns ISO 8601, with a named zone in brackets as in RFC 9557.
func (m Moment) iso() string {
	if m.zone == zoneNamed && m.kind == KindDateTime {
		return m.wall() + m.offset() + "[" + m.t.Location().String() + "]"
	}
	return m.String()
}

func (m Moment) wall() string {
	switch m.kind {
	case KindDate:
		return m.t.Format(time.DateOnly)
	case KindTime:
		return m.t.Format("15:04:05.999999999")
	}
	return m.t.Format("2006-01-02T15:04:05.999999999")
}

func (m Moment) offset() string {
	_, seconds := m.t.Zone()
	if seconds%60 == 0 {
		return m.t.Format("Z07:00")
	}
	sign := '+'
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	return fmt.Sprintf("%c%02d:%02d:%02d", sign, seconds/3600, seconds/60%60, seconds%60)
}

func (m Moment) property(name string, mode Mode) (Value, bool) {
	hasDate, hasClock := m.kind != KindTime, m.kind != KindDate
	switch name {
	case "year":
		return Int(m.t.Year()), hasDate
	case "month":
		return Int(m.t.Month()), hasDate
	case "day":
		return Int(m.t.Day()), hasDate
	case "weekday":
		return Int((m.t.Weekday()+6)%7 + 1), hasDate
	case "hour":
		return Int(m.t.Hour()), hasClock
	case "minute":
		return Int(m.t.Minute()), hasClock
	case "second":
		return Duration{int64(m.t.Second()), pick(mode == Standard, int64(m.t.Nanosecond()), 0)}.number(), hasClock
	case "time offset":
		_, seconds := m.t.Zone()
		return Duration{seconds: int64(seconds)}, m.zone != zoneNone
	case "timezone":
		return m.t.Location().String(), m.zone == zoneNamed
	}
	return nil, false
}

// plusMonths keeps the day, or takes the last of a shorter month.
func (m Moment) plusMonths(n Months) Moment {
	first := time.Date(m.t.Year()+int(n/12), m.t.Month()+time.Month(n%12), 1, 0, 0, 0, 0, time.UTC)
	day := min(m.t.Day(), first.AddDate(0, 1, -1).Day())
	m.t = atClock(first.AddDate(0, 0, day-1), m.t, m.t.Location())
	return m
}

func (m Moment) plus(d Duration) Moment {
	if m.kind == KindTime {
		d.seconds %= secondsPerDay
	}
	m.t = time.Unix(m.t.Unix()+d.seconds, int64(m.t.Nanosecond())+d.nanos).In(m.t.Location())
	switch m.kind {
	case KindDate:
		return dateOf(m.t)
	case KindTime:
		return clockOf(m.t, m.zone)
	}
	return m
}

func (m Moment) minus(o Moment) Duration {
	return newDuration(m.t.Unix()-o.t.Unix(), int64(m.t.Nanosecond()-o.t.Nanosecond()))
}

// monthsUntil counts whole months between the dates of two moments.
func (m Moment) monthsUntil(o Moment) Months {
	n := Months((o.t.Year()-m.t.Year())*12 + int(o.t.Month()-m.t.Month()))
	if n > 0 && o.t.Day() < m.t.Day() {
		n--
	} else if n < 0 && o.t.Day() > m.t.Day() {
		n++
	}
	return n
}
