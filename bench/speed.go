package main

import (
	"context"
	"fmt"
	"time"

	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/bench/internal/rest"
)

const (
	dbosName      = "DBOS v1.9.0"
	workflowsName = "go-workflows v1.2.0"
	camundaName   = "Camunda 7"
	commitDelay   = 2 * time.Millisecond
)

// entry is a named run.
type entry struct {
	name string
	load.Result
}

func speedTable(title, ratio string) *table {
	return &table{title: title, columns: []string{"Engine", "Instances/s", ratio, "CPU s per 1,000",
		"Of that, PostgreSQL", "WAL, kB each", "Peak memory, MB", "p50, ms", "p99, ms"}}
}

// compare adds runs to a table, each with its rate as a multiple of the first's.
func (t *table) compare(runs ...entry) {
	for _, r := range runs {
		rate := r.Median(load.Round.Rate)
		var ratio, database, wal any
		if len(runs) > 1 {
			ratio = rate / runs[0].Median(load.Round.Rate)
		}
		if r.WAL > 0 {
			database, wal = r.Median(load.Round.DatabaseCost), float64(r.WAL)/float64(r.Total)/1000
		}
		t.add(r.name, rate, ratio, r.Median(load.Round.Cost), database, wal, megabytes(r.Memory),
			r.Median(func(r load.Round) float64 { return millis(r.P50) }),
			r.Median(func(r load.Round) float64 { return millis(r.P99) }))
	}
}

// relate adds a column that gives a figure of each run as a multiple of one run's.
func (t *table) relate(column string, figure func(load.Round) float64, runs []entry, to entry) {
	t.columns = append(t.columns, column)
	for i, r := range runs {
		t.rows[i] = append(t.rows[i], r.Median(figure)/to.Median(figure))
	}
}

// embedded pools the rounds of several turns, so that a slow minute of the machine does not fall on one side.
func (b *bench) embedded(ctx context.Context, k kind, delay time.Duration, sides ...[2]string) ([]entry, error) {
	pooled, err := b.turn(ctx, k, delay, sides)
	for n := 1; n < b.turns && err == nil; n++ {
		var runs []entry
		runs, err = b.turn(ctx, k, delay, sides)
		for i, run := range runs {
			pooled[i].Pool(run.Result)
		}
	}
	return pooled, err
}

// turn runs the three-step process in each side. A side is given as its program and its row's name.
func (b *bench) turn(ctx context.Context, k kind, delay time.Duration, sides [][2]string) (runs []entry, err error) {
	for _, side := range sides {
		isPeer := side[0] == "dbos" || side[0] == "workflows"
		if isPeer && b.noPeers || side[0] == "baseline" && b.baseline == "" {
			continue
		}
		err := b.scratch(ctx, k, func(s *store) error {
			order := b.order(s)
			if k == onSQLite {
				order.CommitDelay = delay
			} else if err := s.execute(ctx, "ALTER DATABASE "+s.name+" SET commit_siblings = 0",
				fmt.Sprint("ALTER DATABASE ", s.name, " SET commit_delay = ", delay.Microseconds())); err != nil {
				return err
			}
			result, err := b.logged(ctx, s, func() (load.Result, error) { return b.side(ctx, side[0], order) })
			runs = append(runs, entry{side[1], result})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (b *bench) postgres(ctx context.Context) (*table, error) {
	return b.threeSteps(ctx, onPostgres, [2]string{"dbos", dbosName})
}

func (b *bench) sqlite(ctx context.Context) (*table, error) {
	return b.threeSteps(ctx, onSQLite, [2]string{"workflows", workflowsName})
}

// threeSteps measures Potok between a peer and the storage limit.
func (b *bench) threeSteps(ctx context.Context, k kind, peer [2]string) (*table, error) {
	runs, err := b.embedded(ctx, k, 0, peer, [2]string{"baseline", "Potok, the baseline"},
		[2]string{"potok", "Potok"}, [2]string{"storage", "Storage only"})
	if err != nil {
		return nil, err
	}
	t := speedTable("Three steps, Go handlers, "+string(k), "Times the first")
	t.compare(runs...)
	t.relate("Of the storage limit", load.Round.Rate, runs, runs[len(runs)-1])
	return t, nil
}

func (b *bench) slowCommit(ctx context.Context) (*table, error) {
	t := speedTable("Three steps, Go handlers, 2 ms added to each commit", "Times the peer")
	runs, err := b.embedded(ctx, onPostgres, commitDelay, [2]string{"dbos", dbosName},
		[2]string{"potok", "Potok, PostgreSQL"})
	if err != nil {
		return nil, err
	}
	t.compare(runs...)
	runs, err = b.embedded(ctx, onSQLite, commitDelay, [2]string{"potok", "Potok, SQLite"})
	t.compare(runs...)
	return t, err
}

func (b *bench) rest(ctx context.Context) (*table, error) {
	works, names := []rest.Work{rest.ThreeStep, rest.Realistic}, []string{"three steps", "realistic"}
	runs := make([][]entry, len(works))
	measure := func(name string, start starter, warmups ...time.Duration) error {
		return b.scratch(ctx, onPostgres, func(s *store) error {
			return serve(ctx, start, s, func(e server) error {
				for i, work := range works {
					plan := b.plan(s)
					plan.Warmup = warmups[i]
					result, err := b.logged(ctx, s, func() (load.Result, error) { return drive(ctx, plan, work, e) })
					if err != nil {
						return fmt.Errorf("%s, %s: %w", name, names[i], err)
					}
					runs[i] = append(runs[i], entry{name + ", " + names[i], result})
				}
				return nil
			})
		})
	}
	if !b.noPeers {
		if err := measure(camundaName, b.camunda, b.jvmWarmup, b.jvmWarmup/2); err != nil {
			return nil, err
		}
	}
	if err := measure("Potok", b.potok, b.warmup, b.warmup); err != nil {
		return nil, err
	}
	t := speedTable("Over /engine-rest, PostgreSQL", "Times the peer")
	for _, pair := range runs {
		t.compare(pair...)
	}
	return t, nil
}

// nodes spreads the callers over one, two and three nodes. Then it gives each of three as many as one had.
func (b *bench) nodes(ctx context.Context) (*table, error) {
	layouts := []struct {
		name           string
		nodes, callers int
	}{
		{"One node", 1, b.callers}, {"Two nodes", 2, b.callers}, {"Three nodes", 3, b.callers},
		{"Three nodes, three times the callers", 3, 3 * b.callers},
	}
	runs := make([]entry, len(layouts))
	for range b.turns {
		err := b.scratch(ctx, onPostgres, func(s *store) error {
			var nodes []server
			for i, layout := range layouts {
				if len(nodes) < layout.nodes {
					process, err := b.potok(ctx, s)
					if err != nil {
						return err
					}
					defer process.Stop()
					nodes = append(nodes, server{process, rest.New(process.URL)})
				}
				if err := nodes[0].Deploy(); err != nil {
					return err
				}
				plan := b.plan(s)
				plan.Callers = layout.callers
				result, err := b.logged(ctx, s, func() (load.Result, error) {
					return drive(ctx, plan, rest.ThreeStep, nodes...)
				})
				if err != nil {
					return fmt.Errorf("%s: %w", layout.name, err)
				}
				runs[i].name = layout.name
				runs[i].Pool(result)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	t := speedTable("Three steps over /engine-rest, nodes on one machine and one PostgreSQL", "Times one node")
	t.compare(runs...)
	t.relate("CPU, times one node", load.Round.Cost, runs, runs[0])
	return t, nil
}
