package db

import "context"

// HasTable reports whether a table exists.
func (d *DB) HasTable(ctx context.Context, name string) (has bool, err error) {
	err = d.QueryRow(ctx, d.Pick("SELECT count(*) > 0 FROM sqlite_schema WHERE name = $1",
		"SELECT to_regclass($1::text) IS NOT NULL"), name).Scan(&has)
	return has, err
}
