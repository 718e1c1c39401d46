package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// kind is a kind of database, as tables name it.
type kind string

const (
	onSQLite   kind = "SQLite"
	onPostgres kind = "PostgreSQL"
)

var kinds = []kind{onSQLite, onPostgres}

// store is a folder for SQLite, or else a database on the benchmark's PostgreSQL.
type store struct {
	kind           kind
	name, dir, url string
}

func (s *store) file() string { return filepath.Join(s.dir, "potok.db") }

func (b *bench) store(k kind, name string) *store {
	if k == onPostgres {
		return &store{kind: k, name: name, url: b.pg.URL(name)}
	}
	return &store{kind: k, name: name, dir: filepath.Join(b.work, name)}
}

func (b *bench) drop(ctx context.Context, s *store) error {
	if s.kind == onSQLite {
		return os.RemoveAll(s.dir)
	}
	_, err := b.admin.Exec(ctx, "DROP DATABASE IF EXISTS "+s.name+" WITH (FORCE)")
	return err
}

func (b *bench) empty(ctx context.Context, s *store) error {
	if err := b.drop(ctx, s); err != nil {
		return err
	}
	if s.kind == onSQLite {
		return os.Mkdir(s.dir, 0o700)
	}
	_, err := b.admin.Exec(ctx, "CREATE DATABASE "+s.name)
	return err
}

// scratch runs fn on an empty store and removes it, so that no vacuum of it is charged to the next side.
func (b *bench) scratch(ctx context.Context, k kind, fn func(*store) error) error {
	s := b.store(k, "scratch")
	if err := b.empty(ctx, s); err != nil {
		return err
	}
	return errors.Join(fn(s), b.drop(ctx, s))
}

// stocked returns a store that fill has filled, in this run or an earlier one in the same
// work folder. One that was filled at another version of the tables is filled anew.
func (b *bench) stocked(ctx context.Context, k kind, name, version string, fill func(*store) error) (*store, error) {
	s, mark := b.store(k, name), filepath.Join(b.work, fmt.Sprint(name, ".", k, ".filled"))
	if filled, err := os.ReadFile(mark); err == nil && string(filled) == version {
		return s, nil
	}
	if err := os.RemoveAll(mark); err != nil {
		return nil, err
	}
	log.Printf("filling %s on %s", name, k)
	if err := b.empty(ctx, s); err != nil {
		return nil, err
	}
	if err := fill(s); err != nil {
		return nil, err
	}
	// A store that had grown over months would have been vacuumed and analysed.
	if k == onPostgres {
		if err := s.execute(ctx, "VACUUM ANALYZE", "CHECKPOINT"); err != nil {
			return nil, err
		}
	}
	return s, os.WriteFile(mark, []byte(version), 0o600)
}

// tablesVersion is a digest of the scripts that make Potok's tables.
func tablesVersion() (string, error) {
	digest := sha256.New()
	scripts, err := filepath.Glob("../internal/*/*.sql")
	if err != nil || len(scripts) == 0 {
		return "", errors.New("run the benchmark from its own folder, with go run -C bench")
	}
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		if err != nil {
			return "", err
		}
		digest.Write(text)
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// execute runs statements on a PostgreSQL store.
func (s *store) execute(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, s.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// folder returns where a store's tables and indexes lie.
func (b *bench) folder(ctx context.Context, s *store) (string, error) {
	if s.kind == onSQLite {
		return s.dir, nil
	}
	var oid int
	err := b.admin.QueryRow(ctx, "SELECT CAST(oid AS BIGINT) FROM pg_database WHERE datname = $1", s.name).Scan(&oid)
	return filepath.Join(b.pg.Data(), "base", strconv.Itoa(oid)), err
}
