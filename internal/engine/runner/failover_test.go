//go:build full

package runner_test

import (
	"testing"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/fault"
)

func TestFailoverToAReplicaThatLagged(t *testing.T) {
	t.Parallel()
	server := dbtest.NewServer(t)
	a := newNode(t, dbtest.Opener(t, server.URL))
	b := a.another()
	const steps = "process steps\n  start s\n  job one\n  job two\n  job three\n  s -> one -> two -> three"
	a.deploy("camunda8", steps)
	a.deploy("bpmn", starter("p", ""))
	restored, ahead := a.start("steps", ""), a.start("p", "")
	failOver := server.Replicate(t)

	// All this is acknowledged, and lost.
	given := map[int64]bool{}
	give := func(key int64) {
		t.Helper()
		if given[key] {
			t.Fatalf("the key %d was given twice", key)
		}
		given[key] = true
	}
	for range 40 {
		give(a.start("p", ""))
		give(b.start("p", ""))
	}
	give(a.deploy("bpmn", "process p\n  start s\n  s -> lost").Key)
	b.waits(b.start("p", ""), "lost")
	a.ok(a.finish(a.fetch("one", 1, 1)[0]))
	lost := a.fetch("two", 1, 1)[0]
	give(lost.Key)
	must(a.Step(a.ctx, admin, ahead, core.SetVariables{Scope: ahead, Data: data("a", "lost")}))(t)

	failOver()
	for _, n := range []*node{a, b} {
		for failures := 0; failures < 30 && n.db.Ping(n.ctx) != nil; failures++ { // each broken connection fails once
			time.Sleep(10 * time.Millisecond)
		}
	}
	time.Sleep(time.Second) // for the pools to check their idle connections
	// The cached tree is a step ahead, which a node that is alone would not notice.
	must(a.Step(a.ctx, admin, ahead, core.SetVariables{Scope: ahead, Data: data("b", "kept")}))(t)
	a.count("instances WHERE key = $1 AND revision = 2", 1, ahead)
	for _, n := range []*node{a.another(), a, b} {
		for range 40 {
			key := n.start("p", "")
			give(key)
			n.waits(key, "first")
		}
	}
	a.ok(a.finish(a.fetch("one", 1, 1)[0]))
	a.refused(fault.ErrNotFound, second(a.Step(a.ctx, admin, lost.Key, core.CompleteJob{Key: lost.Key})))
	for _, jobType := range []string{"two", "three"} {
		job := b.fetch(jobType, 1, 1)[0]
		give(job.Key)
		b.ok(b.finish(job))
	}
	a.waits(restored)
	give(b.deploy("bpmn", "process p\n  start s\n  s -> new").Key)
	a.waits(must(a.Start(a.ctx, admin, runner.Start{Ref: runner.Ref{ID: "p"}}))(t).Key, "new")
}
