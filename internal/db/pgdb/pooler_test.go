//go:build full

package pgdb_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/db/pgdb"
)

func connect(t *testing.T, url string, opts pgdb.Options) *db.DB {
	t.Helper()
	d, err := pgdb.Open(t.Context(), url, opts)
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	must(t,
		d.Migrate(t.Context(), "test", "CREATE TABLE potok_numbers (n BIGINT UNIQUE DEFERRABLE INITIALLY DEFERRED)"))
	return d
}

func text(t *testing.T, r db.Reader, query string) string {
	t.Helper()
	got, err := db.Column[string](r.QueryRow(t.Context(), query))
	must(t, err)
	return got
}

func TestBehindPgBouncer(t *testing.T) {
	t.Parallel()
	server, ctx := dbtest.NewServer(t), t.Context()
	url := server.Pooled(t, 1) // so every client gets the same server process
	schemas := []string{`o'\ "ne"`, "two"}
	one, two := connect(t, url, pgdb.Options{Schema: schemas[0]}), connect(t, url+"&search_path=two,public",
		pgdb.Options{Schema: schemas[1]})

	t.Run("installations keep to their schemas", func(t *testing.T) {
		var clients sync.WaitGroup
		for i := range 40 {
			clients.Go(func() {
				if _, err := []*db.DB{one, two}[i%2].Exec(ctx, "INSERT INTO potok_numbers VALUES ($1)", i); err != nil {
					t.Error(err)
				}
			})
		}
		clients.Wait()
		const query = "SELECT sum(n) || current_setting('enable_seqscan') FROM potok_numbers"
		if even, odd := text(t, one, query), text(t, two.Search(), query); even != "380off" || odd != "400off" {
			t.Errorf("got %s and %s", even, odd)
		}
	})

	t.Run("a failed commit is the statement's failure", func(t *testing.T) {
		_, err := db.All(ctx, one, db.Column[int], "INSERT INTO potok_numbers VALUES (2) RETURNING n")
		if !db.IsUnique(err) {
			t.Errorf("got %v", err)
		}
	})

	t.Run("another client finds nothing left behind", func(t *testing.T) {
		other, err := pgx.Connect(ctx, url+"&default_query_exec_mode=simple_protocol")
		must(t, err)
		defer other.Close(ctx)
		var left []string
		must(t, other.QueryRow(ctx, `SELECT ARRAY(SELECT name FROM pg_settings WHERE source = 'session'
			AND name <> 'application_name' UNION ALL SELECT statement FROM pg_prepared_statements
			UNION ALL SELECT pg_listening_channels() UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory')`).
			Scan(&left))
		if len(left) > 0 {
			t.Errorf("it has %q", left)
		}
	})

	t.Run("pooled and direct nodes hear each other, in order and through a restart", func(t *testing.T) {
		nodes := []*db.DB{two, connect(t, server.URL, pgdb.Options{Schema: "two"})}
		life, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		heard := []chan string{make(chan string, 99), make(chan string, 99)}
		for i, node := range nodes {
			go node.Listen(life, "jobs", func(payload string) { heard[i] <- payload })
		}
		expect := func(want string) {
			for i := range nodes {
				select {
				case got := <-heard[i]:
					if got != want {
						t.Fatalf("node %d heard %q, want %q", i, got, want)
					}
				case <-life.Done():
					t.Fatalf("node %d did not hear %q", i, want)
				}
			}
		}
		exchange := func() {
			expect("")
			for n := range 10 {
				must(t, nodes[n%2].Notify(ctx, "jobs", fmt.Sprint(n)))
			}
			for n := range 10 {
				expect(fmt.Sprint(n))
			}
		}
		exchange()
		before := two.Generation()
		server.Stop(t)
		server.Start(t)
		exchange()
		if two.Generation() == before {
			t.Error("the pooler hid that the server is new")
		}
	})
}

func TestReportsUseAReplicaThatHasCaughtUp(t *testing.T) {
	t.Parallel()
	primary := dbtest.NewServer(t)
	standby := primary.Standby(t)
	var log strings.Builder
	// The standby comes first, and must be passed over.
	d := connect(t, standby.URLWith(primary),
		pgdb.Options{Schema: "desk", Replica: standby.URL, Log: slog.New(slog.NewTextHandler(&log, nil))})
	rows := 0
	report := func() (onReplica bool) {
		rows++
		_, err := d.Exec(t.Context(), "INSERT INTO potok_numbers VALUES ($1)", rows)
		must(t, err)
		var seen int
		must(t, d.Report(t.Context(), func(r db.Reader) error {
			return r.QueryRow(t.Context(), "SELECT count(*), pg_is_in_recovery() FROM potok_numbers").
				Scan(&seen, &onReplica)
		}))
		if seen != rows {
			t.Fatalf("the report saw %d rows of %d", seen, rows)
		}
		return onReplica
	}
	reachReplica := func() {
		for onReplica := false; !onReplica; onReplica = report() {
			if rows > 100 {
				t.Fatalf("no report used the replica:\n%s", &log)
			}
		}
	}
	reachReplica()
	standby.Admin(t, "SELECT pg_wal_replay_pause()")
	if first, second := report(), report(); first && second || !strings.Contains(log.String(), "did not catch up") {
		t.Errorf("a replica that lags was used:\n%s", &log)
	}
	standby.Admin(t, "SELECT pg_wal_replay_resume()")
	reachReplica()
	standby.Stop(t)
	if report() {
		t.Error("a stopped replica answered")
	}
}
