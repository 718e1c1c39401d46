package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/db"
)

// table is the backend of records that have rows.
type table[T any] struct {
	*Service
	kind    *kind
	columns string
	scan    func(db.Row) (T, error)
}

func stored[T any](s *Service, k *kind, columns string, scan func(db.Row) (T, error)) *Collection[T] {
	return &Collection[T]{kind: k, backend: table[T]{s, k, columns, scan}}
}

// errEnough ends a scan early.
var errEnough = errors.New("enough")

func (t table[T]) fetch(ctx context.Context, p plan) (hits []hit[T], more bool, err error) {
	if p.where, err = t.resolve(ctx, t.kind, p.where); err != nil {
		return nil, false, err
	}
	src := newSource(t.db.Dialect, t.kind)
	keys, order := make([]string, len(p.order)), make([]string, len(p.order))
	fields := make([]*field, len(p.order))
	for i, o := range p.order {
		fields[i], keys[i] = o.field, src.sortKey(o)
		if order[i] = keys[i]; o.desc {
			order[i] += " DESC"
		} else if o.field.typ == Time && slices.ContainsFunc(p.where.conjuncts(), (*condition).isOpen) {
			// In the index by that time, all that has ended would come first.
			order[i] += " + 0"
		}
	}
	query := "SELECT " + t.columns + ", " + strings.Join(keys, ", ") + src.from(p.where)
	if p.after != nil {
		query += " AND " + src.beyond(p.order, p.after)
	}
	query += fmt.Sprintf(" ORDER BY %s LIMIT %d OFFSET %d", strings.Join(order, ", "), p.limit+1, p.offset)

	row := &markedRow{}
	scan := func(r db.Row) error {
		if more = len(hits) == p.limit || row.bytes > maxPageBytes; more {
			return errEnough
		}
		row.Row, row.mark = r, targets(fields)
		record, err := t.scan(row)
		hits = append(hits, hit[T]{record, scanned(row.mark)})
		return err
	}
	if p.byKey {
		err = db.Each(ctx, t.db, scan, query, src.args...)
	} else {
		err = t.each(ctx, scan, query, src.args...)
	}
	if err != nil && !more {
		return nil, false, fmt.Errorf("search %ss: %w", t.kind.name, err)
	}
	return hits, more, nil
}

// markedRow scans the sort keys that follow a record's own columns, and adds up the size of those.
type markedRow struct {
	db.Row
	mark  []any
	bytes int
}

func (r *markedRow) Scan(dest ...any) error {
	err := r.Row.Scan(append(dest[:len(dest):len(dest)], r.mark...)...)
	for _, d := range dest {
		switch v := d.(type) {
		case *[]byte:
			r.bytes += len(*v)
		case *string:
			r.bytes += len(*v)
		}
	}
	return err
}

// targets returns pointers to scan the fields into, and scanned what they then point at.
func targets(fields []*field) []any {
	dest := make([]any, len(fields))
	for i, f := range fields {
		switch f.typ {
		case Text:
			dest[i] = new(string)
		case Flag:
			dest[i] = new(bool)
		default:
			dest[i] = new(int64)
		}
	}
	return dest
}

func scanned(dest []any) []any {
	for i, d := range dest {
		switch v := d.(type) {
		case *string:
			dest[i] = *v
		case *bool:
			dest[i] = *v
		case *int64:
			dest[i] = *v
		}
	}
	return dest
}

func (t table[T]) count(ctx context.Context, where *condition, limit int64) (n int64, err error) {
	if where, err = t.resolve(ctx, t.kind, where); err != nil {
		return 0, err
	}
	src := newSource(t.db.Dialect, t.kind)
	from := src.from(where)
	if limit > 0 {
		from = fmt.Sprintf(" FROM (SELECT 1%s LIMIT %d) matches", from, limit)
	}
	err = t.each(ctx, func(r db.Row) error { return r.Scan(&n) }, "SELECT count(*)"+from, src.args...)
	return n, err
}

func (t table[T]) group(ctx context.Context, where *condition, by []*field) (groups []Group, err error) {
	if where, err = t.resolve(ctx, t.kind, where); err != nil {
		return nil, err
	}
	src := newSource(t.db.Dialect, t.kind)
	keys, numbers := make([]string, len(by)), make([]string, len(by))
	for i, f := range by {
		keys[i], numbers[i] = src.expr(f), strconv.Itoa(i+1)
	}
	query := fmt.Sprintf("SELECT %s, count(*)%s GROUP BY %s LIMIT %d",
		strings.Join(keys, ", "), src.from(where), strings.Join(numbers, ", "), MaxLimit+1)
	err = t.each(ctx, func(r db.Row) error {
		var count int64
		values := targets(by)
		err := r.Scan(append(values, &count)...)
		groups = append(groups, Group{scanned(values), count})
		return err
	}, query, src.args...)
	return groups, err
}
