package db_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
)

const notes = `CREATE TABLE potok_notes (key {serial}, name {text} NOT NULL UNIQUE, data {blob}, weight {float});
CREATE TABLE potok_pairs (a BIGINT, b BIGINT, PRIMARY KEY (a, b)) {clustered};
--sqlite: INSERT INTO potok_pairs VALUES (1, 0);
--postgres: INSERT INTO potok_pairs VALUES (2, 0);`

const add = "INSERT INTO potok_notes (name) VALUES ($1)"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withNotes(t *testing.T, d *db.DB, names ...string) *db.DB {
	t.Helper()
	must(t, d.Migrate(t.Context(), "test", notes))
	for _, name := range names {
		_, err := d.Exec(t.Context(), add, name)
		must(t, err)
	}
	return d
}

func wantNames(t *testing.T, r db.Reader, want []string, where string, args ...any) {
	t.Helper()
	got, err := db.All(t.Context(), r, db.Column[string], "SELECT name FROM potok_notes WHERE "+where+" ORDER BY name",
		args...)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s with %q: got %q, %v; want %q", where, args, got, err, want)
	}
}

func TestNodesMigrateTogether(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		versions := []string{notes, "INSERT INTO potok_notes (name) VALUES ('second')"}
		var nodes sync.WaitGroup
		for range 4 {
			d := open()
			nodes.Go(func() {
				if err := d.Migrate(t.Context(), "test", versions...); err != nil {
					t.Error(err)
				}
			})
		}
		nodes.Wait()
		d := open()
		wantNames(t, d, []string{"second"}, "true")
		if got, err := db.All(t.Context(), d, db.Column[string],
			"SELECT CAST(a AS TEXT) FROM potok_pairs"); !slices.Equal(got, []string{d.Pick("1", "2")}) {
			t.Errorf("lines for one database: got %v, %v", got, err)
		}
		if err := d.Migrate(t.Context(), "test", notes); !errors.Is(err, db.ErrNewerSchema) {
			t.Errorf("an older program: got %v", err)
		}
		if err := d.Migrate(t.Context(), "test",
			append(versions, "DELETE FROM potok_notes; SELECT * FROM nowhere")...); err == nil {
			t.Error("a broken version was accepted")
		}
		wantNames(t, d, []string{"second"}, "true")
	})
}

func TestTransactions(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		d, ctx := withNotes(t, open(), "a"), t.Context()
		insert := func(tx db.Tx, name string) error {
			_, err := tx.Exec(ctx, add, name)
			return err
		}
		if err := d.Write(ctx, func(tx db.Tx) error {
			return errors.Join(insert(tx, "lost"), insert(tx, "a"))
		}); !db.IsUnique(err) || d.Unavailable(err) {
			t.Errorf("a repeated name: got %v", err)
		}
		func() {
			defer func() { _ = recover() }()
			_ = d.Write(ctx, func(tx db.Tx) error { panic(insert(tx, "panicked")) })
		}()
		var changed int64
		var seen []string
		must(t, d.Write(ctx, func(tx db.Tx) error {
			if err := db.Savepoint(ctx, tx,
				func() error { return errors.Join(insert(tx, "undone"), insert(tx, "a")) }); !db.IsUnique(err) {
				t.Errorf("in a savepoint: got %v", err)
			}
			var b db.Batch
			b.Exec(add, "b")
			b.Count(&changed, "UPDATE potok_notes SET weight = $1", 0.5)
			b.Query(func(r db.Row) error {
				name, err := db.Column[string](r)
				seen = append(seen, name)
				return err
			}, "SELECT name FROM potok_notes WHERE weight = 0.5 ORDER BY key"+d.ForUpdate())
			return tx.Send(ctx, &b)
		}))
		if changed != 2 || !slices.Equal(seen, []string{"a", "b"}) {
			t.Errorf("the batch changed %d and saw %q", changed, seen)
		}
		must(t, d.Read(ctx, func(r db.Reader) error {
			wantNames(t, r, []string{"a", "b"}, "true")
			_, err := d.Exec(ctx, add, "later")
			wantNames(t, r, []string{"a", "b"}, "true")
			return err
		}))
		if _, err := db.Column[string](d.QueryRow(ctx, "SELECT name FROM potok_notes WHERE false")); !errors.Is(err,
			db.ErrNoRows) {
			t.Errorf("no rows: got %v", err)
		}
		stopped, cancel := context.WithCancel(ctx)
		cancel()
		if _, err := d.Exec(stopped, add, "cancelled"); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled write: got %v", err)
		}
		must(t, d.Close())
		wantNames(t, open(), []string{"a", "b", "later"}, "true")
	})
}

func TestTextIsTheSameOnBoth(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		all := []string{"100%", "100x", "Zebra", `a\b`, "a_[*]?", "apple", "nul\uFFFD\uFFFD", "Ёлка"}
		d := withNotes(t, open(), append(slices.Clone(all[:6]), "nul\x00\xff", "Ёлка")...)
		wantNames(t, d, all, "true")
		for _, name := range all {
			wantNames(t, d, []string{name}, d.Like("name", "$1"), d.Pattern(db.Escape(name)))
		}
		wantNames(t, d, []string{"100%", "100x"}, d.Like("name", "$1"), d.Pattern("1_0%"))
		wantNames(t, d, []string{"Ёлка"}, d.Like("name", "$1"), d.Pattern("_лка"))
		wantNames(t, d, nil, d.Like("name", "$1"), d.Pattern("zebra"))
		wantNames(t, d, nil, d.Like("name", "$1"), d.Pattern(`a\`))
		wantNames(t, d.Search(), []string{"Ёлка"}, d.Lower("name")+" = $1", "ёлка")
		wantNames(t, d, []string{"apple", all[6]}, d.In("name", "$1"), []string{"apple", "nul\x00\xfe", `"`})
		wantNames(t, d, all[:2], d.In("key", "$1"), []int64{1, 2})
		wantNames(t, d, all, "NOT ("+d.In("key", "$1")+")", []int64(nil))
	})
}
