package camunda8_test

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/server"
)

func TestAllDoorsShowTheSameObjects(t *testing.T) {
	c := open(t)
	order := c.want(200, "POST /v2/process-instances",
		fields{"processDefinitionId": "order", "businessId": "b", "variables": fields{"orderId": "7", "review": true}}).
		key("processInstanceKey")
	c.want(200, fmt.Sprint("GET /api/v1/instances/", order), nil).has("businessKey", "b")
	c.want(200, fmt.Sprint("GET /engine-rest/process-instance/", order), nil).has("businessKey", "b")

	charge := c.want(200, "POST /engine-rest/external-task/fetchAndLock",
		fields{
			"workerId": "seven", "maxTasks": 1, "topics": []fields{{"topicName": "charge", "lockDuration": minute}},
		}).key("0.id")
	c.search("jobs", fields{"jobKey": charge}).has("items.0.worker", "seven")
	must(c.CompleteJob(c.ctx, &wire.Complete{Key: charge}))
	c.want(204, fmt.Sprintf("POST /v2/jobs/%d/completion", c.take("ship").Key), nil)
	must(c.PublishMessage(c.ctx, &wire.Publish{Name: "paid", CorrelationKey: "7"}))

	task := c.search("user-tasks", nil).key("items.0.userTaskKey")
	c.want(200, fmt.Sprint("GET /api/v1/tasks/", task), nil).has("name", "Approve")
	c.want(204, fmt.Sprintf("POST /engine-rest/task/%d/complete", task),
		fields{"variables": fields{"n": fields{"type": "Integer", "value": 3}}})
	c.search("process-instances", fields{"variables": []fields{{"name": "n", "value": "3"}}}).has("items.*.state",
		"[COMPLETED]")
}

func TestSharedBusinessIDs(t *testing.T) {
	c := serve(t, server.Config{NoAuth: true, SharedBusinessIDs: true})
	c.deploy("")
	for range 2 {
		c.want(200, "POST /v2/process-instances", fields{"processDefinitionId": "order", "businessId": "b"})
	}
}

// By default, a gRPC server hangs up at the fourth ping within five minutes.
func TestKeepalivePings(t *testing.T) {
	c := serve(t, server.Config{NoAuth: true})
	connection := must(net.Dial("tcp", c.GRPCAddress))
	defer connection.Close()
	must(io.WriteString(connection, http2.ClientPreface))
	frames := http2.NewFramer(connection, connection)
	equal(t, frames.WriteSettings(), nil)
	for range 5 {
		time.Sleep(550 * time.Millisecond)
		equal(t, frames.WritePing(false, [8]byte{}), nil)
		for answered := false; !answered; {
			switch frame := must(frames.ReadFrame()).(type) {
			case *http2.PingFrame:
				answered = frame.IsAck()
			case *http2.GoAwayFrame:
				t.Fatalf("the server hung up: %s", frame.DebugData())
			}
		}
	}
}

// BenchmarkJob starts an instance and completes one streamed job of it, over gRPC.
func BenchmarkJob(b *testing.B) {
	c := launch(b, server.Config{NoAuth: true, Storage: server.Storage{Data: b.TempDir()}})
	must(c.DeployResource(c.ctx,
		edited("order.bpmn", `targetRef="ship"`, `targetRef="done"`, `type="charge"`, `type="pick"`)))
	b.SetParallelism(8)
	b.ResetTimer()
	jobs, stream := make(chan int64), c.stream("w", c.dial())
	go func() {
		for job, err := stream.Recv(); err == nil; job, err = stream.Recv() {
			jobs <- job.Key
		}
	}()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			c.start("order", `{"orderId":"7"}`)
			must(c.CompleteJob(c.ctx, &wire.Complete{Key: <-jobs, Variables: `{"receipt":"r"}`}))
		}
	})
}
