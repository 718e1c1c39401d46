package query

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/value"
)

var symbols = map[Op]string{OpEq: " = ", OpLt: " < ", OpLe: " <= ", OpGt: " > ", OpGe: " >= "}

// statement collects the arguments of SQL that is being written. No value is
// ever a part of the text, and no condition is ever NULL.
type statement struct {
	db.Dialect
	args    []any
	aliases int
}

// source is a table under its alias in a statement.
type source struct {
	*statement
	kind  *kind
	alias string
	// open says that only records that have not ended can match.
	open bool
	// rows, if set, is a subquery to read in place of the whole table.
	rows string
}

func newSource(d db.Dialect, k *kind) source { return (&statement{Dialect: d}).source(k) }

func (st *statement) source(k *kind) source {
	st.aliases++
	return source{statement: st, kind: k, alias: "t" + strconv.Itoa(st.aliases)}
}

func (st *statement) param(v any) string {
	st.args = append(st.args, v)
	return "$" + strconv.Itoa(len(st.args))
}

func (s source) qualify(sql string) string { return strings.ReplaceAll(sql, "@", s.alias) }

func (s source) expr(f *field) string {
	if s.Postgres && f.pg != "" {
		return s.qualify(f.pg)
	}
	return s.qualify(f.sql)
}

// from writes the FROM and WHERE clauses.
func (s source) from(c *condition) string {
	s.open = c.requires((*condition).isOpen)
	return " FROM " + cmp.Or(s.rows, s.kind.table) + " " + s.alias + " WHERE " + s.where(c)
}

func (s source) where(c *condition) string {
	switch c.op {
	case OpAnd, OpOr:
		return s.chain(c.op, c.parts)
	case OpNot:
		if part := c.parts[0]; part.op == OpExists && part.field.typ != Variant {
			return s.expr(part.field) + " = " + s.none(part.field)
		}
		return "NOT (" + s.where(c.parts[0]) + ")"
	case OpHas:
		return s.has(c)
	case opAdmitted:
		return s.admits(c.admission, s.expr(c.field))
	case opTree:
		return s.inTrees(typed[int64](c.values))
	case OpExists:
		if c.field.typ == Time {
			return s.expr(c.field) + " > 0"
		}
		return s.expr(c.field) + " <> " + s.none(c.field)
	}
	switch c.field.typ {
	case List:
		return s.anyItem(c)
	case Variant:
		return s.variant(c)
	}
	return s.scalar(c)
}

// chain joins conditions as a balanced tree, because SQLite bounds the depth of an expression.
func (s source) chain(op Op, parts []*condition) string {
	switch len(parts) {
	case 0:
		return strconv.FormatBool(op == OpAnd)
	case 1:
		return s.where(parts[0])
	}
	half := len(parts) / 2
	return "(" + s.chain(op, parts[:half]) + " " + string(op) + " " + s.chain(op, parts[half:]) + ")"
}

// none is a literal, so that partial indexes apply.
func (s source) none(f *field) string {
	switch f.typ {
	case Text, List:
		return "''"
	case Flag:
		return "false"
	case Variant:
		return s.param([]byte("null"))
	}
	return "0"
}

func (s source) has(c *condition) string {
	r := c.relation
	other := s.source(kinds[r.kind])
	from, to := s.alias+"."+r.from, other.alias+"."+r.to
	if r.probe {
		return "EXISTS (SELECT 1" + other.from(c.parts[0]) + " AND " + to + " = " + from + ")"
	}
	return from + " IN (SELECT " + to + other.from(c.parts[0]) + ")"
}

func (s source) scalar(c *condition) string {
	f := c.field
	values := c.values
	if f.indexed && c.lists() {
		values = asIndexed(values)
	}
	sql := s.test(s.expr(f), c.op, values, c.anyCase)
	switch {
	case !c.lists() && f.typ == Time:
		sql += " AND " + s.expr(f) + " > 0"
	case !c.lists() || c.admitsNone():
	case f.partial != "":
		sql += " AND " + s.qualify(f.partial)
	case f.inTree:
		sql += " AND " + s.inTrees(typed[int64](c.values))
	}
	return "(" + sql + ")"
}

func asIndexed(texts []any) []any {
	stored := make([]any, len(texts))
	for i, text := range texts {
		stored[i] = store.Text(text.(string))
	}
	return stored
}

func (s source) test(expr string, op Op, values []any, anyCase bool) string {
	if op == OpIn {
		if _, ok := values[0].(string); ok {
			return s.In(expr, s.param(typed[string](values)))
		}
		return s.In(expr, s.param(typed[int64](values)))
	}
	v := values[0]
	if op == OpLike {
		v = s.Pattern(v.(string))
	}
	param := s.param(v)
	if anyCase {
		expr, param = s.Lower(expr), s.Lower("CAST("+param+" AS TEXT)")
	}
	if op == OpLike {
		return s.Like(expr, param)
	}
	return expr + symbols[op] + param
}

// inTrees confines the rows to the key blocks of the trees that hold the keys.
// It stands in for indexes by root, instance and token, which steps would pay for.
func (s source) inTrees(keys []int64) string {
	blocks := make([]int64, len(keys))
	for i, key := range keys {
		blocks[i] = core.Block(key)
	}
	given := s.Pick("json_each(%s) k", "unnest(CAST(%s AS BIGINT[])) k(value)")
	// This is written out twice, because SQLite refuses a WITH in a statement of many tables.
	roots := "(SELECT coalesce((SELECT root FROM potok_blocks WHERE block = k.value), k.value) AS block FROM " +
		fmt.Sprintf(given, s.param(blocks)) + ") roots"
	rows := fmt.Sprintf(`SELECT r.%[2]s FROM (SELECT block FROM %[1]s UNION SELECT b.block
		FROM %[1]s CROSS JOIN potok_blocks b WHERE b.root = roots.block) own
		CROSS JOIN %[3]s r WHERE r.%[2]s BETWEEN own.block AND own.block + %[4]d`, roots, s.kind.treeColumn,
		s.kind.table, core.BlockSize-1)
	return s.alias + "." + s.kind.treeColumn + s.Pick(" IN ("+rows+")", " = ANY(ARRAY("+rows+"))")
}

// anyItem tests the items of a JSON array, or the names in a JSON object.
func (s source) anyItem(c *condition) string {
	if s.kind == tasks && s.open && c.lists() {
		return fmt.Sprintf("EXISTS (SELECT 1 FROM potok_candidates c WHERE c.task = %s.key AND c.is_group = %t AND %s)",
			s.alias, c.field.name == "candidateGroups", s.test("c.name", c.op, asIndexed(c.values), false))
	}
	list := "nullif(" + s.expr(c.field) + ", '')"
	item, unpack := "j.value", "json_array_elements_text"
	if c.field.name == "activeElements" {
		item, unpack = "j.key", "json_object_keys"
	}
	items := s.Pick("json_each("+list+") j", unpack+"(CAST("+list+" AS json)) j(item)")
	return "(" + s.expr(c.field) + " <> '' AND EXISTS (SELECT 1 FROM " + items +
		" WHERE " + s.test(s.Pick(item, `j.item COLLATE "C"`), c.op, c.values, c.anyCase) + "))"
}

func (s source) variant(c *condition) string {
	v := c.values[0].(value.Value)
	compare := func(name string, v any, anyCase bool) string {
		column := s.alias + "." + name
		return "(" + column + " IS NOT NULL AND " + s.test(column, c.op, []any{v}, anyCase) + ")"
	}
	if text, ok := v.AsText(); ok && (c.op != OpEq || len(text) <= store.MaxVariableText) {
		sql := compare("text", text, c.anyCase)
		if c.needle() {
			sql = fmt.Sprintf("(%s AND length(%s.text) <= %d)", sql, s.alias, maxIndexedText)
		}
		return sql
	}
	if n := store.NumberOf(v); n != nil && (c.op != OpEq || exact(*n)) {
		return compare("number", *n, false)
	}
	return s.expr(c.field) + " = " + s.param(v.Bytes())
}

// exact reports whether a float64 can tell n from the next whole number.
func exact(n float64) bool { return math.Abs(n) < 1<<53 }

func typed[T any](values []any) []T {
	list := make([]T, len(values))
	for i, v := range values {
		list[i] = v.(T)
	}
	return list
}

// sortKey writes what an ordering compares.
func (s source) sortKey(o ordering) string {
	if o.noneLast {
		return fmt.Sprintf("(CASE WHEN %s = 0 THEN %d ELSE %[1]s END)", s.expr(o.field), int64(math.MaxInt64))
	}
	return s.expr(o.field)
}

// beyond writes the condition for rows that the order puts after a mark.
func (s source) beyond(order []ordering, mark []any) string {
	key, param, sign := s.sortKey(order[0]), s.param(mark[0]), ">"
	if order[0].desc {
		sign = "<"
	}
	if len(order) == 1 {
		return key + " " + sign + " " + param
	}
	return fmt.Sprintf("(%s %s= %s AND (%[1]s %[2]s %[3]s OR %[4]s))", key, sign, param, s.beyond(order[1:], mark[1:]))
}
