// Package holidays proposes dates for a calendar, from a country's law or from an iCalendar file.
package holidays

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"

	"github.com/rickar/cal/v2"
)

// Holiday is a date on which people may not work as usual.
type Holiday struct {
	Date string `json:"date" format:"date"`
	Name string `json:"name"`
	Kind string `json:"kind" enum:"off,short,observance" doc:"A short day ends an hour early. An observance is worked."`
}

// The kinds of holiday.
const (
	Off        = "off"
	Short      = "short"
	Observance = "observance"
)

// Years is a range of years, both included.
type Years struct{ First, Last int }

const maxYears = 20

func (y Years) check() error {
	if y.First < 1970 || y.Last < y.First || y.Last-y.First >= maxYears || y.Last > 2200 {
		return fault.Errorf("give 1 to %d years between 1970 and 2200", maxYears)
	}
	return nil
}

// list gathers the holidays of some years, one for each date.
type list struct {
	Years
	byDate map[string]Holiday
}

// add lets a day off take the place of any other kind.
func (l list) add(date time.Time, name, kind string) {
	key := date.Format(time.DateOnly)
	old, taken := l.byDate[key]
	if date.Year() >= l.First && date.Year() <= l.Last && (!taken || old.Kind != Off && kind == Off) {
		l.byDate[key] = Holiday{key, name, kind}
	}
}

func (l list) sorted() []Holiday {
	return slices.SortedFunc(maps.Values(l.byDate), func(a, b Holiday) int { return cmp.Compare(a.Date, b.Date) })
}

// Regions returns the codes that [Preset] takes, such as "DE" and "DE-BY".
func Regions() []string {
	codes := append(slices.Collect(maps.Keys(regions)), "RU")
	slices.Sort(codes)
	return codes
}

// Preset returns the public holidays of a country or of a part of one, with the days that stand in for them.
func Preset(region string, years Years) ([]Holiday, error) {
	if err := years.check(); err != nil {
		return nil, err
	}
	l, code := list{years, map[string]Holiday{}}, strings.ToUpper(strings.TrimSpace(region))
	if code == "UK" {
		code = "GB"
	}
	if regions[code] == nil && code != "RU" {
		return nil, fault.Errorf("there is no preset for %.20q; load an .ics file, or use one of %s",
			region, strings.Join(Regions(), ", "))
	}
	// A day may stand in for one of another year.
	for year := years.First - 1; year <= years.Last+1; year++ {
		if code == "RU" {
			l.addRussia(year)
		}
		for _, h := range regions[code] {
			kind := Off
			if h.Type == cal.ObservanceOther {
				kind = Observance
			}
			actual, observed := h.Calc(year)
			l.add(actual, h.Name, kind)
			l.add(observed, h.Name, kind)
		}
	}
	return l.sorted(), nil
}

// addRussia follows articles 95 and 112 of the Labour Code. The government moves further days each year.
func (l list) addRussia(year int) {
	date := func(month time.Month, day int) time.Time { return time.Date(year, month, day, 0, 0, 0, 0, time.UTC) }
	weekend := func(t time.Time) bool { return t.Weekday() == time.Saturday || t.Weekday() == time.Sunday }
	shortenEve := func(holiday time.Time) {
		if eve := holiday.AddDate(0, 0, -1); !weekend(eve) {
			l.add(eve, "Предпраздничный день", Short)
		}
	}
	shortenEve(date(1, 1))
	l.add(date(1, 7), "Рождество Христово", Off)
	for day := 1; day <= 8; day++ {
		l.add(date(1, day), "Новогодние каникулы", Off)
	}
	for at, name := range map[time.Time]string{
		date(2, 23): "День защитника Отечества", date(3, 8): "Международный женский день",
		date(5, 1): "Праздник Весны и Труда", date(5, 9): "День Победы", date(6, 12): "День России",
		date(11, 4): "День народного единства",
	} {
		l.add(at, name, Off)
		shortenEve(at)
		for weekend(at) {
			at = at.AddDate(0, 0, 1)
		}
		l.add(at, name+" (перенос)", Off)
	}
}
