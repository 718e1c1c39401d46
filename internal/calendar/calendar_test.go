package calendar_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/potok/potok/internal/calendar"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func read(text string) (*calendar.Calendar, calendar.WorkingHours, error) {
	var w calendar.WorkingHours
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &w); err != nil {
		panic(err)
	}
	return calendar.New(w)
}

var weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// randomDay favours the small hours, in which clocks change.
func randomDay(r *rand.Rand) (texts []string, minutes *[1440]bool) {
	var cuts []int
	for range 2 * r.IntN(4) {
		cuts = append(cuts, []int{0, 1440, r.IntN(240), r.IntN(240), r.IntN(1440), r.IntN(1440)}[r.IntN(6)])
	}
	slices.Sort(cuts)
	cuts, texts, minutes = slices.Compact(cuts), []string{}, new([1440]bool)
	for ; len(cuts) >= 2; cuts = cuts[2:] {
		texts = append(texts, fmt.Sprintf("%02d:%02d-%02d:%02d", cuts[0]/60, cuts[0]%60, cuts[1]/60, cuts[1]%60))
		for m := cuts[0]; m < cuts[1]; m++ {
			minutes[m] = true
		}
	}
	return texts, minutes
}

func TestArithmeticEqualsACountByTheMinute(t *testing.T) {
	t.Parallel()
	// These change their clocks at midnight, by half an hour, by two hours and, in 2011, by a whole day.
	zones := []string{"Europe/Berlin", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe",
		"Antarctica/Troll", "Africa/Casablanca", "Pacific/Apia", "Europe/Moscow", "Asia/Kathmandu"}
	const minutes = 3 * 1440
	crossed := 0
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 18))
		w := calendar.WorkingHours{Zone: zones[seed%10], Hours: map[string][]string{}, Days: map[string][]string{}}
		zone := must(time.LoadLocation(w.Zone))
		from := time.Date([]int{2011, 2027, 2040}[r.IntN(3)], time.Month(1+r.IntN(12)), 1, 0, 0, 0, 0, zone)
		if _, change := from.ZoneBounds(); !change.IsZero() && change.Year() < 2100 {
			from = change
		}
		from = from.Truncate(time.Minute).Add(-time.Duration(r.IntN(minutes/2)) * time.Minute)

		var week [7]*[1440]bool
		for i, name := range weekdays {
			w.Hours[name], week[i] = randomDay(r)
		}
		dates := map[[2]int]*[1440]bool{}
		for range 2 {
			date := from.AddDate(0, 0, r.IntN(3))
			w.Days[date.Format(time.DateOnly)], dates[[2]int{date.Year(), date.YearDay()}] = randomDay(r)
		}
		c, _, err := calendar.New(w)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}

		var worked time.Duration
		for i := range minutes {
			at := from.Add(time.Duration(i) * time.Minute)
			_, before := at.Zone()
			wall := at.UTC().Add(time.Duration(before) * time.Second)
			hours := dates[[2]int{wall.Year(), wall.YearDay()}]
			if hours == nil {
				hours = week[wall.Weekday()]
			}
			end, works := at.Add(time.Minute), hours[wall.Hour()*60+wall.Minute()]
			if works {
				worked += time.Minute
			}
			if _, after := end.Zone(); before != after {
				crossed++
			}
			if r.IntN(20) != 0 {
				continue
			}
			if got := c.Between(from, end); got != worked {
				t.Fatalf("seed %d, %+v: from %v to %v is %v, want %v", seed, w, from, end, got, worked)
			}
			if due, _ := c.Due(from, worked); works && !due.Equal(end) {
				t.Fatalf("seed %d, %+v: %v after %v is %v, want %v", seed, w, worked, from, due.In(zone), end)
			}
		}
	}
	if crossed < 50 {
		t.Errorf("only %d cases crossed a change of the clocks", crossed)
	}
}

const office = `{'zone': '%s', 'hours': {'mon': ['09:00-13:00', '14:00-18:00'], 'tue': ['09:00-13:00', '14:00-18:00'],
	'wed': ['09:00-13:00', '14:00-18:00'], 'thu': ['09:00-13:00', '14:00-18:00'], 'fri': ['09:00-13:00', '14:00-18:00']},
	'days': {'2027-01-01': [], '2027-02-20': ['09:00-13:00', '14:00-17:00'], '2027-02-22': [], '2027-02-23': []}}`

func TestDue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, zone, from, after, want string }{
		{"it ends as the day does", "UTC", "2027-01-04T09:00:00Z", "PT8H", "2027-01-04T18:00:00Z"},
		{"no time at all", "UTC", "2027-01-02T03:00:00Z", "PT0S", "2027-01-02T03:00:00Z"},
		{"a break", "UTC", "2027-01-04T12:59:30Z", "1m", "2027-01-04T14:00:30Z"},
		{"a holiday and a weekend", "Europe/Moscow", "2026-12-31T17:00:00+03:00", "PT2H", "2027-01-04T10:00:00+03:00"},
		{"a short working Saturday", "Europe/Moscow", "2027-02-19T18:00:00+03:00", "PT8H", "2027-02-24T10:00:00+03:00"},
		{"local hours stay in summer time", "Europe/Berlin", "2027-03-26T17:00:00+01:00", "PT2H",
			"2027-03-29T10:00:00+02:00"},
		{"the caller's zone is of no account", "Europe/Berlin", "2027-03-27T01:00:00+09:00", "PT2H",
			"2027-03-29T10:00:00+02:00"},
		{"the last day of a far leap year", "Europe/Berlin", "2040-12-28T17:00:00+01:00", "PT10H",
			"2041-01-01T10:00:00+01:00"},
	} {
		cal, _, err := read(fmt.Sprintf(office, c.zone))
		if err != nil {
			t.Fatal(err)
		}
		due, _ := cal.Due(must(time.Parse(time.RFC3339, c.from)), must(calendar.ParseDuration(c.after)))
		if !due.Equal(must(time.Parse(time.RFC3339, c.want))) {
			t.Errorf("%s: got %v, want %s", c.name, due, c.want)
		}
	}
	rare, _, _ := read(`{'zone': 'Europe/Berlin', 'hours': {'mon': ['09:00-09:01']}}`)
	if due, ok := rare.Due(time.Now(), 1000*time.Hour); ok {
		t.Errorf("a time beyond the horizon is due at %v", due)
	}
}

func TestHoursAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	_, plain, err := read(`{'zone': ' UTC', 'hours': {'Monday': ['14.00 – 18.00, 9-13', ''], 'TUES': ['22:00-0:00']},
		'days': {'1.1.2027': null}, 'names': {'1.1.2027': ' New Year '}}`)
	want := "{UTC map[mon:[09:00-13:00 14:00-18:00] tue:[22:00-24:00]] map[2027-01-01:[]] map[2027-01-01:New " +
		"Year]} <nil>"
	if got := fmt.Sprint(plain, err); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for text, want := range map[string]string{
		`'zone': 'Mars/Olympus'`:                     "not a time zone",
		`'zone': 'Local'`:                            "not a time zone",
		`'hours': {'mon': []}`:                       "no working hours",
		`'hours': {'mo': ['9-18']}`:                  "no such day",
		`'hours': {'Monday': ['9-18']}`:              "given twice",
		`'hours': {'tue': ['9-5']}`:                  `hours of "tue": "9-5" does not end after it begins`,
		`'hours': {'tue': ['09:00-25:00']}`:          "beyond 24:00",
		`'hours': {'tue': ['09:60-18:00']}`:          "not a range",
		`'hours': {'tue': ['9-14', '13-18']}`:        "09:00-14:00 and 13:00-18:00 overlap",
		`'days': {'2027-02-29': []}`:                 `"2027-02-29" is not a date`,
		`'days': {'01/02/2027': []}`:                 "not a date",
		`'days': {'2027-01-02': [], '2.1.2027': []}`: "given twice",
	} {
		_, _, err := read(`{'zone': 'UTC', 'hours': {'mon': ['9-18']}, ` + text + `}`)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestDurations(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"PT4H30M": "4h30m0s", "pt1,5h": "1h30m0s", "4h 30m": "4h30m0s", "P0DT48H": "48h0m0s",
		"P2D": "in hours", "P0.5D": "in hours", "P1M": "in hours", "-PT1H": "not between", "PT999999H": "not between",
		"4 hours": `write "PT4H"`, "": "not an ISO 8601 duration",
	} {
		if got := fmt.Sprint(calendar.ParseDuration(text)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
