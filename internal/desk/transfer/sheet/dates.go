package sheet

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/potok/potok/internal/schedule"
)

// The orders of the day, the month and the year.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
	YearFirst  = "ymd"
)

// Dates reads the dates of one file. Show it all of them with Note, and call Settle, before Read.
type Dates struct {
	// Order is that of dates such as 01/02/2030. If it is empty, the file's other dates decide.
	Order string
	// Zone is that of times which name none.
	Zone *time.Location

	dayFirst, monthFirst, ambiguous example
}

// example is the first value of a kind in a file.
type example struct {
	line int
	text string
}

func (e *example) note(line int, text string) {
	if e.line == 0 {
		*e = example{line, text}
	}
}

var (
	clockSyntax = regexp.MustCompile(`^(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*(?:([ap])\.?m\.?)?\s*` +
		`(z|utc|gmt)?\s*(?:([+-]\d\d?)(?::?(\d\d))?)?$`)
	serialSyntax = regexp.MustCompile(`^[2-7]\d{4}([.,]\d+)?$`) // from 1954 to 2119
)

// months has the beginnings of the months' names in English, Russian, German, French and Spanish.
var months = [12][]string{
	{"jan", "янв", "ene"}, {"feb", "фев", "fév"}, {"mar", "мар", "mär", "mrz"}, {"apr", "апр", "avr", "abr"},
	{"may", "мая", "май", "mai"}, {"jun", "июн", "juin"}, {"jul", "июл", "juil"}, {"aug", "авг", "aoû", "ago"},
	{"sep", "сен"}, {"oct", "окт", "okt"}, {"nov", "ноя"}, {"dec", "дек", "dez", "déc", "dic"},
}

func monthNamed(word string) int {
	for i, names := range months {
		for _, name := range names {
			if strings.HasPrefix(word, name) {
				return i + 1
			}
		}
	}
	return 0
}

// writtenDate is a date taken apart, with its numbers in the order in which they stand.
type writtenDate struct {
	numbers []string
	month   int // if it is named
	dotted  bool
	clock   string
}

func takeApart(text string) (w writtenDate) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if colon := strings.IndexByte(text, ':'); colon > 0 {
		date := strings.TrimRightFunc(text[:colon], unicode.IsDigit)
		text, w.clock = date, text[len(date):]
	}
	w.dotted = strings.Count(text, ".") >= 2
	w.numbers = strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if len(w.numbers) == 1 && len(w.numbers[0]) == len("20300131") {
		all := w.numbers[0]
		w.numbers = []string{all[:4], all[4:6], all[6:]}
	}
	if len(w.numbers) == 2 {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
			w.month = cmp.Or(monthNamed(word), w.month) // the last, since a weekday may look like a month
		}
	}
	return w
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // what is missing is 0
	return n
}

// Note learns what a cell tells of the order. Whoever writes dots puts the day first.
func (d *Dates) Note(line int, c Cell) {
	w := takeApart(c.Text)
	if len(w.numbers) != 3 || len(w.numbers[0]) > 2 {
		return
	}
	switch a, b := number(w.numbers[0]), number(w.numbers[1]); {
	case a == b || min(a, b) > 12 || max(a, b) > 31:
	case a > 12:
		d.dayFirst.note(line, c.Text)
	case b > 12:
		d.monthFirst.note(line, c.Text)
	case !w.dotted:
		d.ambiguous.note(line, c.Text)
	}
}

// Settle chooses the order, unless the file leaves it open or contradicts itself.
func (d *Dates) Settle() error {
	switch {
	case d.Order != "":
	case d.dayFirst.line > 0 && d.monthFirst.line > 0:
		return invalid(
			"%.40q on line %d has the day first, but %.40q on line %d the month; give the date order, dmy or mdy",
			d.dayFirst.text, d.dayFirst.line, d.monthFirst.text, d.monthFirst.line)
	case d.monthFirst.line > 0:
		d.Order = MonthFirst
	case d.dayFirst.line == 0 && d.ambiguous.line > 0:
		return invalid("the date %.40q on line %d is ambiguous; give the date order, dmy or mdy",
			d.ambiguous.text, d.ambiguous.line)
	}
	return nil
}

// Read returns a time in the zone in which it is written. A date alone is its first moment.
func (d *Dates) Read(c Cell) (time.Time, error) {
	text := Trim(c.Text)
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, nil
	}
	if serialSyntax.MatchString(text) { // a date whose cell has lost its format
		days, _ := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		return schedule.InZone(serialTime(days), d.Zone), nil
	}
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err == nil && len(text) == 10:
		return time.Unix(n, 0).UTC(), nil
	case err == nil && len(text) == 13:
		return time.UnixMilli(n).UTC(), nil
	}
	w := takeApart(text)
	if day, ok := w.day(d.Order); ok {
		if at, ok := d.atClock(day, cmp.Or(w.clock, "0:00")); ok {
			return at, nil
		}
	}
	return time.Time{}, invalid("%.40q is not a date such as 2030-01-31 or 31.01.2030 09:00", text)
}

func (w writtenDate) day(order string) (time.Time, bool) {
	var year, month, day string
	switch n := w.numbers; {
	case w.month > 0 && len(n[0]) == 4:
		year, day = n[0], n[1]
	case w.month > 0:
		day, year = n[0], n[1]
	case len(n) != 3:
		return time.Time{}, false
	case len(n[0]) == 4 || order == YearFirst:
		year, month, day = n[0], n[1], n[2]
	case order == MonthFirst:
		month, day, year = n[0], n[1], n[2]
	default:
		day, month, year = n[0], n[1], n[2]
	}
	y, m := number(year), time.Month(cmp.Or(w.month, number(month)))
	if len(year) == 2 {
		y = 1970 + (y+30)%100
	}
	at := time.Date(y, m, number(day), 0, 0, 0, 0, time.UTC)
	return at, (len(year) == 2 || len(year) == 4) && at.Month() == m && at.Day() == number(day)
}

func (d *Dates) atClock(day time.Time, clock string) (time.Time, bool) {
	m := clockSyntax.FindStringSubmatch(clock)
	if m == nil {
		return time.Time{}, false
	}
	hour, minute, second, half, utc, offset := number(m[1]), number(m[2]), number(m[3]), m[5], m[6], m[7]
	if hour > 23 || minute > 59 || second > 59 || half != "" && hour > 12 {
		return time.Time{}, false
	}
	switch half {
	case "a":
		hour %= 12
	case "p":
		hour = hour%12 + 12
	}
	zone := d.Zone
	if utc != "" || offset != "" {
		east := number(strings.TrimLeft(offset, "+-"))*3600 + number(m[8])*60
		if strings.HasPrefix(offset, "-") {
			east = -east
		}
		zone = time.FixedZone("", east)
	}
	millis := number((strings.TrimLeft(m[4], ".,") + "000")[:3])
	wall := day.Add(time.Duration(((hour*60+minute)*60+second)*1000+millis) * time.Millisecond)
	return schedule.InZone(wall, zone), true
}
