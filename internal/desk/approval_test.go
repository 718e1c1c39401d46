package desk_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

// office is a rig with real users.
type office struct {
	*rig
	users *auth.Service
}

func inOffice(t *testing.T, test func(*testing.T, office)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		options := quick
		options.CheckPeople = true
		r := newRig(t, open(), options)
		r.run()
		o := office{r, must(auth.Open(r.ctx, r.db, auth.Options{}))}
		o.hire("agent", access.Agent)
		o.hire("requester", access.Requester)
		test(t, o)
	})
}

// hire adds a user, who with no role is no member of the workspace.
func (o office) hire(name string, role access.Role, groups ...string) access.Actor {
	must(o.users.CreateUser(o.ctx, admin, auth.NewUser{Name: name, Email: name + "@example.com"}))
	if role != "" {
		o.ok(o.users.SetGrant(o.ctx, admin, auth.Grant{Tenant: ws, User: name, Roles: []access.Role{role}}))
	}
	for _, group := range groups {
		_ = o.users.CreateGroup(o.ctx, admin, auth.Group{Name: group})
		o.ok(o.users.SetMember(o.ctx, admin, group, name, true))
	}
	return must(o.users.Actor(o.ctx, name))
}

func (o office) profile(name, change string) {
	must(o.users.UpdateUser(o.ctx, admin, name, parse[auth.UserChange](change)))
	o.ok(o.ReviewApprovals(o.ctx))
}

func approvalTask(assignment string, properties ...string) string {
	list := ""
	for _, p := range properties {
		name, text, _ := strings.Cut(p, "=")
		list += fmt.Sprintf(`<z:property name=%q value=%q/>`, name, text)
	}
	return userTask(`<z:assignmentDefinition ` + assignment + `/><z:properties>` + list + `</z:properties>`)
}

func (o office) task(t *desk.Ticket) (k desk.InboxTask) {
	o.until("the ticket has a task", func() bool {
		tasks := must(o.Tasks(o.ctx, admin, t.Workspace, t.ID))
		if len(tasks) > 0 {
			k = tasks[0]
		}
		return len(tasks) > 0
	})
	return k
}

func (o office) request(by access.Actor) (*desk.Ticket, int64) {
	t := must(o.CreateTicket(o.ctx, by, ws, desk.NewTicket{Title: "A yacht", Description: "For meetings"}))
	return t, o.task(t).ID
}

func (o office) todo(actor access.Actor) int64 {
	return must(o.CountInbox(o.ctx, actor, desk.InboxFilter{}))
}

// tokens returns those of the links that a user has been sent.
func (o office) tokens(user, kind string) []string {
	return must(db.All(o.ctx, o.db, db.Column[string],
		"SELECT substr(link, 9) FROM potok_notices WHERE recipient = $1 AND kind = $2 AND link <> '' ORDER BY id", user,
		kind))
}

var yes = vars(`{'decision': 'approve'}`)

func TestAManagerWithNoRoleSeesOnlyTheTaskAndAnswersOnceByLink(t *testing.T) {
	inOffice(t, func(t *testing.T, o office) {
		boss := o.hire("boss", "")
		o.profile("requester", `{'manager': 'boss'}`)
		o.drive(approvalTask(`assignee="=ticketRequesterManager"`, "approval=one"))
		ticket, task := o.request(requester)
		o.update(ticket, `{'fields': {'salary': 1}}`)
		quote := must(o.Attach(o.ctx, requester, ws, "1", []desk.File{{Name: "quote.txt"}}))[0]
		memo := must(o.AttachInternal(o.ctx, agent, ws, "1", []desk.File{{Name: "memo.txt"}}))[0]

		o.equal(fmt.Sprint(o.todo(boss), o.todo(agent), o.todo(requester)), "1 0 0")
		o.refused(failure(o.Ticket(o.ctx, boss, ws, "1")), fault.ErrNotFound, "")
		token := o.tokens("boss", "task")[0]
		for range 3 { // a mail scanner
			seen := must(o.ReadLink(o.ctx, token)).Task
			o.equal(fmt.Sprint(seen.Summary.Description, len(seen.Summary.Files), seen.Variables["salary"].IsNull()),
				"For meetings1 true")
		}
		must(o.LinkFile(o.ctx, token, quote.ID))
		o.refused(failure(o.LinkFile(o.ctx, token, memo.ID)), fault.ErrNotFound, "")
		o.equal(o.now(ticket).Assignee+string(o.now(ticket).State), "open")

		answer := func(text string) error {
			return o.AnswerLink(o.ctx, desk.LinkAnswer{Token: token, Variables: vars(text)})
		}
		o.refused(answer(`{}`), fault.ErrInvalid, "decision")
		o.refused(answer(`{'decision': 'reject', 'remark': ' '}`), fault.ErrInvalid, "reason")
		o.refused(answer(`{'decision': 'approve', 'salary': 2}`), fault.ErrInvalid, "salary")
		o.ok(answer(`{'decision': 'reject', 'remark': 'Too dear'}`))
		o.refused(answer(`{'decision': 'approve'}`), fault.ErrNotFound, "link") // the scanner repeats the POST
		o.refused(o.Complete(o.ctx, boss, task, yes), fault.ErrNotFound, "")
		o.equal(o.now(ticket).
			Fields, "{'approved':false,'decidedBy':'boss','decision':'reject','remark':'Too dear','salary':1}")
		told := must(o.Timeline(o.ctx, requester, ws, "1", "task-completed", auth.Page[int64]{Limit: 9}))[0]
		o.equal(told.Actor+" "+told.Answers[1].Value.String(), "boss Too dear")

		// A new instance asks anew, and the old answers do not fill its form.
		must(o.Reopen(o.ctx, requester, ws, "1"))
		o.refused(o.Complete(o.ctx, boss, o.task(ticket).ID, nil), fault.ErrInvalid, "decision")
	})
}

func TestALinkExpiresAndDiesWithItsTaskOrItsUser(t *testing.T) {
	inOffice(t, func(t *testing.T, o office) {
		o.hire("boss", "")
		o.drive(approvalTask(`candidateUsers="boss"`, "approval=any"))
		for i, end := range []func(*desk.Ticket){
			func(*desk.Ticket) { must(o.db.Exec(o.ctx, "UPDATE potok_answer_links SET expires = 1")) },
			func(t *desk.Ticket) { must(o.CancelTicket(o.ctx, requester, ws, t.ID)) },
			func(t *desk.Ticket) { o.ok(o.Assign(o.ctx, admin, o.task(t).ID, "agent")) },
			func(*desk.Ticket) { o.profile("boss", `{'disabled': true}`) },
		} {
			ticket, _ := o.request(requester)
			token := o.tokens("boss", "task")[i]
			must(o.ReadLink(o.ctx, token))
			end(ticket)
			o.refused(failure(o.ReadLink(o.ctx, token)), fault.ErrNotFound, "link")
			o.refused(o.AnswerLink(o.ctx, desk.LinkAnswer{Token: token, Variables: yes}), fault.ErrNotFound, "link")
		}
	})
}

func TestAllMustApproveWithStandInsAndReminders(t *testing.T) {
	inOffice(t, func(t *testing.T, o office) {
		ann, bob, eve := o.hire("ann", access.Requester, "board"), o.hire("bob", ""), o.hire("eve", "")
		o.hire("elsewhere", "", "board")
		o.drive(approvalTask(`candidateGroups="board" candidateUsers="Bob@example.com"`, "approval=all",
			"approvalReminder=PT0.2S"))
		ticket, task := o.request(requester)
		o.ok(o.Complete(o.ctx, ann, task, yes))
		o.refused(o.Complete(o.ctx, ann, task, yes), fault.ErrNotFound, "")
		o.equal(fmt.Sprint(o.now(ticket).State, o.todo(ann), o.todo(bob), o.todo(eve)), "open0 1 0")
		o.until("bob is reminded", func() bool { return len(o.tokens("bob", "reminder")) > 0 })

		o.profile("bob", `{'standIn': 'eve', 'awayUntil': '`+time.Now().AddDate(0, 0, 2).Format(time.DateOnly)+`'}`)
		o.until("eve stands in", func() bool { return o.todo(eve) == 1 })
		o.ok(o.AnswerLink(o.ctx, desk.LinkAnswer{Token: o.tokens("eve", "task")[0], Variables: yes}))
		o.equal(o.now(ticket).Fields, "{'approved':true,'decidedBy':'ann, eve','decision':'approve','remark':''}")

		ticket, task = o.request(requester)
		o.ok(o.Complete(o.ctx, bob, task, vars(`{'decision': 'reject', 'remark': 'No'}`)))
		o.equal(o.now(ticket).Fields["approved"], "false")
	})
}

func TestOnePersonFillsOneSeat(t *testing.T) {
	inOffice(t, func(t *testing.T, o office) {
		ann, bob, eve := o.hire("ann", ""), o.hire("bob", ""), o.hire("eve", "")
		away := `{'standIn': 'eve', 'awayUntil': '` + time.Now().AddDate(0, 0, 2).Format(time.DateOnly) + `'}`
		o.profile("ann", away)
		o.profile("bob", away)
		for _, approvers := range []string{"ann,bob", "bob,eve"} {
			o.drive(approvalTask(`candidateUsers="`+approvers+`"`, "approval=all"))
			ticket, task := o.request(requester)
			o.ok(o.Complete(o.ctx, eve, task, yes))
			o.refused(o.Complete(o.ctx, eve, task, yes), fault.ErrNotFound, "")
			o.equal(fmt.Sprint(o.now(ticket).State, o.todo(ann), o.todo(bob), o.todo(eve)), "open0 1 0")
			o.ok(o.Complete(o.ctx, bob, task, yes))
			o.equal(o.now(ticket).Fields["decidedBy"], "bob, eve")
		}
	})
}

func TestNobodyApprovesTheirOwnRequest(t *testing.T) {
	inOffice(t, func(t *testing.T, o office) {
		lead, chief := o.hire("lead", access.Administrator, "managers"), o.hire("chief", access.Requester)
		o.drive(approvalTask(`candidateGroups="managers"`, "approval=any"))
		ticket, task := o.request(lead)
		own := func(err error) { t.Helper(); o.refused(err, fault.ErrForbidden, "own request") }
		own(o.Complete(o.ctx, lead, task, yes))
		own(o.Assign(o.ctx, admin, task, "lead"))
		o.equal(o.entries(admin, ticket, "no-approver"), "[Work]")

		o.profile("lead", `{'manager': 'chief'}`)
		o.profile("chief", `{'standIn': 'lead'}`)
		o.until("it goes to their manager", func() bool { return o.todo(chief) == 1 })
		own(o.Complete(o.ctx, lead, task, yes))
		own(o.Assign(o.ctx, chief, task, "lead"))
		own(o.Assign(o.ctx, lead, task, "agent"))
		o.equal(len(o.tokens("lead", "task")), "0")

		// Nor by passing the ticket to another requester, before or after.
		o.update(ticket, `{'requester': 'requester'}`)
		own(o.Complete(o.ctx, lead, task, yes))
		o.profile("chief", `{'standIn': ''}`)
		o.drive(approvalTask(`candidateUsers="lead,chief"`, "approval=all"))
		ticket, task = o.request(requester)
		o.ok(o.Complete(o.ctx, lead, task, yes))
		o.refused(o.Complete(o.ctx, lead, task, yes), fault.ErrState, "decided")
		o.refused(failure(o.UpdateTicket(o.ctx, lead, ws, ticket.ID, desk.TicketChange{Requester: new("lead")})),
			fault.ErrState, "approved")

		misspelt := desk.File{Name: "p.bpmn", Data: []byte(approvalTask(`assignee="chief"`, "approval=every"))}
		if _, err := o.Deploy(o.ctx, admin, ws, []desk.File{misspelt}); err == nil ||
			!strings.Contains(err.Error(), "one, any or all") {
			t.Errorf("got %v", err)
		}
	})
}

func TestOnlyTheRequesterRatesAndALinkWorksOnce(t *testing.T) {
	inOffice(t, func(t *testing.T, o office) {
		ticket := o.open(`{'title': 'How?', 'requester': 'requester'}`)
		rate := func(by access.Actor, score int) error {
			return failure(o.Rate(o.ctx, by, ws, "1", desk.NewRating{Score: score}))
		}
		o.refused(rate(requester, 5), fault.ErrState, "resolved")
		o.update(ticket, `{'state': 'resolved'}`)
		token := o.tokens("requester", "rating")[0]
		must(o.ReadLink(o.ctx, token))
		o.equal(o.now(ticket).Rating == nil, "true")
		o.ok(o.AnswerLink(o.ctx, desk.LinkAnswer{Token: token, Rating: &desk.NewRating{Score: 2}}))
		o.refused(o.AnswerLink(o.ctx, desk.LinkAnswer{Token: token, Rating: &desk.NewRating{Score: 1}}),
			fault.ErrNotFound, "link")
		o.refused(rate(admin, 5), fault.ErrForbidden, "requester")
		o.equal(fmt.Sprint(o.now(ticket).State, o.now(ticket).Rating.Score), "resolved2")

		o.update(ticket, `{'state': 'open'}`)
		o.update(ticket, `{'requester': 'agent', 'state': 'resolved'}`)
		o.refused(rate(agent, 5), fault.ErrForbidden, "earlier requester")
	})
}
