package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/bench/internal/rest"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
	"github.com/potok/potok/internal/db/sqlitedb"
)

// originals is the number of instances that really run before their rows are copied.
const originals = 1000

// multiply fills one of Potok's stores with so many reviews. It runs a few,
// and copies their rows under new keys, times and references. The encoded state
// and history of a copy still name the original's keys, so it can be searched
// for and takes its room, but cannot be run on.
func (b *bench) multiply(
	ctx context.Context, s *store, count int64, review func(*rest.Client, context.Context, int64) error,
) error {
	each := min(count, originals)
	run := func(first, last int64) error {
		return serve(ctx, b.potok, s, func(e server) error {
			return load.Each(ctx, b.callers, last-first+1, func(ctx context.Context, n int64) error {
				return review(e.Client, ctx, first+n-1)
			})
		})
	}
	if err := run(1, each); err != nil {
		return err
	}
	if err := copyRows(ctx, s, count/each-1); err != nil || count%each == 0 {
		return err
	}
	return run(each+1, each+count%each)
}

// copied names the tables that a review writes to, and the key that each is ordered by.
var copied = [][2]string{
	{"instances", "key"}, {"history", "root"}, {"variables", "instance"}, {"tasks", "key"}, {"candidates", "task"},
	{"timers", "key"},
}

func copyRows(ctx context.Context, s *store, copies int64) (err error) {
	var d *db.DB
	if s.kind == onSQLite {
		d, err = sqlitedb.Open(ctx, s.file(), sqlitedb.Options{})
	} else {
		d, err = pgdb.Open(ctx, s.url, pgdb.Options{})
	}
	if err != nil {
		return err
	}
	defer d.Close()
	span, err := db.Column[int64](d.QueryRow(ctx, "SELECT (max(key) / 1024 + 2) * 1024 FROM potok_instances"))
	if err != nil {
		return err
	}
	var statements []string
	for _, t := range copied {
		columns, err := db.All(ctx, d, db.Column[string], d.Pick("SELECT name FROM pragma_table_info($1)",
			"SELECT CAST(column_name AS TEXT) FROM information_schema.columns WHERE table_name = $1"), "potok_"+t[0])
		if err != nil {
			return err
		}
		values := make([]string, len(columns))
		for i, column := range columns {
			values[i] = copyOf(d.Dialect, column)
		}
		statements = append(statements, fmt.Sprintf(`INSERT INTO potok_%s (%s) SELECT %s
			FROM (SELECT CAST($1 AS BIGINT) AS shift, CAST($2 AS BIGINT) AS age,
			CAST($3 AS TEXT) AS suffix) c CROSS JOIN potok_%[1]s
			WHERE %[4]s < %[5]d ORDER BY %[4]s`, t[0], strings.Join(columns, ", "), strings.Join(values, ", "), t[1],
			span))
	}
	var batch db.Batch
	batch.Exec("UPDATE potok_counters SET value = value + $1 WHERE name = 'key'", span*(copies+1))
	for n := int64(1); n <= copies; n++ {
		age := time.Duration(copies+1-n) * 10 * time.Minute
		for _, statement := range statements {
			batch.Exec(statement, n*span, age.Milliseconds(), fmt.Sprint("-", n))
		}
		if n%50 == 0 || n == copies {
			if err := d.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, &batch) }); err != nil {
				return fmt.Errorf("copy rows: %w", err)
			}
			batch = db.Batch{}
		}
	}
	return nil
}

// copyOf writes the value that a column has in a copy.
func copyOf(d db.Dialect, column string) string {
	switch {
	case slices.Contains([]string{"key", "root", "instance", "token", "task"}, column):
		return column + " + c.shift"
	case slices.Contains([]string{"started", "ended", "created", "updated", "time"}, column):
		return "CASE WHEN " + column + " = 0 THEN 0 ELSE " + column + " - c.age END"
	case column == "business_key":
		return "business_key || c.suffix"
	case column == "text":
		return "CASE WHEN name = 'reference' THEN text || c.suffix ELSE text END"
	case column == "value":
		quoted := `'"' || text || c.suffix || '"'`
		return "CASE WHEN name = 'reference' THEN " + d.Pick("CAST("+quoted+" AS BLOB)",
			"convert_to("+quoted+", 'UTF8')") + " ELSE value END"
	}
	return column
}
