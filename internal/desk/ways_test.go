package desk_test

import (
	"testing"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
)

func TestAPersonChoosesOnlyAmongTheOfferedWays(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		model := `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="p" isExecutable="true">
			<startEvent id="s"/><userTask id="u" name="Approve"/><exclusiveGateway id="g" default="first"/>
			<endEvent id="a" name="Release"/><endEvent id="b" name="Charge"/><endEvent id="c" name="Waive"/>
			<sequenceFlow id="f1" sourceRef="s" targetRef="u"/><sequenceFlow id="f2" sourceRef="u" targetRef="g"/>
			<sequenceFlow id="first" sourceRef="g" targetRef="a"/>
			<sequenceFlow id="named" sourceRef="g" targetRef="b">
				<conditionExpression>=` + graph.ChosenByName + `</conditionExpression></sequenceFlow>
			<sequenceFlow id="guarded" sourceRef="g" targetRef="c">
				<conditionExpression>=amount = 0</conditionExpression></sequenceFlow></process></definitions>`
		must(r.Deploy(r.ctx, admin, ws, []desk.File{{Name: "p.bpmn", Data: []byte(model)}}))
		must(r.UpdateWorkspace(r.ctx, admin, ws, desk.WorkspaceChange{ProcessKey: new("p")}))
		r.run()
		ticket := must(r.CreateTicket(r.ctx, admin, ws, desk.NewTicket{Title: "Refund"}))
		task := r.firstTask(ticket)
		r.equal(must(r.Task(r.ctx, admin, task)).Ways, "[{Release } {Charge named}]")
		r.refused(r.CompleteBy(r.ctx, admin, task, "guarded", nil), fault.ErrInvalid, "does not offer")
		r.ok(r.CompleteBy(r.ctx, admin, task, "named", nil))
		r.equal(must(r.Ticket(r.ctx, admin, ws, ticket.ID)).Status, "Charge")
	})
}
