package query

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// Group counts the records that agree in some fields.
type Group struct {
	// Values has a string, an int64 or a bool for each field.
	Values []any
	Count  int64
}

// Group counts the matches by the values of the fields, in the order of those
// values. For example, open instances by "definition" are the counts per version.
func (c *Collection[T]) Group(ctx context.Context, actor access.Actor, f Filter, fields ...string) ([]Group, error) {
	if len(fields) == 0 || len(fields) > maxSorts {
		return nil, invalid("group by 1 to %d fields", maxSorts)
	}
	by := make([]*field, len(fields))
	for i, name := range fields {
		var err error
		if by[i], err = c.kind.scalarField(name); err != nil {
			return nil, err
		}
	}
	return c.group(ctx, actor, f, by...)
}

func (c *Collection[T]) group(ctx context.Context, actor access.Actor, f Filter, by ...*field) ([]Group, error) {
	where, err := c.where(actor, f)
	if err != nil {
		return nil, err
	}
	groups, err := c.backend.group(ctx, where, by)
	if err != nil {
		return nil, err
	}
	if len(groups) > MaxLimit {
		return nil, fault.New(ErrTooBroad, "there are more than %d groups", MaxLimit)
	}
	slices.SortFunc(groups, func(a, b Group) int { return slices.CompareFunc(a.Values, b.Values, compare) })
	return groups, nil
}

// Bucket counts the records of one period.
type Bucket struct {
	Start time.Time
	Count int64
}

// Histogram counts the matches by a time field, in periods of one step that
// begin at from and cover the time up to to. Empty periods are included.
// Instances by "started" and by "ended" give the throughput.
func (c *Collection[T]) Histogram(
	ctx context.Context, actor access.Actor, f Filter, name string, from, to time.Time, step time.Duration,
) ([]Bucket, error) {
	moment, err := c.kind.field(name)
	if err != nil {
		return nil, err
	}
	start, width := from.UnixMilli(), step.Milliseconds()
	if moment.typ != Time || width <= 0 || to.UnixMilli() <= start {
		return nil, invalid("a histogram needs a time field, a step of at least 1ms, and an end after its start")
	}
	n := (to.UnixMilli()-start-1)/width + 1
	if n > MaxLimit {
		return nil, invalid("a histogram has at most %d periods, not %d; take a longer step", MaxLimit, n)
	}
	groups, err := c.group(ctx, actor, And(f, Ge(name, start), Lt(name, to)), &field{
		typ: Number, sql: fmt.Sprintf("(%s - (%d)) / %d", moment.sql, start, width),
		get: func(record any) any { return (moment.get(record).(int64) - start) / width },
	})
	if err != nil {
		return nil, err
	}
	buckets := make([]Bucket, n)
	for i := range buckets {
		buckets[i].Start = from.Add(time.Duration(i) * step)
	}
	for _, g := range groups {
		buckets[g.Values[0].(int64)].Count = g.Count
	}
	return buckets, nil
}

// Load is what waits at one element.
type Load struct {
	Element           string
	Tokens, Incidents int64
}

// Loads adds up the live tokens and open incidents of the matching instances,
// by element and in order of its id. Usually f is Eq("definition", key).
func (s *Service) Loads(ctx context.Context, actor access.Actor, f Filter) ([]Load, error) {
	f = And(Open(), f)
	blocked, err := s.Incidents.Group(ctx, actor, And(Open(), Has("instance", f)), "element")
	if err != nil {
		return nil, err
	}
	loads := map[string]Load{}
	for _, g := range blocked {
		loads[g.Values[0].(string)] = Load{Incidents: g.Count}
	}
	visible, err := instanceReaders(actor)
	if err != nil {
		return nil, err
	}
	where, err := s.confine(instances, actor, And(f, visible))
	if err != nil {
		return nil, err
	}
	if where, err = s.resolve(ctx, instances, where); err != nil {
		return nil, err
	}
	src := newSource(s.db.Dialect, instances)
	query := "SELECT tokens, count(*)" + src.from(where) + " AND tokens <> '' GROUP BY tokens"
	err = s.each(ctx, func(r db.Row) error {
		var text string
		var instances int64
		if err := r.Scan(&text, &instances); err != nil {
			return err
		}
		var tokens map[string]int64
		err := json.Unmarshal([]byte(text), &tokens)
		for element, n := range tokens {
			load := loads[element]
			load.Tokens += n * instances
			loads[element] = load
		}
		return err
	}, query, src.args...)
	if err != nil {
		return nil, err
	}
	list := make([]Load, 0, len(loads))
	for _, element := range sortedKeys(loads) {
		load := loads[element]
		load.Element = element
		list = append(list, load)
	}
	return list, nil
}

// Timing is how often one element ran, and how long its completed visits took.
type Timing struct {
	Element                       string
	Active, Completed, Terminated int64
	Mean, Median, P95, Max        time.Duration
}

// Timings measures the elements of a definition's latest instances, running or
// not, in order of their id. It reads 1,000 instances if recent is 0.
func (s *Service) Timings(ctx context.Context, actor access.Actor, definition int64, recent int) ([]Timing, error) {
	latest, err := s.Instances.Search(ctx, actor, Search{
		Filter: Eq("definition", definition), Sort: []Sort{Desc("started")}, Limit: cmp.Or(recent, 1000),
	})
	if err != nil {
		return nil, err
	}
	keys := make([]int64, len(latest.Items))
	for i, instance := range latest.Items {
		keys[i] = instance.Key
	}
	where, err := s.confine(elements, actor, In("instance", keys...))
	if err != nil {
		return nil, err
	}
	timings, samples := map[string]*Timing{}, map[string][]time.Duration{}
	err = s.walk(ctx, walk{kind: elements, where: where, visit: func(record any) {
		e := record.(*Element)
		if timings[e.Element] == nil {
			timings[e.Element] = &Timing{Element: e.Element}
		}
		switch t := timings[e.Element]; e.State {
		case core.Active:
			t.Active++
		case core.Terminated:
			t.Terminated++
		default:
			t.Completed++
			samples[e.Element] = append(samples[e.Element], time.Duration(e.Duration())*time.Millisecond)
		}
	}})
	if err != nil {
		return nil, err
	}
	list := make([]Timing, 0, len(timings))
	for _, element := range sortedKeys(timings) {
		timings[element].summarise(samples[element])
		list = append(list, *timings[element])
	}
	return list, nil
}

func (t *Timing) summarise(samples []time.Duration) {
	n := len(samples)
	if n == 0 {
		return
	}
	slices.Sort(samples)
	var total int64 // in milliseconds, as nanoseconds overflow after 292 years in all
	for _, d := range samples {
		total += d.Milliseconds()
	}
	t.Mean = time.Duration(total/int64(n)) * time.Millisecond
	t.Median, t.P95, t.Max = samples[(n-1)/2], samples[(95*n-1)/100], samples[n-1]
}
