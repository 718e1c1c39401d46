package camunda8_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/potok/potok/internal/api/camunda8/wire"
)

func TestFilters(t *testing.T) {
	c := open(t)
	c.deploy("north")
	for _, start := range []*wire.Start{
		{Process: "order", BusinessId: new("a_1"), Tags: []string{"web",
			"rush"}, Variables: `{"n":1,"s":"x y","o":{"k":[1]}}`},
		{Process: "order", BusinessId: new("ab1"), Tags: []string{"web"}, Variables: `{"n":2.0}`, Tenant: "north"},
		{Process: "quote", BusinessId: new("c*"), Variables: `{"total":1}`},
		{Process: "quote", BusinessId: new("d"), Variables: `{"total":100}`},
	} {
		must(c.CreateProcessInstance(c.ctx, start))
	}
	for filter, want := range map[string]string{
		`null`: "[a_1 ab1 c* d]",
		`{"tags":[],"$or":[],"state":null,"businessId":{"$in":[],"$eq":null}}`:                   "[a_1 ab1 c* d]",
		`{"businessId":{"$like":"a_*"}}`:                                                         "[a_1]",
		`{"businessId":{"$like":"a?1"}}`:                                                         "[a_1 ab1]",
		`{"businessId":{"$like":"*\\*"}}`:                                                        "[c*]",
		`{"businessId":{"$notIn":["d","c*"],"$neq":"ab1"}}`:                                      "[a_1]",
		`{"businessId":"' OR 1=1 --"}`:                                                           "[]",
		`{"state":"COMPLETED"}`:                                                                  "[c*]",
		`{"state":{"$like":"A*"},"hasIncident":false}`:                                           "[a_1 ab1]",
		`{"state":{"$in":["COMPLETED","TERMINATED"]}}`:                                           "[c*]",
		`{"endDate":{"$exists":true}}`:                                                           "[c*]",
		`{"startDate":{"$gt":"2001-01-01T00:00:00.000+0100","$lt":"2999-01-01T00:00Z"}}`:         "[a_1 ab1 c* d]",
		`{"tenantId":"<default>","processDefinitionName":"Order"}`:                               "[a_1]",
		`{"tenantId":{"$like":"n*"}}`:                                                            "[ab1]",
		`{"tenantId":{"$like":"<*"}}`:                                                            "[a_1 c* d]",
		`{"tags":["web","rush"]}`:                                                                "[a_1]",
		`{"processDefinitionVersionTag":"first","processDefinitionVersion":{"$gte":1}}`:          "[a_1 ab1]",
		`{"parentProcessInstanceKey":{"$exists":true}}`:                                          "[]",
		`{"variables":[{"name":"n","value":"2"}]}`:                                               "[ab1]",
		`{"variables":[{"name":"n","value":{"$in":["1","2"]}},{"name":"s","value":"\"x y\""}]}`:  "[a_1]",
		`{"variables":[{"name":"s","value":"x y"}]}`:                                             "[]",
		`{"variables":[{"name":"s","value":{"$like":"\"x*"}}]}`:                                  "[a_1]",
		`{"variables":[{"name":"o","value":"{ \"k\": [1] }"}]}`:                                  "[a_1]",
		`{"errorMessage":{"$like":"*"}}`:                                                         "[d]",
		`{"elementId":"charge","elementInstanceState":"ACTIVE"}`:                                 "[a_1 ab1]",
		`{"elementId":"price"}`:                                                                  "[c* d]",
		`{"elementId":"placed","elementInstanceState":"ACTIVE"}`:                                 "[]",
		`{"$or":[{"tenantId":"north"},{"elementId":"price","hasElementInstanceIncident":true}]}`: "[ab1 d]",
	} {
		if got := c.search("process-instances", json.RawMessage(filter)).text("items.*.businessId"); got != want {
			t.Errorf("%s found %s, want %s", filter, got, want)
		}
	}
	c.search("variables", fields{"name": "n"}).has("items.*.tenantId", "[<default> north]")
	c.search("incidents", fields{"errorType": "DECISION_EVALUATION_ERROR", "state": "ACTIVE"}).has("items.*.elementId",
		"[price]", "items.0.jobKey", nil)

	c.search("element-instances", fields{"type": "PROCESS"}).
		has("items.*.elementName", "[Order Order quote quote]", "items.*.state", "[ACTIVE ACTIVE COMPLETED ACTIVE]")

	must(c.DeployResource(c.ctx, edited("audit.bpmn", `<startEvent id="opened"/>`,
		`<startEvent id="opened"/><subProcess id="alarm" triggeredByEvent="true">
		<startEvent id="rung" isInterrupting="false"><signalEventDefinition signalRef="bell"/></startEvent></subProcess>`,
		`<process id="audit"`, `<signal id="bell" name="bell"/><process id="audit"`)))
	c.start("batch", `{"ids":[1]}`)
	must(c.BroadcastSignal(c.ctx, &wire.Broadcast{Name: "bell"}))
	c.search("element-instances", fields{"type": "EVENT_SUB_PROCESS"}).has("items.*.elementId", "[alarm]",
		"items.0.type", "EVENT_SUB_PROCESS")
	c.search("element-instances", fields{"type": "SUB_PROCESS"}).has("items.*.elementId", "[line]")
	c.search("element-instances", fields{"elementId": "line"}).has("items.*.type", "[MULTI_INSTANCE_BODY SUB_PROCESS]",
		"items.*.elementId", "[line line]")
	must(c.DeployResource(c.ctx, edited("order.bpmn", "EUR", "CHF")))
	c.search("process-definitions", fields{"processDefinitionId": "order", "isLatestVersion": true}).
		has("items.*.tenantId", "[north <default>]", "items.*.version", "[1 2]")
}

func TestPaging(t *testing.T) {
	c := open(t)
	for _, id := range "cadbe" {
		must(c.CreateProcessInstance(c.ctx, &wire.Start{Process: "order", BusinessId: new(string(id))}))
	}
	page := func(page fields, want string) answer {
		t.Helper()
		return c.want(200, "POST /v2/process-instances/search",
			fields{"sort": []fields{{"field": "businessId", "order": "DESC"}}, "page": page}).
			has("items.*.businessId", want, "page.totalItems", 5, "page.hasMoreTotalItems", false)
	}
	first := page(fields{"limit": 2}, "[e d]")
	second := page(fields{"limit": 2, "after": first.text("page.endCursor")}, "[c b]")
	page(fields{"limit": 1, "before": second.text("page.startCursor")}, "[d]")
	last := page(fields{"from": 4}, "[a]")
	page(fields{"after": last.text("page.endCursor")}, "[]").has("page.endCursor", nil)
	page(fields{"limit": 0}, "[]")
}

func TestBadRequests(t *testing.T) {
	c := open(t)
	const search = "POST /v2/process-instances/search"
	for _, bad := range []struct{ route, body, says string }{
		{search, `{"filter":{"hasRetriesLeft":true}}`, "hasRetriesLeft: this filter is not supported"},
		{search, `{"filter":{"$or":[{"colour":1}]}}`, "colour"},
		{search, `{"filter":{"elementInstanceState":"DONE"}}`, "filter: elementInstanceState"},
		{search, `{"filter":{"state":"DONE"}}`, "ACTIVE, COMPLETED, TERMINATED"},
		{search, `{"filter":{"state":{"$near":1}}}`, "$near"},
		{search, `{"filter":{"processInstanceKey":"abc"}}`, "processInstanceKey"},
		{search, `{"filter":{"startDate":"today"}}`, "startDate"},
		{search, `{"filter":{"hasIncident":"yes"}}`, "hasIncident"},
		{search, `{"filter":{"tags":"web"}}`, "tags"},
		{search, `{"filter":[]}`, "filter"},
		{search, `{"filters":{}}`, "filters"},
		{search, `{"sort":[{"field":"tags"}]}`, "tags"},
		{search, `{"sort":[{"field":"state","order":"up"}]}`, "up"},
		{search, `{"page":{"limit":10001}}`, "10000"},
		{search, `{"page":{"after":"abcd"}}`, "cursor"},
		{search, `{"page":{"limit":"1"}}`, "page.limit must be a whole number"},
		{"POST /v2/message-subscriptions/search", `{"filter":{"messageSubscriptionState":"DELETED"}}`,
			"messageSubscriptionState"},
		{"POST /v2/process-instances", `{"processDefinitionId":7}`, "processDefinitionId must be text"},
		{"POST /v2/process-instances", `{"processDefinitionKey":"x"}`, "not a key"},
		{"POST /v2/process-instances", `{"processDefinitionId":"order"`, "cannot be read"},
		{"POST /v2/process-instances", `{"processDefinitionId":"order"}{}`, "goes on"},
		{"POST /v2/process-instances", "{\"processDefinitionId\":\"order\",\"variables\":{\"a\":\"\xe9\"}}", "UTF-8"},
		{"POST /v2/process-instances", `[]`, "JSON object"},
		{"GET /v2/process-instances/abc", ``, "not a key"},
		{"POST /v2/messages/publication", `{"name":"paid","correlationKey":{}}`, "correlationKey must be text"},
		{"POST /v2/deployments", `{}`, "multipart"},
		{"POST /v2/jobs/activation", `{"type":"t","timeout":1}`, "maxJobsToActivate"},
		{"PATCH /v2/jobs/1", `{"changeset":{}}`, "retries or timeout"},
		{"POST /v2/jobs/1/error", `{}`, "errorCode"},
	} {
		c.want(400, bad.route, bad.body).has("title", "INVALID_ARGUMENT", "status", 400, "type", "about:blank").
			says(bad.says)
	}
	c.search("process-instances", nil).has("items", "[]")
	c.want(200, "POST /v2/process-instances",
		"\uFEFF"+`{"processDefinitionId":"order","operationReference":1,"tenantId":null}`)
	c.want(404, "POST /v2/groups", nil).has("instance", "/v2/groups").says("does not serve")
	for _, kind := range []string{"process-instances", "process-definitions", "element-instances", "variables",
		"incidents", "user-tasks", "decision-definitions"} {
		for _, key := range []int64{-1, 0, 99, 1<<63 - 1} {
			c.want(404, fmt.Sprintf("GET /v2/%s/%d", kind, key), nil).has("title", "NOT_FOUND")
		}
	}
}
