//go:build !full

package dbtest

import (
	"testing"

	"github.com/potok/potok/internal/db"
)

// Full says whether tests run on PostgreSQL too.
const Full = false

// Postgres skips the test.
func Postgres(t testing.TB) (open func() *db.DB) {
	t.Skip("PostgreSQL is tested under the build tag full")
	return nil
}

// URL skips the test.
func URL(t testing.TB) string {
	Postgres(t)
	return ""
}
