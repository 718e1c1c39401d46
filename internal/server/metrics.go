package server

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

// maxCounted bounds the work of a scrape.
const maxCounted = 1_000_000

// countSteps returns what counts a committed step.
func (s *Server) countSteps() func(*core.Result) {
	steps := promauto.With(s.metrics).
		NewCounter(prometheus.CounterOpts{Name: "potok_steps_total", Help: "Steps that this node committed."})
	events := promauto.With(s.metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "potok_history_events_total", Help: "Events of the steps that this node committed."}, []string{"kind"})
	var byKind [core.LastEventKind + 1]prometheus.Counter
	for kind := core.InstanceStarted; kind <= core.LastEventKind; kind++ {
		byKind[kind] = events.WithLabelValues(kind.String())
	}
	return func(r *core.Result) {
		steps.Inc()
		for i := range r.Events {
			byKind[r.Events[i].Kind].Inc()
		}
	}
}

func measureEngine(_ context.Context, s *Server) error {
	s.Engine.Watch(s.countSteps())
	type counter func(context.Context, access.Actor, query.Filter, int64) (int64, error)
	count := func(name, help string, in counter, f query.Filter) {
		s.stored(name, help, func(ctx context.Context) (float64, error) {
			n, err := in(ctx, access.System, f, maxCounted)
			return float64(n), err
		})
	}
	count("potok_instances_running", "Instances that have not ended.", s.Query.Instances.CountUpTo, query.Open())
	count("potok_jobs_open", "Jobs that have not ended.", s.Query.Jobs.CountUpTo, query.Filter{})
	count("potok_tasks_open", "User tasks that have not ended.", s.Query.Tasks.CountUpTo, query.Open())
	count("potok_incidents_open", "Incidents that are not resolved.", s.Query.Incidents.CountUpTo, query.Open())
	s.stored("potok_timer_delay_seconds", "How long the earliest due timer has waited.", s.timerDelay)
	return nil
}

func (s *Server) timerDelay(ctx context.Context) (float64, error) {
	now := time.Now()
	late := query.And(query.Le("due", now), query.Missing("incident"), query.Eq("suspended", false))
	timer, err := s.Query.Timers.First(ctx, access.System, late, query.Asc("due"))
	if errors.Is(err, fault.ErrNotFound) {
		return 0, nil
	}
	return now.Sub(timer.Due.Time()).Seconds(), err
}

// stored adds a gauge that is read from the database. It is NaN while that fails.
func (s *Server) stored(name, help string, read func(context.Context) (float64, error)) {
	promauto.With(s.metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		v, err := read(ctx)
		if err != nil {
			return math.NaN()
		}
		return v
	})
}
