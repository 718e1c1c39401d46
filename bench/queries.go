package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/bench/internal/rest"
)

// answers is what one engine did with the queries on one store.
type answers struct {
	heading  string
	finished int64
	times    []time.Duration
	found    []int
}

func (b *bench) queries(ctx context.Context) (*table, error) {
	var all []answers
	if !b.noPeers {
		theirs, err := b.askCamunda(ctx)
		if err != nil {
			return nil, err
		}
		ours, err := b.askPotok(ctx, onPostgres, theirs.finished)
		if err != nil {
			return nil, err
		}
		for i, q := range rest.Queries {
			if ours.found[i] != theirs.found[i] {
				return nil, fmt.Errorf("%s: Camunda 7 finds %d and Potok %d", q.Name, theirs.found[i], ours.found[i])
			}
		}
		all = append(all, theirs, ours)
	}
	for _, k := range []kind{onPostgres, onSQLite} {
		ours, err := b.askPotok(ctx, k, b.stored)
		if err != nil {
			return nil, err
		}
		all = append(all, ours)
	}
	t := &table{title: fmt.Sprintf("Queries in ms, by the number of finished instances, with %s running",
		humanize.Comma(b.open)), columns: []string{"Query"}}
	for _, a := range all {
		t.columns = append(t.columns, a.heading+", "+humanize.Comma(a.finished))
	}
	for i, q := range rest.Queries {
		row := []any{q.Name}
		for _, a := range all {
			row = append(row, millis(a.times[i]))
		}
		t.add(row...)
	}
	return t, nil
}

func (b *bench) askCamunda(ctx context.Context) (answers, error) {
	s, err := b.stocked(ctx, onPostgres, fmt.Sprintf("camunda_%.0fs_%d", b.peerLoad.Seconds(), b.open), camundaName,
		func(s *store) error {
			return serve(ctx, b.camunda, s, func(e server) error {
				if _, err := load.Run(ctx, load.Plan{Callers: b.callers, Warmup: b.peerLoad}, e.Finish); err != nil {
					return err
				}
				return load.Each(ctx, b.callers, b.open, e.Leave)
			})
		})
	if err != nil {
		return answers{}, err
	}
	return b.ask(ctx, camundaName, b.camunda, s, b.jvmWarmup/4)
}

func (b *bench) askPotok(ctx context.Context, k kind, finished int64) (answers, error) {
	s, err := b.stocked(ctx, k, fmt.Sprintf("finished_%d_%d", finished, b.open), b.tables, func(s *store) error {
		if err := b.multiply(ctx, s, finished, (*rest.Client).Finish); err != nil {
			return err
		}
		return serve(ctx, b.potok, s, func(e server) error { return load.Each(ctx, b.callers, b.open, e.Leave) })
	})
	if err != nil {
		return answers{}, err
	}
	return b.ask(ctx, "Potok on "+string(k), b.potok, s, 0)
}

// ask goes through the queries once to warm up, if at all, and once to time them.
func (b *bench) ask(
	ctx context.Context, heading string, start starter, s *store, warmup time.Duration,
) (a answers, err error) {
	err = serve(ctx, start, s, func(e server) error {
		spans := []time.Duration{warmup / time.Duration(len(rest.Queries)), b.round / 10}
		if warmup == 0 {
			spans = spans[1:]
		}
		for _, span := range spans {
			a = answers{heading: heading}
			for _, q := range rest.Queries {
				median, found, err := e.Time(q, span)
				if err != nil {
					return err
				}
				if found == 0 {
					return fmt.Errorf("%s finds nothing for: %s", heading, q.Name)
				}
				a.times, a.found = append(a.times, median), append(a.found, found)
			}
		}
		a.finished, err = e.Finished(rest.Review)
		return err
	})
	return a, err
}
