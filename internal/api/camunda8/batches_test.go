package camunda8_test

import (
	"fmt"
	"testing"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/server"
)

// batch runs an operation to its end, and returns it and its items.
func (c *client) batch(verb string, body any) (operation, items answer) {
	c.t.Helper()
	key := c.want(200, "POST /v2/process-instances/"+verb, body).text("batchOperationKey")
	c.eventually("the batch ends", func() bool {
		operation = c.want(200, "GET /v2/batch-operations/"+key, nil)
		return operation.text("state") == "COMPLETED"
	})
	return operation, c.search("batch-operation-items", fields{"batchOperationKey": key})
}

func TestBatchOperations(t *testing.T) { batchOperations(t, serve(t, server.Config{NoAuth: true})) }

func batchOperations(t *testing.T, c *client) {
	c.deploy("")
	first := c.start("order", `{"orderId":"1"}`)
	must(c.FailJob(c.ctx, &wire.Fail{Key: c.take("charge").Key}))
	second := c.start("order", `{"orderId":"2"}`)
	orders := fields{"processDefinitionId": "order"}
	operation, items := c.batch("incident-resolution", nil)
	operation.has("batchOperationType", "RESOLVE_INCIDENT", "operationsTotalCount", 1, "operationsCompletedCount", 1)
	items.has("items.*.processInstanceKey", []int64{first}, "items.*.state", "[COMPLETED]")
	c.search("process-instances", fields{"batchOperationKey": operation.text("batchOperationKey")}).
		has("items.*.processInstanceKey", []int64{first})
	must(c.CompleteJob(c.ctx, &wire.Complete{Key: c.take("charge").Key}))

	mapping := func(from, to string) []fields { return []fields{{"sourceElementId": from, "targetElementId": to}} }
	_, items = c.batch("modification", fields{"filter": orders, "moveInstructions": mapping("charge", "payment")})
	items.has("items.*.state", "[SKIPPED COMPLETED]")
	equal(t, c.active(first)+c.active(second), "[ship][payment]")

	target := must(c.DeployResource(c.ctx, edited("order.bpmn", "first", "second"))).Items[0].GetProcess().Key
	operation, items = c.batch("migration", fields{"filter": orders,
		"migrationPlan": fields{"targetProcessDefinitionKey": target, "mappingInstructions": mapping("ship", "ship")}})
	operation.has("operationsCompletedCount", 1, "operationsFailedCount", 1)
	items.has("items.*.state", "[COMPLETED FAILED]", "items.0.errorMessage", nil)
	c.search("batch-operation-items", fields{"state": "FAILED"}).has("items.*.processInstanceKey", []int64{second})
	c.search("process-instances", orders).has("items.*.processDefinitionVersion", "[2 1]")

	for _, everything := range []string{
		``, `{"filter":{}}`, `{"filter":{"tags":[]}}`, `{"filter":{"state":"ACTIVE","processInstanceKey":{"$in":[]}}}`,
		`{"filter":{"$or":[{"state":"COMPLETED"},{}]}}`, `{"filters":{"state":"COMPLETED"}}`,
	} {
		c.want(400, "POST /v2/process-instances/cancellation", everything)
	}
	operation, _ = c.batch("cancellation",
		fields{"filter": fields{"processInstanceKey": fields{"$in": []int64{first}}}})
	c.search("process-instances", orders).has("items.*.state", "[TERMINATED ACTIVE]")
	c.want(409, "POST /v2/batch-operations/"+operation.text("batchOperationKey")+"/suspension", nil)
	c.batch("deletion", `{"filter":{"state":{"$exists":true}}}`)
	c.search("process-instances", orders).has("items.*.processInstanceKey", []int64{second})
	c.want(200, "POST /v2/batch-operations/search", fields{
		"filter": fields{"state": "COMPLETED"}, "sort": []fields{{"field": "batchOperationKey", "order": "DESC"}},
		"page": fields{"limit": 2},
	}).has("items.*.batchOperationType", "[DELETE_PROCESS_INSTANCE CANCEL_PROCESS_INSTANCE]", "page.totalItems", 5)
}

func TestABatchIsSuspendedResumedAndCancelled(t *testing.T) {
	t.Parallel()
	config := server.Config{NoAuth: true, Storage: server.Storage{Data: t.TempDir()}}
	c := launch(t, config)
	c.deploy("")
	c.Ops.Close() // so that the batches stand still until the restart
	var paths []string
	for _, verb := range []string{"suspension", "cancellation", "suspension"} {
		filter := fields{"filter": fields{"processInstanceKey": c.start("order", "")}}
		path := "/v2/batch-operations/" +
			c.want(200, "POST /v2/process-instances/cancellation", filter).text("batchOperationKey")
		c.want(204, "POST "+path+"/"+verb, nil)
		paths = append(paths, path)
	}
	_ = c.Close()
	c = launch(t, config)
	c.want(204, "POST "+paths[2]+"/resumption", nil)
	c.eventually("it ends", func() bool { return c.call("GET "+paths[2], nil).text("state") == "COMPLETED" })
	c.search("batch-operations", nil).has("items.*.state", "[SUSPENDED CANCELED COMPLETED]")
	c.search("batch-operation-items", nil).has("items.*.state", "[ACTIVE CANCELED COMPLETED]")
	for _, state := range []string{"ACTIVE", "CANCELED", "COMPLETED"} {
		c.search("batch-operation-items", fields{"state": state}).has("items.*.state", "["+state+"]")
	}
	for _, state := range []string{"SUSPENDED", "CANCELED", "COMPLETED"} {
		c.search("batch-operations", fields{"state": state}).has("items.*.state", "["+state+"]")
	}
	c.search("process-instances", nil).has("items.*.state", "[ACTIVE ACTIVE TERMINATED]")
}

func TestBatchesKeepToRolesAndTenants(t *testing.T) {
	admin := serve(t, server.Config{}).as(basic("admin", password))
	for _, id := range []string{"north", "south"} {
		admin.want(201, "POST /api/v1/tenants", fields{"id": id})
		admin.deploy(id)
		must(admin.CreateProcessInstance(admin.ctx, &wire.Start{Process: "order", Tenant: id}))
	}
	north, south := admin.member("n", "north", "operator"), admin.member("s", "south", "operator")
	worker, orders := admin.member("w", "north", "worker"), fields{"filter": fields{"processDefinitionId": "order"}}
	worker.want(403, "POST /v2/process-instances/cancellation", orders)
	worker.want(403, "POST /v2/batch-operations/search", nil)
	worker.want(403, "POST /v2/batch-operation-items/search", nil)
	operation, _ := north.batch("cancellation", orders)
	operation.has("operationsTotalCount", 1, "actorId", "n")
	admin.search("process-instances", nil).has("items.*.state", "[TERMINATED ACTIVE]")
	path := fmt.Sprint("/v2/batch-operations/", operation.key("batchOperationKey"))
	for _, route := range []string{"GET " + path, "POST " + path + "/suspension", "POST " + path + "/cancellation"} {
		south.want(404, route, nil)
	}
	south.search("batch-operations", nil).has("items", "[]")
	south.search("batch-operation-items", nil).has("items", "[]")
}
