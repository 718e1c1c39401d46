package desk_test

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

func (r *rig) rule(rule string) *desk.Rule {
	return must(r.PutRule(r.ctx, admin, ws, parse[desk.Rule](`{'name': 'r', `+rule+`}`)))
}

func (r *rig) count() int64 { return must(r.CountTickets(r.ctx, admin, ws, desk.TicketFilter{})) }

func TestRulesActOnTheirEvents(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.drive(userTask(""))
		r.rule(
			`'event': 'created', 'condition': 'amount > 100', 'actions': [{'kind': 'set', 'field': 'vat', 'value': '=amount * 0.2'}, {'kind': 'assign', 'value': 'manager'}]`,
		)
		r.rule(`'event': 'created', 'disabled': true, 'actions': [{'kind': 'assign', 'value': 'nobody'}]`)
		r.rule(
			"'event': 'changed', 'condition': 'previous.priority = `normal` and list contains(changed, `priority`)'," +
				"'actions': [{'kind': 'open', 'value': '=`Review ` + ticket.title', 'values': {'of': " +
				"'=ticket.number'}}]")
		r.rule(
			`'event': 'overdue', 'condition': '=ticket.due < now()', 'actions': [{'kind': 'set', 'field': 'ticket.priority', 'value': 'urgent'},
			{'kind': 'set', 'field': 'late', 'value': '=ticket.created - ticket.due > @` + "`P1D`" + ` // a comment'}]`,
		)
		r.rule(
			`'event': 'commented', 'actions': [{'kind': 'set', 'field': 'ticket.priority', 'value': '=comment.text'}]`)
		r.run()

		small, large := r.open(`{'title': 'small', 'fields': {'amount': 5}}`),
			r.open(`{'title': 'large', 'fields': {'amount': 150}}`)
		r.equal([]string{small.Assignee, large.Assignee}, "[ manager]")
		r.until("it has started", func() bool { return r.now(large).Status == "Work" })
		r.equal(must(r.query.Instances.Count(r.ctx, admin, query.Var("vat", query.OpEq, 30))), "1")

		r.update(small, `{'due': '2020-01-01T00:00:00Z'}`)
		r.until("it is overdue", func() bool { return r.now(small).Priority == "urgent" })
		r.equal(r.now(small).Fields["late"], "true")
		opened := must(r.Ticket(r.ctx, agent, ws, "3"))
		r.equal([]any{opened.Title, opened.Fields["of"], r.entries(agent, small, "opened")}, "[Review small 1 [3]]")
		r.update(small, `{'due': '2020-01-02T00:00:00Z'}`)

		must(r.Comment(r.ctx, agent, ws, small.ID, desk.NewTicketComment{Text: "still counts"}))
		r.equal(r.entries(agent, small, "rule-failed"),
			`[the priority is "still counts"; use low, normal, high or urgent]`)
		r.equal([]any{r.entries(agent, small, "comment"), len(r.entries(agent, small, "overdue")),
			r.now(small).Priority}, "[[still counts] 1 urgent]")
	})
}

func TestScheduledRulesRunOnceAcrossNodes(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		stale, fresh := r.open(`{'title': 'a', 'fields': {'n': 0}}`), r.open(`{'title': 'b'}`)
		r.rule(
			`'event': 'schedule', 'schedule': 'R2/PT0.05S', 'actions': [{'kind': 'open', 'value': 'Check the backups'}]`,
		)
		r.rule(
			`'event': 'schedule', 'schedule': 'R3/PT0.05S', 'eachTicket': true, 'condition': 'n >= 0', 'actions': [{'kind': 'set', 'field': 'n', 'value': '=n + 1'}]`,
		)
		r.run()
		r.run()
		r.until("both are spent", func() bool {
			rules := must(r.Rules(r.ctx, admin, ws))
			return rules[0].NextRun.IsZero() && rules[1].NextRun.IsZero() && r.now(stale).Fields["n"].String() == "3"
		})
		r.equal([]any{r.count(), len(r.now(fresh).Fields)}, "[4 0]")
	})
}

func TestRulesCannotLoop(t *testing.T) {
	t.Run("by changing a field", func(t *testing.T) {
		each(t, func(_ *testing.T, r *rig) {
			r.rule(`'event': 'changed', 'actions': [{'kind': 'set', 'field': 'n', 'value': '=n + 1'}]`)
			r.rule(`'event': 'changed', 'actions': [{'kind': 'set', 'field': 'n', 'value': '=n * 10'}]`)
			r.equal(r.update(r.open(`{'title': 'a'}`), `{'fields': {'n': 1}}`).Fields, "{'n':20}")
		})
	})
	t.Run("by opening tickets", func(t *testing.T) {
		each(t, func(_ *testing.T, r *rig) {
			rule := r.rule(
				`'event': 'created', 'actions': [{'kind': 'open', 'value': 'a'}, {'kind': 'open', 'value': 'b'}]`)
			r.open(`{'title': 'first'}`)
			r.equal(r.count(), "15") // three generations
			r.ok(r.DeleteRule(r.ctx, admin, ws, rule.ID))
			r.rule(`'event': 'created', 'actions': [` + strings.Repeat(`{'kind': 'open', 'value': 'a'}, `,
				19) + `{'kind': 'open', 'value': 'a'}]`)
			r.open(`{'title': 'second'}`)
			r.equal(r.count(), "116") // 100 in one transaction
		})
	})
	t.Run("through the process", func(t *testing.T) {
		each(t, func(_ *testing.T, r *rig) {
			r.drive(
				model(
					`<intermediateCatchEvent id="wait"><extensionElements><z:ioMapping><z:output source="=n + 1" target="n"/></z:ioMapping></extensionElements>
				<messageEventDefinition messageRef="m"/></intermediateCatchEvent><task id="again"/>`,
					"start>wait",
					"wait>again",
					"again>wait",
				))
			r.rule("'event': 'changed', 'condition': 'list contains(changed, `n`)', 'actions': [{'kind': 'message', " +
				"'value': 'ping'}]")
			r.run()
			ticket := r.open(`{'title': 'a', 'fields': {'n': 0}}`)
			r.ok(r.SendMessage(r.ctx, agent, ws, ticket.ID, desk.TicketMessage{Name: "ping"}))
			r.until("the rules rest", func() bool { return len(r.entries(agent, ticket, "rule-failed")) > 0 })
			r.equal(r.now(ticket).Fields, "{'n':101}")
		})
	})
}

func TestBadRulesAreRefused(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		const assign = `'actions': [{'kind': 'assign'}]`
		for rule, text := range map[string]string{
			`'event': 'created', 'actions': []`:                                      "1 to 20 actions",
			`'event': 'created', 'condition': 'a >', ` + assign:                      "the condition",
			`'event': 'schedule', 'schedule': 'daily', ` + assign:                    "the schedule",
			`'event': 'schedule', 'schedule': 'R/P1D', ` + assign:                    "set eachTicket",
			`'event': 'created', 'actions': [{'kind': 'message', 'value': '=(1'}]`:   "action 1",
			`'event': 'created', 'actions': [{'kind': 'set', 'field': 'ticket.id'}]`: "but not ticket.id",
		} {
			r.refused(failure(r.PutRule(r.ctx, admin, ws, parse[desk.Rule](`{'name': 'r', `+rule+`}`))),
				fault.ErrInvalid, text)
		}
	})
}
