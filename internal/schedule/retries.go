package schedule

import (
	"math"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"
)

// Retries is Camunda 7's failedJobRetryTimeCycle. The zero value has no pauses.
type Retries struct {
	// Attempts counts the first attempt too.
	Attempts int
	pauses   []Period
}

// ParseRetries reads "R5/PT1M", which is five attempts in all, or a list of
// pauses such as "PT1M,PT10M", which is one attempt more than it has pauses.
func ParseRetries(text string) (Retries, error) {
	if len(text) > MaxText {
		return Retries{}, errTooLong
	}
	items := strings.Split(text, ",")
	r := Retries{Attempts: len(items) + 1}
	for _, item := range items {
		if head, rest, ok := strings.Cut(strings.TrimSpace(item), "/"); ok {
			times, ok := parseRepeats(strings.TrimSpace(head))
			switch {
			case !ok:
				return Retries{},
					fault.Errorf(
						`%q is not a retry cycle; write "R5/PT1M" for five attempts, a minute apart, or a list of pauses such as "PT1M,PT10M"`,
						text,
					)
			case len(items) > 1: // as in Camunda 7, a count inside a list has no effect
			case times == unlimited:
				r.Attempts = math.MaxInt32
			default:
				r.Attempts = max(times, 1)
			}
			item = rest
		}
		pause, err := ParsePeriod(item)
		if err != nil {
			return Retries{}, fault.Errorf("retry cycle %q: %w", text, err)
		}
		r.pauses = append(r.pauses, pause)
	}
	return r, nil
}

// Pause returns when the next attempt is due, given the attempts that are left
// after a failure at now.
func (r Retries) Pause(left int, now time.Time) time.Time {
	if len(r.pauses) == 0 {
		return now
	}
	return r.pauses[max(0, len(r.pauses)-max(left, 1))].Add(now, 1)
}
