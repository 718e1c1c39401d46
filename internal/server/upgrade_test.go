package server_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/server"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T, storage server.Storage) *db.DB {
	t.Helper()
	d, err := storage.Open(t.Context())
	noError(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func pendingIn(t *testing.T, d *db.DB) []server.Migration {
	t.Helper()
	pending, err := server.PendingMigrations(t.Context(), d)
	noError(t, err)
	return pending
}

// Older nodes are shut out by the format alone.
func TestANewMigrationComesWithANewFormat(t *testing.T) {
	t.Parallel()
	dump := func(format int) string { return fmt.Sprintf("testdata/stores/%d-sqlite.sql", format) }
	_, err := os.Stat(dump(db.Format))
	released, latest := err == nil, db.Format
	if !released {
		latest--
	}
	storage := server.Storage{Data: t.TempDir()}
	restoreStore(t, dump(latest), storage)
	if pending := pendingIn(t, openStore(t, storage)); released && len(pending) > 0 {
		t.Errorf("the %s tables have changed since format %d was released; raise db.Format", pending[0].Name, latest)
	}
}

func TestMigratingAStoreLeavesNothingToTheServer(t *testing.T) {
	t.Parallel()
	storage := server.Storage{Data: t.TempDir()}
	restoreStore(t, "testdata/stores/1-sqlite.sql", storage)
	d := openStore(t, storage)
	pending := pendingIn(t, d)
	if err := d.RequireFormat(t.Context()); err == nil || !strings.Contains(err.Error(), "migrate-store") {
		t.Errorf("before the upgrade: got %v", err)
	}

	unlock, err := openStore(t, storage).Lock() // as the old server does
	noError(t, err)
	if err := server.ApplyMigrations(t.Context(), d, pending); !errors.Is(err, db.ErrLocked) {
		t.Errorf("beside a server: got %v", err)
	}
	noError(t, unlock())
	if still := pendingIn(t, d); len(still) != len(pending) {
		t.Fatalf("%d parts were pending, and now %d", len(pending), len(still))
	}

	noError(t, server.ApplyMigrations(t.Context(), d, pending))
	const schema = "SELECT group_concat(sql) FROM sqlite_schema"
	before, err := db.Column[string](d.QueryRow(t.Context(), schema))
	noError(t, err)
	finishStore(t, server.Config{Storage: storage})
	if after, _ := db.Column[string](d.QueryRow(t.Context(), schema)); after != before || pendingIn(t, d) != nil {
		t.Error("the server had more to migrate")
	}
}
