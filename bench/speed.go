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
	return &table{title: title, columns: []string{"Engine", "Instances/s", ratio, "CPU s per 1,000", "Peak memory, MB",
		"p50, ms", "p99, ms"}}
}

// compare adds runs to a table, each with its rate as a multiple of the first's.
func (t *table) compare(runs ...entry) {
	for _, r := range runs {
		rate := r.Median(load.Round.Rate)
		var ratio any
		if len(runs) > 1 {
			ratio = rate / runs[0].Median(load.Round.Rate)
		}
		t.add(r.name, rate, ratio, r.Median(load.Round.Cost), megabytes(r.Memory),
			r.Median(func(r load.Round) float64 { return millis(r.P50) }),
			r.Median(func(r load.Round) float64 { return millis(r.P99) }))
	}
}

// embedded pools the rounds of several turns, so that a slow minute of the machine does not fall on one side.
func (b *bench) embedded(ctx context.Context, k kind, delay time.Duration, sides ...[2]string) ([]entry, error) {
	pooled, err := b.turn(ctx, k, delay, sides)
	for n := 1; n < b.turns && err == nil; n++ {
		var runs []entry
		runs, err = b.turn(ctx, k, delay, sides)
		for i, run := range runs {
			pooled[i].Rounds, pooled[i].Memory = append(pooled[i].Rounds, run.Rounds...),
				max(pooled[i].Memory, run.Memory)
		}
	}
	return pooled, err
}

// turn runs the three-step process in each side. A side is given as its program and its row's name.
func (b *bench) turn(ctx context.Context, k kind, delay time.Duration, sides [][2]string) (runs []entry, err error) {
	for _, side := range sides {
		if b.noPeers && side[0] != "potok" {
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
			result, err := b.side(ctx, side[0], order)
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
	t := speedTable("Three steps, Go handlers, PostgreSQL", "Times the peer")
	runs, err := b.embedded(ctx, onPostgres, 0, [2]string{"dbos", dbosName}, [2]string{"potok", "Potok"})
	t.compare(runs...)
	return t, err
}

func (b *bench) sqlite(ctx context.Context) (*table, error) {
	t := speedTable("Three steps, Go handlers, SQLite", "Times the peer")
	runs, err := b.embedded(ctx, onSQLite, 0, [2]string{"workflows", workflowsName}, [2]string{"potok", "Potok"})
	t.compare(runs...)
	return t, err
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
					result, err := drive(ctx, plan, work, e)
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

func (b *bench) nodes(ctx context.Context) (*table, error) {
	var runs []entry
	var grow func(s *store, nodes []server) error
	grow = func(s *store, nodes []server) error {
		return serve(ctx, b.potok, s, func(e server) error {
			nodes := append(nodes, e)
			result, err := drive(ctx, b.plan(s), rest.ThreeStep, nodes...)
			if err != nil {
				return err
			}
			name := []string{"One node", "Two nodes", "Three nodes"}[len(runs)]
			if runs = append(runs, entry{name, result}); len(nodes) == 3 {
				return nil
			}
			return grow(s, nodes)
		})
	}
	if err := b.scratch(ctx, onPostgres, func(s *store) error { return grow(s, nil) }); err != nil {
		return nil, err
	}
	t := speedTable("Three steps over /engine-rest, nodes on one machine and one PostgreSQL", "Times one node")
	t.compare(runs...)
	return t, nil
}
