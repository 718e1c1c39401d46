package query

import (
	"context"
	"errors"
	"fmt"
	"math"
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
	return &Collection[T]{service: s, kind: k, backend: table[T]{s, k, columns, scan}}
}

// errEnough ends a scan early.
var errEnough = errors.New("enough")

func (t table[T]) fetch(ctx context.Context, p plan) (hits []hit[T], more bool, err error) {
	if p.where, err = t.resolve(ctx, t.kind, p.where); err != nil {
		return nil, false, err
	}
	if window := t.window(p); window > 0 {
		if hits, more, err = t.page(ctx, p, window); more || err != nil {
			return hits, more, err
		}
	}
	return t.page(ctx, p, 0)
}

// window says how many rows to try in the wanted order before a filter's own index is used, or 0.
//
// A process may have ten of a million instances, or nearly all. Its index is
// right for the first and takes seconds to sort for the second. PostgreSQL has
// statistics to tell which it is; on SQLite a full page from the window does.
func (t table[T]) window(p plan) int {
	first := p.order[0].field.name
	sortedByIndex := first == "key" || first == t.kind.began && len(p.order) == 2 &&
		p.order[0].desc == p.order[1].desc && !p.order[0].noneLast
	indexed := p.where.any(func(c *condition) bool {
		return c.field != nil && slices.Contains([]string{t.kind.byPhase, "definition", "state", "ended"}, c.field.name)
	})
	if t.db.Postgres || t.kind.began == "" || !sortedByIndex || !indexed || p.where.needle() ||
		p.where.requires((*condition).isOpen) {
		return 0
	}
	return 5000 + 2*(min(p.offset, math.MaxInt32/4)+p.limit)
}

// page searches the whole table, or only so many rows from the cursor on.
func (t table[T]) page(ctx context.Context, p plan, window int) (hits []hit[T], more bool, err error) {
	src := newSource(t.db.Dialect, t.kind)
	keys, order := make([]string, len(p.order)), make([]string, len(p.order))
	fields := make([]*field, len(p.order))
	for i, o := range p.order {
		fields[i], keys[i] = o.field, src.sortKey(o)
		order[i] = keys[i]
		if o.desc {
			order[i] += " DESC"
		} else if o.field.typ == Time && p.where.requires((*condition).isOpen) {
			// In the index by that time, all that has ended would come first.
			order[i] += " + 0"
		}
	}
	rest := ""
	if p.after != nil {
		rest = " AND " + src.beyond(p.order, p.after)
	}
	rest += " ORDER BY " + strings.Join(order, ", ")
	if window > 0 {
		src.rows = fmt.Sprintf("(SELECT *%s%s LIMIT %d)", src.from(join(OpAnd)), rest, window)
	}
	query := fmt.Sprintf("SELECT %s, %s%s%s LIMIT %d OFFSET %d", t.columns, strings.Join(keys, ", "), src.from(p.where),
		rest, p.limit+1, p.offset)

	row := &markedRow{}
	scan := func(r db.Row) error {
		more = len(hits) == p.limit || row.bytes > maxPageBytes
		if more {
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
	var query string
	switch parts := where.conjuncts(); {
	case limit > 0:
		query = fmt.Sprintf("SELECT count(*) FROM (SELECT 1%s LIMIT %d) matches", src.from(where), limit)
	case !t.db.Postgres && (len(parts) == 0 || len(parts) == 1 && parts[0].isEnded()):
		// SQLite counts a whole table page by page, and anything else row by row.
		query = "SELECT (SELECT count(*) FROM " + t.kind.table + ") - count(*)" + src.from(negate(where))
	default:
		query = "SELECT count(*)" + src.from(where)
	}
	err = t.each(ctx, func(r db.Row) error { return r.Scan(&n) }, query, src.args...)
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
