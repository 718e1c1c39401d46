package desk_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

func set(field, value string) string {
	return fmt.Sprintf("{'kind': 'set', 'field': '%s', 'value': '%s'}", field, value)
}

func onCreation(actions string) string { return "'event': 'created', 'actions': [" + actions + "]" }

func TestARuleThatIsSureToFailIsRefused(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.drive(userTask(""))
		must(r.PutType(r.ctx, admin, ws, parse[desk.TicketType](`{'key': 'order', 'name': 'Order', 'processKey': 'p',
			'fields': [{'name': 'price', 'type': 'number', 'required': true}]}`)))
		put := func(rule string) error {
			return failure(r.PutRule(r.ctx, admin, ws, parse[desk.Rule](`{'name': 'r', `+rule+`}`)))
		}
		when := func(condition string) string {
			return "'condition': '" + condition + "', " + onCreation(set("a", "b"))
		}
		const order = "{'kind': 'open', 'value': 'a', 'type': 'order'"
		for rule, text := range map[string]string{
			onCreation(set("ticket.priority", "extreme")):                 "use low, normal, high or urgent",
			onCreation(set("ticket.priority", "=`top`")):                  "use low, normal, high or urgent",
			onCreation(set("ticket.priority", "=null")):                   "use low, normal, high or urgent",
			onCreation(set("ticket.due", "tomorrow")):                     "the due time",
			onCreation(set("ticket.title", "")):                           "the title is empty",
			onCreation(set("ticket.status", "Waiting")):                   "gets its status from its process",
			onCreation(set("price", "cheap")):                             "takes a number",
			onCreation("{'kind': 'open', 'value': 'a', 'type': 'ordre'}"): "does not exist",
			onCreation(order + "}"):                                       "is required",
			onCreation(order + ", 'values': {'price': '1', 'x': '2'}}"):   `has no field "x"`,
			when("ticket.priority = `Urgent`"):                            `is never "Urgent"`,
			when("ticket.priority in (`low`, `top`)"):                     `is never "top"`,
			when("previous.state != `closed`"):                            `is never "closed"`,
			when("ticket.price > 1"):                                      `has no "price"`,
		} {
			r.refused(put(rule), fault.ErrInvalid, text)
		}
		r.ok(put(when("ticket.title = `see ticket.example` and order.ticket.seat = 1 and ticket.priority in [`low`]")))
		must(r.PutType(r.ctx, admin, ws, desk.TicketType{Key: "note", Name: "Note"}))
		r.refused(put(onCreation(set("ticket.status", "Read"))), fault.ErrInvalid, "add a condition")
		r.ok(put("'condition': 'ticket.type = `note`', " + onCreation(set("ticket.status", "Read"))))
		r.equal(r.open(`{'title': 'a', 'type': 'note'}`).Status, "Read")
	})
}

func TestARuleTakesAPriorityInAnyCase(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.equal(r.rule(onCreation(set("ticket.priority", " Urgent"))).Actions[0].Value, "urgent")
		r.rule(onCreation(set("ticket.priority", "=if level = null then null else level")))
		r.equal(r.open(`{'title': 'a'}`).Priority, "urgent")
		r.equal(r.open(`{'title': 'a', 'fields': {'level': 'LOW'}}`).Priority, "low")
	})
}

func TestNullClearsNothingUnlessItIsMeant(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.rule(onCreation(set("total", "=prise * 2") + "," + set("ticket.due", "=if price > 9 then `P1D` else null") +
			", {'kind': 'assign', 'value': '=[][1]'}," + set("draft", "= null") + "," + set("seen", "=true")))
		ticket := r.open(
			`{'title': 'a', 'assignee': 'agent', 'due': 'P2D', 'fields': {'price': 5, 'total': 7, 'draft': 1}}`)
		r.equal(ticket.Fields, "{'price':5,'seen':true,'total':7}")
		r.equal([]any{ticket.Assignee, ticket.Due.Sub(ticket.Created)}, "[agent 48h0m0s]")
		r.equal(fmt.Sprintf("%.24s", r.entries(agent, ticket, "rule-failed")[0]), "=prise * 2 gave no value")
	})
}

func TestRulesRunInTheOrderGiven(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		add := func(letter string) int64 {
			return r.rule(onCreation(set("ticket.title", "=ticket.title + `"+letter+"`"))).ID
		}
		a, b, c := add("a"), add("b"), add("c")
		r.ok(r.MoveRule(r.ctx, admin, ws, c, desk.RulePlace{Before: a}))
		r.ok(r.MoveRule(r.ctx, admin, ws, a, desk.RulePlace{}))
		add("d")
		r.equal(r.open(`{'title': '>'}`).Title, ">cbad")
		r.refused(r.MoveRule(r.ctx, admin, ws, b, desk.RulePlace{Before: 999}), fault.ErrInvalid, "no other rule")
		r.refused(r.MoveRule(r.ctx, admin, ws, 999, desk.RulePlace{}), fault.ErrNotFound, "does not exist")
		r.refused(r.MoveRule(r.ctx, agent, ws, b, desk.RulePlace{}), fault.ErrForbidden, "may not")
	})
}

func TestTheSecondSaveOfARuleIsAConflict(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		opened := *r.rule(`'event': 'schedule', 'schedule': 'R/P1D', 'actions': [{'kind': 'open', 'value': 'a'}]`)
		first := opened
		first.Name = "renamed"
		saved := must(r.PutRule(r.ctx, admin, ws, first))
		r.equal([]any{saved.Revision, saved.NextRun.Equal(opened.NextRun)}, "[2 true]")
		r.refused(failure(r.PutRule(r.ctx, admin, ws, opened)), fault.ErrState, "has been changed")
		r.equal(must(r.Rules(r.ctx, admin, ws))[0].Name, "renamed")
	})
}

func TestTryingARuleChangesNothing(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		ticket := r.update(r.open(`{'title': 'a', 'fields': {'n': 1}}`), `{'priority': 'high', 'fields': {'n': 2}}`)
		try := func(rule string) *desk.RuleTrialResult {
			return must(r.TryRule(r.ctx, admin, ws,
				parse[desk.RuleTrial](`{'ticket': '#1', 'rule': {'name': 'r', `+rule+`}}`)))
		}
		tried := try(
			"'event': 'changed', 'condition': 'previous.priority = `normal` and previous.fields.n = 1', 'actions': [" +
				set("n", "=n * 10") + "," + set("m", "=none") + ", {'kind': 'open', 'value': '=string(n)'}, " +
				"{'kind': 'message', 'value': 'ping'}, {'kind': 'assign'}]")
		r.equal([]any{tried.Holds, len(tried.Actions), tried.Actions[0].Changes[0].To, tried.Actions[1].Skipped,
			tried.Actions[2].Value, tried.Actions[3].Error},
			"[true 4 20 true 20 ticket 1 has no running process to take the message]")
		tried = try("'event': 'commented', 'condition': 'amonut > 1', 'actions': [{'kind': 'assign'}]")
		r.equal([]any{tried.Holds, tried.NoEvent, len(tried.Warnings) > 0}, "[false true true]")
		r.equal(try(
			`'event': 'schedule', 'schedule': 'R/P1D', 'actions': [{'kind': 'open', 'value': 'x'}]`).Actions[0].Value,
			"x")
		r.equal([]any{r.now(ticket).Fields, r.count(), len(r.entries(agent, ticket, "")),
			r.open(`{'title': 'b'}`).Number},
			"[map[n:2] 1 2 2]")
	})
}

func TestAScheduledRunOutlivesItsNode(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		var tickets []*desk.Ticket
		for range 6 {
			tickets = append(tickets, r.open(`{'title': 'a', 'fields': {'n': 0}}`))
		}
		counts := func() (all []string) {
			for _, t := range tickets {
				all = append(all, r.now(t).Fields["n"].String())
			}
			return all
		}
		r.rule(`'event': 'schedule', 'schedule': 'R1/PT0.01S', 'eachTicket': true, 'actions': [` + set("n",
			"=n + 1") + `]`)
		life, die := context.WithCancel(r.ctx)
		defer die()
		dying := must(desk.Open(r.ctx, r.db, must(auth.Open(r.ctx, r.db, auth.Options{})),
			desk.Options{Log: slog.New(slog.DiscardHandler), Changed: func(c desk.Change) {
				if c.Key == 5 {
					die()
				}
			}}))
		r.until("the node dies in the run", func() bool { return dying.FireSchedules(life) != nil })
		r.equal(counts(), "[0 0 0 0 1 1]")
		r.ok(r.FireSchedules(r.ctx))
		r.ok(r.FireSchedules(r.ctx))
		r.equal(counts(), "[1 1 1 1 1 1]")
	})
}
