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
func bubble(t *testing.T, test func(t *testing.T, d *db.DB)) {
	synctest.Test(t, func(t *testing.T) {
		d := dbtest.SQLite(t)()
		if err := store.Migrate(t.Context(), d); err != nil {
			t.Fatal(err)
		}
		tables = must(db.All(t.Context(), d, db.Column[string],
			"SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'potok_*' AND name NOT GLOB "+
				"'potok_version*' AND name <> 'potok_counters'"))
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
	bubble(t, func(t *testing.T, d *db.DB) {
		faults := map[string]int{}
		for seed := *first; seed < *first+*seeds; seed++ {
			log, broken := simulate(d, seed, faults)
			if *seeds == 1 {
				t.Log(strings.Join(log, "\n"))
			}
			if broken != "" {
				t.Fatalf("%s\nreplay with: go test ./internal/simulation -run Simulation -first %d -seeds 1 -v", broken,
					seed)
			}
		}
		t.Logf("%d seeds met these faults: %v", *seeds, faults)
		if *seeds > 50 && len(faults) < 6 {
			t.Error("a kind of fault never happened")
		}
	})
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
