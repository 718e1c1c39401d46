package dbcopy

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"fmt"

	"github.com/potok/potok/internal/db"
)

// scan reads a row of either database into the same Go values, by the types that its columns have in PostgreSQL.
func scan(row db.Row, columns []column) ([]any, error) {
	values := make([]any, len(columns))
	for i, col := range columns {
		switch col.kind {
		case "bigint", "integer", "smallint":
			values[i] = new(sql.NullInt64)
		case "text":
			values[i] = new(sql.NullString)
		case "boolean":
			values[i] = new(sql.NullBool)
		case "double precision":
			values[i] = new(sql.NullFloat64)
		case "bytea":
			values[i] = new(sql.Null[[]byte])
		default:
			return nil, fmt.Errorf("the column %s has the type %s, which cannot be copied", col.name, col.kind)
		}
	}
	if err := row.Scan(values...); err != nil {
		return nil, err
	}
	for i, scanned := range values {
		values[i], _ = scanned.(driver.Valuer).Value() // these types cannot fail
		// SQLite's driver gives nil for an empty blob, which would be stored as NULL.
		if blob, ok := values[i].([]byte); ok && blob == nil {
			values[i] = []byte{}
		}
	}
	return values, nil
}

// A digest is the sum of the SHA-256 of rows, so it does not depend on their order.
type digest struct {
	rows int64
	sum  [sha256.Size / 8]uint64
}

func (d *digest) add(row []any) {
	h := sha256.New()
	for _, value := range row {
		switch v := value.(type) {
		case string:
			fmt.Fprintf(h, "text %d %s", len(v), v)
		case []byte:
			fmt.Fprintf(h, "blob %d %s", len(v), v)
		default:
			fmt.Fprintf(h, "%T %[1]v;", v)
		}
	}
	d.rows++
	sum := h.Sum(nil)
	for i := range d.sum {
		d.sum[i] += binary.BigEndian.Uint64(sum[8*i:])
	}
}

func digestOf(ctx context.Context, r db.Reader, query string, columns []column) (d digest, err error) {
	err = db.Each(ctx, r, func(row db.Row) error {
		values, err := scan(row, columns)
		d.add(values)
		return err
	}, query)
	return d, err
}
