//go:build full

package simulation

import (
	"flag"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
)

var postgresSeeds = flag.Uint64("postgres-seeds", 15, "the number of seeds on PostgreSQL")

// The clock stands still while a call waits for the network, so the seeds work there as they are.
func TestOnPostgres(t *testing.T) {
	url := dbtest.URL(t) // the server lives outside the bubble
	bubbleOn(t, func(t testing.TB) func() *db.DB { return dbtest.Opener(t, url) },
		func(t *testing.T, d *db.DB) { runSeeds(t, d, "postgres-seeds", *postgresSeeds) })
}
