package importer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/core"
)

// record is a struct for the rows of a table. The tag `in` names each field's column, followed by
// ",recent" if older versions lack it. NULL gives the zero value.
type record interface{ table() string }

type column struct {
	name   string
	recent bool
	field  []int
}

func columnsIn(r record) (columns []column) {
	for _, f := range reflect.VisibleFields(reflect.TypeOf(r)) {
		if tag := f.Tag.Get("in"); tag != "" {
			name, recent := strings.CutSuffix(tag, ",recent")
			columns = append(columns, column{name, recent, f.Index})
		}
	}
	return columns
}

// blob is a reference to ACT_GE_BYTEARRAY. One that is small comes with its row.
type blob struct {
	id   string
	data []byte
}

const (
	smallBlob = 8 << 10
	// maxBlob is the most that is read of one file or value.
	maxBlob = 128 << 20
	// idsAtOnce is the length of the list in one query.
	idsAtOnce = 5000
)

// selectBlob gives the bytes of a blob, or NULL if they are too many.
func selectBlob(limit int) string {
	return fmt.Sprintf("SELECT CASE WHEN length(b.BYTES_) <= %d THEN b.BYTES_ END", limit)
}

// bytes returns the content of a blob, or nil if there is none.
func (s *source) bytes(ctx context.Context, b blob) ([]byte, error) {
	if b.id == "" || b.data != nil {
		return b.data, nil
	}
	var size sql.Null[int64]
	query := selectBlob(maxBlob) + ", length(b.BYTES_) FROM ACT_GE_BYTEARRAY b WHERE b.ID_ = ?"
	err := s.snapshot.QueryRowContext(ctx, s.placeholders(query), b.id).Scan(&b.data, &size)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, refuse("the content %s is missing from ACT_GE_BYTEARRAY", b.id)
	case size.V > maxBlob:
		return nil, refuse("the content %s has %d bytes; the limit is %d MiB", b.id, size.V, maxBlob>>20)
	case size.Valid && b.data == nil:
		return []byte{}, err
	}
	return b.data, err
}

// placeholders rewrites a query that has at most one parameter.
func (s *source) placeholders(query string) string {
	if s.postgres {
		return strings.Replace(query, "?", "$1", 1)
	}
	return query
}

// read returns the rows of a table, whose alias is t. The rest of the query may have one parameter.
func read[T record](ctx context.Context, s *source, rest string, args ...any) ([]T, error) {
	var row T
	if s.columns[row.table()] == nil {
		return nil, nil
	}
	selected, targets := s.targets(row, reflect.ValueOf(&row).Elem())
	query := "SELECT " + strings.Join(selected, ", ") + " FROM " + row.table() + " t " + rest
	rows, err := s.snapshot.QueryContext(ctx, s.placeholders(query), args...)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", row.table(), err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, fmt.Errorf("read %s: %w", row.table(), err)
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// readBy returns the rows in which a column has one of the ids.
func readBy[T record](ctx context.Context, s *source, column string, ids []string) (all []T, err error) {
	for some := range slices.Chunk(ids, idsAtOnce) {
		where, args := "WHERE "+column+" = ANY(?)", []any{some}
		if !s.postgres {
			where, args = "WHERE "+column+" IN (?"+strings.Repeat(", ?", len(some)-1)+")", nil
			for _, id := range some {
				args = append(args, id)
			}
		}
		rows, err := read[T](ctx, s, where, args...)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// targets returns what to select for a record, and where to scan it.
func (s *source) targets(r record, into reflect.Value) (selected []string, targets []any) {
	for _, c := range columnsIn(r) {
		if !slices.Contains(s.columns[r.table()], c.name) {
			continue
		}
		selected = append(selected, "t."+c.name)
		switch field := into.FieldByIndex(c.field).Addr().Interface().(type) {
		case *string:
			targets = append(targets, orZero[string]{field})
		case *int64:
			targets = append(targets, orZero[int64]{field})
		case *int:
			targets = append(targets, orZero[int]{field})
		case *bool:
			targets = append(targets, orZero[bool]{field})
		case *core.Time:
			targets = append(targets, wallClock{field, s.zone})
		case *blob:
			selected = append(selected,
				"("+selectBlob(smallBlob)+" FROM ACT_GE_BYTEARRAY b WHERE b.ID_ = t."+c.name+")")
			targets = append(targets, orZero[string]{&field.id}, &field.data)
		default:
			targets = append(targets, field)
		}
	}
	return selected, targets
}

type orZero[T any] struct{ into *T }

func (o orZero[T]) Scan(value any) error {
	var v sql.Null[T]
	err := v.Scan(value)
	*o.into = v.V
	return err
}

// wallClock reads a timestamp that has no zone.
type wallClock struct {
	into *core.Time
	zone *time.Location
}

func (w wallClock) Scan(value any) error {
	var v sql.Null[time.Time]
	err := v.Scan(value)
	if *w.into = 0; !v.V.IsZero() {
		t := v.V.UTC()
		*w.into = core.At(time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(),
			w.zone))
	}
	return err
}
