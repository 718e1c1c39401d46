package camunda7

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

// sorting is one criterion of an order. Parameters name a variable to sort by.
type sorting struct {
	SortBy, SortOrder string
	Parameters        struct{ Variable, Type string }
}

// field returns the name in a reply of what s sorts by, given that of its SortBy.
func (s sorting) field(name string) string {
	if s.Parameters.Variable == "" || !strings.HasSuffix(strings.ToLower(s.SortBy), "variable") {
		return name
	}
	return name + " " + s.Parameters.Type + " " + s.Parameters.Variable
}

func (p *params) sortings() (wanted []sorting) {
	if !p.inURL {
		p.arg("sorting").decode(&wanted, "a list of sortBy and sortOrder")
	}
	if one := (sorting{SortBy: p.arg("sortBy").text(), SortOrder: p.arg("sortOrder").text()}); one != (sorting{}) {
		wanted = append(wanted, one)
	}
	return wanted
}

// canSort reports whether l has every order that p asks for.
func (l *listing) canSort(p *params) bool {
	return !slices.ContainsFunc(p.sortings(), func(s sorting) bool { return l.sorts[s.SortBy] == "" })
}

func (l *listing) order(p *params) (order []query.Sort) {
	for _, s := range p.sortings() {
		switch {
		case s.SortBy == "" || s.SortOrder == "":
			p.fail(badRequest.say("Only a single sorting parameter specified. sortBy and sortOrder required"))
		case s.SortOrder != "asc" && s.SortOrder != "desc":
			p.fail(badRequest.say("sortOrder is '%s'; it takes asc or desc", s.SortOrder))
		case l.sorts[s.SortBy] == "":
			p.fail(badRequest.say("Potok cannot sort by '%s' here; sortBy takes %s", s.SortBy,
				strings.Join(slices.Sorted(maps.Keys(l.sorts)), ", ")))
		}
		order = append(order, query.Sort{Field: s.field(l.sorts[s.SortBy]), Desc: s.SortOrder == "desc"})
	}
	return order
}

// window is the part of a list that is wanted.
type window struct{ first, size int }

var whole = window{0, math.MaxInt32}

func (c *call) window() (window, error) {
	w := whole
	for name, into := range map[string]*int{"firstResult": &w.first, "maxResults": &w.size} {
		if given := c.r.URL.Query().Get(name); given != "" {
			n, err := strconv.ParseInt(given, 10, 32)
			if err != nil {
				return w, style{404, "QueryParamException", false}.say("%s is '%s'; it takes a whole number", name,
					given)
			}
			*into = max(int(n), 0)
		}
	}
	return w, nil
}

// maxSorted is the number of replies that are held in memory to be sorted.
const maxSorted = 100_000

func (list rows) within(w window) rows {
	return func(yield func(object) error) error {
		seen, errEnough := 0, errors.New("enough") // each window must know its own
		err := list(func(o object) (err error) {
			if seen++; seen > w.first {
				err = yield(o)
			}
			if err == nil && seen >= w.first+w.size {
				return errEnough
			}
			return err
		})
		if errors.Is(err, errEnough) {
			return nil
		}
		return err
	}
}

// sorted returns the first n replies in an order.
func (list rows) sorted(order []query.Sort, n int) rows {
	return func(yield func(object) error) error {
		var kept []object
		trim := func() {
			slices.SortStableFunc(kept, func(a, b object) (c int) {
				for i := 0; c == 0 && i < len(order); i++ {
					if c = compareFields(a.get(order[i].Field), b.get(order[i].Field)); order[i].Desc {
						c = -c
					}
				}
				return c
			})
			kept = kept[:min(n, len(kept))]
		}
		err := list(func(o object) error {
			if kept = append(kept, o); len(kept) > maxSorted && n > maxSorted {
				return fault.New(query.ErrTooBroad,
					"this list is sorted only up to %d records; narrow it, or give maxResults", maxSorted)
			} else if len(kept) > 2*n+1000 {
				trim()
			}
			return nil
		})
		trim()
		for i := 0; err == nil && i < len(kept); i++ {
			err = yield(kept[i])
		}
		return err
	}
}

func compareFields(a, b any) int {
	if key, ok := a.(sortKey); ok {
		return key.compare(b.(sortKey))
	}
	number := func(v any) int64 {
		switch v := v.(type) {
		case id:
			return int64(v)
		case core.Time:
			return int64(v)
		case int:
			return int64(v)
		case int64:
			return v
		}
		return 0
	}
	if c := cmp.Compare(number(a), number(b)); c != 0 {
		return c
	}
	return cmp.Compare(textOf(a), textOf(b))
}
