package camunda8_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/potok/potok/internal/api/camunda8/wire"
)

func TestActivation(t *testing.T) {
	c := open(t)
	for text, bad := range map[string]*wire.Poll{
		"type":              {Type: " ", Worker: "w", Timeout: 1, Max: 1},
		"worker":            {Type: "t", Timeout: 1, Max: 1},
		"timeout":           {Type: "t", Worker: "w", Max: 1},
		"maxJobsToActivate": {Type: "t", Worker: "w", Timeout: 1},
		"tenant":            {Type: "t", Worker: "w", Timeout: 1, Max: 1, Tenants: []string{"a/b"}},
	} {
		c.refused(errorOf(c.poll(bad)), codes.InvalidArgument, text)
	}
	c.refused(errorOf(must(c.StreamActivatedJobs(c.ctx, &wire.Subscribe{Timeout: 1})).Recv()), codes.InvalidArgument,
		"type")
	c.refused(errorOf(must(c.StreamActivatedJobs(c.ctx, &wire.Subscribe{Type: "t"})).Recv()), codes.InvalidArgument,
		"timeout")
	equal(t, len(must(c.poll(&wire.Poll{Type: "charge", Worker: "w", Timeout: 1, Max: 1, Wait: 5}))), 0)

	order := c.start("order", `{"a":"<é>","b":2}`)
	brief := must(c.poll(&wire.Poll{Type: "charge", Worker: "first", Timeout: 1, Max: 5, Fetch: []string{"a", "z"}}))[0]
	equal(t, []any{brief.Instance, brief.Element, brief.Worker, brief.Headers, brief.Variables, brief.Kind,
		brief.Listener, brief.Tenant},
		[]any{order, "charge", "first", `{"currency":"EUR"}`, `{"a":"<é>"}`, "BPMN_ELEMENT", "UNSPECIFIED",
			"<default>"})

	// The lock runs out, and costs no retry. Then the first completion wins.
	job := c.take("charge")
	equal(t, []any{job.Key, job.Retries, job.Variables}, []any{brief.Key, 3, `{"a":"<é>","b":2}`})
	equal(t, len(c.ready("charge")), 0)
	must(c.UpdateJobTimeout(c.ctx, &wire.SetTimeout{Key: job.Key, Timeout: 1}))
	equal(t, c.take("charge").Key, job.Key)
	must(c.CompleteJob(c.ctx, &wire.Complete{Key: job.Key}))
	c.refused(errorOf(c.CompleteJob(c.ctx, &wire.Complete{Key: job.Key})), codes.NotFound,
		fmt.Sprint("COMPLETE job ", job.Key))
	c.refused(errorOf(c.FailJob(c.ctx, &wire.Fail{Key: job.Key})), codes.NotFound, fmt.Sprint("FAIL job ", job.Key))
	c.refused(errorOf(c.ThrowError(c.ctx, &wire.Throw{Key: job.Key, Code: "x"})), codes.NotFound, "")
	c.refused(errorOf(c.UpdateJobRetries(c.ctx, &wire.SetRetries{Key: job.Key, Retries: 1})), codes.NotFound, "")
	c.refused(errorOf(c.UpdateJobTimeout(c.ctx, &wire.SetTimeout{Key: job.Key, Timeout: 1})), codes.NotFound, "")
}

func TestFailure(t *testing.T) {
	c := open(t)
	order := c.start("order", "")
	key := c.search("jobs", nil).has("items.*.state", "[CREATED]").key("items.0.jobKey")
	notActivated := func() {
		t.Helper()
		c.refused(errorOf(c.FailJob(c.ctx, &wire.Fail{Key: key, Retries: 1})), codes.FailedPrecondition, "")
		c.refused(errorOf(c.UpdateJobTimeout(c.ctx, &wire.SetTimeout{Key: key, Timeout: minute})),
			codes.FailedPrecondition, "")
	}
	notActivated()
	c.take("charge")
	must(c.FailJob(c.ctx, &wire.Fail{Key: key, Retries: 7, Pause: 20, Variables: `{"tried":true}`}))
	notActivated()
	job := c.take("charge")
	equal(t, []any{job.Retries, job.Variables}, []any{7, `{"tried":true}`})

	must(c.FailJob(c.ctx, &wire.Fail{Key: key, Retries: -1, Message: "declined"}))
	notActivated()
	c.refused(errorOf(c.CompleteJob(c.ctx, &wire.Complete{Key: key})), codes.FailedPrecondition, "incident")
	c.refused(errorOf(c.ThrowError(c.ctx, &wire.Throw{Key: key, Code: "x"})), codes.FailedPrecondition, "incident")
	c.want(409, fmt.Sprintf("POST /v2/jobs/%d/completion", key), nil).has("title", "INVALID_STATE")
	incident := &wire.Key{Key: c.search("incidents", fields{"jobKey": key, "errorType": "JOB_NO_RETRIES"}).
		has("items.0.errorMessage", "declined").key("items.0.incidentKey")}
	c.refused(errorOf(c.ResolveIncident(c.ctx, incident)), codes.FailedPrecondition, "retries")
	c.refused(errorOf(c.UpdateJobRetries(c.ctx, &wire.SetRetries{Key: key})), codes.InvalidArgument, "retries")
	must(c.UpdateJobRetries(c.ctx, &wire.SetRetries{Key: key, Retries: 1}))
	equal(t, len(c.ready("charge")), 0)
	must(c.ResolveIncident(c.ctx, incident))
	c.refused(errorOf(c.ResolveIncident(c.ctx, incident)), codes.NotFound, "")

	must(c.ThrowError(c.ctx, &wire.Throw{Key: c.take("charge").Key, Code: "unheard-of"}))
	c.want(200, fmt.Sprintf("POST /v2/process-instances/%d/incidents/search", order), nil).
		has("items.*.errorType", "[JOB_NO_RETRIES UNHANDLED_ERROR_EVENT]", "items.*.state", "[RESOLVED ACTIVE]")
}

func TestBatchFitsAClient(t *testing.T) {
	c := open(t)
	for range 5 {
		c.start("order", `{"blob":"`+strings.Repeat("x", 1<<20)+`"}`)
	}
	equal(t, []int{len(c.ready("charge")), len(c.ready("charge")), len(c.ready("charge"))}, []int{2, 2, 1})
}

func (c *client) stream(worker string, connection *grpc.ClientConn) grpc.ServerStreamingClient[wire.Job] {
	stream := must(wire.NewGatewayClient(connection).StreamActivatedJobs(c.ctx,
		&wire.Subscribe{Type: "pick", Worker: worker, Timeout: 60 * minute, Fetch: []string{"blob"}}))
	must(stream.Header())
	return stream
}

// picks creates n jobs in one step.
func (c *client) picks(n int, blob string) {
	c.start("batch", fmt.Sprintf(`{"blob":%q,"ids":[%s1]}`, blob, strings.Repeat("1,", n-1)))
}

func TestAWorkerThatLeavesLosesNoJob(t *testing.T) {
	c := open(t)
	for name, wait := range map[string]func(*client, *grpc.ClientConn){
		"stream": func(w *client, connection *grpc.ClientConn) { w.stream("w", connection) },
		"gRPC poll": func(w *client, connection *grpc.ClientConn) {
			must(wire.NewGatewayClient(connection).ActivateJobs(c.ctx,
				&wire.Poll{Type: "pick", Worker: "gone", Timeout: 60 * minute, Max: 9, Wait: 60 * minute}))
		},
		"REST poll": func(w *client, _ *grpc.ClientConn) {
			go w.call("POST /v2/jobs/activation",
				fields{"type": "pick", "timeout": 60 * minute, "maxJobsToActivate": 9, "requestTimeout": 60 * minute})
		},
	} {
		worker, connection := *c, c.dial()
		var leave func()
		worker.ctx, leave = context.WithCancel(c.ctx)
		wait(&worker, connection)
		c.waiting(1)
		connection.Close()
		leave()
		c.waiting(0)
		c.picks(3, "")
		if n := len(c.ready("pick")); n != 3 {
			t.Errorf("after a %s, %d of 3 jobs were to be had", name, n)
		}
	}
}

// A worker may leave at any moment. What it was sent comes back at its timeout.
func TestWorkersThatKeepLeaving(t *testing.T) {
	c := open(t)
	const n = 40
	for range n {
		ctx, leave := context.WithCancel(c.ctx)
		must(c.ActivateJobs(ctx, &wire.Poll{Type: "pick", Worker: "gone", Timeout: 200, Max: 9, Wait: minute}))
		must(c.StreamActivatedJobs(ctx, &wire.Subscribe{Type: "pick", Timeout: 200}))
		go leave()
		c.picks(1, "")
	}
	seen := map[int64]bool{}
	for range n {
		job := c.take("pick")
		seen[job.Key] = job.Retries == 3
	}
	for key, whole := range seen {
		if !whole {
			t.Errorf("job %d lost a retry", key)
		}
	}
	equal(t, len(seen), n)
}

func TestASlowStreamHoldsUpNoOther(t *testing.T) {
	c := open(t)
	// Neither reads. The large jobs fill the flow control window of the first.
	c.stream("w", c.dial(grpc.WithStaticStreamWindowSize(64<<10)))
	c.stream("w", c.dial())
	quick := c.stream("quick", c.dial())
	done := 0
	for range 200 {
		c.picks(1, strings.Repeat("x", 20<<10))
		c.eventually("the job is taken", func() bool {
			return c.search("jobs", fields{"type": "pick", "deadline": fields{"$exists": false}}).text("items") == "[]"
		})
		if c.search("jobs", fields{"type": "pick", "worker": "quick"}).text("items") != "[]" {
			must(c.CompleteJob(c.ctx, &wire.Complete{Key: must(quick.Recv()).Key}))
			done++
		}
	}
	if done < 200-2*32 {
		t.Errorf("the quick stream got %d of 200 jobs", done)
	}
}

func TestAStreamGetsWhatNobodyElseWants(t *testing.T) {
	c := open(t)
	stream := c.stream("w", c.dial())
	c.picks(100, "")
	seen := map[int64]bool{}
	for range 100 {
		seen[must(stream.Recv()).Key] = true
	}
	equal(t, len(seen), 100)
}

func TestAStreamWorksOffABacklog(t *testing.T) {
	c := open(t)
	c.picks(100, "")
	stream := c.stream("w", c.dial())
	for range 100 {
		must(c.CompleteJob(c.ctx, &wire.Complete{Key: must(stream.Recv()).Key}))
	}
	c.search("jobs", fields{"type": "pick"}).has("items", "[]")
}

func TestStoppingEndsWaits(t *testing.T) {
	c := open(t)
	stream, polled := c.stream("w", c.dial()), make(chan error)
	go func() {
		polled <- errorOf(
			c.poll(&wire.Poll{Type: "t", Worker: "w", Timeout: 1, Max: 1, Wait: time.Hour.Milliseconds()}))
	}()
	c.waiting(2)
	equal(t, c.Close(), nil)
	equal(t, <-polled, nil)
	c.refused(errorOf(stream.Recv()), codes.Unavailable, "open it again")
}
