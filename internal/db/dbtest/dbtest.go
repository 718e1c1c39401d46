// Package dbtest gives tests empty databases: SQLite always, and under the
// build tag "full" PostgreSQL too.
package dbtest

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/sqlitedb"
)

// Each runs test once for each kind of database. Every call of open connects
// anew to the same database, as a restart or a second node would. What it
// returns is closed when the test ends, if the test has not done so.
func Each(t *testing.T, test func(t *testing.T, open func() *db.DB)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	if Full {
		t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
	}
}

// SQLite returns the opener of an empty SQLite database, without fsync.
func SQLite(t testing.TB) (open func() *db.DB) {
	path := filepath.Join(t.TempDir(), "potok.db")
	return opener(t, func(ctx context.Context) (*db.DB, error) {
		return sqlitedb.Open(ctx, path, sqlitedb.Options{NoSync: true})
	})
}

func opener(t testing.TB, open func(context.Context) (*db.DB, error)) func() *db.DB {
	return func() *db.DB {
		t.Helper()
		d, err := open(context.Background())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := d.Close(); err != nil {
				t.Errorf("close the database: %v", err)
			}
		})
		return d
	}
}
