//go:build full

package camunda8_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/server"
)

// Behind a load balancer, a worker's calls reach any node.
func TestTwoNodes(t *testing.T) {
	t.Parallel()
	config := server.Config{NoAuth: true, Storage: server.Storage{Database: dbtest.URL(t)}}
	a, b := launch(t, config), launch(t, config)
	a.deploy("")

	stream := a.stream("w", a.dial())
	b.picks(100, "")
	for range 100 {
		must(b.CompleteJob(b.ctx, &wire.Complete{Key: must(stream.Recv()).Key}))
	}
	a.search("process-instances",
		fields{"processDefinitionId": "order", "variables": []fields{{"name": "orderId", "value": "1"}}}).
		has("page.totalItems", 100)

	result := make(chan answer)
	go func() {
		result <- a.call("POST /v2/process-instances",
			fields{"processDefinitionId": "order", "variables": fields{"orderId": "7"},
				"startInstructions": []fields{{"elementId": "ship"}}, "awaitCompletion": true,
				"requestTimeout": minute})
	}()
	must(b.PublishMessage(b.ctx, &wire.Publish{Name: "paid", CorrelationKey: "7", TimeToLive: minute}))
	b.want(204, fmt.Sprintf("POST /v2/jobs/%d/completion", b.take("ship").Key),
		fields{"variables": fields{"parcel": 5}})
	(<-result).has("variables.parcel", 5)
}

func TestAStreamOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	c := launch(t, server.Config{NoAuth: true, Storage: server.Storage{Database: database.URL}})
	c.deploy("")
	database.Stop(t)
	stream := c.stream("w", c.dial()) // it looks for a backlog at once
	c.refused(errorOf(c.PublishMessage(c.ctx, &wire.Publish{Name: "paid"})), codes.Unavailable, "")
	database.Start(t)
	c.eventually("a start works again", func() bool {
		return errorOf(c.CreateProcessInstance(c.ctx, &wire.Start{Process: "batch", Variables: `{"ids":[1]}`})) == nil
	})
	equal(t, must(stream.Recv()).Element, "pick")
}
