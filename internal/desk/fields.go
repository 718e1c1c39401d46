package desk

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/schedule"
	"github.com/potok/potok/internal/value"
)

// Limits on the fields of one ticket.
const (
	maxFields     = 200
	maxFieldBytes = 256 << 10 // together
)

// fieldKinds says what each type of field takes.
var fieldKinds = map[string]fault.Term{
	"text":     fault.Term("text"),
	"number":   fault.Term("a number"),
	"boolean":  fault.Term("true or false"),
	"date":     fault.Term("a date such as 2030-01-31"),
	"datetime": fault.Term("a time such as 2030-01-31T09:00:00Z"),
	"choice":   fault.Term("one of its options"),
	"json":     fault.Term("any JSON"),
	"person":   fault.Term("a user's name or address"),
}

// attributes returns the variables that a process gets besides the fields.
func (t *Ticket) attributes() value.Vars {
	return value.Vars{
		"ticketId": value.Text(t.ID), "ticketNumber": value.Int(t.Number), "ticketTitle": value.Text(t.Title),
		"ticketRequester": value.Text(t.Requester), "ticketAssignee": value.Text(t.Assignee),
		"ticketPriority":            value.Text(string(t.Priority)),
		"ticketRequesterManager":    value.Text(t.profile.Manager),
		"ticketRequesterDepartment": value.Text(t.profile.Department),
		"ticketRequesterLanguage":   value.Text(t.profile.Language),
		"ticketRequesterTimeZone":   value.Text(t.profile.TimeZone),
	}
}

// variables returns all that a process gets.
func (t *Ticket) variables() value.Vars {
	vars := t.attributes()
	maps.Copy(vars, t.Fields)
	return vars
}

var attributeNames = new(Ticket).attributes()

// reserved reports whether a variable is the desk's or an adapter's own.
func reserved(name string) bool {
	_, taken := attributeNames[name]
	return taken || servesDelivery(name)
}

func checkFieldName(name string) error {
	if reserved(name) {
		return invalid("the name %q is taken by a variable that the desk sets itself; choose another", name)
	}
	return checkName("the name of a field", name, maxName)
}

func checkSize(fields value.Vars) error {
	size := 0
	for name, v := range fields {
		size += len(name) + len(v.JSON)
	}
	if len(fields) > maxFields || size > maxFieldBytes {
		return invalid("there are %d fields of %d bytes in all; the limits are %d and %d", len(fields), size, maxFields,
			maxFieldBytes)
	}
	return nil
}

// setFields merges changes into a ticket's fields. Null removes one.
func (e *edit) setFields(t *Ticket, changes value.Vars) error {
	if err := checkSize(changes); err != nil {
		return err
	}
	kind, err := e.typeOf(t)
	if err != nil {
		return err
	}
	fields := maps.Clone(t.Fields)
	var faults []error
	for _, name := range changes.Names() {
		v, err := e.checkField(kind, name, changes[name])
		if f, _ := kind.field(name); err == nil && f.Type == "person" {
			v, err = e.resolvePerson(e.ctx, e.tx, t.Workspace, cmp.Or(f.Label, name), v, t.Fields[name])
		}
		fields[name] = v
		if v.IsNull() && kind != nil || v.IsNull() && t.key != 0 {
			delete(fields, name)
		}
		faults = append(faults, err)
	}
	if err := errors.Join(append(faults, checkSize(fields))...); err != nil {
		return err
	}
	t.Fields = fields
	return nil
}

func (d *Desk) checkField(kind *TicketType, name string, v value.Value) (value.Value, error) {
	v = value.Raw(v.JSON)
	if err := checkFieldName(name); err != nil {
		return v, err
	}
	if err := value.Check(name, v); err != nil {
		return v, invalid("%v", err)
	}
	if kind == nil {
		return v, nil
	}
	f, declared := kind.field(name)
	text, isText := v.AsText()
	blank := v.IsNull() || isText && strings.TrimSpace(text) == ""
	switch {
	case blank && f.Required:
		return v, invalid("field %q is required", name)
	case blank && (!declared || f.Type != "text" && f.Type != "json") || v.IsNull():
		return value.Value{}, nil
	case !declared:
		return v, invalid("ticket type %q has no field %q", kind.Key, name)
	}
	if v, ok := f.convert(v, d.options.Zone); ok {
		return v, nil
	}
	takes := fault.Errorf("%s", fieldKinds[f.Type])
	if f.Type == "choice" {
		takes = fault.Errorf("one of %s", strings.Join(f.Options[:min(len(f.Options), 20)], ", "))
	}
	return v, invalid("field %q takes %s, not %.80s", name, takes, v.Bytes())
}

// convert also takes a number or a boolean as text, which is how forms often send them.
func (f TicketField) convert(v value.Value, zone *time.Location) (_ value.Value, ok bool) {
	text, isText := v.AsText()
	trimmed := strings.TrimSpace(text)
	switch f.Type {
	case "text", "person":
		return v, isText
	case "choice":
		return v, isText && slices.Contains(f.Options, text)
	case "date":
		_, err := time.Parse(time.DateOnly, trimmed)
		return value.Text(trimmed), err == nil
	case "datetime":
		t, err := schedule.ParseDate(trimmed, zone)
		return value.Text(t.UTC().Format(time.RFC3339Nano)), err == nil
	case "json":
		return v, true
	}
	if isText && json.Valid([]byte(trimmed)) {
		v = value.Raw([]byte(trimmed))
	}
	_, isBool := v.AsBool()
	return v, f.Type == "number" && v.IsNumber() || f.Type == "boolean" && isBool
}

// digest is equal for values that differ only as engines rewrite them: in the
// order of members, in escapes, and in the spelling of numbers.
func digest(v value.Value) string {
	decoded, _ := v.Decode() // what is not JSON counts as null
	sum := sha256.Sum256([]byte(encode(canonical(decoded))))
	return base64.RawStdEncoding.EncodeToString(sum[:9])
}

func canonical(x any) any {
	switch x := x.(type) {
	case json.Number:
		if n, whole := new(big.Int).SetString(string(x), 10); whole && n.IsInt64() {
			return n
		}
		if f, err := x.Float64(); err == nil {
			return f
		}
	case []any:
		for i := range x {
			x[i] = canonical(x[i])
		}
	case map[string]any:
		for name := range x {
			x[name] = canonical(x[name])
		}
	}
	return x
}
