// Package sqlite opens a Potok engine on a SQLite file. It needs no cgo.
package sqlite

import (
	"context"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/db/sqlitedb"
)

// Open opens the file, creates it and its folder if need be, and starts an
// engine on it. Every commit waits for the disk. While another engine runs on
// the file, in any program, it gives [potok.ErrLocked].
//
// The file may be the program's own database, as the names of Potok's tables
// begin with "potok_". Open it for yourself with the driver "sqlite", which this
// package registers, and with options that make writers take turns:
//
//	sql.Open("sqlite", "app.db?_txlock=immediate&_pragma=busy_timeout(10000)")
//
// [potok.Engine.StartTx] then takes its transactions.
func Open(ctx context.Context, path string, opts ...potok.Options) (*potok.Engine, error) {
	d, err := sqlitedb.Open(ctx, path, sqlitedb.Options{})
	if err != nil {
		return nil, err
	}
	return potok.Driver{}.Open(ctx, d, opts...)
}
