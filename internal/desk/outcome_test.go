package desk_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

func TestARefusalIsToldByItsName(t *testing.T) {
	for want, names := range map[bool][]string{
		true: {"Rejected", "Request declined", "Access DENIED", "Not approved", "Rejection sent", "Заявка отклонена",
			"Отказано", "Не согласовано", "Antrag abgelehnt", "Demande refusée"},
		false: {"Resolved", "Approved", "Refuse collected", "Not rejected", "Rejection overturned", "Identity checked",
			"Отказ диска устранён", "Согласовано", ""},
	} {
		for _, name := range names {
			if desk.NamesRefusal(name) != want {
				t.Errorf("is %q a refusal? got %t", name, !want)
			}
		}
	}
}

func TestAnEndEventGivesTheOutcome(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.run()
		for _, c := range []struct{ name, property, value, want string }{
			{"Paid", "note", "", "[Paid false]"},
			{"Rejected", "note", "", "[Rejected true]"},
			{"Rejected", "status", "Closed", "[Closed true]"},
			{"", "status", "Declined", "[Declined true]"},
			{"Over budget", "outcome", "refused", "[Over budget true]"},
			{"Spam rejected", "outcome", "success", "[Spam rejected false]"},
		} {
			r.drive(model(fmt.Sprintf(`<endEvent id="end" name=%q><extensionElements><z:properties>
				<z:property name=%q value=%q/></z:properties></extensionElements></endEvent>`, c.name, c.property,
				c.value), "start>end"))
			ticket := r.open(`{'title': 'a'}`)
			r.until("it has ended", func() bool { return r.now(ticket).State == desk.StateResolved })
			r.equal([]any{r.now(ticket).Status, r.now(ticket).Refused}, c.want)
		}
	})
}

func TestEveryFigureEqualsItsList(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		end := func(status string) *desk.Ticket {
			return r.update(r.open(`{'title': 'a'}`), `{'state': 'resolved', 'status': '`+status+`'}`)
		}
		end("Resolved")
		end("Delivered")
		r.equal(end("Rejected").Refused, "true")
		r.equal(r.update(end("Rejected"), `{'state': 'open'}`).Refused, "false")
		must(r.CancelTicket(r.ctx, agent, ws, r.open(`{'title': 'a'}`).ID))
		r.ok(r.Backdate(r.ctx, ws, end("Archived").ID, time.Now().AddDate(0, 0, -40), time.Hour))

		s := must(r.Statistics(r.ctx, agent, ws, 14, "Pacific/Honolulu"))
		listed := func(outcome string) []int64 {
			return r.numbers(agent, desk.TicketFilter{Outcome: outcome, ClosedAfter: s.Since}, "created")
		}
		r.equal([]int64{s.Resolved, s.Refused, s.Cancelled, s.Open, s.Days[0].Open}, "[2 1 1 1 0]")
		r.equal([]any{listed("resolved"), listed("refused"), listed("cancelled"), listed("")},
			"[[1 2] [3] [5] [1 2 3 5]]")
		r.equal(must(r.Statuses(r.ctx, agent, ws)),
			"[{In progress false} {Archived true} {Delivered true} {Resolved true} {Cancelled true} {Rejected true}]")
		r.refused(failure(r.Statuses(r.ctx, requester, ws)), fault.ErrForbidden, "may not")
	})
}
