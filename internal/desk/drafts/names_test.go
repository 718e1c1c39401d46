package drafts_test

import (
	"testing"

	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/desk/drafts"
)

func TestMisspeltNamesAreFoundBeforeThereIsATicketType(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		must(r.Create(r.ctx, admin, ws, drafts.NewDraft{Name: "a.form",
			Content: `{"id": "a", "components": [{"type": "checkbox", "key": "approved"}]}`}))
		r.equal(len(must(r.ModelSetting(r.ctx, admin, ws)).Variables), "1")
		const reads = `[g: the condition of flow "Yes" reads `
		for condition, want := range map[string]string{
			"=aproved":    reads + `"aproved", which is not known; did you mean "approved"?]`,
			"=Total > 1":  reads + `"Total", which is not known; did you mean "total"?]`,
			"${approvd}":  reads + `"approvd", which is not known; did you mean "approved"?]`,
			"=fromWorker": "[]", "=approved and total > 1": "[]",
		} {
			process := `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">
				<process id="p" isExecutable="true"><dataObject id="d" name="total"/>
				<startEvent id="s"/><exclusiveGateway id="g" default="no"/><endEvent id="e"/>
				<sequenceFlow id="f" sourceRef="s" targetRef="g"/><sequenceFlow id="no" sourceRef="g" targetRef="e"/>
				<sequenceFlow id="yes" name="Yes" sourceRef="g" targetRef="e">
				<conditionExpression>` + condition + `</conditionExpression></sequenceFlow></process></definitions>`
			var messages []string
			for _, p := range must(r.CheckReferences(r.ctx, admin, ws,
				desk.File{Name: "p.bpmn", Data: []byte(process)})) {
				messages = append(messages, p.Message)
			}
			r.equal(messages, want)
		}
	})
}
