package desk_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

func TestARuleWithAMisspeltFieldIsRefused(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		must(r.PutType(r.ctx, admin, ws, parse[desk.TicketType](`{'key': 'order', 'name': 'Order',
			'fields': [{'name': 'amount', 'type': 'number'}]}`)))
		put := func(condition, title string) error {
			return failure(r.PutRule(r.ctx, admin, ws, parse[desk.Rule](
				`{'name': 'r', 'condition': '`+condition+`', `+onCreation(set("ticket.title", title))+`}`)))
		}
		r.refused(put("amout > 2000", "Big"), fault.ErrInvalid, `did you mean "amount"?`)
		r.refused(put("Amount > 2000", "Big"), fault.ErrInvalid, `did you mean "amount"?`)
		r.refused(put("", "=string(amont)"), fault.ErrInvalid, `did you mean "amount"?`)
		r.ok(put("amount > 2000 and floor = 1 and ticket.fields.amout = 1", "amout"))
	})
}

// decided lists what the entries of a ticket's statuses say was decided.
func (r *rig) decided(actor access.Actor, t *desk.Ticket) (all []string) {
	for _, e := range must(r.Timeline(r.ctx, actor, ws, t.ID, "status", auth.Page[int64]{Limit: 100})) {
		for _, a := range e.Answers {
			all = append(all, fmt.Sprintf("%s=%s", a.Label, a.Value.String()))
		}
	}
	return all
}

func (r *rig) awaitClosing(t *desk.Ticket) {
	r.until("it is closed", func() bool { return must(r.Ticket(r.ctx, admin, ws, t.ID)).State != desk.StateOpen })
}

func forked(condition string) string {
	return `<exclusiveGateway id="g" name="Large?" default="no"/><endEvent id="a" name="Sent"/><endEvent id="b"/>
		<sequenceFlow id="no" name="No" sourceRef="g" targetRef="b"/>
		<sequenceFlow id="yes" name="Yes" sourceRef="g" targetRef="a">
		<conditionExpression>` + condition + `</conditionExpression></sequenceFlow>`
}

func TestTheTimelineNamesTheResultOfADecision(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		must(r.Deploy(r.ctx, admin, ws, []desk.File{{Name: "d.dmn", Data: []byte(
			`<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" namespace="urn:t">
			<decision id="route" name="route"><literalExpression><text>if amount > 9 then "manager" else null</text>
			</literalExpression></decision></definitions>`)}}))
		r.drive(model(`<businessRuleTask id="r" name="Route"><extensionElements>
			<z:calledDecision decisionId="route" resultVariable="who"/></extensionElements></businessRuleTask>`+
			forked(`=who = "manager"`), "start>r", "r>g"))
		r.run()
		large := r.open(`{'title': 'a', 'requester': '` + requester.Name + `', 'fields': {'amount': 10}}`)
		small := r.open(`{'title': 'b', 'fields': {'amount': 1}}`)
		r.awaitClosing(large)
		r.awaitClosing(small)
		r.equal(r.decided(admin, large), "[Route=manager Large?=Yes]")
		r.equal(r.decided(admin, small), "[Route= Large?=No]")
		r.equal(r.decided(requester, large), "[Large?=Yes]")
	})
}

func TestAGatewayThatATokenWasMovedFromHasChosenNothing(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.drive(model(forked("=missing"), "start>g"))
		r.run()
		ticket := r.open(`{'title': 'a'}`)
		r.until("it has an incident", func() bool {
			ticket = must(r.Ticket(r.ctx, admin, ws, ticket.ID))
			return ticket.Incident != ""
		})
		key := must(strconv.ParseInt(ticket.ProcessInstanceID, 10, 64))
		r.ok(r.engine.MoveTokens(r.ctx, admin, core.Modify{Instance: key,
			Moves: []core.Move{{Kind: core.Withdraw, Element: "g"}, {Kind: core.StartBefore, Element: "b"}}}))
		r.awaitClosing(ticket)
		r.equal(r.decided(admin, ticket), "[]")
	})
}
