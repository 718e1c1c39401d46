package potok_test

import (
	"testing"

	"github.com/potok/potok"
	"github.com/potok/potok/potoktest"
)

func TestCompleteTaskChecksItsForm(t *testing.T) {
	engine, ctx := potoktest.New(t), t.Context()
	must(engine.Deploy(ctx, potok.File{Name: "order.form", Data: []byte(`{"id": "order", "components": [
		{"type": "number", "key": "qty", "validate": {"required": true, "min": 1}}]}`),
	}, potok.File{Name: "order.bpmn", Data: []byte(`<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
		xmlns:z="http://camunda.org/schema/zeebe/1.0" targetNamespace="urn:test"><process id="order" isExecutable="true">
		<startEvent id="s"/><sequenceFlow id="a" sourceRef="s" targetRef="t"/>
		<userTask id="t"><extensionElements><z:userTask/><z:formDefinition formId="order"/></extensionElements></userTask>
		</process></definitions>`)}))
	key := must(engine.Start(ctx, "order", nil))
	task := must(engine.Tasks(ctx, potok.TaskFilter{Instance: key}))[0].Key
	refused(t, engine.CompleteTask(ctx, task, nil), potok.ErrInvalid, `"qty" is required`)
	refused(t, engine.CompleteTask(ctx, task, potok.Vars{"qty": -7}), potok.ErrInvalid, "at least 1")
	check(engine.CompleteTask(ctx, task, potok.Vars{"qty": 2}))
}
