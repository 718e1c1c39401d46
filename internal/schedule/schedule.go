// Package schedule reads the times that models name: ISO 8601 dates, durations
// and cycles, cron expressions and retry cycles. It never reads a clock.
package schedule

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // named zones work on hosts without a zone database

	"github.com/potok/potok/internal/fault"
)

// MaxText is the limit, in bytes, on the text of a timer or a retry cycle.
const MaxText = 1024

const (
	lastYear  = 9999
	unlimited = -1
)

var errTooLong = fault.Errorf("the time expression is longer than the limit of %d bytes", MaxText)

// Kind says which of BPMN's three timer elements holds the text.
type Kind uint8

// The kinds of timer.
const (
	Date     Kind = 1
	Duration Kind = 2
	Cycle    Kind = 3
)

// Schedule says when a timer is due. It is safe for concurrent use.
type Schedule struct {
	zone       *time.Location
	times      int // firings in all, or unlimited
	start, end *time.Time
	every      Period
	cron       *crontab
	repeats    bool // start is the first of a series, not a single date
	// countdown is the number of periods by which a cycle with an end and no start begins before that end.
	countdown int64
}

// Parse reads a timer's text. The zone, UTC if nil, applies where the text
// names none.
func Parse(kind Kind, text string, zone *time.Location) (*Schedule, error) {
	if len(text) > MaxText {
		return nil, errTooLong
	}
	if zone == nil {
		zone = time.UTC
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return nil,
			fault.Errorf(
				`the timer is empty; write a date such as "2030-01-31T09:00:00Z", a duration such as "PT15M" or a cycle such as "R3/PT1H"`,
			)
	}
	s := &Schedule{zone: zone, times: 1}
	var err error
	switch {
	case kind == Cycle && upper(text[0]) == 'R':
		err = s.parseCycle(text)
	case kind == Cycle && isPeriod(text):
		err = fault.Errorf("%q is a duration, not a cycle; write %q", text, "R/"+text)
	case kind == Cycle:
		s.times = unlimited
		s.cron, err = parseCron(text, zone)
	case kind == Duration && upper(text[0]) == 'R' && strings.Contains(text, "/"):
		// Camunda 7 takes a cycle here, and fires it once.
		err = s.parseCycle(text)
		s.times = 1
	case kind == Duration && len(splitParts(text)) == 2 && strings.ContainsAny(text, "PT"):
		err = s.parseInterval(splitParts(text))
		if err == nil && s.start != nil {
			due := s.every.Add(*s.start, 1)
			s.start = &due
		} else if err == nil {
			s.start = s.end
		}
	case kind == Duration || isPeriod(text): // Camunda 7 takes a duration for a date
		s.every, err = ParsePeriod(text)
	default:
		s.start, err = parseBound(text, zone)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Schedule) parseCycle(text string) error {
	parts := splitParts(text)
	times, ok := parseRepeats(parts[0])
	if !ok || len(parts) < 2 || len(parts) > 4 {
		return fault.Errorf(
			`%q is not an ISO 8601 cycle; write "R3/PT1H" to fire three times, an hour apart, or "R/PT1H" to go on for ever`,
			text,
		)
	}
	s.times, s.repeats = times, true
	if err := s.parseInterval(parts[1:]); err != nil {
		return fault.Errorf("cycle %q: %w", text, err)
	}
	switch {
	case s.every.positive() && s.start == nil && s.end != nil && times != 0:
		s.times, s.countdown = unlimited, int64(times)
		if times == unlimited {
			s.countdown = math.MaxInt64
		}
	case s.every.positive():
	case s.start == nil && s.times != unlimited && s.every == Period{}: // R3/PT0S fires three times at once
	default:
		return fault.Errorf(`cycle %q has no time between its firings; write a duration above zero, such as "PT1S"`,
			text)
	}
	return nil
}

// parseInterval reads duration, start/duration, duration/end, start/end or
// start/duration/end.
func (s *Schedule) parseInterval(parts []string) (err error) {
	if len(parts) > 1 && !isPeriod(parts[0]) {
		if s.start, err = parseBound(parts[0], s.zone); err != nil {
			return err
		}
		s.zone, parts = s.start.Location(), parts[1:]
		if end, err := ParseDate(parts[0], s.zone); err == nil && len(parts) == 1 {
			s.every = Period{Clock: end.Sub(*s.start)}
			return nil
		}
	}
	if s.every, err = ParsePeriod(parts[0]); err != nil || len(parts) == 1 {
		return err
	}
	if len(parts) > 2 {
		return fault.Errorf("it has too many parts; write start/duration/end")
	}
	s.end, err = parseBound(parts[1], s.zone)
	return err
}

func parseBound(text string, zone *time.Location) (*time.Time, error) {
	if len(text) == len("2030") && numberIn(text) >= 1000 {
		text += "-01" // Camunda 7 takes a year alone
	}
	t, err := ParseDate(text, zone)
	return &t, err
}

// CountingPeriods returns a cycle that fires as Camunda 7 fires the given one: after
// a start that it names, "R2" counts two periods, so there are three firings.
func CountingPeriods(cycle string) string {
	parts := splitParts(cycle)
	times, ok := parseRepeats(parts[0])
	if !ok || times < 1 || times == math.MaxInt32 || len(parts) != 3 || isPeriod(parts[1]) {
		return cycle
	}
	return fmt.Sprintf("R%d/%s/%s", times+1, parts[1], parts[2])
}

// parseRepeats reads "R" or "R3".
func parseRepeats(text string) (times int, ok bool) {
	if text == "" || upper(text[0]) != 'R' {
		return 0, false
	}
	if len(text) == 1 {
		return unlimited, true
	}
	n, err := strconv.ParseInt(text[1:], 10, 32)
	return int(n), err == nil && n >= unlimited
}

// startsPart matches the beginning of a date or a duration, and of no part of a zone's name.
var startsPart = regexp.MustCompile(`(?i)^\s*[-+]?(?:PT?[-+]?)?\d`)

// splitParts splits at each slash that is not inside a [zone/name] or an @zone/name.
func splitParts(text string) []string {
	var parts []string
	from, inZone, afterAt := 0, false, false
	for i, c := range text {
		switch {
		case c == '[' || c == ']':
			inZone = c == '['
		case c == '@':
			afterAt = true
		case c == '/' && !inZone && (!afterAt || startsPart.MatchString(text[i+1:])):
			parts, from, afterAt = append(parts, strings.TrimSpace(text[from:i])), i+1, false
		}
	}
	return append(parts, strings.TrimSpace(text[from:]))
}

// First returns when a timer that is set now is due, which for a date may be
// in the past. It returns false for a cycle that has no firing left.
func (s *Schedule) First(now time.Time) (due time.Time, ok bool) {
	switch {
	case s.times == 0:
		return time.Time{}, false
	case s.cron != nil:
		return s.cron.after(now)
	case s.countdown > 0:
		return s.every.firstUpTo(*s.end, s.countdown, now)
	case s.start == nil:
		return s.within(s.every.Add(now.In(s.zone), 1))
	case s.repeats:
		// A start that an expression wrote as the present, cut to whole
		// seconds, has not been missed.
		return s.fromStart(now.Add(-time.Second))
	}
	return s.within(*s.start)
}

// Next returns the due time that follows a number of firings, the last of
// which was due at lastDue. It is after now, so missed firings are never made
// up; only a cycle of zero length is due at now.
func (s *Schedule) Next(fired int, lastDue, now time.Time) (due time.Time, ok bool) {
	if s.times != unlimited && fired >= s.times {
		return time.Time{}, false
	}
	if lastDue.After(now) { // fired early, by hand
		now = lastDue
	}
	// Stores keep milliseconds, so lastDue may fall short of its own slot.
	slotEnd := now.Truncate(time.Millisecond).Add(time.Millisecond - 1)
	switch {
	case s.cron != nil:
		return s.cron.after(now)
	case !s.repeats:
		return time.Time{}, false
	case s.countdown > 0:
		return s.every.firstUpTo(*s.end, s.countdown, slotEnd)
	case s.start != nil:
		return s.fromStart(slotEnd)
	case !s.every.positive():
		return s.within(now)
	}
	due, _ = s.every.firstAfter(lastDue.In(s.zone), now)
	return s.within(due)
}

// fromStart counts from the start, so that a monthly cycle that starts on the
// 31st returns to the 31st after February.
func (s *Schedule) fromStart(after time.Time) (time.Time, bool) {
	due, n := s.every.firstAfter(*s.start, after)
	if s.times != unlimited && n >= int64(s.times) {
		return time.Time{}, false
	}
	return s.within(due)
}

func (s *Schedule) within(due time.Time) (time.Time, bool) {
	if due.Year() > lastYear || s.end != nil && due.After(*s.end) {
		return time.Time{}, false
	}
	return due, true
}

// DateOrDuration reads a due date: a date, or a duration from now. A date
// without a zone is in that of now.
func DateOrDuration(text string, now time.Time) (time.Time, error) {
	if !isPeriod(strings.TrimSpace(text)) {
		if fix := suggestPeriod(text); fix != "" {
			return time.Time{}, fault.Errorf("%q is not an ISO 8601 date or duration; write %q", text, fix)
		}
		return ParseDate(text, now.Location())
	}
	p, err := ParsePeriod(text)
	if err != nil {
		return time.Time{}, err
	}
	return p.Add(now, 1), nil
}

func upper(c byte) byte { return c &^ ('a' - 'A') }
