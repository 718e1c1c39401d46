package desk_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
)

func (r *rig) publishForm(id, components string) {
	schema := strings.ReplaceAll("{'id':'"+id+"','type':'default','components':["+components+"]}", "'", `"`)
	must(r.Deploy(r.ctx, admin, ws, []desk.File{{Name: id + ".form", Data: []byte(schema)}}))
}

func (r *rig) putType(kind string) *desk.TicketType {
	return must(r.PutType(r.ctx, admin, ws, parse[desk.TicketType](kind)))
}

func (r *rig) fieldsOf(actor access.Actor, kind string) (all []string) {
	for _, f := range must(r.Type(r.ctx, actor, ws, kind)).Fields {
		all = append(all, fmt.Sprintf("%s:%s:%s:%s", f.Name, f.Type, f.Access.Requester, f.Access.Staff))
	}
	return all
}

func (r *rig) request(ticket string) (*desk.Ticket, error) {
	return r.CreateTicket(r.ctx, requester, ws, parse[desk.NewTicket](ticket))
}

func (r *rig) firstTask(t *desk.Ticket) int64 {
	r.until("it has a task", func() bool { return len(must(r.Tasks(r.ctx, admin, ws, t.ID))) > 0 })
	return must(r.Tasks(r.ctx, admin, ws, t.ID))[0].ID
}

const (
	orderForm = `{'type':'textfield','key':'item'},{'type':'number','key':'amount','validate':{'required':true,'min':1}},
		{'type':'checkbox','key':'urgent','disabled':true}`
	reviewForm = `{'type':'number','key':'amount','readonly':true},{'type':'checkbox','key':'approved'},
		{'type':'textarea','key':'reason','label':'Reason','validate':{'required':true}}`
)

// shop publishes a type whose only field of its own is a note for staff.
func (r *rig) shop() {
	r.publishForm("order", orderForm)
	r.publishForm("review", reviewForm)
	r.drive(userTask(`<z:formDefinition formId="review"/>`))
	r.putType(`{'key':'buy','name':'Buy','processKey':'p','formId':'order','fields':[{'name':'note','type':'text'}]}`)
	r.run()
}

func TestFieldsFollowFromForms(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.shop()
		const asked = "item:text:set:set amount:number:set:set urgent:boolean:see:set"
		r.equal(r.fieldsOf(agent, "buy"),
			"[note:text:none:set "+asked+" approved:boolean:none:see reason:text:none:see]")
		r.equal(r.fieldsOf(requester, "buy"), "["+asked+"]")

		r.publishForm("order", orderForm+",{'type':'select','key':'size','values':[{'value':'s','label':'Small'}]}")
		ticket := must(r.request(`{'title':'a','type':'buy','fields':{'item':'Desk','amount':5,'size':'s'}}`))
		task := r.firstTask(ticket)
		r.refused(r.Complete(r.ctx, agent, task, nil), fault.ErrInvalid, `"reason" is required`)
		r.refused(r.Complete(r.ctx, agent, task, vars(`{'reason':'x','amount':1}`)), fault.ErrInvalid,
			"cannot be changed")
		r.ok(r.Complete(r.ctx, agent, task, vars(`{'reason':'Too dear'}`)))
		r.equal(r.now(ticket).Fields, "{'amount':5,'approved':false,'item':'Desk','reason':'Too dear','size':'s'}")

		// Saving a type as it was read keeps its fields following, and takes a choice of who sees one.
		kind := must(r.Type(r.ctx, admin, ws, "buy"))
		kind.Fields[len(kind.Fields)-1].Requester = desk.See
		must(r.PutType(r.ctx, admin, ws, *kind))
		r.publishForm("order", orderForm)
		r.equal(r.fieldsOf(requester, "buy"), "["+asked+" reason:text:see:see]")
		r.refused(failure(r.PutType(r.ctx, admin, ws, *kind)), fault.ErrState, "someone else")
		r.refused(failure(r.PutType(r.ctx, admin, ws, parse[desk.TicketType](`{'key':'buy','name':'B','revision':0}`))),
			fault.ErrState, "exists")
	})
}

func TestStartFormsAndComputedFormsGiveFields(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.publishForm("order", orderForm)
		r.publishForm("Desk", reviewForm)
		r.putType(`{'key':'buy','name':'Buy','processKey':'p'}`)
		r.drive(strings.Replace(
			userTask(`<z:formDefinition formId="=item"/>`),
			`<startEvent id="start"/>`,
			`<startEvent id="start"><extensionElements><z:formDefinition formId="order"/></extensionElements></startEvent>`,
			1,
		))
		r.run()
		r.equal(must(r.Type(r.ctx, requester, ws, "buy")).Form != nil, "true")
		ticket := must(r.request(`{'title':'a','type':'buy','fields':{'item':'Desk','amount':5}}`))
		r.ok(r.Complete(r.ctx, agent, r.firstTask(ticket), vars(`{'reason':'Fine'}`)))
		r.equal(r.now(ticket).Fields["reason"], "Fine")
	})
}

func TestNobodySetsAFieldThatIsNotTheirs(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.shop()
		for ticket, text := range map[string]string{
			`'fields':{'approved':true}`:          "takes no fields",
			`'type':''`:                           `choose one, such as "buy"`,
			`'type':'buy'`:                        `"amount" is required`,
			`'type':'buy','fields':{'amount':-7}`: "at least 1",
			`'type':'buy','fields':{'amount':1,'urgent':true}`:   "cannot be changed",
			`'type':'buy','fields':{'amount':1,'approved':true}`: `does not ask for "approved"`,
			`'type':'buy','fields':{'amount':1,'note':'x'}`:      `does not ask for "note"`,
		} {
			r.refused(failure(r.request("{'title':'a',"+ticket+"}")), fault.ErrInvalid, text)
		}
		ticket := r.open(`{'title':'a','type':'buy','fields':{'amount':1,'note':'x'}}`)
		for change, text := range map[string]string{`{'approved':true}`: "not by hand", `{'amount':-7}`: "at least 1"} {
			r.refused(failure(r.UpdateTicket(r.ctx, agent, ws, ticket.ID, desk.TicketChange{Fields: vars(change)})),
				fault.ErrInvalid, text)
		}
		r.refused(r.SendMessage(r.ctx, agent, ws, ticket.ID,
			desk.TicketMessage{Name: "ping", Variables: vars(`{'approved':true}`)}),
			fault.ErrInvalid, "not by hand")
		r.equal(r.update(ticket, `{'fields':{'urgent':true}}`).Fields["urgent"], "true")
	})
}

func TestARequesterSeesOnlyTheirFields(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.shop()
		typed := must(r.request(`{'title':'a','type':'buy','fields':{'item':'Desk','amount':5}}`))
		untyped := r.open(`{'title':'b','requester':'requester','fields':{'note':'hush'}}`)
		for i := range 3 {
			r.update(typed, fmt.Sprintf(`{'fields':{'note':'hush %d'}}`, i))
		}
		r.update(typed, `{'fields':{'note':'hush','item':'Chair'}}`)
		r.ok(r.Complete(r.ctx, agent, r.firstTask(typed), vars(`{'reason':'hush'}`)))
		var csv bytes.Buffer
		r.ok(must(r.Export(r.ctx, requester, ws, desk.TicketFilter{}, "-created"))(&csv))
		var timeline []desk.TicketEvent
		for page := (auth.Page[int64]{Limit: 1}); ; page.After = timeline[len(timeline)-1].ID {
			entries := must(r.Timeline(r.ctx, requester, ws, typed.ID, "", page))
			if timeline = append(timeline, entries...); len(entries) == 0 {
				break
			}
		}
		for place, shown := range map[string]any{
			"ticket": *must(r.Ticket(r.ctx, requester, ws, typed.ID)), "CSV": csv.String(), "timeline": timeline,
			"edit": *must(r.UpdateTicket(r.ctx, requester, ws, typed.ID, desk.TicketChange{Title: new("c")})),
			"list": *must(r.Tickets(r.ctx, requester, ws, desk.TicketFilter{}, "created",
				auth.Page[desk.TicketPosition]{Limit: 9}))[0],
		} {
			if text := fmt.Sprint(shown); strings.Contains(text, "hush") || !strings.Contains(text, "Chair") {
				t.Errorf("the %s shows %s", place, text)
			}
		}
		r.equal(must(r.Ticket(r.ctx, requester, ws, untyped.ID)).Fields, "{}")
		r.equal(r.numbers(requester, desk.TicketFilter{Search: "hush"}, "created"), "[]")
		r.equal(r.numbers(requester, desk.TicketFilter{Search: "chair"}, "created"), "[1]")
		r.equal(r.numbers(agent, desk.TicketFilter{Search: "hush"}, "created"), "[1 2]")
	})
}
