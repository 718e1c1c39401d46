package desk

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// checkUnchanged refuses an edit that would replace a value which its author has not seen.
// Was is in the shape of [TicketChange]. Changes to other attributes are no conflict.
func checkUnchanged(was value.Vars, before, after *Ticket) error {
	seen := value.Vars{}
	for name, v := range was {
		_, known := before.editable()[name]
		switch {
		case name == "fields":
			var fields value.Vars
			if err := json.Unmarshal(v.Bytes(), &fields); err != nil {
				return invalid("was.fields is not an object")
			}
			for field, v := range fields {
				seen["fields."+field] = v
			}
		case name == "due":
			due, err := time.Parse(time.RFC3339, v.String())
			if err != nil && v.String() != "" {
				return invalid("was.due is %.80q, and not a time such as 2030-01-31T09:00:00Z", v.String())
			}
			seen[name] = timeValue(due.UTC())
		case known:
			seen[name] = v
		default:
			return invalid("was has %.80q, which is not something of a ticket that can be changed", name)
		}
	}
	var conflicts []string
	for _, c := range differences(before, after) {
		if v, given := seen[c.Field]; given && digest(v) != digest(c.From) {
			conflicts = append(conflicts, c.Field)
		}
	}
	if conflicts != nil {
		slices.Sort(conflicts)
		return fault.New(fault.ErrState, "someone has changed %s of ticket %d since you read it; read it again",
			strings.Join(conflicts, ", "), before.Number)
	}
	return nil
}
