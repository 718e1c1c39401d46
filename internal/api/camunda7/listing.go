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
	"github.com/potok/potok/internal/query"
)

// listing is one of Camunda's searches.
type listing struct {
	// noun names a record in errors, and idFilter is the filter that finds one.
	noun, idFilter string
	// sources hold the records. A filter that a source lacks excludes the
	// source, unless it is among tests.
	sources []source
	tests   tests
	// unsupported lists the documented filters that are refused.
	unsupported string
	// sorts maps sortBy to a field of the only source or, with sortsReplies, of the replies.
	sorts        map[string]string
	sortsReplies bool
	// implied gives what holds besides the parameters.
	implied func(*params) query.Filter
}

// source is one kind of stored record in a listing.
type source struct {
	filters filters
	// derived means that a record gives any number of replies. Filters then
	// only narrow the records, and tests decide.
	derived bool
	each    func(p *params, s query.Search, yield func(object) error) error
	count   func(c *call, f query.Filter) (int64, error)
}

// stored is a source that has one reply for each record.
func stored[T any](from *query.Collection[T], base query.Filter, f filters, show func(*params, T) (object, error)) source {
	s := derived(from, base, f, func(p *params, record T) ([]object, error) {
		o, err := show(p, record)
		return []object{o}, err
	})
	s.derived = false
	s.count = func(c *call, f query.Filter) (int64, error) { return from.Count(c.ctx, c.actor, query.And(base, f)) }
	return s
}

func derived[T any](from *query.Collection[T], base query.Filter, f filters, show func(*params, T) ([]object, error)) source {
	return source{filters: f, derived: true, each: func(p *params, s query.Search, yield func(object) error) error {
		s.Filter = query.And(base, s.Filter)
		for record, err := range from.All(p.ctx, p.actor, s) {
			if err != nil {
				return err
			}
			replies, err := show(p, record)
			for i := 0; err == nil && i < len(replies); i++ {
				err = yield(replies[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

// simply adapts a function that needs only the record.
func simply[T any](show func(T) object) func(*params, T) (object, error) {
	return func(_ *params, record T) (object, error) { return show(record), nil }
}

func (l *listing) knows(name string) bool {
	return l.tests[name] != nil || slices.ContainsFunc(l.sources, func(s source) bool { return s.filters[name] != nil })
}

func unsupported(name string) error {
	return badRequest.say("Potok does not support the filter '%s' here; see docs/camunda7.md", name)
}

// where translates the parameters for one source. Unknown ones are ignored, as Camunda does.
func (l *listing) where(p *params, s source) (query.Filter, []func(object) bool) {
	var parts []query.Filter
	var checks []func(object) bool
	for _, name := range slices.Sorted(maps.Keys(p.criteria)) {
		f, t, a := s.filters[name], l.tests[name], p.arg(name)
		switch {
		case slices.Contains(strings.Fields(l.unsupported), name), p.either && (name == "orQueries" || t != nil && f == nil):
			p.fail(unsupported(name))
		case name == "orQueries" && !p.inURL:
			parts = append(parts, l.alternatives(a, s))
		case f != nil:
			parts = append(parts, f(a))
		case t == nil && l.knows(name):
			parts = append(parts, nothing)
		}
		if t != nil && (f == nil || s.derived) {
			checks = append(checks, t(a))
		}
	}
	if p.either {
		return query.Or(parts...), nil
	}
	if l.implied != nil {
		parts = append(parts, l.implied(p))
	}
	return query.And(parts...), checks
}

func (l *listing) alternatives(a arg, s source) query.Filter {
	var groups []criteria
	if a.decode(&groups, "a list of queries"); len(l.sources) > 1 || s.derived {
		a.fail(unsupported(a.name))
	}
	return query.And(mapped(groups, func(group criteria) query.Filter {
		p := a.paramsOf(group)
		p.either = true
		f, _ := l.where(p, s)
		a.fail(p.err)
		for name, raw := range p.criteria {
			if l.knows(name) && caseOption[name] == nil && string(raw) != "false" {
				return f
			}
		}
		return everything // the group has no criteria
	})...)
}

// filter translates a query that is a part of another request. The listing must have one source.
func (l *listing) filter(c *call, given criteria) (query.Filter, error) {
	p := c.paramsOf(given)
	f, checks := l.where(p, l.sources[0])
	if len(checks) > 0 {
		panic("a listing with tests cannot be used as a filter")
	}
	return f, p.err
}

func (l *listing) order(p *params) (order []query.Sort) {
	type sorting struct{ SortBy, SortOrder string }
	var wanted []sorting
	if !p.inURL {
		p.arg("sorting").decode(&wanted, "a list of sortBy and sortOrder")
	}
	if one := (sorting{p.arg("sortBy").text(), p.arg("sortOrder").text()}); one != (sorting{}) {
		wanted = append(wanted, one)
	}
	for _, s := range wanted {
		switch {
		case s.SortBy == "" || s.SortOrder == "":
			p.fail(badRequest.say("Only a single sorting parameter specified. sortBy and sortOrder required"))
		case s.SortOrder != "asc" && s.SortOrder != "desc":
			p.fail(badRequest.say("sortOrder is '%s'; it takes asc or desc", s.SortOrder))
		case l.sorts[s.SortBy] == "":
			p.fail(badRequest.say("Potok cannot sort by '%s' here; sortBy takes %s", s.SortBy, strings.Join(slices.Sorted(maps.Keys(l.sorts)), ", ")))
		}
		order = append(order, query.Sort{Field: l.sorts[s.SortBy], Desc: s.SortOrder == "desc"})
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
				return w, style{404, "QueryParamException", false}.say("%s is '%s'; it takes a whole number", name, given)
			}
			*into = max(int(n), 0)
		}
	}
	return w, nil
}

var errEnough = errors.New("enough")

// maxSorted is the number of replies that are held in memory to be sorted.
const maxSorted = 100_000

// find returns a window of the matches.
func (l *listing) find(p *params, w window) rows {
	return func(yield func(object) error) error {
		order := l.order(p)
		searches, checks := make([]query.Search, len(l.sources)), make([][]func(object) bool, len(l.sources))
		for i, s := range l.sources {
			if searches[i].Filter, checks[i] = l.where(p, s); !l.sortsReplies {
				searches[i].Sort = order
			}
		}
		if p.err != nil || w.size == 0 {
			return p.err
		}
		if len(l.sources) == 1 && !l.sources[0].derived && !l.sortsReplies && len(checks[0]) == 0 {
			searches[0].Offset, searches[0].Limit = w.first, w.size
			return l.sources[0].each(p, searches[0], yield)
		}
		var matches rows = func(yield func(object) error) (err error) {
			for i := 0; err == nil && i < len(l.sources); i++ {
				err = l.sources[i].each(p, searches[i], func(o object) error {
					if slices.ContainsFunc(checks[i], func(holds func(object) bool) bool { return !holds(o) }) {
						return nil
					}
					return yield(o)
				})
			}
			return err
		}
		if l.sortsReplies && len(order) > 0 {
			matches = matches.sorted(order, w.first+w.size)
		}
		return matches.within(w)(yield)
	}
}

func (list rows) within(w window) rows {
	return func(yield func(object) error) error {
		seen := 0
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
				return core.Refuse(query.ErrTooBroad, "this list is sorted only up to %d records; narrow it, or give maxResults", maxSorted)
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

func (l *listing) list(c *call) (any, error) {
	p, err := c.params()
	if err != nil {
		return nil, err
	}
	w, err := c.window()
	return l.find(p, w), err
}

func (l *listing) count(c *call) (any, error) {
	p, err := c.params()
	if err != nil {
		return nil, err
	}
	var total int64
	for _, s := range l.sources {
		f, checks := l.where(p, s)
		var n int64
		switch {
		case p.err != nil:
			err = p.err
		case !s.derived && len(checks) == 0:
			n, err = s.count(c, f)
		default:
			err = s.each(p, query.Search{Filter: f}, func(o object) error {
				if !slices.ContainsFunc(checks, func(holds func(object) bool) bool { return !holds(o) }) {
					n++
				}
				return nil
			})
		}
		if total += n; err != nil {
			return nil, err
		}
	}
	return object{{"count", total}}, nil
}

// by returns the parameters that are the given names and texts.
func (c *call) by(pairs ...string) *params {
	p := &params{call: c, criteria: criteria{}}
	for i := 0; i < len(pairs); i += 2 {
		p.criteria[pairs[i]] = appendText(nil, pairs[i+1])
	}
	return p
}

// one returns the record that has an id.
func (l *listing) one(c *call, id string) (object, error) {
	found, err := l.find(c.by(l.idFilter, id), window{0, 1}).all()
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, missing(l.noun, id))
	}
	return found[0], nil
}

func (l *listing) get(c *call) (any, error) { return l.one(c, c.id()) }
