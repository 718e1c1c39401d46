package desk_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/desk"
)

// TestNoExpressionRunsInATransaction looks at the stack of the goroutine that evaluates a slow expression.
func TestNoExpressionRunsInATransaction(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		r := newRig(t, open(), quick)
		r.rule(
			"'event': 'created', 'condition': 'matches(ticket.title, `^(?=a)(a+)+$`)', 'actions': [{'kind': 'assign'}]")
		r.rule(`'event': 'created', 'actions': [{'kind': 'set', 'field': 'seen', 'value': '=ticket.number'}]`)
		opened := make(chan *desk.Ticket, 1)
		go func() { opened <- r.open(`{'title': '` + strings.Repeat("a", 60) + `!'}`) }()
		var evaluating string
		stacks := make([]byte, 8<<20)
		r.until("the pattern is being matched", func() bool {
			for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
				if strings.Contains(stack, "rules.(*Evaluator).Evaluate") {
					evaluating = stack
				}
			}
			return evaluating != ""
		})
		if strings.Contains(evaluating, ").Write(") {
			t.Errorf("an expression runs in a transaction:\n%s", evaluating)
		}
		ticket := <-opened
		r.equal([]any{ticket.Fields, len(r.entries(agent, ticket, "rule-failed")),
			len(r.entries(agent, ticket, "created"))}, "[map[seen:1] 1 1]")
	})
}

func TestRulesActOnCurrentValuesUnderRaces(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.rule(`'event': 'commented', 'actions': [{'kind': 'set', 'field': 'n', 'value': '=n + 1'}]`)
		r.rule(
			`'event': 'created', 'actions': [{'kind': 'set', 'field': 'own', 'value': '=[ticket.number, ticket.id]'}]`)
		counter := r.open(`{'title': 'counter', 'fields': {'n': 0}}`)
		var writers sync.WaitGroup
		for range 12 {
			writers.Go(func() {
				must(r.Comment(r.ctx, agent, ws, counter.ID, desk.NewTicketComment{Text: "one more"}))
			})
			writers.Go(func() {
				t := r.open(`{'title': 'another'}`)
				r.equal(t.Fields["own"], fmt.Sprintf(`[%d,%q]`, t.Number, t.ID))
			})
		}
		writers.Wait()
		r.equal([]any{r.now(counter).Fields["n"], len(r.entries(agent, counter, "comment"))}, "[12 12]")
		r.equal([]any{r.count(), r.open(`{'title': 'last'}`).Number}, "[13 14]")
	})
}

// countedWrites counts transactions.
type countedWrites struct {
	db.Driver
	n int
}

func (c *countedWrites) Write(ctx context.Context, fn func(db.Tx) error) error {
	c.n++
	return c.Driver.Write(ctx, fn)
}

func TestAChainOfRulesCostsOneRehearsal(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		r := newRig(t, open(), quick)
		r.rule(`'event': 'created', 'condition': 'n = 1', 'actions': [{'kind': 'set', 'field': 'n', 'value': '=n + 1'},
			{'kind': 'open', 'value': '=uuid()'}, {'kind': 'open', 'value': '=uuid()'}]`)
		r.rule(`'event': 'changed', 'actions': [{'kind': 'set', 'field': 'm', 'value': '=n * 10'}]`)
		r.rule(`'event': 'created', 'actions': [{'kind': 'set', 'field': 'number', 'value': '=ticket.number'}]`)
		writes := &countedWrites{Driver: r.db.Driver}
		counted := must(desk.Open(r.ctx, &db.DB{Dialect: r.db.Dialect, Driver: writes},
			must(auth.Open(r.ctx, r.db, auth.Options{})), quick))
		writes.n = 0
		ticket := must(counted.CreateTicket(r.ctx, agent, ws,
			parse[desk.NewTicket](`{'title': 'a', 'fields': {'n': 1}}`)))
		r.equal([]any{ticket.Fields, writes.n}, "[map[m:20 n:2 number:1] 2]")
		second, third := must(r.Ticket(r.ctx, agent, ws, "2")), must(r.Ticket(r.ctx, agent, ws, "3"))
		r.equal([]any{second.Fields["number"], third.Fields["number"], second.Title == third.Title}, "[2 3 false]")
	})
}

func TestRulesSeeTimesInTheZoneOfNow(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		o := quick
		o.Zone = must(time.LoadLocation("Pacific/Honolulu"))
		r := newRig(t, open(), o)
		must(r.PutType(r.ctx, admin, ws, parse[desk.TicketType](`{'key': 'trip', 'name': 'Trip',
			'fields': [{'name': 'leaves', 'type': 'datetime'}, {'name': 'seen', 'type': 'json'}]}`)))
		r.rule(
			`'event': 'changed', 'actions': [{'kind': 'set', 'field': 'seen', 'value': '=[date(ticket.due), ticket.due.hour, ` +
				`date(previous.due), date and time(leaves).day, ticket.created.time offset = now().time offset, ticket.updated.hour = now().hour]'}]`,
		)
		ticket := r.open(
			`{'type': 'trip', 'title': 'a', 'due': '2031-01-30T20:00:00', 'fields': {'leaves': '2031-01-31T23:00:00'}}`)
		r.equal(r.update(ticket, `{'due': '2031-01-31T20:00:00'}`).Fields["seen"],
			`["2031-01-31",20,"2031-01-30",31,true,true]`)
	})
}
