package desk_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/outbox"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

func TestATicketWithoutAProcessIsWorkedByHand(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		ticket := r.open(`{'title': ' Chair ', 'fields': {'a': 1, 'b': 2}}`)
		r.equal([]any{ticket.Number, ticket.Title, ticket.Status, ticket.Requester, ticket.Priority},
			"[1 Chair New agent normal]")
		r.equal(must(r.Outbox(r.ctx, admin, outbox.Filter{Workspace: ws, Limit: 9})), "[]")
		r.equal(r.update(ticket, `{'fields': {'a': null, 'c': [3]}}`).Fields, "{'b':2,'c':[3]}")
		r.equal(r.update(ticket, `{'state': 'resolved'}`).Status, "Resolved")
		r.refused(failure(r.CancelTicket(r.ctx, agent, ws, "1")), fault.ErrState, "resolved already")
		r.equal(r.update(ticket, `{'state': 'open', 'status': 'On order'}`).Closed.IsZero(), "true")
		r.equal([]any{r.entries(agent, ticket, "resolved"), r.entries(agent, ticket, "reopened")},
			"[[Resolved] [On order]]")
		r.refused(r.SendMessage(r.ctx, agent, ws, "1", desk.TicketMessage{Name: "x"}), fault.ErrState,
			"no running process")
	})
}

func TestBadTicketsAreRefused(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		must(r.PutType(r.ctx, admin, ws,
			parse[desk.TicketType](`{'key': 'order', 'name': 'Order', 'dueIn': 'PT8H', 'fields': [
			{'name': 'price', 'type': 'number', 'required': true}, {'name': 'size', 'type': 'choice', 'options': ['S', 'L']},
			{'name': 'by', 'type': 'date'}, {'name': 'at', 'type': 'datetime'}, {'name': 'gift', 'type': 'boolean'}]}`)))
		for ticket, text := range map[string]string{
			`{'title': ' '}`:                                                              "the title is empty",
			`{'title': 'a\u0000'}`:                                                        "NUL",
			`{'title': 'a', 'type': 'none'}`:                                              `ticket type "none" does not exist`,
			`{'title': 'a', 'due': 'tomorrow'}`:                                           "the due time",
			`{'title': 'a', 'fields': {'ticketId': 1}}`:                                   "is taken",
			`{'title': '` + strings.Repeat("я", 501) + `'}`:                               "501 characters",
			`{'title': 'a', 'fields': {'x': '` + strings.Repeat("x", 300_000) + `'}}`:     "the limits are",
			`{'title': 'a', 'type': 'order'}`:                                             `"price" is required`,
			`{'title': 'a', 'type': 'order', 'fields': {'price': '1,5'}}`:                 "takes a number",
			`{'title': 'a', 'type': 'order', 'fields': {'price': 1, 'size': 'M'}}`:        "one of S, L",
			`{'title': 'a', 'type': 'order', 'fields': {'price': 1, 'by': '2030-02-30'}}`: "takes a date",
			`{'title': 'a', 'type': 'order', 'fields': {'price': 1, 'colour': 'red'}}`:    `has no field "colour"`,
		} {
			r.refused(failure(r.CreateTicket(r.ctx, agent, ws, parse[desk.NewTicket](ticket))), fault.ErrInvalid, text)
		}
		good := r.open(
			`{'title': 'a', 'type': 'order', 'fields': {'price': ' 1.50 ', 'size': '', 'gift': 'true', 'at': '2030-01-31T12:00:00+03:00'}}`,
		)
		r.equal(good.Fields, "{'at':'2030-01-31T09:00:00Z','gift':true,'price':1.50}")
		r.equal([]any{good.Number, good.Due.Sub(good.Created)}, "[1 8h0m0s]")
		r.refused(r.DeleteType(r.ctx, admin, ws, "order"), fault.ErrState, "open tickets")
		r.refused(failure(r.PutType(r.ctx, admin, ws, desk.TicketType{Key: "x", Name: "X", FormID: "absent"})),
			fault.ErrInvalid, "publish it first")
	})
}

func TestARequesterSeesOnlyTheirOwn(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.open(`{'title': 'Secret printer'}`)
		own := must(r.CreateTicket(r.ctx, requester, ws, desk.NewTicket{Title: "My printer"}))
		must(r.Comment(r.ctx, agent, ws, "2", desk.NewTicketComment{Text: "grumpy user", Internal: true}))
		must(r.Comment(r.ctx, agent, ws, "2", desk.NewTicketComment{Text: "On my way"}))
		file := must(r.Attach(r.ctx, agent, ws, "1",
			[]desk.File{{Name: `C:\docs\план.html`, Data: []byte("<html>")}}))[0]
		r.equal([]any{file.Name, file.Type}, "[план.html text/html; charset=utf-8]")

		r.equal(r.numbers(requester, desk.TicketFilter{Search: "printer"}, "-created"), "[2]")
		r.equal(r.numbers(requester, desk.TicketFilter{Search: "grumpy"}, "-created"), "[]")
		r.equal(r.entries(requester, own, "comment"), "[On my way]")
		r.equal(r.entries(agent, own, "comment"), "[grumpy user On my way]")
		r.equal(must(r.Board(r.ctx, requester, ws, desk.TicketFilter{})), "[{New 1 false}]")
		r.equal(must(r.Statistics(r.ctx, requester, ws, 2, "")).Open, "1")
		for _, err := range []error{
			failure(r.Ticket(r.ctx, requester, ws, "1")), failure(r.CancelTicket(r.ctx, requester, ws, "1")),
			failure(r.Attachment(r.ctx, requester, ws, "1", file.ID)),
			failure(r.Attachment(r.ctx, requester, ws, "2", file.ID)),
			failure(r.Comment(r.ctx, requester, ws, "1", desk.NewTicketComment{Text: "hi"})),
			failure(r.Ticket(r.ctx, access.Actor{Name: "requester"}, ws, "2")),
		} {
			r.refused(err, fault.ErrNotFound, "does not exist")
		}
		for _, err := range []error{
			failure(r.CreateTicket(r.ctx, requester, ws, desk.NewTicket{Title: "x", Requester: "agent"})),
			failure(r.UpdateTicket(r.ctx, requester, ws, "2", desk.TicketChange{Fields: vars(`{'approved': true}`)})),
			failure(r.Comment(r.ctx, requester, ws, "2", desk.NewTicketComment{Text: "hi", Internal: true})),
			r.SendMessage(r.ctx, requester, ws, "2", desk.TicketMessage{Name: "approved"}),
			r.DeleteTicket(r.ctx, agent, ws, "2"),
		} {
			r.refused(err, fault.ErrForbidden, "may not")
		}
		must(r.UpdateTicket(r.ctx, requester, ws, "2", desk.TicketChange{Title: new("My scanner")}))
		r.equal(must(r.CancelTicket(r.ctx, requester, ws, "2")).State, "cancelled")
	})
}

func TestSearchFindsOtherFormsOfAWord(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		must(r.CreateWorkspace(r.ctx, admin, desk.NewWorkspace{Key: "other"}))
		must(r.CreateTicket(r.ctx, admin, "other", desk.NewTicket{Title: "printer"}))
		r.open(`{'title': 'Printers are crashing', 'description': 'In the café, error E-404'}`)
		r.open(`{'title': 'Ошибка в заявке', 'fields': {'где': {'этаж': ['Четвёртый']}}}`)
		renamed := r.open(`{'title': 'Old words'}`)
		r.update(renamed, `{'title': 'Сломанные принтеры'}`)
		must(r.Comment(r.ctx, agent, ws, "3", desk.NewTicketComment{Text: "The printer crashed"}))
		for search, want := range map[string]string{
			"printer": "[3 1]", "CRASHES printers": "[3 1]", "cafe": "[1]", "e-404": "[1]", "prin": "[3 1]",
			"old": "[]", "#2": "[2]",
			"заявки": "[2]", "ЗАЯВОК ошибок": "[2]", "четвертом": "[2]", "сломанный принтер": "[3]", "принт": "[3]",
			"printer заявка":    "[]",
			`"printer" OR * -x`: "[]", `printer' & !(`: "[3 1]", "%": "[]", " ": "[3 2 1]",
		} {
			if got := fmt.Sprint(r.numbers(agent, desk.TicketFilter{Search: search}, "-created")); got != want {
				t.Errorf("a search for %q finds %s, want %s", search, got, want)
			}
		}
		r.ok(r.DeleteTicket(r.ctx, admin, ws, "3"))
		r.equal(must(r.CountTickets(r.ctx, agent, ws, desk.TicketFilter{Search: "printer"})), "1")
	})
}

func TestSearchByBeginningsAndCommonWords(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.fill(3000)
		for search, want := range map[string]int{
			"printer": 3000, "prin": 3000, "comm": 3000, "common1": 750, "common1 common2": 0, "common1 prin": 750,
			"usual10": 30 + 29, // 10 and 100
			"usu":     3000,    // more words than are listed one by one
			"zzzz":    0, "яяяя": 0,
		} {
			r.equal([]any{search, must(r.CountTickets(r.ctx, agent, ws, desk.TicketFilter{Search: search}))},
				fmt.Sprint([]any{search, want}))
		}
	})
}

func TestListsAreFilteredSortedAndSummed(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.open(`{'title': 'one', 'priority': 'high', 'due': '2020-01-01T00:00:00Z', 'assignee': 'agent'}`)
		old := r.update(r.open(`{'title': 'two', 'due': '2020-01-02T00:00:00Z'}`), `{'state': 'resolved'}`)
		r.open(`{'title': 'three', 'priority': 'urgent', 'due': 'P1D'}`)
		r.update(r.open(`{'title': 'four', 'priority': 'high'}`), `{'status': 'Asking'}`)
		must(r.CancelTicket(r.ctx, agent, ws, r.open(`{'title': 'five', 'priority': 'low'}`).ID))
		r.ok(r.Backdate(r.ctx, ws, old.ID, time.Now().Add(-72*time.Hour), 24*time.Hour))
		for order, want := range map[desk.TicketOrder]string{
			"created": "[1 2 3 4 5]", "-priority": "[3 4 1 2 5]", "due": "[2 1 3 4 5]", "updated": "[2 1 3 4 5]",
		} {
			r.equal(r.numbers(agent, desk.TicketFilter{}, order), want)
		}
		yesterday := time.Now().Add(-24 * time.Hour)
		for want, filter := range map[string]desk.TicketFilter{
			"[1 3 4]": {State: "open"}, "[2 5]": {State: "closed"}, "[1]": {Overdue: true},
			"[3 4]": {Unassigned: true, Priority: []string{"high", "urgent"}},
			"[4]":   {Status: "Asking"}, "[2]": {CreatedBefore: yesterday}, "[1 3 4 5]": {ActiveSince: yesterday},
			"[]": {Assignee: "agent", State: "cancelled"},
		} {
			r.equal(r.numbers(agent, filter, "created"), want)
		}
		r.equal(must(r.Board(r.ctx, agent, ws, desk.TicketFilter{})),
			"[{New 2 false} {Asking 1 false} {Resolved 1 true} {Cancelled 1 true}]")
		s := must(r.Statistics(r.ctx, agent, ws, 7, "UTC"))
		r.equal([]int64{s.Open, s.Overdue, s.Unassigned, s.Created, s.Resolved, s.MeanSeconds, s.Days[0].Open,
			s.Days[6].Open}, "[3 1 2 5 1 86400 0 3]")
	})
}

func TestNoCellOfAnExportIsAFormula(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		must(r.PutType(r.ctx, admin,
			ws, parse[desk.TicketType](
				`{'key': 't', 'name': 'T', 'fields': [{'name': 'n', 'type': 'number'}, {'name': 's', 'type': 'text'}]}`,
			)))
		for _, text := range []string{"=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", " \u200b=1", "＝1", "a;=1+1", "a\r\n=1",
			`a;"=1`} {
			must(r.CreateTicket(r.ctx, agent, ws,
				desk.NewTicket{Type: "t", Title: "x" + text, Description: text, Requester: text,
					Fields: value.Vars{"s": value.Text(text), "n": value.Int(-5)}}))
		}
		r.open("{'title': 'Привет, `мир`', 'fields': {'loose': 1}}")
		var out bytes.Buffer
		r.ok(must(r.Export(r.ctx, agent, ws, desk.TicketFilter{}, "-created"))(&out))
		records := must(csv.NewReader(strings.NewReader(strings.TrimPrefix(out.String(), "\uFEFF"))).ReadAll())
		n := slices.Index(records[0], "fields.n")
		r.equal([]any{len(records), records[1][3], records[1][len(records[1])-1], records[2][n]},
			`[12 Привет, "мир" {"loose":1} -5]`)
		// Whatever separator the spreadsheet expects.
		for _, record := range records {
			for cell := range strings.FieldsFuncSeq(strings.Join(slices.Delete(record, n, n+1), ";"),
				func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }) {
				if text := strings.TrimLeft(cell, " \u200b\""); text != "" &&
					strings.ContainsRune("=+-@＝", []rune(text)[0]) {
					t.Errorf("the cell %q can be a formula", cell)
				}
			}
		}
	})
}

func TestTheInboxIsOrderedByPriorityAndDueTime(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.drive(userTask(`<z:assignmentDefinition candidateUsers="=users" candidateGroups="=groups"/>`))
		r.run()
		for _, ticket := range []string{`'priority': 'low', 'fields': {'users': [], 'groups': []}`,
			`'fields': {'users': ['agent'], 'groups': []}`,
			`'due': 'P1D', 'fields': {'users': [], 'groups': ['a%', 'support']}`,
			`'priority': 'urgent', 'fields': {'users': ['agents'], 'groups': ['a']}`} {
			r.open(`{'title': 't', ` + ticket + `}`)
		}
		r.until("all have a task", func() bool { return must(r.CountInbox(r.ctx, admin, desk.InboxFilter{})) == 4 })
		inbox := func(actor access.Actor) (numbers []int64) {
			for page := (auth.Page[desk.InboxPosition]{Limit: 1}); ; {
				tasks := must(r.Inbox(r.ctx, actor, desk.InboxFilter{}, page))
				if len(tasks) == 0 {
					return numbers
				}
				numbers, page.After = append(numbers, tasks[0].Ticket.Number), tasks[0].Position()
			}
		}
		r.equal(inbox(member("operator", access.Operator)), "[4 3 2 1]")
		r.equal(inbox(member("agent", access.Agent, "support")), "[3 2 1]")
		r.equal(inbox(requester), "[]")
		r.equal(inbox(access.Actor{Name: "agent"}), "[]")
	})
}

func TestARequesterAnswersOnlyWhatIsAsked(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		must(r.Deploy(r.ctx, admin,
			ws, []desk.File{{
				Name: "f.FORM", Data: []byte("\uFEFF" +
					`{"id": "f", "components": [{"type": "group", "components": [{"key": "works"}]}]}`),
			}}))
		r.drive(
			userTask(
				`<z:assignmentDefinition assignee="=ticketRequester"/><z:formDefinition formId="f"/><z:ioMapping><z:input source="hush" target="secret"/></z:ioMapping>`,
			))
		r.run()
		ticket := must(r.CreateTicket(r.ctx, requester, ws, desk.NewTicket{Title: "t"}))
		r.until("it has a task", func() bool { return r.now(ticket).Status == "Work" })
		task := must(r.Inbox(r.ctx, requester, desk.InboxFilter{}, auth.Page[desk.InboxPosition]{Limit: 9}))[0].ID
		r.equal([]any{must(r.Task(r.ctx, requester, task)).Variables["secret"],
			must(r.Task(r.ctx, admin, task)).Variables["secret"]}, "[ hush]")
		r.refused(r.Complete(r.ctx, requester, task, vars(`{'works': true, 'approved': true}`)), fault.ErrInvalid,
			`does not ask for "approved"`)
		r.ok(r.Complete(r.ctx, requester, task, vars(`{'works': true}`)))
		r.equal(r.now(ticket).Fields, "{'works':true}")
		r.equal(must(r.Ticket(r.ctx, requester, ws, ticket.ID)).Fields, "{}")
	})
}
