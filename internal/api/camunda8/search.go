package camunda8

import (
	"fmt"
	"maps"
	"strings"

	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/graph"
)

// maxTotal is where a search stops counting, as Camunda's do.
const maxTotal = 10_000

// column is a property that a search can both filter and sort by.
type column struct {
	field  string
	filter filter
}

func textColumn(field string) column   { return column{field, text(field)} }
func numberColumn(field string) column { return column{field, number(field)} }
func timeColumn(field string) column   { return column{field, moment(field)} }

// only is a property that cannot be sorted by.
func only(f filter) column { return column{filter: f} }

type columns map[string]column

var tenantColumn = column{"tenant", tenantFilter}

// elementColumn finds the body of a loop too, by the id of its activity.
var elementColumn = column{"element", property(func(op query.Op, ids ...string) (query.Filter, error) {
	if op == query.OpEq || op == query.OpIn {
		op, ids = query.OpIn, append(ids, each(ids, func(id string) string { return id + graph.BodySuffix })...)
	}
	return compareText("element")(op, ids...)
})}

// placed adds the properties that all records of an instance have.
func placed(own columns) columns {
	cs := columns{
		"processInstanceKey": numberColumn("instance"), "processDefinitionKey": numberColumn("definition"),
		"processDefinitionId": textColumn("process"), "elementId": elementColumn,
		"elementInstanceKey": numberColumn("token"), "tenantId": tenantColumn,
	}
	maps.Copy(cs, own)
	return cs
}

func (cs columns) filters() filters {
	fs := filters{}
	for name, c := range cs {
		fs[name] = c.filter
	}
	return fs
}

type searchRequest struct {
	Filter any
	Sort   []struct{ Field, Order string }
	Page   struct {
		From          int
		Limit         *int
		After, Before string
	}
}

func (cs columns) translate(r searchRequest, read filter) (s query.Search, err error) {
	s = query.Search{Offset: r.Page.From, Limit: query.DefaultLimit, After: r.Page.After, Before: r.Page.Before}
	if r.Page.Limit != nil {
		s.Limit = *r.Page.Limit
	}
	if read == nil {
		read = cs.filters().read
	}
	if s.Filter, err = read(r.Filter); err != nil {
		return s, fmt.Errorf("filter: %w", err)
	}
	for _, sort := range r.Sort {
		order := strings.ToUpper(sort.Order)
		if order != "" && order != "ASC" && order != "DESC" {
			return s, invalid("sort: the order is ASC or DESC, not %.40q", sort.Order)
		}
		if cs[sort.Field].field == "" {
			sortable := maps.Clone(cs)
			maps.DeleteFunc(sortable, func(_ string, c column) bool { return c.field == "" })
			return s, invalid("sort: the field %.64q is not supported; the search takes %s", sort.Field,
				names(sortable))
		}
		s.Sort = append(s.Sort,
			query.Sort{Field: cs[sort.Field].field, Desc: order == "DESC", NoneLast: order != "DESC"})
	}
	return s, nil
}

// source is one kind of record, as /v2 shows it.
type source[T any] struct {
	records *query.Collection[T]
	columns columns
	// filter, if set, reads the filter in place of the columns.
	filter filter
	// base, if set, leaves out records of the collection.
	base query.Filter
	show func(*call, T) object
}

func (s source[T]) get(c *call) (any, error) {
	record, err := s.one(c)
	if err != nil {
		return nil, err
	}
	return s.show(c, record), nil
}

// one returns the record whose key is in the path.
func (s source[T]) one(c *call) (T, error) {
	if s.base.Op == "" {
		return s.records.Get(c.ctx, c.actor, c.key)
	}
	record, err := s.records.First(c.ctx, c.actor, query.And(s.base, query.Eq("key", c.key)))
	if err != nil {
		err = fmt.Errorf("key %d: %w", c.key, err)
	}
	return record, err
}

func (s source[T]) search(c *call) (any, error) { return s.within(c, query.Filter{}) }

// within searches the records that match scope.
func (s source[T]) within(c *call, scope query.Filter) (any, error) {
	var r searchRequest
	if err := c.readStrictly(&r); err != nil {
		return nil, err
	}
	return s.answer(c, r, scope)
}

func (s source[T]) answer(c *call, r searchRequest, scope query.Filter) (any, error) {
	search, err := s.columns.translate(r, s.filter)
	if err != nil {
		return nil, err
	}
	search.Filter = query.And(s.base, scope, search.Filter)
	// A limit of 0 asks for the count alone.
	page := query.Page[T]{More: true}
	if search.Limit != 0 {
		if page, err = s.records.Search(c.ctx, c.actor, search); err != nil {
			return nil, err
		}
	}
	total := int64(len(page.Items))
	if page.More || search.Offset > 0 || search.After+search.Before != "" {
		if total, err = s.records.CountUpTo(c.ctx, c.actor, search.Filter, maxTotal+1); err != nil {
			return nil, err
		}
	}
	return object{
		"items": each(page.Items, func(record T) object { return s.show(c, record) }),
		"page": object{
			"totalItems": min(total, maxTotal), "hasMoreTotalItems": total > maxTotal,
			"startCursor": optional(page.First), "endCursor": optional(page.Last),
		},
	}, nil
}
