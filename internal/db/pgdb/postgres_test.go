//go:build full

package pgdb_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/db/pgdb"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOwnServer(t *testing.T) {
	server := dbtest.NewServer(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	d, err := pgdb.Open(ctx, server.URL, pgdb.Options{Schema: `Work "flow"`})
	must(t, err)
	defer d.Close()
	must(t, d.Migrate(ctx, "test", "CREATE TABLE potok_numbers (n BIGINT)"))

	t.Run("joins a host's transaction from its own schema", func(t *testing.T) {
		host, err := pgx.Connect(ctx, server.URL)
		must(t, err)
		defer host.Close(ctx)
		must(t, pgx.BeginFunc(ctx, host, func(tx pgx.Tx) error {
			for n, outcome := range map[int]error{1: nil, 10: errors.New("refused")} {
				err := pgdb.Join(ctx, d, tx, func(tx db.Tx) error {
					_, err := tx.Exec(ctx, "INSERT INTO potok_numbers VALUES ($1)", n)
					return errors.Join(err, outcome)
				})
				if !errors.Is(err, outcome) {
					t.Errorf("got %v, want %v", err, outcome)
				}
			}
			var schema string
			var sum int
			err := tx.QueryRow(ctx, `SELECT current_schema(), sum(n) FROM "Work ""flow""".potok_numbers`).
				Scan(&schema, &sum)
			if schema != "public" || sum != 1 {
				t.Errorf("the host is left in schema %q and sees %d", schema, sum)
			}
			return err
		}))
	})

	t.Run("listens through a restart", func(t *testing.T) {
		heard := make(chan string, 10)
		go d.Listen(ctx, "jobs", func(payload string) { heard <- payload })
		expect := func(want string) {
			t.Helper()
			select {
			case got := <-heard:
				if got != want {
					t.Fatalf("heard %q, want %q", got, want)
				}
			case <-ctx.Done():
				t.Fatalf("did not hear %q", want)
			}
		}
		expect("")
		must(t, dbtest.Opener(t, server.URL)().Notify(ctx, "jobs", "from another schema"))
		must(t, d.Notify(ctx, "jobs", "before"))
		expect("before")
		server.Stop(t)
		for range 3 {
			if err := d.Ping(ctx); !d.Unavailable(err) {
				t.Errorf("while it is down: got %v", err)
			}
		}
		server.Start(t)
		expect("")
		must(t, d.Notify(ctx, "jobs", "after"))
		expect("after")
	})
}
