package query_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	q "github.com/potok/potok/internal/engine/query"
)

// explaining keeps SQLite's plan for the last search. With fixed statistics it
// is the same in a store of any size.
type explaining struct {
	db.Driver
	plan string
}

type explainingReader struct {
	db.Reader
	*explaining
}

func (e *explaining) Search() db.Reader { return explainingReader{e.Driver.Search(), e} }

func (r explainingReader) QueryRow(ctx context.Context, query string, args ...any) db.Row {
	return r.Reader.QueryRow(ctx, query, args...)
}

func (r explainingReader) Query(ctx context.Context, query string, args ...any) (db.Rows, error) {
	r.plan = strings.Join(must(db.All(ctx, r.Reader, func(row db.Row) (detail string, err error) {
		err = row.Scan(new(int), new(int), new(int), &detail)
		return detail, err
	}, "EXPLAIN QUERY PLAN "+query, args...)), "; ")
	return r.Reader.Query(ctx, query, args...)
}

func TestCommonSearchesUseTheirIndex(t *testing.T) {
	d := dbtest.SQLite(t)()
	e := &explaining{Driver: d.Driver}
	s := newShop(t, &db.DB{Dialect: d.Dialect, Driver: e})
	root, _ := s.order("", "a", `{"customer": "Анна"}`)
	process, definition, anna := q.Eq("process", "order"), q.Eq("definition", s.orders[""].Key),
		q.Var("customer", q.OpEq, "Анна")
	instances := func(sort q.Sort, f ...q.Filter) string {
		must(s.Instances.Search(t.Context(), system, q.Search{Filter: q.And(f...), Sort: []q.Sort{sort}}))
		return e.plan
	}
	tasks := func(sort q.Sort, f ...q.Filter) string {
		must(s.Tasks.Search(t.Context(), system, q.Search{Filter: q.And(f...), Sort: []q.Sort{sort}}))
		return e.plan
	}
	byKey := q.Asc("key")
	tasks(byKey) // EXPLAIN alone would not notice that the indexes have been added
	for i, c := range []struct{ plan, want string }{
		{instances(byKey, q.Open(), process), "instances_by_end"},
		{instances(q.Asc("started"), q.Open()), "instances_by_end"},
		{instances(q.Desc("started"), q.Open(), process), "instances_by_end"},
		{instances(q.Desc("started")), "instances_by_start"},
		{instances(q.Desc("ended"), q.Ended()), "instances_by_end"},
		{instances(q.Desc("ended"), q.Eq("state", core.Completed), process), "instances_done"},
		{instances(q.Desc("started"), q.Eq("state", core.Cancelled)), "instances_cut_short"},
		{instances(q.Desc("started"), process), "MULTI-INDEX OR"},
		{tasks(q.Desc("created"), q.Eq("assignee", "ann")), "MULTI-INDEX OR"},
		{instances(byKey, q.Open(), definition), "instances_definition"},
		{instances(byKey, q.Open(), definition, q.Eq("businessKey", "a")), "instances_business_key"},
		{instances(q.Desc("ended"), q.Ended(), process, q.Eq("businessKey", "a")), "instances_business_key"},
		{instances(byKey, q.Eq("parent", root)), "PRIMARY KEY"},
		{instances(q.Desc("started"), process, anna), "PRIMARY KEY"},
		{instances(byKey, q.Has("variables", q.Eq("json", `"Анна"`))), "PRIMARY KEY"},
		{instances(byKey, q.Gt("incidents", 0)), "instances_by_end"},
		{instances(byKey, q.Open(), anna), "rowid=?"},
		{tasks(q.Desc("created"), q.Open(), q.Eq("assignee", "ann")), "tasks_open"},
		{tasks(q.Desc("created"), q.Open(), q.Candidate("ann", "sales")), "tasks_by_end"},
		{tasks(q.Desc("ended"), q.Ended(), q.Eq("assignee", "ann")), "tasks_done"},
		{tasks(byKey, q.Open(), q.Eq("instance", root)), "tasks_instance"},
		{tasks(byKey, q.Eq("businessKey", "a")), "tasks_business_key"},
		{tasks(byKey, anna), "tasks_instance"},
		{tasks(byKey, q.Has("instance", anna)), "tasks_instance"},
		{tasks(byKey, q.Has("instance", q.Eq("businessKey", "a"))), "tasks_instance"},
	} {
		if first, _, _ := strings.Cut(c.plan, ";"); !strings.Contains(first, c.want) {
			t.Errorf("search %d: want %s in: %s", i, c.want, c.plan)
		}
	}
	if must(s.Variables.Count(t.Context(), system, q.Eq("value", "Анна"))) != 1 ||
		!strings.Contains(e.plan, "variables_text") {
		t.Errorf("variables by value: %s", e.plan)
	}
}

func TestPagesInsideAndBeyondTheWindow(t *testing.T) {
	s := newShop(t, dbtest.SQLite(t)())
	var rare, common []string
	for i := range 5300 {
		tenant, names := "", &common
		if i < 3 || i%2500 == 0 {
			tenant, names = "bank", &rare
		}
		s.order(tenant, fmt.Sprint(i), `{}`)
		*names = append(*names, fmt.Sprint(i))
	}
	for tenant, want := range map[string][]string{"": common, "bank": rare} {
		search := q.Search{Filter: q.Eq("definition", s.orders[tenant].Key), Limit: len(want) / 3}
		pages(t, s.Instances, search, instanceName, want)
		slices.Reverse(want)
		search.Sort = []q.Sort{q.Desc("started")}
		pages(t, s.Instances, search, instanceName, want)
	}
}

func TestValuesRareAndCommon(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		indexed, beyond := strings.Repeat("я", 64), strings.Repeat("я", 65)
		s.order("", "indexed", `{"note": "`+indexed+`", "other": "`+beyond+`"}`)
		s.order("", "beyond", `{"note": "`+beyond+`", "other": "`+indexed+`"}`)
		var many strings.Builder
		for i := range 1001 {
			fmt.Fprintf(&many, `"v%d": "common", `, i)
		}
		s.order("", "many", `{`+many.String()+`"note": "rare"}`)
		s.order("", "last", `{"note": "common"}`)
		for value, want := range map[string]string{
			indexed: "indexed", beyond: "beyond", "rare": "many", "common": "last",
		} {
			expect(t, s.Instances, system, q.Var("note", q.OpEq, value), instanceName, want)
			expect(t, s.Tasks, system, q.Has("instance", q.Var("note", q.OpEq, value)), taskName, want)
			expect(t, s.Timers, system, q.Var("note", q.OpEq, value), func(t core.Timer) string {
				return t.BusinessKey
			}, want)
		}
		expect(t, s.Tasks, system, q.Has("instance", q.Var("note", q.OpEq, "none")), taskName)
	})
}
