package simulation

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/engine/store"
)

var (
	first = flag.Uint64("first", 0, "the first seed")
	seeds = flag.Uint64("seeds", map[bool]uint64{false: 60, true: 500}[dbtest.Full], "the number of seeds")
)

// tables are those that a run may fill.
var tables []string

const callers, actsEach = 4, 8

// bubble gives test a database and a virtual clock. Seeds share the database, as making one takes longer than a run.
func bubble(t *testing.T, test func(t *testing.T, d *db.DB)) { bubbleOn(t, dbtest.SQLite, test) }

func bubbleOn(t *testing.T, opener func(testing.TB) func() *db.DB, test func(t *testing.T, d *db.DB)) {
	synctest.Test(t, func(t *testing.T) {
		d := opener(t)()
		if err := store.Migrate(t.Context(), d); err != nil {
			t.Fatal(err)
		}
		tables = slices.DeleteFunc(must(d.Tables(t.Context(), d)), func(name string) bool {
			return strings.HasPrefix(name, db.VersionTables) || name == "potok_counters"
		})
		test(t, d)
	})
}

// simulate returns the log of a seed's run, and what was violated, if anything.
func simulate(d *db.DB, seed uint64, faults map[string]int) (log []string, broken violation) {
	w := &world{db: d, faults: faults, ctx: context.WithoutCancel(context.Background())}
	guarded := func(fn func()) {
		defer func() {
			if r := recover(); r != nil {
				v, ok := r.(violation)
				if !ok {
					panic(fmt.Sprint("seed ", seed, ": ", r))
				}
				broken = cmp.Or(broken, v)
			}
		}()
		if broken == "" {
			fn()
		}
	}
	defer w.tearDown()
	guarded(func() {
		w.setUp(seed)
		w.faulty = true
		returned := w.run(callers, func() {
			for range actsEach {
				guarded(w.act)
			}
		})
		if w.faulty = false; !returned {
			panic("callers wait for each other")
		}
	})
	guarded(w.checkHistory)
	guarded(w.finish)
	guarded(w.checkHistory)
	return w.log, broken
}

func TestSimulation(t *testing.T) {
	bubble(t, func(t *testing.T, d *db.DB) { runSeeds(t, d, "seeds", *seeds) })
}

func runSeeds(t *testing.T, d *db.DB, flagName string, count uint64) {
	faults := map[string]int{}
	for seed := *first; seed < *first+count; seed++ {
		log, broken := simulate(d, seed, faults)
		if count == 1 {
			t.Log(strings.Join(log, "\n"))
		}
		if broken != "" {
			t.Fatalf("%s\nreplay with: go test -tags full ./internal/simulation -run %s -first %d -%s 1 -v", broken,
				t.Name(), seed, flagName)
		}
	}
	t.Logf("%d seeds met these faults: %v", count, faults)
	if count > 50 && len(faults) < 6 {
		t.Error("a kind of fault never happened")
	}
}

func TestSeedsReplay(t *testing.T) {
	bubble(t, func(t *testing.T, d *db.DB) {
		for seed := range *seeds / 6 {
			once, _ := simulate(d, seed, map[string]int{})
			again, _ := simulate(d, seed, map[string]int{})
			if !slices.Equal(once, again) {
				t.Fatalf("seed %d ran in two ways:\n%s\n\n%s", seed, strings.Join(once[1:], "\n"),
					strings.Join(again[1:], "\n"))
			}
		}
	})
}
