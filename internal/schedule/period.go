package schedule

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"
)

const (
	day      = 24 * time.Hour
	maxYears = 1000 // in one duration
)

// Period is an ISO 8601 duration. Months and days follow the calendar, so a
// day has 23 or 25 hours when the clocks change.
type Period struct {
	Months, Days int
	Clock        time.Duration
}

const amount = `(?:([-+]?\d+(?:[.,]\d+)?)`

var periodSyntax = regexp.MustCompile(`^([-+]?)P` + amount + `Y)?` + amount + `M)?` + amount + `W)?` + amount + `D)?` +
	`(?:T` + amount + `H)?` + amount + `M)?` + amount + `S)?)?$`)

func isPeriod(text string) bool {
	text = strings.TrimLeft(text, "+-")
	return text != "" && upper(text[0]) == 'P'
}

// ParsePeriod reads an ISO 8601 duration, in either case and with signs as
// java.time allows them.
func ParsePeriod(text string) (Period, error) {
	if len(text) > MaxText {
		return Period{}, errTooLong
	}
	clean := strings.ToUpper(strings.TrimSpace(text))
	m := periodSyntax.FindStringSubmatch(clean)
	if m == nil || strings.HasSuffix(clean, "P") || strings.HasSuffix(clean, "T") {
		if fix := suggestPeriod(text); fix != "" {
			return Period{}, fault.Errorf("%q is not an ISO 8601 duration; write %q", text, fix)
		}
		return Period{}, fault.Errorf(`%q is not an ISO 8601 duration; write one such as "PT15M" or "P2DT12H"`, text)
	}
	var n [7]float64
	for i, digits := range m[2:] {
		n[i], _ = strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64) // an absent unit is 0
	}
	months, days := n[0]*12+n[1], n[2]*7+n[3]
	seconds := n[4]*3600 + n[5]*60 + n[6]
	switch {
	case !(abs(months)/12+abs(days)/365.25 <= maxYears && abs(seconds) <= 250*365.25*86400):
		return Period{}, fault.Errorf(
			"duration %q is longer than the limit of %d years, or 250 in hours, minutes and seconds", text, maxYears)
	case months != float64(int(months)):
		return Period{}, fault.Errorf("duration %q has a fraction of a month; write it in days", text)
	}
	seconds += (days - float64(int(days))) * day.Seconds()
	whole := int64(seconds)
	fraction := time.Duration((seconds - float64(whole)) * 1e9).Round(time.Microsecond)
	p := Period{int(months), int(days), time.Duration(whole)*time.Second + fraction}
	if m[1] == "-" {
		p = Period{-p.Months, -p.Days, -p.Clock}
	}
	return p, nil
}

func abs(x float64) float64 { return max(x, -x) }

func (p Period) positive() bool {
	return p.Months >= 0 && p.Days >= 0 && p.Clock >= 0 && p.roughSeconds() >= time.Millisecond.Seconds()
}

func (p Period) roughSeconds() float64 {
	return (float64(p.Months)*30.436875+float64(p.Days))*day.Seconds() + p.Clock.Seconds()
}

// Add returns t plus n times p, in the zone of t. A month that is too short
// for the day ends the step at its last day.
func (p Period) Add(t time.Time, n int64) time.Time {
	if n != 0 && (p.Months != 0 || p.Days != 0) {
		wall := wallClock(t)
		moved := wall.AddDate(0, p.Months*int(n), 0)
		if moved.Day() != wall.Day() {
			moved = moved.AddDate(0, 0, -moved.Day())
		}
		t = InZone(moved.AddDate(0, 0, p.Days*int(n)), t.Location())
	}
	// In three parts, as the product may not fit a time.Duration.
	micros := int64(p.Clock%time.Second/time.Microsecond) * n
	seconds := int64(p.Clock/time.Second)*n + micros/1e6
	nanos := micros%1e6*1e3 + int64(p.Clock%time.Microsecond)*n
	return time.Unix(t.Unix()+seconds, int64(t.Nanosecond())+nanos).In(t.Location())
}

// firstAfter returns the first of start, start+p, start+2p... that is after t,
// with its place in the series. It needs a positive period.
func (p Period) firstAfter(start, t time.Time) (time.Time, int64) {
	elapsed := float64(t.UnixMilli()-start.UnixMilli()) / 1000
	// The estimate is off by a few days at most, and only for calendar periods.
	n := max(0, int64(elapsed/p.roughSeconds())-2)
	for ; ; n++ {
		if due := p.Add(start, n); due.After(t) {
			return due, n
		}
	}
}

// firstUpTo returns the first of end-most×p, ..., end-p, end that is after t. It needs a positive period.
func (p Period) firstUpTo(end time.Time, most int64, t time.Time) (time.Time, bool) {
	left := float64(end.UnixMilli()-t.UnixMilli()) / 1000
	for n := min(most, int64(left/p.roughSeconds())+2); n >= 0; n-- {
		if due := p.Add(end, -n); due.After(t) {
			return due, true
		}
	}
	return time.Time{}, false
}

var spokenAmount = regexp.MustCompile(`(\d+(?:\.\d+)?)\s*([a-z]+)(?:[\s,]|and)*`)

// suggestPeriod turns "2 days" or "P5S" into a duration, or returns nothing.
func suggestPeriod(text string) string {
	if len(text) > MaxText {
		return ""
	}
	text = strings.TrimLeft(strings.ToLower(strings.TrimSpace(text)), "pt ")
	if spokenAmount.ReplaceAllString(text, "") != "" {
		return ""
	}
	var date, clock string
	for _, m := range spokenAmount.FindAllStringSubmatch(text, -1) {
		letter := strings.ToUpper(m[2][:1])
		switch strings.TrimSuffix(m[2], "s") {
		case "y", "year", "month", "w", "week", "d", "dt", "day":
			date += m[1] + letter
		case "h", "hr", "hour", "min", "minute", "", "sec", "second":
			clock += m[1] + letter
		case "m":
			if m[2] == "ms" {
				return ""
			}
			clock += m[1] + letter
		default:
			return ""
		}
	}
	if clock != "" {
		date += "T" + clock
	}
	if date == "" || !periodSyntax.MatchString("P"+date) {
		return ""
	}
	return "P" + date
}
