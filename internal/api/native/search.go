package native

import (
	"context"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/value"
)

// optional is a query parameter or a member whose absence differs from its zero value.
type optional[T any] struct {
	Value T
	set   bool
}

func (o optional[T]) Schema(r huma.Registry) *huma.Schema {
	return huma.SchemaFromType(r, reflect.TypeFor[T]())
}
func (o *optional[T]) Receiver() reflect.Value    { return reflect.ValueOf(o).Elem().Field(0) }
func (o *optional[T]) OnParamSet(set bool, _ any) { o.set = set }

func (o *optional[T]) UnmarshalJSON(data []byte) error {
	o.set = string(data) != "null"
	return json.Unmarshal(data, &o.Value)
}

func (o optional[T]) pointer() *T {
	if !o.set {
		return nil
	}
	return &o.Value
}

// TenantFilter narrows a list to one tenant.
type TenantFilter struct {
	Tenant optional[string] `query:"tenant" json:"tenant,omitzero" doc:"Only this tenant. Empty is the default tenant; leave it out for all of yours."`
}

// Resolve implements [huma.Resolver]. Huma takes an empty parameter for a missing one.
func (f *TenantFilter) Resolve(ctx huma.Context) []error {
	if u := ctx.URL(); u.Query().Has("tenant") {
		f.Tenant.set = true
	}
	return nil
}

// conditions collects a filter. Each method adds nothing for a value that was not given.
type conditions []query.Filter

func (c conditions) all() query.Filter { return query.And(c...) }

func (c conditions) when(given bool, f query.Filter) conditions {
	if !given {
		return c
	}
	return append(c, f)
}

func (c conditions) eq(field string, v any) conditions {
	return c.when(!reflect.ValueOf(v).IsZero(), query.Eq(field, v))
}

func (c conditions) oneOf(field string, values []string) conditions {
	return c.when(len(values) > 0, query.In(field, values...))
}

// contains looks for text in any of the fields.
func (c conditions) contains(text string, fields ...string) conditions {
	return c.when(text != "",
		query.Or(each(fields, func(field string) query.Filter { return query.Contains(field, text) })...))
}

// either adds f or its opposite.
func (c conditions) either(o optional[bool], f query.Filter) conditions {
	return c.when(o.set && o.Value, f).when(o.set && !o.Value, query.Not(f))
}

func (c conditions) between(field string, from, before time.Time) conditions {
	return c.when(!from.IsZero(), query.Ge(field, from)).when(!before.IsZero(), query.Lt(field, before))
}

func (f TenantFilter) conditions() conditions {
	return conditions{}.when(f.Tenant.set, query.Eq("tenant", f.Tenant.Value))
}

// ProcessFilter narrows a list by what instances have in common with their parts.
type ProcessFilter struct {
	TenantFilter
	Process     string       `query:"process" json:"process,omitempty" minLength:"1" doc:"The process's id in its model."`
	Version     int          `query:"version" json:"version,omitempty" minimum:"1"`
	Definition  int64        `query:"definition" json:"definition,omitempty" minimum:"1"`
	BusinessKey string       `query:"businessKey" json:"businessKey,omitempty" minLength:"1"`
	Variable    []comparison `query:"variable,explode" json:"variable,omitempty" maxItems:"20" doc:"A condition on a process variable, such as amount>=100 or city=Oslo. The value is JSON if it parses, else text."`
}

func (f ProcessFilter) conditions() conditions {
	c := f.TenantFilter.conditions().eq("process", f.Process).eq("version", f.Version).eq("definition", f.Definition).
		eq("businessKey", f.BusinessKey)
	return append(c, each(f.Variable, comparison.filter)...)
}

// comparison is a variable's name, an operator and a value.
type comparison string

var (
	comparisonSyntax = regexp.MustCompile(`^([^=!<>]+)(!=|<=|>=|=|<|>)`)
	operators        = map[string]query.Op{
		"=": query.OpEq, "!=": query.OpNe, "<": query.OpLt, "<=": query.OpLe, ">": query.OpGt, ">=": query.OpGe,
	}
)

func (comparison) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{
		Type: huma.TypeString, Pattern: comparisonSyntax.String(),
		PatternDescription: "a name, one of = != < <= > >=, and a value",
	}
}

// filter is called only after the schema has been checked.
func (c comparison) filter() query.Filter {
	parts := comparisonSyntax.FindStringSubmatch(string(c))
	text := strings.TrimSpace(string(c[len(parts[0]):]))
	var v value.Value
	if json.Unmarshal([]byte(text), &v) != nil {
		v = value.Text(text)
	}
	return query.Var(strings.TrimSpace(parts[1]), operators[parts[2]], v)
}

// PlaceFilter narrows a list of jobs, tasks, timers, subscriptions or incidents.
type PlaceFilter struct {
	ProcessFilter
	Instance int64  `query:"instance"`
	Element  string `query:"element"`
}

func (f PlaceFilter) conditions() conditions {
	return f.ProcessFilter.conditions().eq("instance", f.Instance).eq("element", f.Element)
}

// Listing is the query parameters of a list of the engine's records.
type Listing struct {
	Paging
	Sort  string `query:"sort" maxLength:"200" doc:"Fields to order by, separated by commas. A leading - reverses one."`
	Count bool   `query:"count" doc:"Also give the total."`
}

// search serves a page of a collection. The order applies unless the caller names one.
func search[T, U any](
	ctx context.Context, actor access.Actor, in *query.Collection[T], l Listing, c conditions, order string,
	convert func(T) U,
) (Page[U], error) {
	s := query.Search{Filter: c.all(), Limit: l.Limit, After: l.Cursor}
	if l.Sort != "" {
		order = l.Sort
	}
	for name := range strings.FieldsFuncSeq(order, func(r rune) bool { return r == ',' || r == ' ' }) {
		field, desc := strings.CutPrefix(name, "-")
		s.Sort = append(s.Sort, query.Sort{Field: field, Desc: desc, NoneLast: field == "due" || field == "followUp"})
	}
	found, err := in.Search(ctx, actor, s)
	page := Page[U]{Items: each(found.Items, convert)}
	if found.More {
		page.Next = found.Last
	}
	if err == nil && l.Count {
		page.Total = new(int64)
		*page.Total, err = in.Count(ctx, actor, s.Filter)
	}
	return page, err
}

// getRoute adds the route for one record by its key.
func getRoute[T, U any](a *API, o op, in func() *query.Collection[T], convert func(T) U) {
	reply(a, o, func(ctx context.Context, actor access.Actor, by *ByKey) (U, error) {
		record, err := in().Get(ctx, actor, by.Key)
		return convert(record), err
	})
}
