package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/potok/potok/conformance/internal/lockstep"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgserver"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/importer"
	"github.com/potok/potok/internal/testenv/peer"
)

// importing has the database on which Camunda runs, and the store that it is imported into.
type importing struct {
	postgres *pgserver.Server
	source   *importer.Database
	dir      string
	store    *db.DB
}

func startImporting(ctx context.Context, opts options) (_ *importing, err error) {
	if opts.Camunda != "" {
		return nil, errors.New("--import starts a Camunda of its own, so it takes no --camunda")
	}
	m := &importing{}
	if m.dir, err = os.MkdirTemp("", "potok-import-"); err != nil {
		return nil, err
	}
	// The tables hold a few rows at a time. Dead ones would slow every query, and statistics help none.
	m.postgres, err = pgserver.Launch(pgserver.Options{Settings: []string{
		"fsync=off", "synchronous_commit=off", "autovacuum_naptime=10", "autovacuum_vacuum_threshold=500",
		"autovacuum_analyze_threshold=1000000",
	}})
	if err == nil {
		m.source, err = importer.Connect(ctx, m.jdbc())
	}
	if err == nil {
		m.store, err = sqlitedb.Open(ctx, filepath.Join(m.data(), "potok.db"), sqlitedb.Options{})
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *importing) close() {
	if m.store != nil {
		m.store.Close()
	}
	if m.source != nil {
		m.source.Close()
	}
	if m.postgres != nil {
		m.postgres.Close()
	}
	os.RemoveAll(m.dir)
}

func (m *importing) data() string { return filepath.Join(m.dir, "data") }

// jdbc returns Camunda's database, or "" for its own in memory.
func (m *importing) jdbc() string {
	if m == nil {
		return ""
	}
	return "jdbc:postgresql://" + m.postgres.Addr() + "/postgres?user=potok&sslmode=disable"
}

// potok says how to start the server.
func (m *importing) potok(args ...string) peer.PotokOptions {
	if m == nil {
		return peer.PotokOptions{Args: args}
	}
	return peer.PotokOptions{Data: m.data(), Args: args}
}

// move imports and releases beside the running server, as an operator may. It calls what the command calls, since a
// new process with new connections for each import would take most of the time.
func (m *importing) move(ctx context.Context) (refusal string, err error) {
	// A store takes each source once, and a new store for each import would be as slow.
	for _, table := range []string{"potok_imports", "potok_old_ids"} {
		if _, err := m.store.Exec(ctx, "DELETE FROM "+table); err != nil {
			return "", err
		}
	}
	var out strings.Builder
	report, err := importer.Import(ctx, m.store, importer.Options{
		From: m.source, TimeZone: "UTC", History: true, Workers: true, Release: true, Out: &out, Progress: io.Discard,
	})
	if err == nil && report.Released {
		return "", nil
	}
	if err != nil {
		fmt.Fprintln(&out, err)
	}
	if _, err := importer.Remove(ctx, m.store); err != nil {
		return "", fmt.Errorf("%s%w", &out, err)
	}
	return cmp.Or(out.String(), "not released"), nil
}

// compareImports takes a model on which the engines agree.
func (c *comparer) compareImports(ctx context.Context, potok lockstep.Engine, r *result) error {
	camunda, err := c.reference(ctx)
	if err == nil {
		r.difference, r.imports, err = lockstep.ReplayImported(ctx, camunda, potok, r.model, r.recording,
			c.importing.move)
	}
	return err
}
