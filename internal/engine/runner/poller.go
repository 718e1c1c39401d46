package runner

import (
	"cmp"
	"context"
	"errors"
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

// A poller runs one kind of background work whenever some is due.
type poller struct {
	name string
	// pass does some of what is due, and returns when more is, or 0.
	pass func(context.Context, core.Time) (core.Time, error)
	at   atomic.Int64
	wake chan struct{}
}

func (p *poller) init(name string, pass func(context.Context, core.Time) (core.Time, error)) {
	p.name, p.pass, p.wake = name, pass, make(chan struct{}, 1)
}

// set makes the next pass come no later than t, unless that is 0.
func (p *poller) set(t core.Time) {
	for at := p.at.Load(); t != 0 && int64(t) < at; at = p.at.Load() {
		if moved := p.at.CompareAndSwap(at, int64(t)); moved {
			signal(p.wake)
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// backoff keeps polls that find nothing to a small share of the time. They are slow
// while an old snapshot on PostgreSQL keeps deleted rows in their way.
type backoff struct{ last, before time.Duration }

func (p *backoff) note(took time.Duration, idle bool) {
	p.last, p.before = 0, p.last
	if idle {
		p.last = took
	}
}

// interval goes by the quicker of two polls, as one may have been held up.
func (p *backoff) interval() time.Duration {
	return min(max(20*min(p.last, p.before), pollInterval), maxPollInterval)
}

func (r *Runner) startPollers() {
	for _, p := range []*poller{
		&r.workItems.due, &r.timers.due, &r.timers.starts, &r.dispatch.leases, &r.awaited.others, &r.expiry,
	} {
		r.running.Go(func() { r.poll(p) })
	}
}

func (r *Runner) poll(p *poller) {
	timer := time.NewTimer(pollInterval)
	defer timer.Stop()
	var backoff backoff
	for failing := false; r.life.Err() == nil; {
		now, polled, interval := core.At(r.Now()), time.Now(), backoff.interval()
		p.at.Store(int64(now) + interval.Milliseconds())
		next, err := p.pass(r.life, now)
		backoff.note(time.Since(polled), err == nil && (next == 0 || next > now))
		if backoff.interval() == pollInterval {
			interval = pollInterval
		}
		if err == nil {
			p.set(next)
		} else if !failing {
			r.warn(p.name, err)
		}
		failing = err != nil
		for waiting := true; waiting; {
			// The wall clock bounds the wait, in case the engine's stands or goes back.
			wait := min(core.Time(p.at.Load()).Time().Sub(r.Now()), interval-time.Since(polled))
			if failing {
				wait = max(wait, pollInterval/4-time.Since(polled))
			}
			if wait <= 0 {
				break
			}
			timer.Reset(wait)
			select {
			case <-p.wake:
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
	passes := []func(context.Context, core.Time) (core.Time, error){
		func(ctx context.Context, now core.Time) (core.Time, error) { return r.workItems.doDue(ctx, now, nil) },
		r.timers.fireDue,
		func(ctx context.Context, now core.Time) (core.Time, error) { return r.timers.fireStarts(ctx, now, nil) },
		r.dispatch.leases.pass, r.awaited.others.pass, r.expiry.pass,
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
