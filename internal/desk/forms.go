package desk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/potok/potok/internal/expr"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/schedule"
	"github.com/potok/potok/internal/value"
)

// InboxFormField is a Camunda 7 form field.
type InboxFormField struct {
	ID          string            `json:"id"`
	Label       string            `json:"label"`
	Type        string            `json:"type" doc:"string, long, boolean, date or enum. Send a date in ISO 8601."`
	Value       value.Value       `json:"value" doc:"The variable's, or else the default."`
	Options     []InboxFormOption `json:"options,omitempty"`
	Constraints map[string]string `json:"constraints" doc:"By name: required, readonly, min, max, minlength, maxlength."`
}

// InboxFormOption is a choice of an enum field.
type InboxFormOption struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func formFields(fields []graph.FormField, vars value.Vars) (shown []InboxFormField) {
	for _, f := range fields {
		field := InboxFormField{ID: f.ID, Label: cmp.Or(f.Label, f.ID), Type: cmp.Or(f.Type, "string"), Value: vars[f.ID], Constraints: f.Constraints}
		if field.Value.IsNull() && f.Default != nil {
			// A default that only the engine can work out stays empty.
			if v, err := f.Default.Eval(expr.Static{Vars: vars, Time: now()}); err == nil {
				field.Value, _ = answer(f, v, time.UTC)
			}
		}
		for _, o := range f.Values {
			field.Options = append(field.Options, InboxFormOption{o.ID, cmp.Or(o.Name, o.ID)})
		}
		shown = append(shown, field)
	}
	return shown
}

// asks returns the variables that a task's form fills. With no form, they are those that it shows.
func (k *InboxTaskDetail) asks() map[string]bool {
	asked := map[string]bool{}
	type component struct {
		Key, Path  string
		Components []component
	}
	var add func(component)
	add = func(c component) {
		if name, _, _ := strings.Cut(cmp.Or(c.Path, c.Key), "."); name != "" {
			asked[name] = true
			return
		}
		for _, inner := range c.Components {
			add(inner)
		}
	}
	var form component
	switch {
	case k.Form != nil:
		_ = json.Unmarshal(k.Form.JSON, &form) // what it cannot read asks for nothing
		add(form)
	case k.FormFields != nil:
		for _, f := range k.FormFields {
			asked[f.ID] = true
		}
	default:
		for name := range k.Variables {
			asked[name] = true
		}
	}
	return asked
}

// checkAnswers checks and converts the variables that are form fields of the
// task or typed fields of its ticket.
func (d *Desk) checkAnswers(ctx context.Context, ws *Workspace, k InboxTask, vars value.Vars) error {
	n, err := d.node(ctx, ws, k)
	if err != nil {
		return err
	}
	t, err := readTicket(ctx, d.db, ws.Key, k.Ticket.ID, "")
	if err != nil {
		return err
	}
	kind, err := readType(ctx, d.db, ws.Key, t.Type)
	if err != nil {
		return err
	}
	var faults []error
	for _, f := range cmp.Or(kind, &TicketType{}).Fields {
		if v, given := vars[f.Name]; given {
			vars[f.Name], err = d.checkField(kind, f.Name, v)
			faults = append(faults, err)
		}
	}
	for _, f := range cmp.Or(n.Form, &graph.Form{}).Fields {
		v, given := vars[f.ID]
		if _, readonly := f.Constraints["readonly"]; readonly {
			delete(vars, f.ID)
			continue
		}
		if !given {
			v = formFields([]graph.FormField{f}, t.Fields)[0].Value
		}
		v, err := answer(f, v, d.options.Zone)
		if err == nil {
			err = constrain(f, v)
		}
		if faults = append(faults, err); given || t.Fields[f.ID].IsNull() && !v.IsNull() {
			vars[f.ID] = v
		}
	}
	return errors.Join(faults...)
}

// answer converts a value to a form field's type.
func answer(f graph.FormField, v value.Value, zone *time.Location) (value.Value, error) {
	text := strings.TrimSpace(v.String())
	if v.IsNull() || text == "" && f.Type != "string" {
		return value.Value{}, nil
	}
	switch f.Type {
	case "long":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value.Value{JSON: value.Int(n).JSON, Type: value.Long}, nil
		}
	case "boolean":
		if text == "true" || text == "false" {
			return value.Bool(text == "true"), nil
		}
	case "date":
		if t, err := schedule.ParseDate(text, zone); err == nil {
			return value.Time(t), nil
		}
	case "enum":
		if slices.ContainsFunc(f.Values, func(o graph.FormOption) bool { return o.ID == v.String() }) {
			return value.Text(v.String()), nil
		}
	default:
		return v, nil
	}
	takes := map[string]string{"long": "a whole number", "boolean": fieldKinds["boolean"], "date": fieldKinds["date"], "enum": fieldKinds["choice"]}
	return value.Value{}, invalid("%q takes %s, not %.80s", cmp.Or(f.Label, f.ID), takes[f.Type], v.Bytes())
}

func constrain(f graph.FormField, v value.Value) error {
	label := cmp.Or(f.Label, f.ID)
	if _, required := f.Constraints["required"]; required && v.String() == "" {
		return invalid("%q is required", label)
	}
	number, _ := v.AsInt()
	length := int64(utf8.RuneCountInString(v.String()))
	for _, c := range []struct {
		name, says string
		actual     int64
		sign       int
	}{{"min", "be at least %d", number, -1}, {"max", "be at most %d", number, 1},
		{"minlength", "have at least %d characters", length, -1}, {"maxlength", "have at most %d characters", length, 1}} {
		if bound, err := strconv.ParseInt(f.Constraints[c.name], 10, 64); err == nil && !v.IsNull() && cmp.Compare(c.actual, bound) == c.sign {
			return invalid("%q must "+c.says, label, bound)
		}
	}
	return nil
}
