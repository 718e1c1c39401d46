package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/desk/rules"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// checkRule refuses a rule that is malformed, or has an action that is sure to fail in this workspace.
func (d *Desk) checkRule(ctx context.Context, actor access.Actor, ws *Workspace, r *Rule) error {
	if err := r.check(d.options.Zone); err != nil || r.Disabled && r.ID != 0 {
		return err // one that no longer fits can still be switched off
	}
	types, err := d.Types(ctx, actor, ws.Key)
	if err != nil {
		return err
	}
	c := actionChecker{d.rehearse(ctx, ws), r, types}
	r.Actions = slices.Clone(r.Actions)
	var faults []error
	if err := c.checkSpelling(r.condition()); err != nil {
		faults = append(faults, invalid("the condition: %v", err))
	}
	for i := range r.Actions {
		a := &r.Actions[i]
		texts := append(slices.Sorted(maps.Values(a.Values)), a.Value)
		if err := cmp.Or(c.checkSpelling(texts...), c.check(a)); err != nil {
			faults = append(faults, invalid("action %d: %v", i+1, err))
		}
	}
	return errors.Join(faults...)
}

type actionChecker struct {
	*edit
	checked *Rule
	types   []TicketType
}

// checkSpelling refuses a name that is nearly a field's. It would be null, and the rule would do nothing.
func (c actionChecker) checkSpelling(texts ...string) error {
	fields := map[string]bool{}
	for _, kind := range c.types {
		for _, f := range kind.Fields {
			fields[f.Name] = true
		}
	}
	for _, text := range texts {
		if err := rules.CheckSpelling(text, fields); err != nil {
			return err
		}
	}
	return nil
}

// check also writes a priority as tickets have it.
func (c actionChecker) check(a *RuleAction) error {
	if a.Kind == "open" {
		return c.checkOpening(a)
	}
	if a.Kind == "assign" {
		return c.checkAssignment(a)
	}
	if a.Kind != "set" {
		return nil
	}
	switch a.Field {
	case "ticket.status":
		if err := c.checkStatusIsFree(); err != nil {
			return err
		}
	case "ticket.priority":
		a.Value = rules.Priority(a.Value)
	}
	v, constant := rules.Constant(a.Value, c.now.In(c.options.Zone))
	switch {
	case !constant && !rules.Clears(a.Value):
		return nil
	case slices.Contains(settable, a.Field):
		sample := &Ticket{Title: "Sample", Status: statusNew, Priority: "normal"}
		return c.apply(sample, a.change(v))
	}
	return c.checkValue(a.Field, v)
}

// checkAssignment also writes a plain name as it is stored.
func (c actionChecker) checkAssignment(a *RuleAction) error {
	v, constant := rules.Constant(a.Value, c.now.In(c.options.Zone))
	typed, _ := v.AsText()
	if !constant {
		return nil
	}
	name, err := c.needPerson(c.ctx, c.db, c.ws.Key, asAssignee, strings.TrimSpace(typed))
	if err == nil && typed == a.Value {
		a.Value = name
	}
	return err
}

// checkStatusIsFree refuses to set the status of tickets whose process sets it.
func (c actionChecker) checkStatusIsFree() error {
	var driven []string
	for _, kind := range c.types {
		if kind.ProcessKey != "" {
			driven = append(driven, fmt.Sprintf("%q", kind.Name))
		}
	}
	if c.ws.ProcessKey != "" {
		driven = append(driven, "tickets without a type")
	}
	switch {
	case len(driven) == len(c.types)+1:
		return fault.Errorf("every ticket here gets its status from its process; send that a message")
	case driven != nil && c.checked.condition() == "=true":
		return fault.Errorf("a process sets the status of %s; add a condition that leaves them out",
			strings.Join(driven, ", "))
	}
	return nil
}

// checkValue refuses a value that no type with this field takes.
func (c actionChecker) checkValue(name string, v value.Value) (err error) {
	for _, kind := range c.types {
		if kind.has(name) {
			if _, err = c.checkField(&kind, name, v); err == nil {
				break
			}
		}
	}
	return err
}

func (c actionChecker) checkOpening(a *RuleAction) error {
	if a.Type == "" {
		return nil
	}
	i := slices.IndexFunc(c.types, func(kind TicketType) bool { return kind.Key == a.Type })
	if i < 0 {
		return fault.Errorf("ticket type %.80q does not exist", a.Type)
	}
	kind := &c.types[i]
	var faults []error
	for _, f := range kind.Fields {
		text, given := a.Values[f.Name]
		v, constant := rules.Constant(text, c.now.In(c.options.Zone))
		if given && constant || !given && f.Access.Requester == Set { // others are filled in later
			_, err := c.checkField(kind, f.Name, v)
			faults = append(faults, err)
		}
	}
	for name := range a.Values {
		if !kind.has(name) {
			faults = append(faults, fault.Errorf("ticket type %q has no field %q", kind.Key, name))
		}
	}
	return errors.Join(faults...)
}
