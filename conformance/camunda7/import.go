package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/potok/potok/conformance/internal/lockstep"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgserver"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/testenv/peer"
)

// importing has the database on which Camunda runs, and the program and the store that it is imported with.
type importing struct {
	postgres    *pgserver.Server
	dir, binary string
	store       *db.DB
}

func startImporting(ctx context.Context, opts options) (_ *importing, err error) {
	if opts.Camunda != "" {
		return nil, errors.New("--import starts a Camunda of its own, so it takes no --camunda")
	}
	m := &importing{}
	if m.dir, err = os.MkdirTemp("", "potok-import-"); err != nil {
		return nil, err
	}
	if m.binary, err = peer.BuildPotok(ctx, m.dir); err == nil {
		m.postgres, err = pgserver.Launch(pgserver.Options{Settings: []string{"fsync=off"}})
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
	return peer.PotokOptions{Binary: m.binary, Data: m.data(), Args: args}
}

// move runs the command beside the server, as an operator may.
func (m *importing) move(ctx context.Context) (refusal string, err error) {
	// A store takes each source once, and a new store for each import would take most of the time.
	for _, table := range []string{"potok_imports", "potok_old_ids"} {
		if _, err := m.store.Exec(ctx, "DELETE FROM "+table); err != nil {
			return "", err
		}
	}
	out, err := m.run(ctx, "--from", m.jdbc(), "--time-zone=UTC", "--quiet=0s", "--history", "--workers", "--release")
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		return "", err
	}
	if removal, err := m.run(ctx, "--remove"); err != nil {
		return "", fmt.Errorf("%s%s%w", out, removal, err)
	}
	refusal, _, _ = strings.Cut(out, "CAMUNDA  ")
	return refusal, nil
}

func (m *importing) run(ctx context.Context, args ...string) (string, error) {
	args = append([]string{"import", "camunda7", "--data", m.data()}, args...)
	out, err := exec.CommandContext(ctx, m.binary, args...).CombinedOutput()
	return string(out), err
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
