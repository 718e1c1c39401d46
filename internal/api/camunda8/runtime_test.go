package camunda8_test

import (
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/server"
)

const statistics = "POST /v2/process-definitions/statistics/message-subscriptions"

func TestSubscriptionStatistics(t *testing.T) {
	subscriptionStatistics(t, serve(t, server.Config{}).as(basic("admin", password)))
}

func subscriptionStatistics(t *testing.T, c *client) {
	payment := &wire.Element{Id: "payment"}
	wait := func(tenant string, at ...*wire.Element) {
		must(c.CreateProcessInstance(c.ctx,
			&wire.Start{Process: "order", Version: -1, Tenant: tenant, Variables: `{"orderId":"7"}`, Before: at}))
	}
	c.want(201, "POST /api/v1/tenants", fields{"id": "north"})
	c.deploy("")
	c.deploy("north")
	wait("", payment, payment)
	wait("", payment)
	wait("")
	wait("north", payment)
	page := c.want(200, statistics, fields{"page": fields{"limit": 1}}).has("items.*.tenantId", "[<default>]",
		"items.0.activeSubscriptions", 3, "items.0.processInstancesWithActiveSubscriptions", 2, "page.totalItems", 2)
	page = c.want(200, statistics, fields{"page": fields{"after": page.text("page.endCursor")}}).
		has("items.*.tenantId", "[north]", "items.0.processDefinitionId", "order")
	c.want(200, statistics, fields{"page": fields{"after": page.text("page.endCursor")}}).
		has("items", "[]", "page.endCursor", nil)
	c.want(200, statistics, fields{"filter": fields{"messageName": "other"}}).has("items", "[]")
	c.want(400, statistics, fields{"page": fields{"after": "?"}}).says("endCursor")
	c.member("n", "north", "operator").want(200, statistics, nil).has("items.*.tenantId", "[north]")
	c.member("r", "north", "requester").want(403, statistics, nil)
}

func TestExpressions(t *testing.T) {
	admin := serve(t, server.Config{}).as(basic("admin", password))
	admin.want(201, "POST /api/v1/tenants", fields{"id": "north"})
	c := admin.member("w", "north", "worker")
	const route = "POST /v2/expression/evaluation"
	c.want(200, route, `{"expression":"={sum: x + y}","variables":{"x":0.1,"y":0.2},"tenantId":"<default>"}`).
		has("expression", "={sum: x + y}", "result.sum", "0.3", "warnings", "[]")
	c.want(200, route, fields{"expression": "x + y"}).has("result", "x + y")
	if a := c.want(200, route, fields{"expression": "=lost"}).has("result", nil); !strings.Contains(
		a.text("warnings.0.message"), "lost") {
		t.Errorf("no warning names the variable: %s", a.body)
	}
	for _, bad := range []string{"", "=1 +", "=count(for a in 1..9999, b in 1..9999 return 1)"} {
		c.want(400, route, fields{"expression": bad})
	}
	c.want(403, route, fields{"expression": "=1", "tenantId": "south"})
	admin.member("r", "north", "requester").want(403, route, fields{"expression": "=1"})
}

func TestTheClockIsSetOnlyForTests(t *testing.T) {
	c := serve(t, server.Config{NoAuth: true})
	c.want(403, "PUT /v2/clock", fields{"timestamp": 1}).says("--test-clock")
	c.want(403, "POST /v2/clock/reset", nil)
	if a := c.call("POST /actuator/clock/add", fields{"offsetMilli": 1}); a.status == 200 {
		t.Errorf("the management API is served: %s", a.body)
	}
}

func TestTheClockFiresTimers(t *testing.T) {
	c := serve(t, server.Config{TestClock: true}).as(basic("admin", password))
	must(c.DeployResource(c.ctx, edited("order.bpmn", `<messageEventDefinition messageRef="paidMessage"/>`,
		`<timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition>`)))
	c.member("o", "", "administrator").want(403, "PUT /v2/clock", fields{"timestamp": 1})
	c.want(400, "PUT /v2/clock", fields{})
	now := time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)
	c.pin(now)
	must(c.CreateProcessInstance(c.ctx, &wire.Start{Process: "order", Before: []*wire.Element{{Id: "payment"}}}))
	c.pin(now.Add(23 * time.Hour))
	c.search("process-instances", nil).has("items.0.state", "ACTIVE")
	c.want(200, "POST /actuator/clock/add", fields{"offsetMilli": 60 * minute}).has("instant", "2040-01-02T00:00:00Z")
	c.search("process-instances", nil).has("items.0.endDate", "2040-01-02T00:00:00.000Z")
	c.want(204, "POST /v2/clock/reset", nil)
	if off := time.Since(time.UnixMilli(c.want(200, "GET /actuator/clock", nil).
		key("epochMilli"))); off.Abs() > time.Hour {
		t.Errorf("after a reset the clock is off by %v", off)
	}
}
