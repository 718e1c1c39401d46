package drafts_test

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/drafts"
	"github.com/potok/potok/internal/fault"
)

func TestReferencesAreCheckedAcrossTheWorkspace(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		process := `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:k="urn:potok:bpmn:1">
			<process id="purchase" isExecutable="true"><startEvent id="s"/>
			<businessRuleTask id="a" k:decision="route"/>
			<userTask id="b" k:form="approval"/>
			<callActivity id="c" calledElement="purchase"/>
			<sequenceFlow id="f1" sourceRef="s" targetRef="a"/><sequenceFlow id="f2" sourceRef="a" targetRef="b"/>
			<sequenceFlow id="f3" sourceRef="b" targetRef="c"/></process></definitions>`
		lacking := func() (elements []string) {
			for _, p := range must(r.CheckReferences(r.ctx, admin, ws,
				desk.File{Name: "p.bpmn", Data: []byte(process)})) {
				elements = append(elements, p.Element+" "+p.Code)
			}
			return elements
		}
		r.equal(lacking(), "[a not-published b not-published]")
		must(r.Deploy(r.ctx, admin, ws,
			[]desk.File{{Name: "a.form", Data: []byte(`{"id": "approval", "components": []}`)}}))
		r.equal(lacking(), "[a not-published]")

		draft := must(r.Create(r.ctx, admin, ws, drafts.NewDraft{Name: "p.bpmn", Content: process}))
		warnings := must(r.Publish(r.ctx, admin, ws, draft.ID, 0)).Problems
		r.equal(strings.Contains(warnings[len(warnings)-1].Message, `the decision "route" is not published`), "true")
		must(r.Desk.PutType(r.ctx, admin, ws, desk.TicketType{Key: "buy", Name: "Buy", ProcessKey: "purchse"}))
		r.equal(must(r.CheckWorkspace(r.ctx, admin, ws)).Missing,
			"[{type Buy process purchse purchase} {draft p.bpmn decision route }]")
		r.refused(failure(r.CheckWorkspace(r.ctx, agent, ws)), fault.ErrForbidden, "may not")
	})
}

func TestOnlyTheDraftThatWasPublishedLastIsLive(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		first := must(r.Create(r.ctx, admin, ws, drafts.NewDraft{Name: "p.bpmn", Content: oneTask}))
		changed := strings.Replace(oneTask, "Work", "Rest", 1)
		second := must(r.Create(r.ctx, admin, ws, drafts.NewDraft{Name: "copy.bpmn", Content: changed}))
		r.equal(must(r.Live(r.ctx, admin, ws, first.ID)), "[]")
		must(r.Publish(r.ctx, admin, ws, first.ID, 0))
		live := must(r.Live(r.ctx, admin, ws, second.ID))[0]
		r.equal([]any{live.Key, live.Version, live.Drafts, live.Content == oneTask}, "[p 1 [p.bpmn] true]")
		r.equal(must(r.CheckWorkspace(r.ctx, admin, ws)).Replaced, "[]")

		must(r.Publish(r.ctx, admin, ws, second.ID, 0))
		r.equal(must(r.Live(r.ctx, admin, ws, first.ID))[0].Drafts, "[copy.bpmn]")
		replaced := must(r.CheckWorkspace(r.ctx, admin, ws)).Replaced
		r.equal(len(replaced) == 1 && replaced[0] == first.ID, "true")
	})
}
