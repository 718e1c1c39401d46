package desk

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/expr"
	"github.com/potok/potok/internal/value"
)

// Four bounds keep rules from looping, also by way of a process. In one
// transaction a rule fires once for a ticket, and the rest are these.
const (
	// maxRuleRuns is how often rules may fire for a ticket before a person or a schedule acts on it again.
	maxRuleRuns = 100
	// maxGeneration is the length of a chain of tickets that rules opened for each other.
	maxGeneration = 3
	// openingCost is the number of runs that opening a ticket counts for.
	openingCost = 10
	// maxOpened is the number of tickets that rules may open in one transaction.
	maxOpened = 100
)

// trigger is an event, with what a condition may ask about it.
type trigger struct {
	event   string
	rule    int64 // of a schedule
	before  *Ticket
	changes []FieldChange
	comment *TicketEvent
}

type firing struct{ rule, ticket int64 }

// fire runs the rules for an event. It changes t in memory. A rule that fails
// is noted on the timeline, and does not undo what caused it.
func (e *edit) fire(t *Ticket, cause trigger) (err error) {
	if e.rules == nil {
		if e.rules, err = readRules(e.ctx, e.tx, e.ws.Key); err != nil {
			return err
		}
	}
	defer func(outer string) { e.rule = outer }(e.rule)
	for _, r := range e.rules {
		if r.Disabled || r.Event != cause.event || cause.rule != 0 && cause.rule != r.ID || e.fired[firing{r.ID, t.key}] || t.ruleRuns > maxRuleRuns {
			continue
		}
		e.rule = r.Name
		if err = e.run(r, t, cause); errors.Is(err, ErrInvalid) || errors.Is(err, ErrConflict) {
			err = e.note(t, TicketEvent{Kind: "rule-failed", Text: err.Error(), Internal: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// run gets a nil ticket from a schedule that is not for each ticket.
func (e *edit) run(r *Rule, t *Ticket, cause trigger) error {
	holds, err := e.evaluate(r.condition(), t, cause)
	if yes, _ := holds.AsBool(); err != nil || !yes {
		return err
	}
	if t != nil {
		e.fired[firing{r.ID, t.key}] = true
		if t.ruleRuns++; t.ruleRuns > maxRuleRuns {
			return invalid("the rules seem to be in a loop, and rest until a person acts on this ticket")
		}
	}
	for _, a := range r.Actions {
		if err := e.perform(a, t, cause); err != nil {
			return err
		}
	}
	return nil
}

func (e *edit) perform(a RuleAction, t *Ticket, cause trigger) error {
	v, err := e.evaluate(a.Value, t, cause)
	values := value.Vars{}
	for name, text := range a.Values {
		if err == nil {
			values[name], err = e.evaluate(text, t, cause)
		}
	}
	if err != nil {
		return err
	}
	text := v.String()
	var c TicketChange
	switch {
	case a.Kind == "message":
		return e.send(t, TicketMessage{text, values})
	case a.Kind == "open":
		return e.openFrom(t, NewTicket{Type: a.Type, Title: text, Fields: values})
	case a.Kind == "assign":
		c.Assignee = &text
	case a.Field == "ticket.priority":
		c.Priority = (*Priority)(&text)
	case a.Field == "ticket.due":
		c.Due = &text
	case a.Field == "ticket.title":
		c.Title = &text
	case a.Field == "ticket.status":
		c.Status = &text
	default:
		c.Fields = value.Vars{a.Field: v}
	}
	before := *t
	if err := e.apply(t, c); err != nil {
		*t = before
		return err
	}
	return e.record(&before, t)
}

func (e *edit) openFrom(parent *Ticket, n NewTicket) error {
	if parent == nil {
		_, err := e.create(n, 1)
		return err
	}
	if parent.generation >= maxGeneration {
		return invalid("this ticket ends a chain of %d that rules opened, so it opens no other", maxGeneration)
	}
	if e.opened++; e.opened > maxOpened {
		return invalid("rules have opened %d tickets at once, and open no more", maxOpened)
	}
	parent.ruleRuns = min(parent.ruleRuns+openingCost, max(parent.ruleRuns, maxRuleRuns))
	n.Requester, n.Description = parent.Requester, fmt.Sprintf("#%d: %s", parent.Number, parent.Title)
	t, err := e.create(n, parent.generation+1)
	if err != nil {
		return err
	}
	return e.note(parent, TicketEvent{Kind: "opened", Text: strconv.FormatInt(t.Number, 10)})
}

// withTimes turns a ticket's times, which JSON holds as text, into FEEL's own.
const withTimes = "={`with times`: function(t) context merge([t, {due: date and time(t.due), created: date and time(t.created), updated: date and time(t.updated)}]), " +
	"ticket: `with times`(ticket), previous: `with times`(previous), `the result`: ("

func (e *edit) evaluate(text string, t *Ticket, cause trigger) (value.Value, error) {
	source := text
	if feel, ok := strings.CutPrefix(strings.TrimSpace(text), "="); ok {
		source = withTimes + feel + "\n)}.`the result`"
	}
	program, err := compile(source)
	if err != nil {
		return value.Value{}, invalid("%s: %v", text, err)
	}
	v, err := program.Eval(expr.Static{Vars: cause.variables(t), Time: e.now.In(e.options.Zone), Rand: rand.Uint64})
	if err != nil {
		return v, invalid("%s: %v", text, err)
	}
	return v, nil
}

func (c trigger) variables(t *Ticket) value.Vars {
	vars := value.Vars{}
	if t == nil {
		return vars
	}
	maps.Copy(vars, t.Fields)
	var changed []value.Value
	for _, change := range c.changes {
		changed = append(changed, value.Text(strings.TrimPrefix(change.Field, "fields.")))
	}
	vars["ticket"], vars["changed"] = t.context(), value.List(changed)
	if c.before != nil {
		vars["previous"] = c.before.context()
	}
	if c.comment != nil {
		vars["comment"] = value.Vars{"text": value.Text(c.comment.Text), "author": value.Text(c.comment.Actor), "internal": value.Bool(c.comment.Internal)}.Object()
	}
	return vars
}

// context is a ticket as FEEL sees it.
func (t *Ticket) context() value.Value {
	vars := t.editable()
	maps.Copy(vars, value.Vars{"id": value.Text(t.ID), "number": value.Int(t.Number), "type": value.Text(t.Type), "requester": value.Text(t.Requester),
		"created": timeValue(t.Created), "updated": timeValue(t.Updated), "fields": t.Fields.Object()})
	return vars.Object()
}
