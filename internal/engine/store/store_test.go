package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/fault"
)

// fixture is a store on an empty database.
type fixture struct {
	*Store
	t   *testing.T
	ctx context.Context
}

func openFixture(t *testing.T, d *db.DB) fixture {
	t.Helper()
	s, err := Open(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return fixture{s, t, t.Context()}
}

func each(t *testing.T, test func(fixture)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) { test(openFixture(t, open())) })
}

// eachMode runs a test as a node that is alone, and as one of a cluster.
func eachMode(t *testing.T, test func(fixture)) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) { each(t, test) })
	t.Run("shared", func(t *testing.T) { each(t, func(f fixture) { f.Share(); test(f) }) })
}

func (f fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) numbers(query string, want ...int64) {
	f.t.Helper()
	got, err := db.All(f.ctx, f.db, db.Column[int64], query)
	f.ok(err)
	if !slices.Equal(got, want) {
		f.t.Errorf("%s gives %v, want %v", query, got, want)
	}
}

// batch writes changes as if they had been queued at one moment, and checks the outcome of each.
func (f fixture) batch(changes []*Change, want ...error) {
	f.t.Helper()
	f.write(changes)
	for i, c := range changes {
		if !errors.Is(c.err, want[i]) {
			f.t.Errorf("change %d: got %v, want %v", i, c.err, want[i])
		}
	}
}

// result returns a step of a tree that does nothing else. The first one starts it.
func result(root, revision int64) *core.Result {
	r := &core.Result{Root: root, Revision: revision, Time: 1000, Head: []byte{1}}
	if revision == 1 {
		in := core.Instance{Key: root, Root: root, Definition: 7, State: core.Active, Started: 1000}
		r.Instances = []core.Change[core.Instance]{{Op: core.Added, Record: in}}
	}
	return r
}

func change(r *core.Result, leases ...Lease) *Change {
	c := &Change{}
	c.Step(Step{Result: r, Definition: 7, Leases: leases}, Latest{})
	return c
}

func withJob(r *core.Result, op core.Op) *core.Result {
	r.Jobs = []core.Change[core.Job]{{Op: op, Record: core.Job{Place: core.Place{Key: r.Root + 1, Root: r.Root}}}}
	return r
}

func TestAStaleStepIsLeftOutAndItsNeighboursAreWritten(t *testing.T) {
	eachMode(t, func(f fixture) {
		f.batch([]*Change{change(result(64, 1)), change(result(128, 1)), change(result(192, 1))}, nil, nil, nil)
		f.ok(f.Commit(change(result(64, 2))))
		taken, first, second := change(result(64, 2)), change(result(128, 2)), change(result(128, 2))
		f.batch([]*Change{taken, first, second, change(result(192, 2))}, ErrConflict, nil, ErrConflict, nil)
		f.batch([]*Change{change(result(256, 2))}, ErrConflict) // its tree has been deleted
		f.numbers("SELECT revision FROM potok_instances ORDER BY key", 2, 2, 2)
		f.numbers("SELECT count(*) FROM potok_history", 6)
	})
}

func TestAChangeThatFailsTakesNoOtherWithIt(t *testing.T) {
	eachMode(t, func(f fixture) {
		var changes []*Change
		for i := range int64(5) {
			changes = append(changes, change(result(64*(i+1), 1)))
		}
		broken := errors.New("the audit entry cannot be written")
		changes[3].Also(func(context.Context, db.Tx) error { return broken })
		f.batch(changes, nil, nil, nil, broken, nil)
		f.numbers("SELECT root FROM potok_history ORDER BY root", 64, 128, 192, 320)
	})
}

func TestOnlyAJobsHolderFinishesIt(t *testing.T) {
	eachMode(t, func(f fixture) {
		f.ok(f.Commit(change(withJob(result(64, 1), core.Added), Lease{Worker: "a", Token: 5, Deadline: 9000})))
		finish := func(fence Fence) []*Change {
			c := &Change{}
			fence.Job = 65
			c.Fence(fence)
			c.Step(Step{Result: withJob(result(64, 2), core.Removed), Definition: 7}, Latest{})
			return []*Change{c}
		}
		for _, lost := range []Fence{{Lease: 4}, {Worker: "b"}, {Lease: 5, HeldAt: 9000}} {
			f.batch(finish(lost), fault.ErrLeaseLost)
		}
		f.numbers("SELECT key FROM potok_jobs", 65)
		f.batch(finish(Fence{Lease: 5, Worker: "a"}), nil)
		f.numbers("SELECT key FROM potok_jobs")
	})
}

func TestAClaimHasOneHolder(t *testing.T) {
	eachMode(t, func(f fixture) {
		free, err := f.Claim(f.ctx, "start", "", "order", "17")
		f.ok(err)
		start := func(root int64) *Change {
			c := change(result(root, 1))
			c.Claim(free, root, 9000)
			return c
		}
		f.batch([]*Change{start(64), start(128)}, nil, ErrConflict)
		f.batch([]*Change{start(192)}, ErrConflict)
		f.numbers("SELECT holder FROM potok_claims", 64)
		f.numbers("SELECT key FROM potok_instances", 64)
	})
}

func TestAStepThatSawAnOlderCatalogIsRefused(t *testing.T) {
	eachMode(t, func(f fixture) {
		before, err := f.Catalog().Epoch(f.ctx)
		f.ok(err)
		after, err := f.Edit(f.ctx, func(e *Editor) error { return e.AddDeployment(f.ctx, Deployment{Key: 1}) })
		f.ok(err)
		old, current := change(result(64, 1)), change(result(128, 1))
		old.Catalog, current.Catalog = before, after
		f.batch([]*Change{old, current}, ErrConflict, nil)
		f.numbers("SELECT key FROM potok_instances", 128)
	})
}

func TestConcurrentCommitsAreAllStoredAndAClosedStoreTakesNone(t *testing.T) {
	each(t, func(f fixture) {
		var callers sync.WaitGroup
		for i := range int64(100) {
			callers.Go(func() {
				if err := f.Commit(change(result(64*(i+1), 1))); err != nil {
					f.t.Error(err)
				}
			})
		}
		callers.Wait()
		f.Close()
		if err := f.Commit(change(result(64, 2))); !errors.Is(err, fault.ErrUnavailable) {
			f.t.Errorf("a commit after Close gives %v", err)
		}
		f.numbers("SELECT count(*) FROM potok_history", 100)
	})
}

func TestNodesNeverShareABlockOfKeys(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		nodes, taken := []fixture{openFixture(t, open()), openFixture(t, open())}, map[int64]bool{}
		for i := range 300 {
			block, err := nodes[i%2].NewBlock(t.Context())
			if err != nil || block <= 0 || block%core.BlockSize != 0 || taken[block] {
				t.Fatalf("block %d (taken before: %v): %v", block, taken[block], err)
			}
			taken[block] = true
		}
	})
}

func TestDeletingHistorySparesRunningAndRecentTrees(t *testing.T) {
	each(t, func(f fixture) {
		for root, ended := range map[int64]core.Time{64: 0, 128: 2000, 192: 3000, 256: 3001} {
			r := result(root, 1)
			r.Instances[0].Record.Ended = ended
			r.Shared = []core.Shared{{Digest: "d", JSON: []byte("1")}}
			f.ok(f.Commit(change(r)))
		}
		history := HistoryIn(f.db)
		n, err := history.DeleteEnded(f.ctx, 7, 0, 3000)
		f.ok(err)
		if n != 2 {
			f.t.Errorf("%d trees were removed, want 2", n)
		}
		f.ok(history.DeleteTree(f.ctx, 64))
		f.numbers("SELECT key FROM potok_instances ORDER BY key", 64, 256)
		f.numbers("SELECT root FROM potok_history ORDER BY root", 64, 256)
		f.numbers("SELECT root FROM potok_values ORDER BY root", 64, 256)
	})
}

func TestEveryTableOfATreeIsEmptiedInTheEnd(t *testing.T) {
	f := openFixture(t, dbtest.SQLite(t)())
	tables, err := db.All(f.ctx, f.db, db.Column[string], "SELECT DISTINCT m.name FROM sqlite_master m, "+
		"pragma_table_info(m.name) c WHERE m.type = 'table' AND c.name IN ('root', 'instance') ORDER BY 1")
	f.ok(err)
	// The steps themselves delete the rows of all but the first.
	emptied := []string{"potok_instances", "potok_jobs", "potok_pages", "potok_subscriptions", "potok_timers"}
	for _, table := range endedTables {
		emptied = append(emptied, table.name)
	}
	slices.Sort(emptied)
	if !slices.Equal(tables, emptied) {
		t.Errorf(
			"the tables with rows of a tree are\n%v, but those that are emptied are\n%v; add a new one to endedTables",
			tables, emptied)
	}
}
