//go:build full

package dbtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
	"github.com/potok/potok/internal/db/pgserver"
)

// Full says whether tests run on PostgreSQL too.
const Full = true

// Postgres returns the opener of an empty schema.
func Postgres(t testing.TB) (open func() *db.DB) { return Opener(t, URL(t)) }

// Opener returns the opener of the PostgreSQL database at a URL.
func Opener(t testing.TB, url string) (open func() *db.DB) {
	return opener(t, func(ctx context.Context) (*db.DB, error) { return pgdb.Open(ctx, url, pgdb.Options{}) })
}

var shared = sync.OnceValues(func() (*Server, error) { return launch(pgserver.Options{}) })

// URL returns the address of an empty schema, which is dropped when the test
// ends. It is in the database whose URL is in POTOK_TEST_POSTGRES or else on a
// server that lives as long as the test process. If that variable is "pooled",
// it is a [PooledURL].
func URL(t testing.TB) string {
	t.Helper()
	switch base := os.Getenv("POTOK_TEST_POSTGRES"); base {
	case "":
		s, err := shared()
		launched(t, err)
		return newSchema(t, s.URL)
	case "pooled":
		return PooledURL(t)
	default:
		return newSchema(t, base)
	}
}

// PooledURL returns the address of an empty schema behind a PgBouncer in transaction mode.
func PooledURL(t testing.TB) string {
	t.Helper()
	s, err := shared()
	launched(t, err)
	return newSchema(t, s.Pooled(t, 20))
}

func newSchema(t testing.TB, base string) string {
	t.Helper()
	u, err := url.Parse(base)
	if err != nil {
		t.Fatalf("POTOK_TEST_POSTGRES: %v", err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	if err := execute(base, "CREATE SCHEMA "+schema); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := execute(base, "SET LOCAL lock_timeout = '10s'; DROP SCHEMA "+schema+" CASCADE"); err != nil {
			t.Logf("drop the test schema: %v", err)
		}
	})
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

func execute(url, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
