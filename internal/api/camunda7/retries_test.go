package camunda7_test

import (
	"testing"

	"github.com/potok/potok/internal/server"
)

func TestBatchesSetRetries(t *testing.T) {
	_, p := startServer(t, server.Config{NoAuth: true})
	p.want("POST /deployment/create a=@order.bpmn b=@failing.bpmn", 200)
	for _, name := range []string{"a", "b"} {
		p.want("POST /process-definition/key/order/start => "+name+"Order=id", 200)
		p.want("POST /process-definition/key/child/start => "+name+"=id", 200)
	}
	run := func(request string) {
		t.Helper()
		p.want(request, 200, `"totalJobs":1`)
		p.await("GET /batch/count", `"count":0`)
	}

	run(`POST /external-task/retries-async {"retries":0,"processInstanceIds":["$aOrder"]}`)
	p.want("GET /incident/count?processInstanceId=$aOrder", 200, `"count":1`)
	run(`POST /external-task/retries-async {"retries":5,"externalTaskQuery":{"noRetriesLeft":true}}`)
	p.want("GET /incident/count", 200, `"count":0`)
	p.want("GET /external-task?processInstanceId=$aOrder", 200, `"retries":5`)
	p.want("GET /external-task?processInstanceId=$bOrder", 200, `"retries":null`)

	const due = "2040-01-02T03:04:05.000+0000"
	run(`POST /process-instance/job-retries {"retries":6,"processInstances":["$a"],"dueDate":"` + due + `"}`)
	p.want("GET /job?processInstanceId=$a", 200, `"retries":6`, due)
	run(
		`POST /job/retries {"retries":7,"jobQuery":{"dueDates":[{"operator":"gt","value":"2039-01-01T00:00:00.000+0000"}]}}`,
	)
	p.want("GET /job?processInstanceId=$a", 200, `"retries":7`, due)
	p.want("GET /job?processInstanceId=$b", 200, `"retries":3`, `"dueDate":null`)
}
