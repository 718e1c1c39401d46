package desk

import (
	"maps"
	"strings"
	"time"

	"github.com/potok/potok/internal/desk/rules"
	"github.com/potok/potok/internal/value"
)

// facts returns what a rule's expressions see of a ticket, which may be nil, and of an event.
func (e *edit) facts(t *Ticket, cause trigger) (rules.Facts, error) {
	if t == nil {
		return rules.Facts{}, nil
	}
	kind, err := e.typeOf(t)
	if err != nil {
		return rules.Facts{}, err
	}
	return cause.facts(t, kind, e.options.Zone), nil
}

// facts gives every time in the zone, as now() does, so that all agree on the day and the hour.
func (c trigger) facts(t *Ticket, kind *TicketType, zone *time.Location) rules.Facts {
	f := rules.Facts{Variables: t.localFields(kind, zone), Tickets: map[string]value.Vars{}}
	f.Tickets["ticket"] = t.members(kind, zone)
	var changed []value.Value
	for _, change := range c.changes {
		changed = append(changed, value.Text(strings.TrimPrefix(change.Field, "fields.")))
	}
	f.Variables["changed"] = value.List(changed)
	if c.before != nil {
		f.Tickets["previous"] = c.before.members(kind, zone)
	}
	addAlarm(f, c.alarm, zone)
	if c.comment != nil {
		f.Variables["comment"] = value.Vars{
			"text": value.Text(c.comment.Text), "author": value.Text(c.comment.Actor),
			"internal": value.Bool(c.comment.Internal),
		}.Object()
	}
	return f
}

// members is a ticket as FEEL sees it.
func (t *Ticket) members(kind *TicketType, zone *time.Location) value.Vars {
	vars := t.editable()
	maps.Copy(vars, value.Vars{
		"id": value.Text(t.ID), "number": value.Int(t.Number),
		"department": value.Text(t.profile.Department), "manager": value.Text(t.profile.Manager),
		"due": localTime(t.Due, zone), "created": localTime(t.Created, zone), "updated": localTime(t.Updated, zone),
		"fields": t.localFields(kind, zone).Object(), "refused": value.Bool(t.Refused),
	})
	return vars
}

func (t *Ticket) localFields(kind *TicketType, zone *time.Location) value.Vars {
	fields := maps.Collect(maps.All(t.Fields))
	if kind == nil {
		return fields
	}
	for _, f := range kind.Fields {
		if f.Type != "datetime" {
			continue
		}
		if at, err := time.Parse(time.RFC3339, fields[f.Name].String()); err == nil {
			fields[f.Name] = localTime(at, zone)
		}
	}
	return fields
}

func localTime(t time.Time, zone *time.Location) value.Value {
	if t.IsZero() {
		return value.Value{}
	}
	return value.Text(t.In(zone).Format(time.RFC3339Nano))
}
