package feel

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// No duration is longer than the time from the first date to the last.
const (
	maxMonths  = 2 * maxYear * 12
	maxSeconds = 2 * maxYear * 366 * secondsPerDay
)

// Months is a years and months duration.
type Months int64

// Duration is a days and time duration. Its two parts never differ in sign.
type Duration struct{ seconds, nanos int64 }

func newDuration(seconds, nanos int64) Duration {
	seconds, nanos = seconds+nanos/1e9, nanos%1e9
	if seconds > 0 && nanos < 0 {
		return Duration{seconds - 1, nanos + 1e9}
	}
	if seconds < 0 && nanos > 0 {
		return Duration{seconds + 1, nanos - 1e9}
	}
	return Duration{seconds, nanos}
}

func (d Duration) negated() Duration { return Duration{-d.seconds, -d.nanos} }
func (d Duration) negative() bool    { return d.seconds < 0 || d.nanos < 0 }

// number returns the length in seconds.
func (d Duration) number() Number {
	n := Int(d.seconds)
	if d.nanos != 0 {
		_, _ = decimal128.Add(n, n, apd.New(d.nanos, -9)) // at most 26 digits
		n.Reduce(n)
	}
	return n
}

// durationOf converts seconds, dropping what is finer than a nanosecond.
func durationOf(seconds Number) (Duration, bool) {
	var whole, fraction apd.Decimal
	roundTo(seconds, 9, apd.RoundDown).Modf(&whole, &fraction)
	fraction.Exponent += 9
	s, ok := WholeNumber(&whole)
	nanos, _ := WholeNumber(&fraction)
	return Duration{s, nanos}, ok && max(s, -s) <= maxSeconds
}

var (
	monthsPattern   = regexp.MustCompile(`^([-+]?)P(?:([-+]?\d{1,15})Y)?(?:([-+]?\d{1,15})M)?$`)
	durationPattern = regexp.MustCompile(`^([-+]?)P(?:([-+]?\d{1,12})D)?` +
		`(?:T(?:([-+]?\d{1,14})H)?(?:([-+]?\d{1,16})M)?(?:([-+]?\d{1,17})(?:[.,](\d*))?S)?)?$`)
)

// matchDuration returns the sign and the parts of a duration, or nil. Camunda also
// takes Java's spellings: lower case, a sign on each part, and a decimal comma.
func matchDuration(pattern *regexp.Regexp, s string, mode Mode) []string {
	if mode == Camunda {
		s = strings.ToUpper(s)
	} else if strings.ContainsAny(strings.TrimPrefix(s, "-"), "-+,") {
		return nil
	}
	if strings.HasSuffix(s, "P") || strings.HasSuffix(s, "T") {
		return nil
	}
	return pattern.FindStringSubmatch(s)
}

func parseMonths(s string, mode Mode) (Months, bool) {
	g := matchDuration(monthsPattern, s, mode)
	if g == nil {
		return 0, false
	}
	n := Months(digits(g[2])*12 + digits(g[3]))
	return pick(g[1] == "-", -n, n), max(n, -n) <= maxMonths
}

func parseDuration(s string, mode Mode) (Duration, bool) {
	g := matchDuration(durationPattern, s, mode)
	if g == nil {
		return Duration{}, false
	}
	nanos := nanosOf(g[6])
	if strings.HasPrefix(g[5], "-") {
		nanos = -nanos
	}
	d := newDuration(digits(g[2])*secondsPerDay+digits(g[3])*3600+digits(g[4])*60+digits(g[5]), nanos)
	return pick(g[1] == "-", d.negated(), d), max(d.seconds, -d.seconds) <= maxSeconds
}

func unit(n int64, letter string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n, letter)
}

func (m Months) String() string {
	switch {
	case m == 0:
		return "P0M"
	case m < 0:
		return "-" + (-m).String()
	}
	return "P" + unit(int64(m/12), "Y") + unit(int64(m%12), "M")
}

func (d Duration) String() string {
	switch {
	case d == Duration{}:
		return "PT0S"
	case d.negative():
		return "-" + d.negated().String()
	}
	clock := unit(d.seconds/3600%24, "H") + unit(d.seconds/60%60, "M")
	if rest := (Duration{d.seconds % 60, d.nanos}); rest != (Duration{}) {
		clock += formatNumber(rest.number()) + "S"
	}
	return strings.TrimSuffix("P"+unit(d.seconds/secondsPerDay, "D")+"T"+clock, "T")
}

func (m Months) property(name string) (Value, bool) {
	if name == "years" {
		return Int(m / 12), true
	}
	return Int(m % 12), name == "months"
}

func (d Duration) property(name string) (Value, bool) {
	switch name {
	case "days":
		return Int(d.seconds / secondsPerDay), true
	case "hours":
		return Int(d.seconds / 3600 % 24), true
	case "minutes":
		return Int(d.seconds / 60 % 60), true
	}
	return Duration{d.seconds % 60, d.nanos}.number(), name == "seconds"
}
