// Package load drives an engine with a fixed number of callers and measures it.
// Every side of a comparison goes through the same loop.
package load

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Plan says how long to run and what to watch.
type Plan struct {
	Callers       int
	Warmup, Round time.Duration
	Rounds        int
	// Engines are the processes whose CPU and memory count. None means this one.
	Engines []int
	// Database is PostgreSQL's first process, or 0. Its CPU and its children's count too.
	Database int
	// Storage is the folder whose size is taken after each round, or "".
	Storage string
}

// Round is what one period measured.
type Round struct {
	Instances    int
	Elapsed, CPU time.Duration
	P50, P99     time.Duration
	Storage      int64
	// DatabaseCPU is PostgreSQL's part of CPU.
	DatabaseCPU time.Duration
}

// Rate returns instances per second.
func (r Round) Rate() float64 { return float64(r.Instances) / r.Elapsed.Seconds() }

// Cost returns the seconds of CPU per 1,000 instances.
func (r Round) Cost() float64 { return 1000 * r.CPU.Seconds() / float64(r.Instances) }

// DatabaseCost is PostgreSQL's part of Cost.
func (r Round) DatabaseCost() float64 { return 1000 * r.DatabaseCPU.Seconds() / float64(r.Instances) }

// Result is a whole run.
type Result struct {
	Rounds []Round
	// Total counts every instance that finished, in the warm-up and after the last round too.
	Total int64
	// Memory is the sum of the engines' highest resident sizes, in bytes.
	Memory int64
	// WAL is what PostgreSQL has logged, in bytes.
	WAL int64
}

// Pool adds the rounds of another run of the same work.
func (r *Result) Pool(other Result) {
	r.Rounds, r.Memory = append(r.Rounds, other.Rounds...), max(r.Memory, other.Memory)
	r.Total, r.WAL = r.Total+other.Total, r.WAL+other.WAL
}

// Median returns the median of a figure over the rounds.
func (r Result) Median(figure func(Round) float64) float64 {
	values := make([]float64, len(r.Rounds))
	for i, round := range r.Rounds {
		values[i] = figure(round)
	}
	return Median(values)
}

// Median returns the middle value. It sorts its argument.
func Median[T ~int64 | ~float64](values []T) T {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// Instance takes the instance with a new number n from its start to its end.
type Instance func(ctx context.Context, n int64) error

// Run has each caller run one instance after another. Any failure ends the run.
func Run(ctx context.Context, plan Plan, instance Instance) (Result, error) {
	if len(plan.Engines) == 0 {
		plan.Engines = []int{os.Getpid()}
	}
	m := &meter{plan: plan, closed: make(chan period, plan.Rounds+1), began: time.Now()}
	var next atomic.Int64
	var over atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	for range plan.Callers {
		group.Go(func() error {
			for !over.Load() {
				began := time.Now()
				if err := instance(ctx, next.Add(1)); err != nil {
					return err
				}
				m.add(time.Since(began))
			}
			return nil
		})
	}
	var result Result
	group.Go(func() (err error) {
		defer over.Store(true)
		result.Rounds, err = m.rounds(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return result, err
	}
	result.Total = next.Load()
	for _, pid := range plan.Engines {
		peak, err := PeakMemory(pid)
		if err != nil {
			return result, err
		}
		result.Memory += peak
	}
	return result, nil
}

// Each runs the instances numbered 1 to count, with several callers.
func Each(ctx context.Context, callers int, count int64, instance Instance) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(callers)
	for n := int64(1); n <= count && ctx.Err() == nil; n++ {
		group.Go(func() error { return instance(ctx, n) })
	}
	return group.Wait()
}

// meter cuts the finished instances into rounds. The first is the warm-up.
type meter struct {
	plan   Plan
	closed chan period

	mu        sync.Mutex
	count     int
	began     time.Time
	latencies []time.Duration
}

type period struct {
	elapsed   time.Duration
	latencies []time.Duration
}

// add ends a round only on a multiple of the callers. In a slow engine they move
// in step and finish in waves, and a part of a wave would distort the rate.
func (m *meter) add(latency time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latencies = append(m.latencies, latency)
	length := m.plan.Round
	if m.count == 0 {
		length = m.plan.Warmup
	}
	if now := time.Now(); len(m.latencies)%m.plan.Callers == 0 && now.Sub(m.began) >= length &&
		m.count <= m.plan.Rounds {
		m.closed <- period{now.Sub(m.began), m.latencies}
		m.count, m.began, m.latencies = m.count+1, now, nil
	}
}

func (m *meter) rounds(ctx context.Context) ([]Round, error) {
	var rounds []Round
	var used, usedByDatabase time.Duration
	for len(rounds) <= m.plan.Rounds {
		var p period
		select {
		case p = <-m.closed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		cpu, err := CPU(append(slices.Clip(m.plan.Engines), m.plan.Database)...)
		if err != nil {
			return nil, err
		}
		database, err := CPU(m.plan.Database)
		if err != nil {
			return nil, err
		}
		slices.Sort(p.latencies)
		n := len(p.latencies)
		rounds = append(rounds, Round{
			Instances: n, Elapsed: p.elapsed, CPU: cpu - used, DatabaseCPU: database - usedByDatabase,
			P50: p.latencies[(n-1)/2], P99: p.latencies[(99*n-1)/100], Storage: Size(m.plan.Storage),
		})
		used, usedByDatabase = cpu, database
	}
	return rounds[1:], nil
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
