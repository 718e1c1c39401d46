package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/potok/potok/internal/core"
)

const (
	// pollInterval is how often a node looks for work of which it has not been told.
	pollInterval, maxPollInterval = time.Second, 20 * time.Second
	// batchSize is the number of things that background work takes at a time.
	batchSize = 128
	// retryPause, in ms, is the wait for work that is due but is somebody else's just now.
	retryPause = 20
)

// An alarm runs one kind of background work whenever some is due.
type alarm struct {
	name string
	// pass does some of what is due, and returns when more is, or 0.
	pass func(context.Context, core.Time) (core.Time, error)
	at   atomic.Int64
	wake chan struct{}
}

// set makes the next pass come no later than t, unless that is 0.
func (a *alarm) set(t core.Time) {
	for at := a.at.Load(); t != 0 && int64(t) < at; at = a.at.Load() {
		if a.at.CompareAndSwap(at, int64(t)) {
			signal(a.wake)
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

type alarms struct {
	workItems, timers, starts, jobs, awaits, expiry alarm
	// firing holds the tenants whose timers are being fired, and trees the *underWay roots of each tenant.
	firing, trees sync.Map
	doing         underWay[string] // work items
	starting      underWay[int64]  // start timers
	// queued is when a host's transaction last queued a work item, on the wall clock.
	queued atomic.Pointer[time.Time]
}

func (as *alarms) all() []*alarm {
	return []*alarm{&as.workItems, &as.timers, &as.starts, &as.jobs, &as.awaits, &as.expiry}
}

func (as *alarms) init(r *Runner) {
	as.workItems.name, as.workItems.pass = "chores", func(ctx context.Context, now core.Time) (core.Time, error) {
		return r.doWorkItems(ctx, now, &as.doing)
	}
	as.timers.name, as.timers.pass = "timers", r.dispatchTimers
	as.starts.name, as.starts.pass = "start timers", func(ctx context.Context, now core.Time) (core.Time, error) {
		return r.fireStartTimers(ctx, now, &as.starting)
	}
	as.jobs.name, as.jobs.pass = "leases", r.releaseJobs
	as.awaits.name, as.awaits.pass = "results", r.pollAwaited
	as.expiry.name, as.expiry.pass = "expiry", r.expire
	for _, a := range as.all() {
		a.wake = make(chan struct{}, 1)
	}
}

// expectWorkItem has the node look out for a work item whose commit it will not hear of.
func (as *alarms) expectWorkItem(now time.Time) {
	as.queued.Store(&now)
	as.workItems.set(1)
}

// nextLook is soon after such a work item was queued, and ever less so.
func (as *alarms) nextLook(now core.Time) core.Time {
	queued := as.queued.Load()
	if queued == nil {
		return 0
	}
	return now + core.Time(max(time.Since(*queued).Milliseconds()/4, 2))
}

// pace keeps looks that find nothing to a small share of the time. They are slow
// while an old snapshot on PostgreSQL keeps deleted rows in their way.
type pace struct{ last, before time.Duration }

func (p *pace) note(took time.Duration, inVain bool) {
	if p.last, p.before = 0, p.last; inVain {
		p.last = took
	}
}

// interval goes by the quicker of two looks, as one may have been held up.
func (p *pace) interval() time.Duration {
	return min(max(20*min(p.last, p.before), pollInterval), maxPollInterval)
}

func (r *Runner) startAlarms() {
	for _, a := range r.alarms.all() {
		r.running.Go(func() { r.ring(a) })
	}
}

func (r *Runner) ring(a *alarm) {
	timer := time.NewTimer(pollInterval)
	defer timer.Stop()
	var pace pace
	for failing := false; r.life.Err() == nil; {
		now, polled, interval := core.At(r.Now()), time.Now(), pace.interval()
		a.at.Store(int64(now) + interval.Milliseconds())
		next, err := a.pass(r.life, now)
		if pace.note(time.Since(polled), err == nil && (next == 0 || next > now)); pace.interval() == pollInterval {
			interval = pollInterval
		}
		if err == nil {
			a.set(next)
		} else if !failing {
			r.warn(a.name, err)
		}
		failing = err != nil
		for waiting := true; waiting; {
			// The wall clock bounds the wait, in case the engine's stands or goes back.
			wait := min(core.Time(a.at.Load()).Time().Sub(r.Now()), interval-time.Since(polled))
			if failing {
				wait = max(wait, pollInterval/4-time.Since(polled))
			}
			if wait <= 0 {
				break
			}
			timer.Reset(wait)
			select {
			case <-a.wake:
			case <-timer.C:
				waiting = false
			case <-r.life.Done():
				return
			}
		}
	}
}

// Settle does all that is due by the engine's clock, and all that follows from
// that: timers, signals, buffered messages, and the ends of leases and pauses.
// It does not wait for workers.
func (r *Runner) Settle(ctx context.Context) error {
	as := &r.alarms
	passes := []func(context.Context, core.Time) (core.Time, error){
		func(ctx context.Context, now core.Time) (core.Time, error) { return r.doWorkItems(ctx, now, nil) },
		r.fireTimers,
		func(ctx context.Context, now core.Time) (core.Time, error) { return r.fireStartTimers(ctx, now, nil) },
		as.jobs.pass, as.awaits.pass, as.expiry.pass,
	}
	for busy := true; busy; {
		busy = false
		for _, pass := range passes {
			now := core.At(r.Now())
			next, err := pass(ctx, now)
			if err != nil {
				return r.store.Classify(err)
			}
			busy = busy || next != 0 && next <= now
		}
	}
	return nil
}

// Next returns when something next falls due by itself: a timer, or the end of
// a lease or a pause. It is the zero time if nothing will.
func (r *Runner) Next(ctx context.Context) (time.Time, error) {
	timers, err1 := r.store.NextTimers(ctx, r.opts.NoTimers)
	starts, err2 := r.store.NextStartTimers(ctx, 1)
	next, err3 := r.store.NextJob(ctx)
	for _, t := range timers {
		next = earliest(next, t.Wake)
	}
	if len(starts) > 0 && !r.opts.NoTimers {
		next = earliest(next, starts[0].Due)
	}
	return next.Time(), r.store.Classify(errors.Join(err1, err2, err3))
}

// earliest is min for times, of which 0 is none.
func earliest(a, b core.Time) core.Time {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// inParallel calls fn for all items at once, so that their steps share commits.
// It returns one of the errors. Without background work it takes them in order,
// so that a test's run can be repeated.
func inParallel[T any](r *Runner, items []T, fn func(T) error) error {
	if r.opts.NoBackground {
		var first error
		for _, item := range items {
			first = cmp.Or(first, fn(item))
		}
		return first
	}
	var g errgroup.Group
	for _, item := range items {
		g.Go(func() error { return fn(item) })
	}
	return g.Wait()
}
