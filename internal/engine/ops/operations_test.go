package ops_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/ops"
	q "github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

var forEver ops.Retention

func request(c ops.Change, businessKeys ...string) ops.Request {
	if len(businessKeys) == 0 {
		return ops.Request{Change: c, All: true}
	}
	return ops.Request{Change: c, Instances: q.In("businessKey", businessKeys...)}
}

func TestEachKind(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		s.order("a")
		s.order("b")
		s.fail(s.ship(s.order("c")), "no tape")
		s.fail(s.ship(s.order("d")), "no box")

		s.do(request(ops.Change{Kind: ops.Suspend, Called: true}, "a", "c"), 2)
		s.has(q.Eq("suspended", true), "a", "c")
		s.has(q.Has("children", q.Eq("suspended", true)), "c")
		s.do(request(ops.Change{Kind: ops.Resume}), 6)
		s.has(q.Or(q.Eq("suspended", true), q.Has("children", q.Eq("suspended", true))))

		s.do(ops.Request{Change: ops.Change{Kind: ops.Retry, Retries: 4}, Incidents: q.Eq("message", "no tape")}, 1)
		s.has(q.Has("children", q.Gt("incidents", 0)), "d")
		s.has(q.Has("children", q.Has("jobs", q.Eq("retries", 4), q.Eq("ready", true))), "c")

		s.do(ops.Request{Change: ops.Change{Kind: ops.JobRetries, Retries: 7}, Waits: q.Eq("retries", 4)}, 1)
		s.has(q.Has("children", q.Has("jobs", q.Eq("retries", 7))), "c")

		s.do(request(ops.Change{Kind: ops.SetVariables, Variables: value.Vars{"rush": value.Int(1)}}, "b", "d"), 2)
		s.has(q.Var("rush", q.OpEq, 1), "b", "d")

		moves := []core.Move{{Kind: core.StartBefore, Element: "ship"}, {Kind: core.Remove, Element: "review"}}
		s.do(request(ops.Change{Kind: ops.Modify, Moves: moves}, "b"), 1)
		s.has(q.Eq("activeElements", "review"), "a")
		s.has(q.Eq("activeElements", "ship"), "b", "c", "d")

		s.do(request(ops.Change{Kind: ops.Cancel, Reason: "closing"}, "a", "d"), 2)
		s.has(q.And(q.Eq("state", core.Cancelled), q.Eq("reason", "closing")), "a", "d")
		s.do(request(ops.Change{Kind: ops.DeleteHistory}), 2)
		s.has(q.Filter{}, "b", "c")
		if left := s.rows("operation_targets"); len(left) > 0 {
			t.Errorf("rows are left: %v", left)
		}
	})
}

func TestMigration(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		s.order("a")
		s.order("b")
		shipping := s.order("c")
		s.ship(shipping)
		source, target := s.latest("", "order"), s.deploy("", `"review"`, `"check"`)
		foreign := s.deploy("bank")
		migrate := func(to int64, elements map[string]string) ops.Request {
			return ops.Request{
				Change: ops.Change{Kind: ops.Migrate, Source: source, Target: to, Plan: core.Plan{Elements: elements}},
			}
		}
		for want, r := range map[string]ops.Request{
			`"nowhere"`:        migrate(target, map[string]string{"review": "nowhere"}),
			"cannot become":    migrate(target, map[string]string{"review": "ship"}),
			`to tenant "bank"`: migrate(foreign, nil),
			"not a process":    migrate(s.latest("", "fee"), nil),
			"2 definitions":    request(ops.Change{Kind: ops.Migrate, Target: target}),
		} {
			if _, err := s.Submit(s.ctx, system, r); !errors.Is(err, fault.ErrInvalid) ||
				!strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		if left := s.rows("operations"); len(left) > 0 {
			t.Errorf("refused requests left %v", left)
		}

		// The plan says nothing of "ship", where one instance waits.
		o := s.ends(must(s.Submit(s.ctx, system, migrate(target, map[string]string{"review": "check"}))),
			"completed: 2 done, 0 skipped, 1 failed of 3")
		if f := must(s.Failures(s.ctx, system, o.Key, 0, 0)); len(f) != 1 || f[0].Instance != shipping ||
			!strings.Contains(f[0].Message, "ship") {
			t.Errorf("the failures are %+v", f)
		}
		s.has(q.And(q.Eq("version", 2), q.Has("tasks", q.Open(), q.Eq("element", "check"))), "a", "b")
		s.has(q.And(q.Eq("version", 1), q.Eq("activeElements", "ship")), "c")

		s.do(ops.Request{
			Change:    ops.Change{Kind: ops.Migrate, Target: target, Plan: core.Plan{SameIDs: true}},
			Instances: q.Eq("process", "order"),
		}, 1)
		s.has(q.Eq("version", 2), "a", "b", "c")
	})
}

func TestRefusedRequests(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		s.order("a")
		cancel, source := ops.Change{Kind: ops.Cancel}, s.latest("", "order")
		for want, r := range map[string]ops.Request{
			"unknown operation":  request(ops.Change{Kind: "explode"}),
			"names no instances": {Change: cancel, Instances: q.And(q.And(), q.Filter{})},
			`no field "colour"`:  {Change: cancel, Instances: q.Eq("colour", "red")},
			"only a retry":       {Change: cancel, Incidents: q.Eq("kind", "job")},
			"10001 values":       {Change: cancel, Keys: make([]int64, 10001)},
			"negative":           request(ops.Change{Kind: ops.Retry, Retries: -1}),
			"filter on jobs":     {Change: ops.Change{Kind: ops.Cancel}, Waits: q.Eq("retries", 0)},
			"no variables":       request(ops.Change{Kind: ops.SetVariables}),
			"needs a target":     request(ops.Change{Kind: ops.Migrate}),
			"1 to 1000 moves":    request(ops.Change{Kind: ops.Modify}),
			"name elements": request(ops.Change{
				Kind: ops.Modify, Moves: []core.Move{{Kind: core.Remove, Token: 1}},
			}),
			`no element "typo"`: request(ops.Change{
				Kind: ops.Modify, Source: source, Moves: []core.Move{{Kind: core.StartBefore, Element: "typo"}},
			}),
		} {
			if _, err := s.Submit(s.ctx, system, r); !errors.Is(err, fault.ErrInvalid) ||
				!strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		s.has(q.Open(), "a")
		if left := s.rows("operations", "operation_targets", "operation_failures"); len(left) > 0 {
			t.Errorf("refused requests left %v", left)
		}
	})
}

func TestKeysThatDoNotFit(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		ended, running, late := s.cancel(s.order("ended")), s.order("running"), s.order("late")
		reached, release := s.hold()
		o := must(s.Submit(s.ctx, system,
			ops.Request{Change: ops.Change{Kind: ops.Suspend}, Keys: []int64{7, ended, running, running, late}}))
		reached()
		s.cancel(late)
		release()
		s.ends(o, "completed: 1 done, 1 skipped, 2 failed of 4")
		first := must(s.Failures(s.ctx, system, o.Key, 0, 1))
		rest := must(s.Failures(s.ctx, system, o.Key, first[0].Target, 0))
		if len(first) != 1 || first[0].Target != 7 || len(rest) != 1 || rest[0].Target != ended ||
			!strings.Contains(rest[0].Message, "has ended") {
			t.Errorf("the failures are %+v and %+v", first, rest)
		}
		s.do(request(ops.Change{Kind: ops.Cancel}, "nobody"), 0)
	})
}

func TestAJobThatEndsBeforeItsRetriesIsSkipped(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		late := s.order("late")
		s.ship(late)
		s.ship(s.order("running"))
		reached, release := s.hold()
		o := must(s.Submit(s.ctx, system, request(ops.Change{Kind: ops.JobRetries, Retries: 5})))
		reached()
		s.cancel(late)
		release()
		s.ends(o, "completed: 1 done, 1 skipped, 0 failed of 2")
	})
}

func TestTenantsAndRoles(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		s.deploy("bank")
		ours, theirs := s.order("ours"), s.start("bank", "order", "theirs", 1)
		banker := access.Actor{
			Name: "banker", Roles: map[string][]access.Role{"bank": {access.Operator}, "": {access.Agent}},
		}
		agent := access.Actor{Name: "agent", Roles: map[string][]access.Role{"bank": {access.Agent}}}

		both := s.do(request(ops.Change{Kind: ops.Resume}), 2)
		own := s.ends(must(s.Submit(s.ctx, banker, request(ops.Change{Kind: ops.Cancel}))),
			"completed: 1 done, 0 skipped, 0 failed of 1")
		s.has(q.Open(), "ours")
		must(s.find.Events.First(s.ctx, system,
			q.And(q.Eq("instance", theirs), q.Eq("kind", core.InstanceCancelled), q.Eq("user", "banker"))))
		named := must(s.Submit(s.ctx, banker, ops.Request{Change: ops.Change{Kind: ops.Cancel}, Keys: []int64{ours}}))
		s.ends(named, "completed: 0 done, 0 skipped, 1 failed of 1")

		keys := func(actor access.Actor, before int64, limit int) (keys []int64) {
			for _, o := range must(s.List(s.ctx, actor, before, limit)) {
				keys = append(keys, o.Key)
			}
			return keys
		}
		if got := keys(banker, 0, 0); !slices.Equal(got, []int64{named.Key, own.Key}) {
			t.Errorf("the banker sees %v", got)
		}
		if got := keys(system, named.Key, 1); !slices.Equal(got, []int64{own.Key}) {
			t.Errorf("the second page is %v", got)
		}
		for i, c := range []struct{ got, want error }{
			{failure(s.Submit(s.ctx, agent, request(ops.Change{Kind: ops.Cancel}))), fault.ErrForbidden},
			{failure(s.List(s.ctx, agent, 0, 0)), fault.ErrForbidden},
			{failure(s.Get(s.ctx, banker, both.Key)), fault.ErrNotFound},
			{failure(s.Failures(s.ctx, banker, both.Key, 0, 0)), fault.ErrNotFound},
			{failure(s.Stop(s.ctx, banker, both.Key)), fault.ErrNotFound},
			{failure(s.Stop(s.ctx, banker, own.Key)), fault.ErrState},
			{failure(s.CheckMigration(s.ctx, banker, s.latest("", "order"), s.latest("", "order"), core.Plan{})),
				fault.ErrForbidden},
			{s.DeleteHistory(s.ctx, banker, s.cancel(ours)), fault.ErrNotFound},
			{failure(s.List(s.ctx, banker, 0, -1)), fault.ErrInvalid},
		} {
			if !errors.Is(c.got, c.want) {
				t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
			}
		}
	})
}

func TestAudit(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		var log []string
		s.Close()
		s.Service = must(ops.Start(s.ctx, s.db, s, s.find,
			ops.Options{Audit: func(_ context.Context, _ db.Tx, _ access.Actor, tenant, action, target string) error {
				log = append(log, fmt.Sprintf("%s/%s %s", tenant, action, target))
				return nil
			}}))
		t.Cleanup(s.Close)
		s.deploy("bank")
		single := s.cancel(s.order("single"))
		s.cancel(s.order("bulk"))
		s.start("bank", "order", "running", 1)
		if err := s.DeleteHistory(s.ctx, system, single); err != nil {
			t.Fatal(err)
		}
		s.do(request(ops.Change{Kind: ops.DeleteHistory}), 1)
		reached, release := s.hold()
		o := must(s.Submit(s.ctx, system, request(ops.Change{Kind: ops.Cancel})))
		reached()
		must(s.Stop(s.ctx, system, o.Key))
		release()
		want := []string{fmt.Sprint("/delete-instance ", single), "/create-operation 1 delete-history of 1",
			"bank/create-operation 2 cancel of 1", "bank/stop-operation 2"}
		if !slices.Equal(log, want) {
			t.Errorf("got %q, want %q", log, want)
		}
	})
}

func TestStop(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		s.orders(230)
		reached, release := s.hold()
		o := must(s.Submit(s.ctx, system, request(ops.Change{Kind: ops.Cancel})))
		reached()
		if got := progress(must(s.Stop(s.ctx, system, o.Key))); got != "cancelled: 0 done, 0 skipped, 0 failed of 230" {
			t.Errorf("on stopping: %s", got)
		}
		release()
		s.eventually("the targets are dropped", func() bool { return len(s.rows("operation_targets")) == 0 })
		o = must(s.Get(s.ctx, system, o.Key))
		if ended := must(s.find.Instances.Count(s.ctx, system, q.Ended())); o.State != ops.Cancelled ||
			o.Done != ended || ended == 0 || ended > 200 {
			t.Errorf("%d instances ended, and the operation is %s", ended, progress(o))
		}
	})
}

// A move adds a token each time it is applied, so a repeat would show.
func TestAnotherNodeFinishesAndRepeatsNothing(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		const count = 230
		s.orders(count)
		var applied atomic.Int64
		s.intercept.Store(new(func(apply func() error) error {
			if err := apply(); applied.Add(1) <= 100 {
				return err
			}
			return fmt.Errorf("the reply was lost: %w", fault.ErrUnavailable)
		}))
		o := must(s.Submit(s.ctx, system,
			request(ops.Change{Kind: ops.Modify, Moves: []core.Move{{Kind: core.StartBefore, Element: "review"}}})))
		s.eventually("a reply is lost", func() bool { return applied.Load() > 100 })
		s.Close()
		if o = must(s.Get(s.ctx, system, o.Key)); o.State != ops.Running || o.Done != 100 || o.Failed != 0 {
			t.Errorf("when its node stopped, the operation was %s", progress(o))
		}
		s.intercept.Store(nil)
		s.node(forEver)
		s.Service = s.node(forEver)
		s.ends(o, "completed: 230 done, 0 skipped, 0 failed of 230")
		if loads := must(s.find.Loads(s.ctx, system, q.Filter{})); !slices.Equal(loads,
			[]q.Load{{Element: "review", Tokens: 2 * count}}) {
			t.Errorf("the tokens are %v", loads)
		}
	})
}

func TestALeaseThatRanOutIsTakenOver(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		s.orders(3)
		reached, thaw := s.hold()
		o := must(s.Submit(s.ctx, system,
			request(ops.Change{Kind: ops.Modify, Moves: []core.Move{{Kind: core.StartBefore, Element: "review"}}})))
		reached()
		must(s.db.Exec(s.ctx, "UPDATE potok_operations SET due = 1"))
		s.intercept.Store(nil)
		s.node(forEver)
		s.ends(o, "completed: 3 done, 0 skipped, 0 failed of 3")
		thaw()
		s.Close()
		s.ends(o, "completed: 3 done, 0 skipped, 0 failed of 3")
		if n := must(s.find.Tasks.Count(s.ctx, system, q.Open())); n != 6 {
			t.Errorf("%d tasks are open", n)
		}
	})
}

func TestARetriedStepThatFailsAgainCountsAsFailed(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		var jobs []int64
		for _, name := range []string{"fails", "works", "waits"} {
			jobs = append(jobs, s.ship(s.order(name)))
			s.fail(jobs[len(jobs)-1], "no tape")
		}
		o := s.do(request(ops.Change{Kind: ops.Retry}), 3)
		s.fail(jobs[0], "still no tape")
		must(s.runner.Step(s.ctx, system, jobs[1], core.CompleteJob{Key: jobs[1]}))

		if o = s.ends(o, "completed: 2 done, 0 skipped, 1 failed of 3"); o.Waiting != 1 {
			t.Errorf("%d steps wait, want 1", o.Waiting)
		}
		if got := must(s.Failures(s.ctx, system, o.Key, 0, 0)); len(got) != 1 || got[0].Message != "still no tape" {
			t.Errorf("the failures are %v", got)
		}
		if got := must(s.List(s.ctx, system, 0, 0)); got[0].Failed != 1 {
			t.Errorf("the list says %s", progress(got[0]))
		}
	})
}
