// Package sla keeps the clocks by which a desk answers for its response times. It knows nothing of how tickets
// are stored: the desk tells a [Record] what happened, and has it measured by the [Terms] of the workspace.
package sla

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/potok/potok/internal/fault"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/desk/rules"
)

// The limits of an agreement.
const (
	maxPolicies  = 100
	maxListed    = 200 // types of a policy, and waiting statuses
	maxName      = 255
	maxCondition = 4000
)

// Target is what a clock waits for.
type Target string

// The targets.
const (
	FirstResponse Target = "firstResponse"
	NextResponse  Target = "nextResponse"
	Resolution    Target = "resolution"
)

// Agreement is a workspace's service levels.
type Agreement struct {
	Policies        []Policy `json:"policies" doc:"A ticket gets the first that it matches."`
	Calendar        string   `json:"calendar,omitempty" doc:"For the reported times of tickets that match no policy."`
	WaitingStatuses []string `json:"waitingStatuses,omitempty" doc:"The clocks rest while a ticket has one of these."`
	Revision        *int64   `json:"revision,omitempty" doc:"Send it back to get 409 if another save came first."`
}

// Policy gives some tickets their targets. Each is working time, such as PT4H.
type Policy struct {
	Name          string   `json:"name"`
	Types         []string `json:"types,omitempty" doc:"With none, any type matches."`
	Priorities    []string `json:"priorities,omitempty" enum:"low,normal,high,urgent" doc:"With none, any matches."`
	Condition     string   `json:"condition,omitempty" doc:"FEEL over the fields by name, and ticket."`
	Calendar      string   `json:"calendar,omitempty" doc:"With none, the clocks run day and night."`
	FirstResponse string   `json:"firstResponse,omitempty" doc:"Working time, such as PT1H."`
	NextResponse  string   `json:"nextResponse,omitempty"`
	Resolution    string   `json:"resolution,omitempty"`
	WarnBefore    string   `json:"warnBefore,omitempty" doc:"Working time. By default, a quarter of each target."`
}

// Expression returns the condition as a rule's value, or "" if there is none.
func (p *Policy) Expression() string {
	if source := strings.TrimPrefix(strings.TrimSpace(p.Condition), "="); source != "" {
		return "=" + source
	}
	return ""
}

// Covers reports whether a ticket matches, apart from the condition.
func (p *Policy) Covers(ticketType, priority string) bool {
	return (len(p.Types) == 0 || slices.Contains(p.Types, ticketType)) &&
		(len(p.Priorities) == 0 || slices.Contains(p.Priorities, priority))
}

// allowance returns the time for a target, which is 0 if it has none, and how long before its end to warn.
func (p *Policy) allowance(target Target) (allowed, warning time.Duration) {
	texts := map[Target]string{FirstResponse: p.FirstResponse, NextResponse: p.NextResponse, Resolution: p.Resolution}
	// Check has refused any but an empty text, which gives 0.
	allowed, _ = calendar.ParseDuration(cmp.Or(texts[target], "0"))
	warning, err := calendar.ParseDuration(p.WarnBefore)
	if err != nil || warning >= allowed {
		warning = allowed / 4
	}
	return allowed, warning
}

// Check reports every fault of an agreement, given the names that exist in its workspace. It trims its texts.
func (a *Agreement) Check(calendars, types []string) error {
	if len(a.Policies) > maxPolicies || len(a.WaitingStatuses) > maxListed {
		return fault.Errorf("a workspace has at most %d policies and %d waiting statuses", maxPolicies, maxListed)
	}
	a.Policies, a.Calendar = append([]Policy{}, a.Policies...), strings.TrimSpace(a.Calendar)
	faults := []error{exists("calendar", a.Calendar, calendars)}
	for _, status := range a.WaitingStatuses {
		faults = append(faults, checkName("a waiting status", status))
	}
	for i := range a.Policies {
		p := &a.Policies[i]
		own := p.check(calendars, types)
		if slices.ContainsFunc(a.Policies[:i], func(other Policy) bool {
			return strings.EqualFold(other.Name, p.Name)
		}) {
			own = append(own, fault.Errorf("an earlier policy has this name"))
		}
		for _, err := range own {
			if err != nil {
				faults = append(faults, fault.Errorf("policy %d (%.80q): %w", i+1, p.Name, err))
			}
		}
	}
	return errors.Join(faults...)
}

func (p *Policy) check(calendars, types []string) (faults []error) {
	if len(p.Types) > maxListed || len(p.Priorities) > 4 || len(p.Condition) > maxCondition {
		return []error{fault.Errorf("it may have %d types, 4 priorities and a condition of %d bytes",
			maxListed, maxCondition)}
	}
	p.Name, p.Calendar = strings.TrimSpace(p.Name), strings.TrimSpace(p.Calendar)
	faults = append(faults, checkName("the name", p.Name), exists("calendar", p.Calendar, calendars))
	for _, key := range p.Types {
		if key != "" { // which stands for tickets without a type
			faults = append(faults, exists("ticket type", key, types))
		}
	}
	if err := rules.Check(p.Expression()); err != nil {
		faults = append(faults, fault.Errorf("the condition: %w", err))
	}
	names := []fault.Term{fault.Term("first response"), fault.Term("next response"), fault.Term("resolution"),
		fault.Term("warning")}
	for i, text := range []*string{&p.FirstResponse, &p.NextResponse, &p.Resolution, &p.WarnBefore} {
		*text = strings.TrimSpace(*text)
		if *text == "" {
			continue
		}
		d, err := calendar.ParseDuration(*text)
		if err == nil && d < time.Millisecond && text != &p.WarnBefore {
			err = fault.Errorf("it is zero; leave it empty for no target")
		}
		if err != nil {
			faults = append(faults, fault.Errorf("the time for the %s: %w", names[i], err))
		}
	}
	return faults
}

func checkName(what fault.Term, name string) error {
	if strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > maxName {
		return fault.Errorf("%s must have 1 to %d characters", what, maxName)
	}
	return nil
}

func exists(what fault.Term, name string, names []string) error {
	if name != "" && !slices.Contains(names, name) {
		return fault.Errorf("the workspace has no %s %.80q", what, name)
	}
	return nil
}

// Uses reports whether the agreement names a calendar.
func (a *Agreement) Uses(name string) bool {
	return a.Calendar == name || slices.ContainsFunc(a.Policies, func(p Policy) bool { return p.Calendar == name })
}

// Waits reports whether the clocks rest in a status.
func (a *Agreement) Waits(status string) bool {
	return slices.ContainsFunc(a.WaitingStatuses, func(s string) bool {
		return strings.EqualFold(strings.TrimSpace(s), status)
	})
}

// Terms are an agreement with the calendars of its workspace. They do not change once they are read.
type Terms struct {
	Agreement
	// Calendars has nil, which works around the clock, for any other name.
	Calendars map[string]*calendar.Calendar
}

// policy returns the named policy, or else one that has no targets.
func (t *Terms) policy(name string) *Policy {
	if i := slices.IndexFunc(t.Policies, func(p Policy) bool { return p.Name == name }); i >= 0 {
		return &t.Policies[i]
	}
	return &Policy{Calendar: t.Calendar}
}

// CalendarOf returns the calendar in which a ticket's times are counted.
func (t *Terms) CalendarOf(r *Record) *calendar.Calendar {
	return t.Calendars[t.policy(r.Policy).Calendar]
}

// CountsWorkingHours reports whether the tickets of a policy, or those that have none, are counted in a calendar.
func (t *Terms) CountsWorkingHours(policy string) bool { return t.policy(policy).Calendar != "" }
