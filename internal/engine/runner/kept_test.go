package runner_test

import (
	"testing"
	"time"

	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/value"
)

// A node keeps a new job for the worker that has just been there. Nobody else may miss it for that.
func TestJobKeptForABusyWorkerReachesWhoeverAsks(t *testing.T) {
	eachLive(t, func(t *testing.T, n *node) {
		n.deploy("camunda7", oneJob)
		choosy := request("work", 1)
		choosy.Topics[0].Filter.Variables = value.Vars{"colour": value.Text("red")}
		for name, asks := range map[string]struct {
			node    *node
			request runner.JobRequest
			wait    time.Duration
		}{
			"with less room":  {n, request("work", 1), time.Minute},
			"without waiting": {n, request("work", 1), 0},
			"with a filter":   {n, choosy, time.Minute},
			"on another node": {n.another(), request("work", 1), time.Minute},
		} {
			must(n.Fetch(n.ctx, admin, request("work", 5), time.Millisecond))(t)
			var roots []int64
			for range 2 {
				start := runner.Start{Ref: runner.Ref{ID: "p"}, Data: data("colour", "red")}
				roots = append(roots, must(n.Start(n.ctx, admin, start))(t).Key)
			}
			for _, root := range roots {
				jobs := must(asks.node.Fetch(n.ctx, admin, asks.request, asks.wait))(t)
				if len(jobs) != 1 || jobs[0].Root != root {
					t.Fatalf("a worker %s got %+v, want the job of instance %d", name, jobs, root)
				}
				n.ok(n.finish(jobs[0]))
			}
		}
	})
}
