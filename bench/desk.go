package main

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/bench/internal/rest"
	"github.com/potok/potok/internal/testenv/peer"
)

// onDesks runs fn with a server that has authentication on, once on each kind of database.
func (b *bench) onDesks(ctx context.Context, fn func(s *store, server int, desk rest.Desk) error) error {
	binary, err := b.potokBinary(ctx)
	if err != nil {
		return err
	}
	for _, k := range kinds {
		err := b.scratch(ctx, k, func(s *store) error {
			password := rand.Text()
			process, err := peer.StartPotok(ctx, peer.PotokOptions{
				Binary: binary, Data: s.dir, Database: s.url, Auth: true, Args: []string{"--admin-password", password},
			})
			if err != nil {
				return err
			}
			defer process.Stop()
			desk, err := rest.NewDesk(process.URL, password)
			if err == nil {
				err = fn(s, process.PID(), desk)
			}
			if err != nil {
				return fmt.Errorf("%s: %w\nthe server's log begins: %.2000s", k, err, process.Log())
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) tickets(ctx context.Context) (*table, error) {
	t := speedTable("Opening a ticket and completing its task, with authentication", "")
	t.columns[0], t.columns[1] = "Store", "Tickets/s"
	err := b.onDesks(ctx, func(s *store, server int, desk rest.Desk) error {
		plan := b.plan(s)
		plan.Engines = []int{server}
		result, err := b.logged(ctx, s, func() (load.Result, error) { return desk.Run(ctx, plan) })
		if err == nil {
			t.compare(entry{string(s.kind), result})
		}
		return err
	})
	return t, err
}

func (b *bench) idleWorkspaces(ctx context.Context) (*table, error) {
	t := &table{
		title:   "Idle workspaces, each with an open ticket",
		columns: []string{"Store", "Workspaces", "Idle, % of a core", "With PostgreSQL", "Peak memory, MB"},
	}
	err := b.onDesks(ctx, func(s *store, server int, desk rest.Desk) error {
		if err := desk.Fill(ctx, b.workspaces); err != nil {
			return err
		}
		if s.kind == onPostgres { // or else autovacuum would do so within the idle time
			if err := s.execute(ctx, "VACUUM ANALYZE"); err != nil {
				return err
			}
		}
		idle, err := b.idling(ctx, s, server)
		if err != nil {
			return err
		}
		memory, err := load.PeakMemory(server)
		t.add(string(s.kind), humanize.Comma(b.workspaces), idle[0], idle[1], megabytes(memory))
		return err
	})
	return t, err
}
