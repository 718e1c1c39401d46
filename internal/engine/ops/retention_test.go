package ops_test

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/ops"
	q "github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/fault"
)

const day = 24 * time.Hour

// treeTables are all that an instance writes to.
var treeTables = []string{
	"instances", "pages", "blocks", "history", "values", "variables", "jobs", "tasks", "candidates", "timers",
	"subscriptions",
	"incidents", "evaluations", "deliveries",
}

func (s *shop) sweepAfter(d time.Duration) {
	s.pass(d)
	must(s.Sweep(s.ctx))
}

func TestRetentionLeavesNothingOfWhatEnded(t *testing.T) {
	eachShop(t, ops.Retention{MaxAge: 30 * day}, func(t *testing.T, s *shop) {
		s.fail(s.ship(s.order("running")), "no tape")
		// Its called instance ends now, and must stay as long as the root runs.
		s.start("", "wholesale", "partly", 2)
		s.cancel(must(s.find.Instances.First(s.ctx, system, q.And(q.Eq("process", "order"), q.Exists("parent")))).Key)
		before := s.rows(treeTables...)

		failed := s.order("failed")
		s.fail(s.ship(failed), "no tape")
		s.cancel(failed)
		s.start("", "refund", "refunded", 1)
		must(s.runner.Correlate(s.ctx, system, runner.Correlation{Name: "paid"}))
		must(s.runner.Evaluate(s.ctx, system, runner.Ref{ID: "fee"}, nil))
		s.pass(day)
		s.cancel(s.order("later"))

		s.sweepAfter(29*day - time.Millisecond)
		s.has(q.Ended(), "failed", "later", "refunded")
		s.sweepAfter(time.Millisecond)
		s.has(q.Ended(), "later")
		s.sweepAfter(day)
		if after := s.rows(treeTables...); !maps.Equal(before, after) {
			t.Errorf("the running instances had %v, and now there is %v", before, after)
		}
	})
}

func TestManyTreesAndALargeOne(t *testing.T) {
	eachShop(t, ops.Retention{MaxAge: day}, func(t *testing.T, s *shop) {
		s.orders(210) // more than one batch, all ending in the same millisecond
		s.do(request(ops.Change{Kind: ops.Cancel}), 210)
		large := s.start("", "wholesale", "large", 1500)
		s.eventually("all are called", func() bool { return must(s.find.Tasks.Count(s.ctx, system, q.Open())) == 1500 })
		s.cancel(large)
		if blocks := s.rows("blocks")["blocks"]; blocks*core.BlockSize/2 <= 4000 {
			t.Fatalf("a tree of %d blocks goes in one transaction, so this tests too little", blocks)
		}
		s.sweepAfter(day)
		if left := s.rows(treeTables...); len(left) > 0 {
			t.Errorf("rows are left: %v", left)
		}
	})
}

func TestTimeToLive(t *testing.T) {
	eachShop(t, ops.Retention{MaxAge: 3 * day}, func(t *testing.T, s *shop) {
		s.cancel(s.order("none"))
		for _, ttl := range []string{"0", "2", "P5D"} {
			s.deploy("", `id="order"`, `id="order" camunda:historyTimeToLive="`+ttl+`"`)
			s.cancel(s.order(ttl))
		}
		// A value that cannot be read, as a later release might have written.
		must(s.db.Exec(s.ctx, "UPDATE potok_definitions SET history_ttl = 'soon' WHERE key = $1", s.deploy("")))
		s.cancel(s.order("soon"))
		s.sweepAfter(59 * time.Second)
		s.has(q.Filter{}, "0", "2", "P5D", "none", "soon")
		s.sweepAfter(time.Second)
		s.has(q.Filter{}, "2", "P5D", "none", "soon")
		s.sweepAfter(2 * day)
		s.has(q.Filter{}, "P5D", "none", "soon")
		s.sweepAfter(day)
		s.has(q.Filter{}, "P5D", "soon")
		s.sweepAfter(1000 * day)
		s.has(q.Filter{}, "soon")
		must(s.node(ops.Retention{MaxAge: day, IgnoreModels: true}).Sweep(s.ctx))
		s.has(q.Filter{})
	})
}

func TestTimeToLiveWaitsForTheOperator(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		s.cancel(s.order("none"))
		s.deploy("", `id="order"`, `id="order" camunda:historyTimeToLive="1"`)
		s.cancel(s.order("one day"))
		s.sweepAfter(1000 * day)
		s.has(q.Filter{}, "none", "one day")
		must(s.node(ops.Retention{Cleanup: true}).Sweep(s.ctx))
		s.has(q.Filter{}, "none")
	})
}

func TestHistoryOfADeletedDefinitionExpiresByItself(t *testing.T) {
	eachShop(t, ops.Retention{MaxAge: time.Second}, func(t *testing.T, s *shop) {
		s.cancel(s.order("a"))
		if err := s.runner.DeleteDefinition(s.ctx, system, s.latest("", "order"), false); err != nil {
			t.Fatal(err)
		}
		s.has(q.Filter{}, "a")
		s.pass(time.Second)
		s.eventually("the history is removed", func() bool { return len(s.rows(treeTables...)) == 0 })
	})
}

func TestWithoutRetention(t *testing.T) {
	eachShop(t, forEver, func(t *testing.T, s *shop) {
		order := s.order("a")
		s.ship(order)
		called := must(s.find.Instances.First(s.ctx, system, q.Eq("parent", order))).Key
		if err := s.DeleteHistory(s.ctx, system, order); !errors.Is(err, fault.ErrState) {
			t.Errorf("deleting a running instance: %v", err)
		}
		o := must(s.Submit(s.ctx, system, ops.Request{Change: ops.Change{Kind: ops.Cancel}, Keys: []int64{order, 7}}))
		s.ends(o, "completed: 1 done, 0 skipped, 1 failed of 2")
		must(s.runner.Evaluate(s.ctx, system, runner.Ref{ID: "fee"}, nil))

		s.sweepAfter(29 * day)
		must(s.Get(s.ctx, system, o.Key))
		s.sweepAfter(1000 * day)
		s.has(q.Ended(), "a")
		if left := s.rows("operations", "operation_failures", "evaluations"); !maps.Equal(left,
			map[string]int64{"evaluations": 1}) {
			t.Errorf("the evaluation alone should be left, not %v", left)
		}
		if err := s.DeleteHistory(s.ctx, system, called); !errors.Is(err, fault.ErrState) {
			t.Errorf("deleting a called instance: %v", err)
		}
		if err := s.DeleteHistory(s.ctx, system, order); err != nil || len(s.rows("instances", "history")) > 0 {
			t.Errorf("deleting the root: %v, with %v left", err, s.rows(treeTables...))
		}
	})
}

func TestSweepsGoOnWhereTheyEndedAndSometimesBeginAgain(t *testing.T) {
	eachShop(t, ops.Retention{MaxAge: day}, func(t *testing.T, s *shop) {
		sweep := ops.Sweeper(s.Service)
		sweeps := func(n int) {
			for range n {
				if err := sweep(s.ctx); err != nil {
					t.Fatal(err)
				}
			}
		}
		s.order("running")
		for _, name := range []string{"first", "second"} {
			s.cancel(s.order(name))
			s.pass(day)
			sweeps(1)
			s.has(q.Ended())
		}
		s.pass(-2 * day)
		s.cancel(s.order("behind"))
		s.pass(2 * day)
		sweeps(60)
		s.has(q.Ended())
	})
}
