package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"

	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/bench/internal/rest"
	"github.com/potok/potok/internal/testenv/peer"
)

// growths are the jobs of sides/potok. Some begin at a fraction of the first size.
var growths = []struct {
	name, title string
	divisor     int
}{
	{"items", "Multi-instance items", 1},
	{"loop", "Loop iterations", 10},
	{"model", "Tasks in a model", 10},
	{"timers", "Timers due at once", 1},
}

func (b *bench) growth(ctx context.Context) (*table, error) {
	t := &table{title: "Growth", columns: []string{"Job", "Size", "Time, ms", "Time × last", "CPU, ms", "CPU × last",
		"Peak memory, MB", "Memory × last"}}
	for _, g := range growths {
		for _, k := range kinds {
			var last []float64
			for size := b.growthSize / g.divisor; size <= 100*b.growthSize/g.divisor; size *= 10 {
				var result load.Result
				err := b.scratch(ctx, k, func(s *store) (err error) {
					order := b.order(s)
					order.Growth, order.Size = g.name, size
					result, err = b.side(ctx, "potok", order)
					return err
				})
				if err != nil {
					return nil, fmt.Errorf("%s, %d on %s: %w", g.title, size, k, err)
				}
				figures := []float64{millis(result.Rounds[0].Elapsed), millis(result.Rounds[0].CPU),
					megabytes(result.Memory)}
				row := []any{g.title + ", " + string(k), humanize.Comma(int64(size))}
				for i, figure := range figures {
					if row = append(row, figure, nil); last != nil && last[i] > 0 {
						row[len(row)-1] = figure / last[i]
					}
				}
				t.add(row...)
				last = figures
			}
		}
	}
	return t, nil
}

func (b *bench) waiting(ctx context.Context) (*table, error) {
	t := &table{title: "A server with waiting instances, and three steps over /engine-rest", columns: []string{
		"Store", "Waiting", "Start, ms", "Idle, % of a core", "With PostgreSQL", "Idle memory, MB",
		"Instances/s", "Times empty", "CPU s per 1,000", "Peak memory, MB",
	}}
	if _, err := b.potokBinary(ctx); err != nil {
		return nil, err
	}
	for _, k := range kinds {
		full, err := b.stocked(ctx, k, fmt.Sprint("waiting_", b.stored), b.tables, func(s *store) error {
			return b.multiply(ctx, s, b.stored, (*rest.Client).Leave)
		})
		if err != nil {
			return nil, err
		}
		var emptyRate float64
		watch := func(s *store, waiting int64) error {
			w, err := b.watch(ctx, s)
			if err != nil {
				return err
			}
			rate := w.Median(load.Round.Rate)
			if waiting == 0 {
				emptyRate = rate
			}
			t.add(string(k), humanize.Comma(waiting), millis(w.start), w.idle[0], w.idle[1], megabytes(w.idleMemory),
				rate, rate/emptyRate, w.Median(load.Round.Cost), megabytes(w.Memory))
			return nil
		}
		if err := b.scratch(ctx, k, func(s *store) error { return watch(s, 0) }); err != nil {
			return nil, err
		}
		if err := watch(full, b.stored); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// watched is a server's start, an idle while, and then a run.
type watched struct {
	start      time.Duration
	idle       [2]any // percent of a core: the server alone, and with PostgreSQL
	idleMemory int64
	load.Result
}

func (b *bench) watch(ctx context.Context, s *store) (w watched, err error) {
	timed := func(ctx context.Context, s *store) (*peer.Server, error) {
		defer func(began time.Time) { w.start = time.Since(began) }(time.Now())
		return b.potok(ctx, s)
	}
	err = serve(ctx, timed, s, func(e server) (err error) {
		if w.idle, err = b.idling(ctx, s, e.PID()); err != nil {
			return err
		}
		if w.idleMemory, err = load.PeakMemory(e.PID()); err != nil {
			return err
		}
		w.Result, err = drive(ctx, b.plan(s), rest.ThreeStep, e)
		return err
	})
	return w, err
}

// idling returns the percent of a core that an idle server takes: alone, and with PostgreSQL if it is on that.
func (b *bench) idling(ctx context.Context, s *store, server int) (shares [2]any, err error) {
	// The first pause lets earlier work end.
	var own, all [2]time.Duration
	for i, pause := range []time.Duration{b.idle / 4, b.idle} {
		if err := load.Sleep(ctx, pause); err != nil {
			return shares, err
		}
		if own[i], err = load.CPU(server); err != nil {
			return shares, err
		}
		if all[i], err = load.CPU(server, b.plan(s).Database); err != nil {
			return shares, err
		}
	}
	percent := func(cpu [2]time.Duration) float64 { return 100 * (cpu[1] - cpu[0]).Seconds() / b.idle.Seconds() }
	if shares[0] = percent(own); s.kind == onPostgres {
		shares[1] = percent(all)
	}
	return shares, nil
}

// soak runs the three-step process for long, in ten rounds, with history kept for one round.
func (b *bench) soak(ctx context.Context, k kind, snapshot bool) (*table, error) {
	t := &table{
		title:   fmt.Sprintf("%v of three steps with retention, %s", b.soakSpan, k),
		columns: []string{"Until", "Instances/s", "CPU s per 1,000", "p99, ms", "Store, MB"},
	}
	return t, b.scratch(ctx, k, func(s *store) (err error) {
		order := b.order(s)
		order.Rounds, order.Round, order.Retention = 10, b.soakSpan/10, b.soakSpan/10
		if order.Storage, err = b.folder(ctx, s); err != nil {
			return err
		}
		if snapshot {
			t.title += ", a snapshot open throughout"
			conn, err := pgx.Connect(ctx, s.url)
			if err != nil {
				return err
			}
			defer conn.Close(ctx)
			if _, err := conn.Exec(ctx,
				"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM pg_class"); err != nil {
				return err
			}
		}
		result, err := b.side(ctx, "potok", order)
		for i, r := range result.Rounds {
			t.add((time.Duration(i+1) * order.Round).String(), r.Rate(), r.Cost(), millis(r.P99), megabytes(r.Storage))
		}
		return err
	})
}
