package rules

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/spelling"
	"github.com/potok/potok/internal/value"
)

// members are those of ticket and previous, each with its values if they are few.
var members = map[string][]string{
	"id": nil, "number": nil, "type": nil, "title": nil, "description": nil, "status": nil, "requester": nil,
	"assignee": nil, "incident": nil, "refused": nil, "due": nil, "created": nil, "updated": nil, "fields": nil,
	"priority": {"low", "normal", "high", "urgent"}, "state": {"open", "resolved", "cancelled"},
}

// Members returns the names that an expression may read of a ticket.
func Members() []string { return slices.Sorted(maps.Keys(members)) }

var (
	// use matches a text, a comment, or a ticket's member with the texts that it is compared to.
	use = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//.*|/\*(?s:.*?)\*/|` +
		`([.\pL\pN_]*)\b(ticket|previous)\s*\.\s*(\w+)(?:\s*(?:!?=|\bin\b)\s*[(\[]?((?:\s*,?\s*"\w*")+))?`)
	quoted = regexp.MustCompile(`"(\w*)"`)
)

// Check reports a fault in a rule's value: bad FEEL, a member that no ticket has,
// or a comparison with a priority or a state that no ticket has.
func Check(text string) error {
	source, ok := Source(text)
	if !ok {
		return nil
	}
	program, err := feel.Compile(source)
	if err != nil {
		return err
	}
	reads, _ := program.Reads()
	for _, m := range use.FindAllStringSubmatch(source, -1) {
		outer, name, member, compared := m[1], m[2], m[3], m[4]
		if outer != "" || !slices.Contains(reads, name) {
			continue
		}
		values, known := members[member]
		if !known {
			return fault.Errorf("a ticket has no %q; write a field by its name alone, or one of %s",
				member, strings.Join(Members(), ", "))
		}
		for _, text := range quoted.FindAllStringSubmatch(compared, -1) {
			if values != nil && !slices.Contains(values, text[1]) {
				return fault.Errorf("%s.%s is never %s; it is one of %s", name, member, text[0],
					strings.Join(values, ", "))
			}
		}
	}
	return nil
}

// given are the names that an expression can read besides the fields.
var given = []string{"ticket", "previous", "changed", "comment", "sla"}

// CheckSpelling reports a name in a rule's value that is no field, but nearly one.
// Any other name may be a field of a ticket without a type.
func CheckSpelling(text string, fields map[string]bool) error {
	const maxNames = 100 // each is compared with all fields
	source, isFEEL := Source(text)
	outline, ok := feel.OutlineOf(source, feel.Options{})
	if !isFEEL || !ok || outline.Filters {
		return nil
	}
	for _, name := range outline.Reads[:min(len(outline.Reads), maxNames)] {
		if fields[name] || slices.Contains(given, name) {
			continue
		}
		if meant := spelling.Closest(name, maps.Keys(fields)); meant != "" {
			return fault.Errorf("no ticket type has the field %q; did you mean %q? If not, write %s",
				name, meant, "ticket.fields."+name)
		}
	}
	return nil
}

// Constant returns a rule's value, if it depends on no ticket. It may take long.
func Constant(text string, now time.Time) (value.Value, bool) {
	if source, ok := Source(text); ok {
		program, err := feel.Compile(source)
		if err != nil {
			return value.Value{}, false
		}
		if reads, _ := program.Reads(); len(reads) > 0 {
			return value.Value{}, false
		}
	}
	r := NewEvaluator(now).Evaluate(Prepare("", text, Facts{}))
	return r.Value, r.Err == nil && !r.Value.IsNull()
}

// Clears reports whether a value is null by intent, and not for want of data.
func Clears(text string) bool {
	source, ok := Source(text)
	return ok && strings.TrimSpace(source) == "null"
}

// Priority reads the name of a priority in any case.
func Priority(text string) string {
	if lower := strings.ToLower(strings.TrimSpace(text)); slices.Contains(members["priority"], lower) {
		return lower
	}
	return text
}
