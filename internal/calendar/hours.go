package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/potok/potok/internal/fault"

	"github.com/potok/potok/internal/schedule"
)

// The limits of a calendar.
const (
	MaxDays    = 5000
	maxShifts  = 24 // of a day
	maxDayName = 255
)

// WorkingHours is a calendar as people write it.
type WorkingHours struct {
	Zone  string              `json:"zone" doc:"An IANA name, such as Europe/Berlin."`
	Hours map[string][]string `json:"hours" doc:"By day, from mon to sun: local hours such as 09:00-13:00."`
	Days  map[string][]string `json:"days" required:"false" doc:"By date: hours in place of the weekly ones."`
	Names map[string]string   `json:"names,omitempty" doc:"By date: what such a day is called."`
}

// New checks working hours, and reports every fault. It also returns them in their plain spelling.
func New(w WorkingHours) (*Calendar, WorkingHours, error) {
	if len(w.Days) > MaxDays || len(w.Names) > MaxDays || len(w.Hours) > 7 {
		return nil, w, fault.Errorf("a calendar has at most 7 days of the week and %d dates", MaxDays)
	}
	c := &Calendar{days: map[int64][]shift{}, names: map[int64]string{}}
	plain := WorkingHours{
		Zone: strings.TrimSpace(w.Zone), Hours: map[string][]string{}, Days: map[string][]string{},
		Names: map[string]string{},
	}
	var err error
	c.zone, err = schedule.Zone(plain.Zone)
	faults := slices.Concat([]error{err}, c.readWeek(w, plain), c.readDates(w, plain))
	if err := errors.Join(faults...); err != nil {
		return nil, w, err
	}
	if !slices.ContainsFunc(c.week[:], func(shifts []shift) bool { return len(shifts) > 0 }) {
		return nil, w, fault.Errorf(`the week has no working hours; give some, such as {"mon": ["09:00-18:00"]}`)
	}
	return c, plain, nil
}

func (c *Calendar) readWeek(w, plain WorkingHours) (faults []error) {
	for _, typed := range slices.Sorted(maps.Keys(w.Hours)) {
		weekday, name := parseWeekday(typed)
		shifts, err := parseShifts(w.Hours[typed])
		if name == "" {
			err = fault.Errorf("there is no such day; write mon, tue, wed, thu, fri, sat or sun")
		} else if plain.Hours[name] != nil {
			err = fault.Errorf("the day is given twice")
		}
		if err != nil {
			faults = append(faults, fault.Errorf("hours of %.40q: %w", typed, err))
			continue
		}
		c.week[weekday], plain.Hours[name] = shifts, spell(shifts)
	}
	return faults
}

func (c *Calendar) readDates(w, plain WorkingHours) (faults []error) {
	for _, typed := range slices.Sorted(maps.Keys(w.Days)) {
		date, err := ParseDay(typed)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		key, name := date.Format(time.DateOnly), strings.TrimSpace(w.Names[typed])
		shifts, err := parseShifts(w.Days[typed])
		if plain.Days[key] != nil {
			err = fault.Errorf("the date is given twice")
		} else if utf8.RuneCountInString(name) > maxDayName {
			err = fault.Errorf("its name is longer than %d characters", maxDayName)
		}
		if err != nil {
			faults = append(faults, fault.Errorf("hours of %s: %w", key, err))
			continue
		}
		c.days[date.Unix()], plain.Days[key] = shifts, spell(shifts)
		if name != "" {
			c.names[date.Unix()], plain.Names[key] = name, name
		}
	}
	return faults
}

// ParseDay reads 2030-01-31 or 31.01.2030, and returns the midnight of that date in UTC.
func ParseDay(text string) (time.Time, error) {
	for _, layout := range []string{"2006-1-2", "2.1.2006"} {
		if date, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return date, nil
		}
	}
	return time.Time{}, fault.Errorf("%.40q is not a date; write one such as 2030-01-31", text)
}

func parseWeekday(typed string) (weekday time.Weekday, name string) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	for weekday := range time.Weekday(7) {
		if whole := strings.ToLower(weekday.String()); len(typed) >= 3 && strings.HasPrefix(whole, typed) {
			return weekday, whole[:3]
		}
	}
	return 0, ""
}

const timeOfDay = `[\s\pZ]*(\d\d?)(?:[:.]([0-5]\d)(?::00)?)?[\s\pZ]*`

var shiftSyntax = regexp.MustCompile(`^` + timeOfDay + `[\p{Pd}−]` + timeOfDay + `$`)

func parseShift(text string) (shift, error) {
	m := shiftSyntax.FindStringSubmatch(text)
	if m == nil {
		return shift{}, fault.Errorf("%.40q is not a range of hours; write one such as 09:00-18:00", text)
	}
	clock := func(hour, minute string) time.Duration {
		h, _ := strconv.Atoi(hour) // the pattern has checked both, and no minutes are 0
		m, _ := strconv.Atoi(minute)
		return time.Duration(h)*time.Hour + time.Duration(m)*time.Minute
	}
	s := shift{clock(m[1], m[2]), cmp.Or(clock(m[3], m[4]), day)}
	switch {
	case s.from >= day || s.to > day:
		return s, fault.Errorf("%q goes beyond 24:00", text)
	case s.to <= s.from:
		return s, fault.Errorf("%q does not end after it begins; use the 24-hour clock, "+
			"and split a night shift at midnight between its two days", text)
	}
	return s, nil
}

func parseShifts(texts []string) (shifts []shift, err error) {
	for _, text := range texts {
		for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
			if strings.TrimSpace(part) == "" {
				continue
			}
			s, err := parseShift(part)
			if err != nil {
				return nil, err
			}
			if shifts = append(shifts, s); len(shifts) > maxShifts {
				return nil, fault.Errorf("a day has at most %d ranges", maxShifts)
			}
		}
	}
	slices.SortFunc(shifts, func(a, b shift) int { return cmp.Compare(a.from, b.from) })
	for i := 1; i < len(shifts); i++ {
		if shifts[i].from < shifts[i-1].to {
			return nil, fault.Errorf("%v and %v overlap", shifts[i-1], shifts[i])
		}
	}
	return shifts, nil
}

func (s shift) String() string {
	from, to := int(s.from.Minutes()), int(s.to.Minutes())
	return fmt.Sprintf("%02d:%02d-%02d:%02d", from/60, from%60, to/60, to%60)
}

func spell(shifts []shift) []string {
	texts := make([]string, len(shifts))
	for i, s := range shifts {
		texts[i] = s.String()
	}
	return texts
}

// Midnight returns when a day begins in a zone. It is the nth after the date that t shows.
func Midnight(t time.Time, n int, zone *time.Location) time.Time {
	return schedule.InZone(time.Date(t.Year(), t.Month(), t.Day()+n, 0, 0, 0, 0, time.UTC), zone).In(zone)
}

// ZoneName returns a zone's name or, if it has none, its offset.
func ZoneName(zone *time.Location) string {
	return cmp.Or(zone.String(), time.Time{}.In(zone).Format("-07:00"))
}
