package server_test

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/server"
)

const orderModel = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="urn:test"
		xmlns:c="http://camunda.org/schema/1.0/bpmn"><process id="order" isExecutable="true" c:historyTimeToLive="1">
	<startEvent id="s" c:formRef="order" c:formRefBinding="latest"/><sequenceFlow id="a" sourceRef="s" targetRef="t"/>
	<userTask id="t" c:formRef="order" c:formRefBinding="latest"/><sequenceFlow id="b" sourceRef="t" targetRef="e"/>
	<endEvent id="e"/></process></definitions>`

func TestEveryDoorChecksAForm(t *testing.T) {
	t.Parallel()
	n := startNode(t, server.Config{})
	n.post(201, "/deployments", files{"order.bpmn": orderModel, "order.form": `{"id": "order", "components": [
		{"type": "number", "key": "qty", "validate": {"required": true, "min": 1}},
		{"type": "checkbox", "key": "approved", "disabled": true}]}`})
	for route, status := range map[string][2]int{ // of a refusal and of success
		"POST /api/v1/tasks/KEY/complete":                            {400, 204},
		"POST /v2/user-tasks/KEY/completion":                         {400, 204},
		"POST /engine-rest/task/KEY/submit-form":                     {500, 204},
		"POST /api/v1/instances":                                     {400, 201},
		"POST /engine-rest/process-definition/key/order/submit-form": {500, 200},
	} {
		instance := n.want(200, "POST /engine-rest/process-definition/key/order/start", fields{}).text("id")
		route = strings.Replace(route, "KEY", n.get("/tasks?instance="+instance).text("items.0.key"), 1)
		body := func(answers fields) fields {
			if strings.Contains(route, "engine-rest") {
				for name, v := range answers {
					answers[name] = fields{"value": v}
				}
			} else if strings.HasSuffix(route, "instances") {
				return fields{"process": "order", "variables": answers}
			}
			return fields{"variables": answers}
		}
		for fault, answers := range map[string]fields{
			"is required": {}, "must be at least 1": {"qty": -7}, "cannot be changed": {"qty": 1, "approved": true},
		} {
			if a := n.want(status[0], route, body(answers)); !strings.Contains(a.body, fault) {
				t.Errorf("%s: want %q in %s", route, fault, a.body)
			}
		}
		n.want(status[1], route, body(fields{"qty": 1}))
	}
}
