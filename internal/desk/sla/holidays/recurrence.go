package holidays

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"
)

// recurrence is a yearly RRULE. Holidays have no other.
type recurrence struct {
	start, until                 time.Time
	interval, count              int
	months, monthDays, positions []int
	weekdays                     []nthWeekday
}

// nthWeekday counts from the end if nth is negative. With 0, it is each such day.
type nthWeekday struct {
	nth     int
	weekday time.Weekday
}

const maxRule = 300 // bytes

func parseRecurrence(text string, start time.Time) (recurrence, error) {
	r, yearly := recurrence{start: start, interval: 1}, false
	unknown := fault.Errorf("it repeats by %.80q; only yearly rules by month, day and weekday can be read", text)
	if len(text) > maxRule {
		return r, unknown
	}
	for part := range strings.SplitSeq(strings.ToUpper(strings.TrimSuffix(text, ";")), ";") {
		var err error
		switch name, value, _ := strings.Cut(part, "="); name {
		case "FREQ":
			yearly = value == "YEARLY"
		case "INTERVAL":
			r.interval, err = strconv.Atoi(value)
		case "COUNT":
			r.count, err = strconv.Atoi(value)
		case "UNTIL":
			r.until, err = moment(value)
		case "BYMONTH":
			r.months, err = eachOf(value, strconv.Atoi)
		case "BYMONTHDAY":
			r.monthDays, err = eachOf(value, strconv.Atoi)
		case "BYSETPOS":
			r.positions, err = eachOf(value, strconv.Atoi)
		case "BYDAY":
			r.weekdays, err = eachOf(value, parseWeekday)
		case "WKST":
		default:
			err = unknown
		}
		if err != nil {
			return r, unknown
		}
	}
	if !yearly || r.interval < 1 || r.interval > 1000 {
		return r, unknown
	}
	if r.monthDays == nil && r.weekdays == nil {
		r.monthDays = []int{start.Day()}
		if r.months == nil {
			r.months = []int{int(start.Month())}
		}
	}
	return r, nil
}

func eachOf[T any](list string, parse func(string) (T, error)) (all []T, err error) {
	for text := range strings.SplitSeq(list, ",") {
		item, err := parse(text)
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func parseWeekday(text string) (d nthWeekday, err error) {
	for i, name := range []string{"SU", "MO", "TU", "WE", "TH", "FR", "SA"} {
		if number, ok := strings.CutSuffix(text, name); ok {
			if number != "" {
				d.nth, err = strconv.Atoi(number)
			}
			return nthWeekday{d.nth, time.Weekday(i)}, err
		}
	}
	return d, fault.Errorf("%q is no weekday", text)
}

// days returns the occurrences up to the end of the years. It may leave out those long before them.
func (r recurrence) days(years Years) (all []time.Time) {
	for year := r.start.Year(); year <= years.Last; year += r.interval {
		if r.count == 0 && year < years.First-1 {
			continue
		}
		for _, date := range r.within(year) {
			if !r.until.IsZero() && date.After(r.until) || r.count > 0 && len(all) == r.count {
				return all
			}
			if !date.Before(r.start) {
				all = append(all, date)
			}
		}
	}
	return all
}

func (r recurrence) within(year int) (chosen []time.Time) {
	var matching []time.Time
	yearLength := time.Date(year, 12, 31, 0, 0, 0, 0, time.UTC).YearDay()
	for month := 1; month <= 12; month++ {
		if r.months != nil && !slices.Contains(r.months, month) {
			continue
		}
		monthLength := time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
		for number := 1; number <= monthLength; number++ {
			date := time.Date(year, time.Month(month), number, 0, 0, 0, 0, time.UTC)
			place, length := number, monthLength
			if r.months == nil {
				place, length = date.YearDay(), yearLength
			}
			isWeekday := func(d nthWeekday) bool {
				return d.weekday == date.Weekday() &&
					(d.nth == 0 || d.nth == (place+6)/7 || -d.nth == (length-place)/7+1)
			}
			if atPlace(r.monthDays, number, monthLength) &&
				(r.weekdays == nil || slices.ContainsFunc(r.weekdays, isWeekday)) {
				matching = append(matching, date)
			}
		}
	}
	for i, date := range matching {
		if atPlace(r.positions, i+1, len(matching)) {
			chosen = append(chosen, date)
		}
	}
	return chosen
}

// atPlace reports whether places, which may count from the end, name one. No places name all.
func atPlace(places []int, place, length int) bool {
	return places == nil || slices.Contains(places, place) || slices.Contains(places, place-length-1)
}
