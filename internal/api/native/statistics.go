package native

import (
	"context"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/engine/query"
)

// Items is a list that is not paged.
type Items[T any] struct {
	Items []T `json:"items"`
}

// DefinitionLoad counts the running instances of one definition.
type DefinitionLoad struct {
	Definition int64  `json:"definition"`
	Tenant     string `json:"tenant"`
	Process    string `json:"process"`
	Version    int64  `json:"version"`
	Active     int64  `json:"active"`
	Failing    int64  `json:"failing" doc:"Those of them with an open incident."`
}

// ElementLoad is what waits at one element.
type ElementLoad struct {
	Element   string `json:"element"`
	Tokens    int64  `json:"tokens"`
	Incidents int64  `json:"incidents"`
}

// ElementDuration is how often an element ran, and how long its completed visits took.
type ElementDuration struct {
	Element    string `json:"element"`
	Active     int64  `json:"active"`
	Completed  int64  `json:"completed"`
	Terminated int64  `json:"terminated"`
	MeanMs     int64  `json:"meanMs"`
	MedianMs   int64  `json:"medianMs"`
	P95Ms      int64  `json:"p95Ms"`
	MaxMs      int64  `json:"maxMs"`
}

// Throughput counts the instances that began and ended in one period.
type Throughput struct {
	From    time.Time `json:"from"`
	Started int64     `json:"started"`
	Ended   int64     `json:"ended"`
}

type throughputQuery struct {
	ProcessFilter
	From        time.Time `query:"from" required:"true"`
	To          time.Time `query:"to" doc:"By default, now."`
	StepSeconds int       `query:"stepSeconds" minimum:"1" maximum:"31622400" default:"3600"`
}

func (a *API) statisticsRoutes() {
	reply(a, op{
		id: "getDefinitionLoads", route: "GET /statistics/definitions",
		summary: "Count running instances by definition",
	}, a.definitionLoads)
	reply(a, op{
		id: "getThroughput", route: "GET /statistics/throughput",
		summary: "Count started and ended instances by period",
	}, a.throughput)
	reply(a, op{
		id: "getElementLoads", route: "GET /definitions/{key}/statistics",
		summary: "Count live tokens and open incidents by element",
	},
		func(ctx context.Context, actor access.Actor, in *ByKey) (out Items[ElementLoad], err error) {
			if _, err := a.Query.Definitions.Get(ctx, actor, in.Key); err != nil {
				return out, err
			}
			loads, err := a.Query.Loads(ctx, actor, query.Eq("definition", in.Key))
			return Items[ElementLoad]{each(loads, func(l query.Load) ElementLoad { return ElementLoad(l) })}, err
		})
	reply(a, op{
		id: "getElementDurations", route: "GET /definitions/{key}/durations",
		summary: "Measure the elements of the latest instances",
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByKey
			Instances int `query:"instances" minimum:"1" maximum:"10000" default:"1000"`
		}) (out Items[ElementDuration], err error) {
			if _, err := a.Query.Definitions.Get(ctx, actor, in.Key); err != nil {
				return out, err
			}
			timings, err := a.Query.Timings(ctx, actor, in.Key, in.Instances)
			return Items[ElementDuration]{each(timings, func(t query.Timing) ElementDuration {
				return ElementDuration{t.Element, t.Active, t.Completed, t.Terminated, t.Mean.Milliseconds(),
					t.Median.Milliseconds(), t.P95.Milliseconds(), t.Max.Milliseconds()}
			})}, err
		})
}

func (a *API) definitionLoads(
	ctx context.Context, actor access.Actor, in *ProcessFilter,
) (out Items[DefinitionLoad], err error) {
	running := query.And(in.conditions().all(), query.Open())
	groups, err := a.Query.Instances.Group(ctx, actor, query.And(running, query.Exists("incidents")), "definition")
	if err != nil {
		return out, err
	}
	failing := map[int64]int64{}
	for _, g := range groups {
		failing[g.Values[0].(int64)] = g.Count
	}
	groups, err = a.Query.Instances.Group(ctx, actor, running, "tenant", "process", "version", "definition")
	return Items[DefinitionLoad]{each(groups, func(g query.Group) DefinitionLoad {
		key := g.Values[3].(int64)
		return DefinitionLoad{key, g.Values[0].(string), g.Values[1].(string), g.Values[2].(int64), g.Count,
			failing[key]}
	})}, err
}

func (a *API) throughput(
	ctx context.Context, actor access.Actor, in *throughputQuery,
) (out Items[Throughput], err error) {
	if in.To.IsZero() {
		in.To = time.Now().Add(time.Millisecond)
	}
	count := func(field string) ([]query.Bucket, error) {
		return a.Query.Instances.Histogram(ctx, actor, in.conditions().all(), field, in.From, in.To,
			time.Duration(in.StepSeconds)*time.Second)
	}
	started, err := count("started")
	if err != nil {
		return out, err
	}
	ended, err := count("ended")
	for i, b := range ended {
		out.Items = append(out.Items, Throughput{b.Start, started[i].Count, b.Count})
	}
	return out, err
}
