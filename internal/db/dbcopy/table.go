package dbcopy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
)

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

type column struct {
	name, kind string
	serial     bool
}

// columns returns those that are not computed. Both databases must have the same.
func (c copier) columns(ctx context.Context, table string) (columns []column, names []string, err error) {
	columns, err = db.All(ctx, c.target, func(row db.Row) (col column, err error) {
		err = row.Scan(&col.name, &col.kind, &col.serial)
		names = append(names, col.name)
		return col, err
	}, `SELECT attname::text, atttypid::regtype::text, attidentity <> '' FROM pg_attribute
		WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attname`,
		quote(table))
	if err != nil {
		return nil, nil, err
	}
	if len(columns) == 0 {
		return nil, nil, errors.New("this release has no such table; if it is not Potok's, give it another name")
	}
	had, err := db.All(ctx, c.source, db.Column[string], "SELECT name FROM pragma_table_info($1) ORDER BY name", table)
	if err == nil && !slices.Equal(had, names) {
		err = fmt.Errorf("it has the columns %v, where this release has %v", had, names)
	}
	return columns, names, err
}

func (c copier) copyTable(ctx context.Context, table string) (sent, stored digest, err error) {
	columns, names, err := c.columns(ctx, table)
	if err != nil {
		return sent, stored, err
	}
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, quote(name))
	}
	query := "SELECT " + strings.Join(quoted, ", ") + " FROM " + quote(table)
	if _, err := c.target.Exec(ctx, "TRUNCATE "+quote(table)); err != nil { // a migration may have put rows in
		return sent, stored, err
	}
	rows, err := c.source.Query(ctx, query)
	if err != nil {
		return sent, stored, err
	}
	defer rows.Close()
	err = pgdb.CopyRows(ctx, c.target, table, names, func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		values, err := scan(rows, columns)
		for i, value := range values {
			if text, ok := value.(string); ok {
				values[i] = c.plan.Text(text)
			}
		}
		sent.add(values)
		return values, err
	})
	if err == nil {
		err = c.continueSerials(ctx, table, columns)
	}
	if err == nil {
		stored, err = digestOf(ctx, c.target, query, columns)
	}
	return sent, stored, err
}

// continueSerials goes on from SQLite's own counter, so that the key of a deleted row is not given again.
func (c copier) continueSerials(ctx context.Context, table string, columns []column) error {
	for _, col := range columns {
		if !col.serial {
			continue
		}
		last, err := db.Column[int64](c.source.QueryRow(ctx,
			"SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = $1", table))
		if err == nil {
			_, err = c.target.Exec(ctx, "SELECT setval(pg_get_serial_sequence($1, $2), $3, false)", quote(table),
				col.name, last+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// convertBytes is about how much text one statement of a conversion takes.
const convertBytes = 4 << 20

func (c copier) convert(ctx context.Context, conversion db.Conversion) (sent, stored digest, err error) {
	var keys []int64
	var texts []string
	size := 0
	flush := func() error {
		_, err := c.target.Exec(ctx, conversion.Write, keys, texts)
		keys, texts, size = nil, nil, 0
		return err
	}
	err = db.Each(ctx, c.source, func(row db.Row) error {
		var key int64
		var text string
		if err := row.Scan(&key, &text); err != nil {
			return err
		}
		sent.add([]any{key, text})
		keys, texts, size = append(keys, key), append(texts, text), size+len(text)
		if size < convertBytes {
			return nil
		}
		return flush()
	}, conversion.Read)
	if err == nil {
		err = flush()
	}
	if err == nil {
		stored, err = digestOf(ctx, c.target, conversion.ReadBack, []column{{kind: "bigint"}, {kind: "text"}})
	}
	return sent, stored, err
}
