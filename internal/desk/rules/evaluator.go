// Package rules checks and evaluates the expressions of rules.
// It knows nothing of how tickets are stored or changed.
package rules

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/value"
)

// MaxTime is how long the expressions of all rules may take for one event.
const MaxTime = 10 * time.Second

// Facts are what an expression sees.
type Facts struct {
	Variables value.Vars
	// Tickets holds the members of "ticket" and "previous". Those named due,
	// created and updated are ISO 8601 text, and become FEEL's own times.
	Tickets map[string]value.Vars
}

// Result is what an expression gave.
type Result struct {
	Value value.Value
	// Warnings say why parts of it gave null.
	Warnings []string
	Err      error
}

// Call is a rule's value, ready to be evaluated on those facts that it reads.
type Call struct {
	text    string
	program expr.Program
	vars    value.Vars
	known   *Result
	key     [sha256.Size]byte
}

// Source returns the FEEL in a rule's value, if it is an expression.
func Source(text string) (string, bool) { return strings.CutPrefix(strings.TrimSpace(text), "=") }

// Prepare reads a rule's value. The place tells apart calls that must not share
// a result, as each may want a random number of its own.
func Prepare(place, text string, facts Facts) Call {
	source, ok := Source(text)
	if !ok {
		return Call{known: &Result{Value: value.Text(text)}}
	}
	c := Call{text: text, vars: value.Vars{}}
	var err error
	if c.program, err = feel.Compile(source); err == nil {
		err = c.bind(source, facts)
	}
	if err != nil {
		return Call{known: &Result{Err: fault.Errorf("%.200s: %w", text, err)}}
	}
	c.key = sha256.Sum256(fmt.Appendf(nil, "%q%q%s", place, text, c.vars.Object().JSON))
	return c
}

// withTimes is FEEL that turns a ticket's times, which JSON holds as text, into FEEL's own.
const withTimes = "%[1]s: context merge([%[1]s, {%[2]s}]), "

func (c *Call) bind(source string, facts Facts) (err error) {
	var prelude string
	names, _ := c.program.Reads()
	for _, name := range names {
		ticket, isTicket := facts.Tickets[name]
		if v, ok := facts.Variables[name]; ok && !isTicket {
			c.vars[name] = v
		}
		if !isTicket {
			continue
		}
		members := mentioned(source, name, ticket)
		c.vars[name] = members.Object()
		var times []string
		for _, member := range []string{"due", "created", "updated"} {
			if !members[member].IsNull() {
				times = append(times, fmt.Sprintf("%[2]s: date and time(%[1]s.%[2]s)", name, member))
			}
		}
		if times != nil {
			prelude += fmt.Sprintf(withTimes, name, strings.Join(times, ", "))
		}
	}
	if prelude != "" {
		c.program, err = feel.Compile("{" + prelude + "`the result`: (" + source + "\n)}.`the result`")
	}
	return err
}

var mention = regexp.MustCompile(`\b(ticket|previous)\b(?:\s*\.\s*(\w+))?`)

// mentioned returns the members that the source names, or all if it may use the
// ticket as a whole. A result thus stays good when another member changes.
func mentioned(source, name string, ticket value.Vars) value.Vars {
	members := value.Vars{}
	for _, m := range mention.FindAllStringSubmatch(source, -1) {
		if m[1] != name {
			continue
		}
		v, ok := ticket[m[2]]
		if !ok {
			return ticket
		}
		members[m[2]] = v
	}
	return members
}

// Evaluator evaluates the expressions of one event, and remembers the results.
// It is not safe for concurrent use.
type Evaluator struct {
	now     time.Time
	spent   time.Duration
	results map[[sha256.Size]byte]Result
}

// NewEvaluator returns an evaluator for which now() is the given time, in its zone.
func NewEvaluator(now time.Time) *Evaluator {
	return &Evaluator{now: now, results: map[[sha256.Size]byte]Result{}}
}

// Recall returns the result of an equal call, if there was one. It evaluates nothing.
func (ev *Evaluator) Recall(c Call) (Result, bool) {
	if c.known != nil {
		return *c.known, true
	}
	r, ok := ev.results[c.key]
	if !ok && ev.spent > MaxTime {
		return Result{Err: errSlow}, true
	}
	return r, ok
}

var errSlow = fault.Errorf("the rules have taken more than %v for this event, so the rest are left out", MaxTime)

// Evaluate returns the result of a call. It may take long.
func (ev *Evaluator) Evaluate(c Call) Result {
	r, ok := ev.Recall(c)
	if ok {
		return r
	}
	began := time.Now()
	r.Value, r.Warnings, r.Err = feel.Explain(c.program, expr.Static{Vars: c.vars, Time: ev.now, Rand: rand.Uint64})
	ev.spent += time.Since(began)
	r.Warnings = slices.Compact(r.Warnings)
	if r.Err != nil {
		r.Err = fault.Errorf("%.200s: %w", c.text, r.Err)
	}
	ev.results[c.key] = r
	return r
}
