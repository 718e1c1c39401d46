package holidays

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/potok/potok/internal/fault"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/potok/potok/internal/schedule"
)

// The limits of a file.
const (
	maxBytes     = 2 << 20
	maxRepeating = 500
	maxLength    = 366 // days of one event
)

// event has the values of each property of a VEVENT.
type event map[string][]string

func (e event) get(name string) string {
	if len(e[name]) == 0 {
		return ""
	}
	return strings.TrimSpace(e[name][0])
}

var (
	fold = regexp.MustCompile(`\r?\n[ \t]`)
	// contentLine is a name, parameters in which a quoted colon may stand, and a value.
	contentLine = regexp.MustCompile(`^([\w-]+)(?:;(?:[^":]|"[^"]*")*)?:(.*)`)
	unescape    = strings.NewReplacer(`\n`, " ", `\N`, " ", `\,`, ",", `\;`, ";", `\\`, `\`)
	// observance is how the feeds of Google begin the description of a day on which people work.
	observance = regexp.MustCompile(`(?i)^(observance|gedenktag|памятн|знаменательн)`)
)

// ReadICS returns the whole days that the events of an iCalendar file (RFC 5545) cover. An event that
// takes only a part of a day is an observance.
func ReadICS(data []byte, years Years) ([]Holiday, error) {
	events, err := readEvents(data)
	if err = cmp.Or(years.check(), err); err != nil {
		return nil, err
	}
	// An event with a RECURRENCE-ID takes the place of one occurrence of another.
	replaced := map[string][]string{}
	for _, e := range events {
		replaced[e.get("UID")] = append(replaced[e.get("UID")], e["RECURRENCE-ID"]...)
	}
	l, repeating := list{years, map[string]Holiday{}}, 0
	for _, e := range events {
		if e.get("RRULE") != "" {
			e["EXDATE"] = append(e["EXDATE"], replaced[e.get("UID")]...)
			repeating++
			if repeating > maxRepeating {
				return nil, fault.Errorf("the file has more than %d repeating events", maxRepeating)
			}
		}
		if err := l.addEvent(e); err != nil {
			return nil, fault.Errorf("event %.80q: %w", e.get("SUMMARY"), err)
		}
	}
	return l.sorted(), nil
}

func readEvents(data []byte) (events []event, err error) {
	if len(data) > maxBytes {
		return nil, fault.Errorf("the file is larger than %d MiB", maxBytes>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	// A fold may split a character.
	data = fold.ReplaceAll(data, nil)
	if err != nil || !utf8.Valid(data) {
		return nil, fault.Errorf("the file is not in UTF-8; save it in that encoding")
	}
	var within []string
	whole := false
	for line := range strings.Lines(string(data)) {
		m := contentLine.FindStringSubmatch(strings.TrimSpace(line))
		if m == nil {
			continue
		}
		switch name, component := strings.ToUpper(m[1]), strings.ToUpper(m[2]); {
		case name == "BEGIN":
			within = append(within, component)
			if component == "VEVENT" {
				events = append(events, event{})
			}
		case len(within) == 0:
		case name == "END":
			within, whole = within[:len(within)-1], component == "VCALENDAR"
		case within[len(within)-1] == "VEVENT":
			e := events[len(events)-1]
			e[name] = append(e[name], m[2])
		}
	}
	if !whole {
		return nil, fault.Errorf("this is not a whole .ics file, which goes from BEGIN:VCALENDAR to END:VCALENDAR")
	}
	return events, nil
}

// moment reads a date or a time as the wall clock of whoever wrote it.
func moment(text string) (time.Time, error) {
	for _, layout := range []string{"20060102", "20060102T150405"} {
		if t, err := time.Parse(layout, strings.TrimSuffix(strings.TrimSpace(text), "Z")); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fault.Errorf("%.40q is not a date", text)
}

const day = 24 * time.Hour

// span returns an event's first day, and how many whole days it takes.
func (e event) span() (first time.Time, days int, err error) {
	start, err := moment(e.get("DTSTART"))
	if err != nil {
		return first, 0, err
	}
	end, dateOnly := start, !strings.Contains(e.get("DTSTART"), "T")
	if text := e.get("DTEND"); text != "" {
		end, err = moment(text)
	} else if text := e.get("DURATION"); text != "" {
		var period schedule.Period
		period, err = schedule.ParsePeriod(text)
		end = period.Add(start, 1)
	}
	// Programs write a whole day as ending at 23:59, or as beginning at their own midnight in UTC.
	days = int((end.Sub(start) + time.Hour) / day)
	if dateOnly {
		days = max(days, 1)
	}
	first = start.Truncate(day)
	if days > 0 && strings.HasSuffix(e.get("DTSTART"), "Z") {
		first = start.Round(day)
	}
	if days > maxLength {
		err = fault.Errorf("it lasts for more than %d days", maxLength)
	}
	return first, days, err
}

func (l list) addEvent(e event) error {
	if strings.EqualFold(e.get("STATUS"), "CANCELLED") {
		return nil
	}
	first, days, err := e.span()
	if err != nil {
		return err
	}
	starts, err := e.occurrences(first, l.Years)
	kind, name := Off, fmt.Sprintf("%.255s", unescape.Replace(e.get("SUMMARY")))
	if days <= 0 || observance.MatchString(e.get("DESCRIPTION")) {
		kind = Observance
	}
	var done time.Time // occurrences may overlap
	for _, start := range starts {
		end := start.AddDate(0, 0, max(days, 1))
		if done.Before(start) {
			done = start
		}
		for ; done.Before(end) && done.Year() <= l.Last && end.Year() >= l.First; done = done.Add(day) {
			l.add(done, name, kind)
		}
	}
	return err
}

// occurrences returns the days on which an event begins, in order.
func (e event) occurrences(first time.Time, years Years) ([]time.Time, error) {
	starts := []time.Time{first}
	if text := e.get("RRULE"); text != "" {
		rule, err := parseRecurrence(text, first)
		if err != nil {
			return nil, err
		}
		starts = rule.days(years)
	}
	excluded := map[time.Time]bool{}
	for _, name := range []string{"RDATE", "EXDATE"} {
		for text := range strings.FieldsFuncSeq(strings.Join(e[name], ","), func(r rune) bool { return r == ',' }) {
			at, err := moment(text)
			if err != nil {
				return nil, err
			}
			if name == "EXDATE" {
				excluded[at.Truncate(day)] = true
			} else {
				starts = append(starts, at.Truncate(day))
			}
		}
	}
	slices.SortFunc(starts, time.Time.Compare)
	return slices.DeleteFunc(starts, func(t time.Time) bool { return excluded[t] }), nil
}
