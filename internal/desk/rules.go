package desk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/expr"
	"github.com/potok/potok/internal/feel"
	"github.com/potok/potok/internal/schedule"
)

// The events of rules.
const (
	onCreated   = "created"
	onChanged   = "changed"
	onCommented = "commented"
	onOverdue   = "overdue"
	onSchedule  = "schedule"
)

const (
	maxRules     = 100 // in a workspace
	maxActions   = 20  // in a rule
	maxRuleBytes = 32 << 10
)

// Rule acts on a ticket when an event happens and a condition holds.
type Rule struct {
	ID         int64        `json:"id" readOnly:"true"`
	Name       string       `json:"name"`
	Disabled   bool         `json:"disabled,omitempty"`
	Event      string       `json:"event" enum:"created,changed,commented,overdue,schedule"`
	Schedule   string       `json:"schedule,omitempty" doc:"An ISO 8601 cycle such as R/PT1H, or cron such as 0 9 * * MON."`
	EachTicket bool         `json:"eachTicket,omitempty" doc:"Run a schedule for each open ticket. Otherwise it runs once, and can only open tickets."`
	Condition  string       `json:"condition,omitempty" doc:"FEEL over the fields by name, ticket, previous, changed and comment. Empty always holds."`
	Actions    []RuleAction `json:"actions"`
	NextRun    time.Time    `json:"nextRun,omitzero" readOnly:"true"`
}

// RuleAction is one thing that a rule does. A value that begins with = is FEEL, and any other is text.
type RuleAction struct {
	Kind   string            `json:"kind" enum:"set,assign,message,open"`
	Field  string            `json:"field,omitempty" doc:"For set: a field's name, or ticket.priority, ticket.due, ticket.title or ticket.status."`
	Value  string            `json:"value,omitempty" doc:"The new value, the assignee, the name of the message, or the title of the new ticket. With = before it, it is FEEL."`
	Type   string            `json:"type,omitempty" doc:"For open: the type of the new ticket."`
	Values map[string]string `json:"values,omitempty" doc:"The variables of the message, or the fields of the new ticket. Each is like value."`
}

// settable are the attributes that a rule can set.
var settable = []string{"ticket.priority", "ticket.due", "ticket.title", "ticket.status"}

// compile reads a rule's value.
func compile(text string) (expr.Program, error) {
	if source, ok := strings.CutPrefix(strings.TrimSpace(text), "="); ok {
		return feel.Compile(source)
	}
	return expr.Literal(text), nil
}

func (r *Rule) condition() string {
	if source := strings.TrimPrefix(strings.TrimSpace(r.Condition), "="); source != "" {
		return "=" + source
	}
	return "=true"
}

func (r *Rule) check(zone *time.Location) error {
	if len(r.Actions) == 0 || len(r.Actions) > maxActions || len(encode(r)) > maxRuleBytes {
		return invalid("a rule has 1 to %d actions, and at most %d bytes", maxActions, maxRuleBytes)
	}
	faults := []error{checkName("the name", r.Name, maxName)}
	if _, err := compile(r.condition()); err != nil {
		faults = append(faults, invalid("the condition: %v", err))
	}
	switch r.NextRun = (time.Time{}); r.Event {
	case onSchedule:
		faults = append(faults, r.plan(zone))
	case onCreated, onChanged, onCommented, onOverdue:
		r.Schedule, r.EachTicket = "", false
	default:
		faults = append(faults, invalid("there is no event %.40q", r.Event))
	}
	for i, a := range r.Actions {
		err := a.check()
		if r.Event == onSchedule && !r.EachTicket && a.Kind != "open" {
			err = errors.New("it needs a ticket; set eachTicket")
		}
		if err != nil {
			faults = append(faults, invalid("action %d: %v", i+1, err))
		}
	}
	return errors.Join(faults...)
}

// plan sets the first run.
func (r *Rule) plan(zone *time.Location) error {
	s, err := schedule.Parse(schedule.Cycle, r.Schedule, zone)
	if err != nil {
		return invalid("the schedule: %v", err)
	}
	first, ok := s.First(now())
	if !ok {
		return invalid("the schedule %q never falls due", r.Schedule)
	}
	if !r.Disabled {
		r.NextRun = first.UTC().Truncate(time.Millisecond)
	}
	return nil
}

func (a RuleAction) check() error {
	switch {
	case !slices.Contains([]string{"set", "assign", "message", "open"}, a.Kind):
		return fmt.Errorf("there is no kind %.40q", a.Kind)
	case a.Kind == "set" && strings.HasPrefix(a.Field, "ticket.") && !slices.Contains(settable, a.Field):
		return fmt.Errorf("it can set a field or %s, but not %s", strings.Join(settable, ", "), a.Field)
	case a.Kind == "set":
		if err := checkFieldName(a.Field); err != nil {
			return err
		}
	case a.Kind != "assign" && strings.TrimSpace(a.Value) == "":
		return errors.New("it has no value")
	}
	for name, text := range a.Values {
		if _, err := compile(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	_, err := compile(a.Value)
	return err
}

func scanRule(row db.Row) (*Rule, error) {
	r := &Rule{}
	// The body comes first, as it has stale copies of the other two.
	return r, row.Scan(jsonColumn{r}, &r.ID, timeColumn{&r.NextRun})
}

func readRules(ctx context.Context, r db.Reader, workspace string) ([]*Rule, error) {
	rules, err := db.All(ctx, r, scanRule, "SELECT body, id, due FROM potok_ticket_rules WHERE workspace = $1 ORDER BY id", workspace)
	return append([]*Rule{}, rules...), err
}

// Rules lists a workspace's rules in the order in which they run.
func (d *Desk) Rules(ctx context.Context, actor access.Actor, workspace string) ([]*Rule, error) {
	if _, err := d.enter(ctx, actor, workspace, access.Deploy); err != nil {
		return nil, err
	}
	return readRules(ctx, d.db, workspace)
}

// PutRule replaces a rule, or adds one if its ID is 0.
func (d *Desk) PutRule(ctx context.Context, actor access.Actor, workspace string, r Rule) (*Rule, error) {
	rules, err := d.Rules(ctx, actor, workspace)
	if err != nil {
		return nil, err
	}
	if r.ID == 0 && len(rules) >= maxRules {
		return nil, invalid("a workspace has at most %d rules", maxRules)
	}
	if err := r.check(d.options.Zone); err != nil {
		return nil, err
	}
	statement, args := "INSERT INTO potok_ticket_rules (workspace, due, body) VALUES ($1, $2, $3)", []any{workspace, millis(r.NextRun), encode(r)}
	if r.ID != 0 {
		statement, args = "UPDATE potok_ticket_rules SET due = $2, body = $3, fired = 0 WHERE workspace = $1 AND id = $4", append(args, r.ID)
	}
	err = d.db.Write(ctx, func(tx db.Tx) error { return tx.QueryRow(ctx, statement+" RETURNING id", args...).Scan(&r.ID) })
	if err != nil {
		return nil, found(err, "rule %d", r.ID)
	}
	d.audit(ctx, actor, workspace, "set-rule", r.Name)
	return &r, nil
}

// DeleteRule removes a rule.
func (d *Desk) DeleteRule(ctx context.Context, actor access.Actor, workspace string, id int64) error {
	if _, err := d.enter(ctx, actor, workspace, access.Deploy); err != nil {
		return err
	}
	var r Rule
	err := d.db.Write(ctx, func(tx db.Tx) error {
		return tx.QueryRow(ctx, "DELETE FROM potok_ticket_rules WHERE workspace = $1 AND id = $2 RETURNING body", workspace, id).Scan(jsonColumn{&r})
	})
	if err == nil {
		d.audit(ctx, actor, workspace, "delete-rule", r.Name)
	}
	return found(err, "rule %d", id)
}
