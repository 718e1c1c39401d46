// Package dbcopy copies Potok's tables from SQLite to PostgreSQL. It takes tables and columns
// from the databases' catalogs, so it knows none of them, and refuses any that it cannot place.
package dbcopy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/potok/potok/internal/db"
)

// ErrNotEmpty means that the target already has a store.
var ErrNotEmpty = errors.New("the PostgreSQL database already has tables of Potok, perhaps from a server's first " +
	"start; copy to an empty database, or name a new schema with --schema")

// Plan is what the catalogs do not say.
type Plan struct {
	// Scripts make the tables. The source must have had them all.
	Scripts []db.Scripts
	// Virtual has an entry for each virtual table.
	Virtual map[string]db.Conversion
	// Text gives what is stored for each text of an ordinary table.
	Text func(string) string
}

// Table is one that was copied, read back, and found equal.
type Table struct {
	Name string
	Rows int64
}

// Run makes the tables and fills them in one transaction, so a failure leaves nothing behind.
func Run(ctx context.Context, from, to *db.DB, plan Plan) (copied []Table, err error) {
	err = from.Read(ctx, func(source db.Reader) error {
		tables, err := from.Tables(ctx, source)
		if err != nil {
			return err
		}
		tables = slices.DeleteFunc(tables, func(name string) bool {
			conversion, virtual := plan.Virtual[name]
			return strings.HasPrefix(name, db.VersionTables) || virtual && conversion == db.Conversion{}
		})
		return to.Migrating(ctx, func(target db.Tx) error {
			if err := createTables(ctx, to.Dialect, target, plan.Scripts); err != nil {
				return err
			}
			copied, err = copier{source, target, plan}.fill(ctx, tables)
			return err
		})
	})
	return copied, err
}

func createTables(ctx context.Context, d db.Dialect, tx db.Tx, all []db.Scripts) error {
	existing, err := d.Tables(ctx, tx)
	if err != nil {
		return err
	}
	if len(existing) > 0 {
		return ErrNotEmpty
	}
	for _, scripts := range all {
		if err := d.Apply(ctx, tx, scripts); err != nil {
			return err
		}
	}
	return nil
}

type copier struct {
	source db.Reader
	target db.Tx
	plan   Plan
}

// fill lifts the foreign keys meanwhile, so that the order does not matter. Putting them back checks them.
func (c copier) fill(ctx context.Context, tables []string) (copied []Table, err error) {
	var lift, restore []string
	err = db.Each(ctx, c.target, func(row db.Row) error {
		var table, name, definition string
		err := row.Scan(&table, &name, &definition)
		lift = append(lift, fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s", table, name))
		restore = append(restore, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", table, name, definition))
		return err
	}, `SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint
		WHERE contype = 'f' AND conrelid IN (SELECT to_regclass(quote_ident(name)) FROM unnest($1::text[]) name)`,
		tables)
	if err != nil {
		return nil, err
	}
	if _, err := c.target.Exec(ctx, strings.Join(lift, ";")); err != nil {
		return nil, err
	}
	for _, table := range tables {
		rows, err := c.copyAndVerify(ctx, table)
		if err != nil {
			return nil, fmt.Errorf("copy %s: %w", table, err)
		}
		copied = append(copied, Table{table, rows})
	}
	if _, err := c.target.Exec(ctx, strings.Join(restore, ";")); err != nil {
		return nil, fmt.Errorf("check the references between tables: %w", err)
	}
	return copied, nil
}

func (c copier) copyAndVerify(ctx context.Context, table string) (rows int64, err error) {
	var sent, stored digest
	if conversion, virtual := c.plan.Virtual[table]; virtual {
		sent, stored, err = c.convert(ctx, conversion)
	} else {
		sent, stored, err = c.copyTable(ctx, table)
	}
	if err != nil {
		return 0, err
	}
	if sent != stored {
		return 0, fmt.Errorf("the %d rows that PostgreSQL holds differ from the %d of SQLite", stored.rows, sent.rows)
	}
	_, err = c.target.Exec(ctx, "ANALYZE "+quote(table))
	return stored.rows, err
}
