package lockstep

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/conformance/internal/survey"
)

// wildcard stands in a recorded line for what must differ between engines.
const wildcard = "‹any›"

const dateLayout = "2006-01-02T15:04:05.000-0700"

var (
	// generated matches Camunda's ids: a UUID, behind a key and version or an activity's id.
	generated = regexp.MustCompile(`([\w.-]+:(\d+:)?)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	timeUUID  = regexp.MustCompile(`^([0-9a-f]{8})-([0-9a-f]{4})-(1[0-9a-f]{3})-`)
	isoTime   = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)`)
	// fixedPeriod matches an ISO 8601 duration whose length does not depend on the date.
	fixedPeriod = regexp.MustCompile(`^P(\d+[WD])*(T.*)?$`)
)

// nearNow is how close a time must be to count as computed from the clock.
const nearNow = 27 * 24 * time.Hour

// normal replaces the ids in a line, and writes times near now as whole hours from now.
func normal(line string, now time.Time) string {
	line = generated.ReplaceAllString(line, wildcard)
	return isoTime.ReplaceAllStringFunc(line, func(text string) string {
		for _, layout := range []string{dateLayout, time.RFC3339} {
			if t, err := time.Parse(layout, text); err == nil && t.Sub(now).Abs() < nearNow {
				return fmt.Sprintf("now%+dh", t.Sub(now).Round(time.Hour)/time.Hour)
			}
		}
		return text
	})
}

// matches reports whether a line fits a recorded one.
func matches(recorded, line string) bool {
	if recorded == line || !strings.Contains(recorded, wildcard) {
		return recorded == line
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(recorded), wildcard, `[^"]+`)
	return regexp.MustCompile("^" + pattern + "$").MatchString(line)
}

// Unmatched returns the lines that only one side has.
func Unmatched(recorded, seen []string) (missing, extra []string) {
	missing, extra = slices.Clone(recorded), slices.Clone(seen)
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, matches} {
		missing = slices.DeleteFunc(missing, func(want string) bool {
			i := slices.IndexFunc(extra, func(line string) bool { return same(want, line) })
			if i >= 0 {
				extra = slices.Delete(extra, i, i+1)
			}
			return i >= 0
		})
	}
	return missing, extra
}

// olderID orders ids by when they were made: counters by length and digits,
// and time-based UUIDs by their time fields.
func olderID(a, b string) int {
	if x, y := timeUUID.MatchString(a), timeUUID.MatchString(b); x != y { // one was imported, and one made since
		return cmp.Compare(len(b), len(a))
	}
	return cmp.Or(cmp.Compare(len(a), len(b)),
		cmp.Compare(timeUUID.ReplaceAllString(a, "$3$2$1"), timeUUID.ReplaceAllString(b, "$3$2$1")))
}

type variables map[string]survey.Typed

// opaque reports whether v is an object that only Java can read.
func opaque(v survey.Typed) bool {
	return v.Type == "Object" && v.Value != nil && v.ValueInfo["serializationDataFormat"] != "application/json"
}

func (vars variables) anyOpaque() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(vars)), opaque)
}

// reveal takes the values of opaque objects from the same variables, read deserialised.
func (vars variables) reveal(deserialised variables) {
	for name, v := range vars {
		if opaque(v) {
			vars[name] = survey.Typed{Type: v.Type, Value: deserialised[name].Value}
		}
	}
}

// lines writes each variable with its type. An object is its content, whatever its class and format.
func (vars variables) lines() []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		v := vars[name]
		if text, ok := v.Value.(string); ok &&
			(v.Type == "Json" || v.ValueInfo["serializationDataFormat"] == "application/json") {
			_ = decode([]byte(text), &v.Value) // text that is not JSON is compared as text
		}
		lines = append(lines, fmt.Sprintf("%s = %s %s", name, v.Type, show(v.Value)))
	}
	return lines
}

// show writes a value as JSON with sorted keys, and 2.0 as 2.
func show(value any) string {
	text, _ := json.Marshal(plainNumbers(value)) // it was read from JSON
	return string(text)
}

func plainNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(v.String(), ".eE") {
			return f
		}
	case []any:
		for i := range v {
			v[i] = plainNumbers(v[i])
		}
	case object:
		for key := range v {
			v[key] = plainNumbers(v[key])
		}
	}
	return value
}
