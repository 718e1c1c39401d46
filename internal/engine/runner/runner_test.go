package runner_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

func TestBranchesCompletedAtOnceOnTwoNodes(t *testing.T) {
	each(t, func(t *testing.T, a *node) {
		nodes := []*node{a, a.another()}
		model := "process p\n  start s\n  and fork\n  and join\n  s -> fork\n  join -> after"
		for i := range 8 {
			model += fmt.Sprintf("\n  fork -> t%d -> join", i)
		}
		a.deploy("bpmn", model)
		key := a.start("p", "")
		completeAll := func(tasks []int64) []error {
			return together(8, func(i int) error {
				task := tasks[i%len(tasks)]
				return second(nodes[i%2].Step(a.ctx, admin, task, core.CompleteTask{Key: task}))
			})
		}
		if failed := completeAll(a.keys("SELECT key FROM potok_tasks")); len(failed) > 0 {
			t.Fatal(failed)
		}
		a.waits(key, "after")
		failed := completeAll([]int64{a.task(key, "after")})
		for _, err := range failed {
			a.refused(fault.ErrNotFound, err)
		}
		if len(failed) != 7 {
			t.Errorf("%d of 8 callers completed one task", 8-len(failed))
		}
	})
}

func TestNodesSeeEachOthersWork(t *testing.T) {
	each(t, func(t *testing.T, a *node) {
		b := a.another()
		a.refused(fault.ErrNotFound, second(b.Start(a.ctx, admin, runner.Start{Ref: runner.Ref{ID: "p"}})))
		a.deploy("bpmn", "process p\n  start s\n  s -> one -> two -> three")
		old := b.start("p", "")
		a.deploy("bpmn", "process p\n  start s\n  s -> new")
		b.waits(b.start("p", ""), "new")
		a.complete(old, "one")
		b.complete(old, "two") // its cache still holds "one"
		a.ok(a.Do(a.ctx, admin, old, func(tx *runner.Tx) error {
			tokens, err := tx.Tokens(old)
			if err == nil && tokens[0].Node.ID != "three" {
				return errors.New("the view is out of date")
			}
			return err
		}))
	})
}

func TestStartHappensOnce(t *testing.T) {
	each(t, func(t *testing.T, a *node) {
		nodes := []*node{a, a.another()}
		a.deploy("bpmn", starter("p", ""))
		req, keys := runner.Start{Ref: runner.Ref{ID: "p"}, IdempotencyKey: "order 1"}, make([]int64, 8)
		failed := together(8, func(i int) error {
			in, err := nodes[i%2].Start(a.ctx, admin, req)
			keys[i] = in.Key
			return err
		})
		a.complete(keys[0], "first")
		a.advance(72 * time.Hour)
		again := must(a.Start(a.ctx, admin, req))(t)
		if len(failed) > 0 || !again.Repeated || again.State != core.Completed || slices.Min(keys) != again.Key ||
			slices.Max(keys) != again.Key {
			t.Fatalf("started %v with the errors %v, and later %+v", keys, failed, again)
		}
		req = runner.Start{Ref: req.Ref, BusinessKey: "b", Unique: true}
		if failed := together(8, func(i int) error {
			return second(nodes[i%2].Start(a.ctx, admin, req))
		}); len(failed) != 7 {
			t.Fatalf("%d of 8 were refused: %v", len(failed), failed)
		}
		a.refused(fault.ErrExists, second(a.Start(a.ctx, admin, req)))
		a.count("instances", 2)
	})
}

func TestStartInAHostsTransaction(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		n.deploy("bpmn", starter("p", ""))
		undo := errors.New("undo")
		start := func(outcome error) (key int64) {
			n.refused(outcome, n.db.Write(n.ctx, func(tx db.Tx) error {
				key = must(n.StartIn(n.ctx, admin, tx, runner.Start{Ref: runner.Ref{ID: "p"}, Data: data("a", "b")}))(t)
				return outcome
			}))
			return key
		}
		n.refused(fault.ErrNotFound, second(n.Instance(n.ctx, admin, start(undo))))
		n.waits(start(nil), "first")
		key := start(nil)
		n.advance(0)
		n.count("instances", 2)
		if got := n.variable(key, "a"); got != "b" {
			t.Errorf("the variable is %q", got)
		}
	})
}

func TestRolledBackStepLeavesNothing(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		n.deploy("camunda7", "process p\n  start s\n  script x result=r is=${missing}\n  s -> first -> x")
		key := n.start("p", "")
		task := n.task(key, "first")
		var failure *core.Failure
		if _, err := n.Step(n.ctx, admin, task, core.CompleteTask{Key: task, Data: data("a", "b")}); !errors.As(err,
			&failure) {
			t.Fatalf("got %v, want a failure", err)
		}
		n.count("variables", 0)
		must(n.Step(n.ctx, admin, task, core.CompleteTask{Key: task, Data: data("missing", "here")}))(t)
		if end := must(n.Await(n.ctx, admin, key))(t); end.Variables["r"].String() != "here" {
			t.Errorf("the result is %v", end.Variables)
		}
	})
}

func TestLargeFanOutCanBeCancelledBetweenSteps(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		n.deploy("camunda8", "process p\n  start s\n  job work times=20000\n  s -> work")
		key := n.start("p", "")
		if jobs := n.keys("SELECT count(*) FROM potok_jobs")[0]; jobs == 0 || jobs > 5000 {
			t.Fatalf("the first step made %d jobs", jobs)
		}
		n.Forget()
		n.ok(n.finish(n.fetch("work", 1, 1)[0]))
		must(n.Step(n.ctx, admin, key, core.Cancel{Instance: key}))(t)
		for _, table := range []string{"jobs", "timers", "pages"} {
			n.count(table, 0)
		}
	})
}

func TestStopAfter(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		n.deploy("camunda8", "process p\n  start s\n  s -> one -> two")
		key := must(n.Start(n.ctx, admin, runner.Start{Ref: runner.Ref{ID: "p"}, StopAfter: []string{"one"}}))(t).Key
		n.complete(key, "one")
		n.count("instances WHERE state = 'cancelled'", 1)
		n.count("tasks WHERE state = 'completed'", 1)
		n.count("tasks", 1)
	})
}

func TestRolesAndTenants(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		member := func(name, tenant string, role access.Role, groups ...string) access.Actor {
			return access.Actor{Name: name, Groups: groups, Roles: map[string][]access.Role{tenant: {role}}}
		}
		n.deployIn("a", "camunda7",
			"process p\n  start s\n  user sign camunda:candidateGroups=signers\n  job work\n  s -> sign -> work")
		start := runner.Start{Ref: runner.Ref{Tenant: "a", ID: "p"}}
		stranger, clerk := member("stranger", "b", access.Administrator), member("clerk", "a", access.Agent)
		signer, colleague := member("signer", "a", access.Agent, "signers"),
			member("colleague", "a", access.Agent, "signers")
		n.refused(fault.ErrForbidden, second(n.Start(n.ctx, stranger, start)))
		key := must(n.Start(n.ctx, clerk, start))(t).Key
		task := n.task(key, "sign")
		as := func(a access.Actor, cmd core.Command) error { return second(n.Step(n.ctx, a, task, cmd)) }
		claim := func(a access.Actor) core.Command {
			return core.UpdateTask{Key: task, Claim: true, TaskChange: core.TaskChange{Assignee: &a.Name}}
		}
		n.refused(fault.ErrNotFound, as(stranger, core.CompleteTask{Key: task}))
		n.refused(fault.ErrNotFound, second(n.Instance(n.ctx, stranger, key)))
		n.refused(fault.ErrForbidden, as(clerk, claim(clerk)))
		n.refused(fault.ErrForbidden, as(signer, core.Cancel{Instance: key}))
		n.refused(fault.ErrForbidden, second(n.Instance(n.ctx, signer, key)))
		n.ok(second(n.Instance(n.ctx, clerk, key)))
		n.ok(as(signer, claim(signer)))
		n.refused(fault.ErrState, as(colleague, claim(colleague)))
		n.refused(fault.ErrForbidden, as(colleague, core.CompleteTask{Key: task}))
		n.ok(as(signer, core.CompleteTask{Key: task}))
		n.refused(fault.ErrForbidden, second(n.Fetch(n.ctx, signer, request("work", 1), 0)))
		if jobs := must(n.Fetch(n.ctx, stranger, request("work", 1), 0))(t); len(jobs) > 0 {
			t.Error("a worker got another tenant's job")
		}
		if jobs := must(n.Fetch(n.ctx, member("w", "a", access.Worker), request("work", 1), 0))(t); len(jobs) != 1 {
			t.Error("the tenant's worker got no job")
		}
	})
}

func TestTaskListenerDenies(t *testing.T) {
	eachLive(t, func(t *testing.T, n *node) {
		n.deploy("camunda8", `process p
  start s
  user sign
    <zeebe:taskListeners><zeebe:taskListener eventType="completing" type="check"/></zeebe:taskListeners>
  s -> sign`)
		key := n.start("p", "")
		task := n.task(key, "sign")
		for _, want := range []error{fault.ErrDenied, nil} {
			done := make(chan error)
			res := must(n.Step(n.ctx, admin, task, core.CompleteTask{Key: task}))(t)
			go func() { done <- n.AwaitListeners(n.ctx, res, task, true) }()
			job := must(n.Fetch(n.ctx, admin, request("check", 1), patience))(t)[0]
			if job.UserTask == nil || job.UserTask.Key != task {
				t.Errorf("the listener's job is about %+v", job.UserTask)
			}
			must(n.Step(n.ctx, admin, job.Key, core.CompleteJob{Key: job.Key, Deny: want != nil}))(t)
			n.refused(want, <-done)
		}
		n.waits(key)
	})
}

const discount = `<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="d" name="d" namespace="n">
<decision id="discount" name="discount"><literalExpression><text>price * 0.1</text></literalExpression></decision></definitions>`

func TestDeployments(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		var acts []string
		n = n.another(func(o *runner.Options) {
			o.Audit = func(_ context.Context, _ db.Tx, _ access.Actor, a runner.Act) error {
				acts = append(acts, a.Action)
				return nil
			}
		})
		v1, v2 := file("p", "camunda8", starter("p", "message=one")), file("p", "camunda8", starter("p", "message=two"))
		table, form := catalog.File{Name: "d.dmn", Data: []byte(discount)},
			catalog.File{Name: "f.form", Data: []byte("\xef\xbb\xbf" + `{"id": "f"}`)}
		deploy := func(repeats catalog.Repeats, want string, files ...catalog.File) *catalog.Deployed {
			t.Helper()
			out := must(n.Deploy(n.ctx, admin, catalog.Deployment{Files: files, Repeats: repeats}))(t)
			var got []string
			for _, d := range out.Definitions {
				got = append(got, fmt.Sprintf("%s:%d", d.ID, d.Version))
			}
			if strings.Join(got, " ") != want {
				t.Fatalf("deployed %v, want %s", got, want)
			}
			return out
		}
		deploy(catalog.SkipIfLatest, "p:1 f:1 d:1 discount:1", v1, table, form)
		deploy(catalog.SkipIfLatest, "p:1 d:1 discount:1 f:1", v1, table, form)
		deploy(catalog.DeployChanged, "p:2", v2, table)
		deploy(catalog.SkipIfSame, "p:3 d:2 discount:2", v1, table)
		last := deploy(catalog.DeployAlways, "p:4", v2)

		out := must(n.Evaluate(n.ctx, admin, runner.Ref{ID: "discount"}, value.Vars{"price": value.Int(3)}))(t)
		if got := out.Outcome.Value.String(); got != "0.3" || out.Of.Version != 2 {
			t.Errorf("version %d gave %s", out.Of.Version, got)
		}
		n.count("evaluations", 1)

		n.publish(runner.Message{Name: "two", Required: true})
		n.refused(fault.ErrState, n.DeleteDeployment(n.ctx, admin, last.Key, false))
		n.ok(n.DeleteDeployment(n.ctx, admin, last.Key, true))
		n.count("instances", 0)
		n.publish(runner.Message{Name: "one", Required: true})
		latest := must(n.Definition(n.ctx, admin, store.Process, runner.Ref{ID: "p"}))(t)
		n.ok(n.SuspendDefinition(n.ctx, admin, latest.Key, true, true))
		n.count("instances WHERE suspended", 1)
		n.refused(fault.ErrSuspended, second(n.Start(n.ctx, admin, runner.Start{Ref: runner.Ref{ID: "p"}})))
		want := "deploy, deploy, deploy, deploy, cancel instance, delete deployment, suspend definition, " +
			"suspend instance"
		if got := strings.Join(acts, ", "); got != want {
			t.Errorf("audited %s, want %s", got, want)
		}
	})
}

func TestFaultyDeploymentStoresNothing(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		stuck := file("stuck",
			"bpmn", "process stuck\n  start s\n  xor x\n  and j\n  s -> x\n  x -> a if a\n  x -> b default\n  a -> "+
				"j\n  b -> j")
		_, err := n.Deploy(n.ctx, admin, catalog.Deployment{Files: []catalog.File{
			stuck, {Name: "a.bpmn", Data: []byte("<a")}, {Name: "b.dmn", Data: []byte("<b")},
			{Name: "c.form", Data: []byte("{\n,")},
		}})
		var problems bpmn.Problems
		if !errors.As(err, &problems) || len(problems) != 3 || !strings.Contains(err.Error(), "c.form:2:") {
			t.Fatalf("got %v, want a fault in each of three files", err)
		}
		n.refused(fault.ErrInvalid,
			second(n.Deploy(n.ctx, admin, catalog.Deployment{Files: []catalog.File{stuck}, Strict: true})))
		n.count("deployments", 0)
		if out := must(n.Deploy(n.ctx, admin, catalog.Deployment{Files: []catalog.File{stuck}}))(t); len(
			out.Warnings) == 0 || out.Warnings[0].Code != "deadlock" {
			t.Errorf("the warnings are %v", out.Warnings)
		}
	})
}

func TestOverloadRefusesOnlyNewWork(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		n = n.another(func(o *runner.Options) { o.MaxPending = 1 })
		n.deploy("bpmn", starter("p", ""))
		one, two := n.start("p", ""), n.start("p", "")
		n.ok(n.Do(n.ctx, admin, one, func(*runner.Tx) error {
			n.refused(fault.ErrOverloaded, second(n.Start(n.ctx, admin, runner.Start{Ref: runner.Ref{ID: "p"}})))
			n.complete(two, "first")
			return nil
		}))
		n.start("p", "")
	})
}
