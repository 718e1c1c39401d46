package desk_test

import (
	"testing"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

// inboxTickets pages one at a time, to test the cursor too.
func (r *rig) inboxTickets(scope string) (numbers []int64) {
	for page := (auth.Page[desk.InboxPosition]{Limit: 1}); ; {
		tickets := must(r.InboxTickets(r.ctx, agent, desk.InboxFilter{Scope: scope}, page))
		if len(tickets) == 0 {
			return numbers
		}
		numbers, page.After = append(numbers, tickets[0].Number), tickets[0].InboxPosition()
	}
}

func TestAReplyReopensAResolvedQuestionAndReachesTheInbox(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		question := r.open(`{'title': 'How?', 'requester': 'requester'}`)
		r.open(`{'title': 'Mine', 'assignee': 'agent', 'priority': 'high'}`)
		r.update(question, `{'state': 'resolved'}`)
		must(r.Comment(r.ctx, agent, ws, "1", desk.NewTicketComment{Text: "Like this"}))
		r.equal(r.inboxTickets("todo"), "[2]")

		must(r.Comment(r.ctx, requester, ws, "1", desk.NewTicketComment{Text: "It did not help"}))
		r.equal(r.now(question).State, "open")
		must(r.Comment(r.ctx, agent, ws, "1", desk.NewTicketComment{Text: "Hm", Internal: true}))
		r.equal(r.inboxTickets("todo"), "[2 1]")
		r.equal(r.inboxTickets("mine"), "[2]")
		r.equal(r.inboxTickets("available"), "[1]")
		must(r.Comment(r.ctx, agent, ws, "1", desk.NewTicketComment{Text: "Then like that"}))
		r.equal(r.inboxTickets("all"), "[2]")

		r.update(question, `{'state': 'resolved'}`)
		must(r.Attach(r.ctx, requester, ws, "1", []desk.File{{Name: "screen.png", Data: []byte("x")}}))
		r.equal(r.inboxTickets("available"), "[1]")
		r.update(question, `{'state': 'resolved'}`)
		r.equal(r.inboxTickets("available"), "[]")
	})
}

func TestAnEditReplacesOnlyWhatItsAuthorSaw(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ticket := r.open(`{'title': 'A', 'description': 'old', 'due': '2040-01-01T10:00:00Z', 'fields': {'n': 1}}`)
		r.update(ticket, `{'description': 'newer', 'fields': {'n': 2, 'added': true}}`)
		try := func(change string) error {
			return failure(r.UpdateTicket(r.ctx, agent, ws, ticket.ID, parse[desk.TicketChange](change)))
		}
		r.refused(try(`{'description': 'mine', 'was': {'description': 'old'}}`), fault.ErrState, "description")
		r.refused(try(`{'fields': {'n': 3}, 'was': {'fields': {'n': 1}}}`), fault.ErrState, "fields.n")
		r.refused(try(`{'fields': {'added': false}, 'was': {'fields': {'added': null}}}`), fault.ErrState, "added")
		r.refused(try(`{'due': '', 'was': {'due': ''}}`), fault.ErrState, "due")
		r.refused(try(`{'title': 'B', 'was': {'titel': 'A'}}`), fault.ErrInvalid, "titel")
		r.ok(try(`{'due': '', 'was': {'due': '2040-01-01T13:00:00+03:00'}}`))
		r.ok(try(`{'title': 'B', 'was': {'title': 'A'}}`))
		r.ok(try(`{'title': 'B', 'was': {'title': 'A'}}`)) // a second try after a lost reply
		r.equal(r.now(ticket).Title+" "+r.now(ticket).Description, "B newer")
	})
}

func TestTheSameFileIsAttachedOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		ticket := r.open(`{'title': 'A'}`)
		for _, content := range []string{"one", "one", "two", "", ""} {
			must(r.Attach(r.ctx, agent, ws, "1", []desk.File{{Name: "a.txt", Data: []byte(content)}}))
		}
		r.equal(r.entries(agent, ticket, "attached"), "[a.txt a.txt a.txt]")
	})
}
