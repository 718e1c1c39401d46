package java

import (
	"slices"
	"strconv"
	"time"

	"github.com/potok/potok/internal/schedule"
)

// field is a part of a DateTime that can be read and set.
type field struct {
	name     string
	get      func(time.Time) int
	unit     schedule.Period
	min, max int // over all dates
}

func millisOfDay(t time.Time) int {
	return ((t.Hour()*60+t.Minute())*60+t.Second())*1000 + t.Nanosecond()/1e6
}

var (
	aYear, aMonth   = schedule.Period{Months: 12}, schedule.Period{Months: 1}
	aWeek, aDay     = schedule.Period{Days: 7}, schedule.Period{Days: 1}
	anHour, aMinute = schedule.Period{Clock: time.Hour}, schedule.Period{Clock: time.Minute}
	aSecond, aMilli = schedule.Period{Clock: time.Second}, schedule.Period{Clock: time.Millisecond}
	aCentury        = schedule.Period{Months: 1200}

	year      = field{"Year", time.Time.Year, aYear, 0, 9999}
	month     = field{"MonthOfYear", func(t time.Time) int { return int(t.Month()) }, aMonth, 1, 12}
	day       = field{"DayOfMonth", time.Time.Day, aDay, 1, 31}
	hour      = field{"HourOfDay", time.Time.Hour, anHour, 0, 23}
	minute    = field{"MinuteOfHour", time.Time.Minute, aMinute, 0, 59}
	second    = field{"SecondOfMinute", time.Time.Second, aSecond, 0, 59}
	milli     = field{"MillisOfSecond", func(t time.Time) int { return t.Nanosecond() / 1e6 }, aMilli, 0, 999}
	dayOfWeek = field{"DayOfWeek", func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }, aDay, 1, 7}
	week      = field{"WeekOfWeekyear", func(t time.Time) int { _, w := t.ISOWeek(); return w }, aWeek, 1, 53}

	fields = []field{
		year, month, day, hour, minute, second, milli, dayOfWeek, week,
		{"DayOfYear", time.Time.YearDay, aDay, 1, 366},
		{"YearOfEra", time.Time.Year, aYear, 1, 9999},
		{"YearOfCentury", func(t time.Time) int { return t.Year() % 100 }, aYear, 0, 99},
		{"CenturyOfEra", func(t time.Time) int { return t.Year() / 100 }, aCentury, 0, 99},
		{"MinuteOfDay", func(t time.Time) int { return millisOfDay(t) / 60_000 }, aMinute, 0, 1439},
		{"SecondOfDay", func(t time.Time) int { return millisOfDay(t) / 1000 }, aSecond, 0, 86_399},
		{"MillisOfDay", millisOfDay, aMilli, 0, 86_399_999},
	}
)

func fieldNamed(name string) (*field, bool) {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
		return &fields[i], true
	}
	return nil, false
}

// wallOf returns the time whose UTC fields are those that t has in its zone.
func wallOf(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
}

// with sets fields to the arguments in turn, on the wall clock.
func (c call) with(t time.Time, fields ...field) DateTime {
	wall := wallOf(t)
	for i, f := range fields {
		if wall = f.unit.Add(wall, int64(c.int(i)-f.get(wall))); f.get(wall) != c.int(i) {
			Failf("%s(): %d is out of range for %s", c.name, c.int(i), f.name)
		}
	}
	return DateTime{inRange(schedule.InZone(wall, t.Location()))}
}

// dateProperty is Joda-Time's DateTime.Property, as dayOfMonth() returns it.
type dateProperty struct {
	*field
	time time.Time
}

func (p dateProperty) value() int { return p.get(p.time) }

// maximum is the largest value that the field has in this month or year.
func (p dateProperty) maximum() int {
	wall, n := wallOf(p.time), p.max
	for p.get(p.unit.Add(wall, int64(n-p.value()))) != n {
		n--
	}
	return n
}

func (c call) withValue(p dateProperty, n int) DateTime {
	c.args = []any{int64(n)}
	return c.with(p.time, *p.field)
}

// floor clears all that is smaller than the field.
func (p dateProperty) floor() time.Time {
	wall := wallOf(p.time)
	midnight := wall.Truncate(24 * time.Hour)
	switch p.unit {
	case aCentury:
		wall = time.Date(wall.Year()/100*100, 1, 1, 0, 0, 0, 0, time.UTC)
	case aYear:
		wall = midnight.AddDate(0, 0, 1-wall.YearDay())
	case aMonth:
		wall = midnight.AddDate(0, 0, 1-wall.Day())
	case aWeek:
		wall = midnight.AddDate(0, 0, 1-dayOfWeek.get(wall))
	case aDay:
		wall = midnight
	default:
		return p.time.Add(wall.Truncate(p.unit.Clock).Sub(wall))
	}
	return schedule.InZone(wall, p.time.Location())
}

func (p dateProperty) ceiling() time.Time {
	if floor := p.floor(); !floor.Equal(p.time) {
		return inRange(p.unit.Add(floor, 1))
	}
	return p.time
}

// nearest rounds to the closer of floor and ceiling.
func (p dateProperty) nearest(upAtHalf bool) DateTime {
	down, up := p.time.Sub(p.floor()), p.ceiling().Sub(p.time)
	if up < down || up == down && upAtHalf {
		return DateTime{p.ceiling()}
	}
	return DateTime{p.floor()}
}

// text returns the field's value, with the English names of months and weekdays.
func (p dateProperty) text(monthLayout, weekdayLayout string) string {
	switch p.name {
	case month.name:
		return p.time.Format(monthLayout)
	case dayOfWeek.name:
		return p.time.Format(weekdayLayout)
	}
	return strconv.Itoa(p.value())
}

var propertyMethods = methods[dateProperty]{
	"get/0":                    func(_ call, p dateProperty) any { return int32(p.value()) },
	"getAsString/0":            func(_ call, p dateProperty) any { return strconv.Itoa(p.value()) },
	"getAsText/0":              func(_ call, p dateProperty) any { return p.text("January", "Monday") },
	"getAsShortText/0":         func(_ call, p dateProperty) any { return p.text("Jan", "Mon") },
	"getDateTime/0":            func(_ call, p dateProperty) any { return DateTime{p.time} },
	"getMinimumValue/0":        func(_ call, p dateProperty) any { return int32(p.min) },
	"getMaximumValue/0":        func(_ call, p dateProperty) any { return int32(p.maximum()) },
	"getMinimumValueOverall/0": func(_ call, p dateProperty) any { return int32(p.min) },
	"getMaximumValueOverall/0": func(_ call, p dateProperty) any { return int32(p.max) },
	"withMinimumValue/0":       func(c call, p dateProperty) any { return c.withValue(p, p.min) },
	"withMaximumValue/0":       func(c call, p dateProperty) any { return c.withValue(p, p.maximum()) },
	"setCopy/1":                func(c call, p dateProperty) any { return c.withValue(p, c.int(0)) },
	"roundFloorCopy/0":         func(_ call, p dateProperty) any { return DateTime{p.floor()} },
	"roundCeilingCopy/0":       func(_ call, p dateProperty) any { return DateTime{p.ceiling()} },
	"roundHalfFloorCopy/0":     func(_ call, p dateProperty) any { return p.nearest(false) },
	"roundHalfCeilingCopy/0":   func(_ call, p dateProperty) any { return p.nearest(true) },
	"roundHalfEvenCopy/0":      func(_ call, p dateProperty) any { return p.nearest(p.value()%2 == 1) },
	"remainder/0":              func(_ call, p dateProperty) any { return p.time.Sub(p.floor()).Milliseconds() },
	"addToCopy/1": func(c call, p dateProperty) any {
		return DateTime{inRange(p.unit.Add(p.time, int64(c.int(0))))}
	},
	"addWrapFieldToCopy/1": func(c call, p dateProperty) any {
		span := p.maximum() - p.min + 1
		return c.withValue(p, p.min+((p.value()-p.min+c.int(0))%span+span)%span)
	},
	"isLeap/0": func(_ call, p dateProperty) any {
		inLeapYear := time.Date(p.time.Year(), 12, 31, 0, 0, 0, 0, time.UTC).YearDay() == 366
		inLeapMonth := inLeapYear && p.time.Month() == time.February
		isLeapDay := inLeapMonth && p.time.Day() == 29
		return p.name == year.name && inLeapYear || p.name == month.name && inLeapMonth ||
			isLeapDay && (p.name == day.name || p.name == "DayOfYear")
	},
}
