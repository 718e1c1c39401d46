package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/schedule"
)

// timerQueue fires the timers of instances and of start events.
type timerQueue struct {
	*Runner
	due, starts poller
	// firing holds the tenants whose timers are being fired, and busyTrees the *inFlight roots of each tenant.
	firing, busyTrees sync.Map
	starting          inFlight[int64]
}

func (q *timerQueue) init(r *Runner) {
	q.Runner = r
	q.due.init("timers", q.fireInBackground)
	q.starts.init("start timers", func(ctx context.Context, now core.Time) (core.Time, error) {
		return q.fireStarts(ctx, now, &q.starting)
	})
}

// dueTenants returns the tenants with a timer that is due, and when the first of the others is.
func (q *timerQueue) dueTenants(ctx context.Context, now core.Time) (due []string, next core.Time, err error) {
	firsts, err := q.store.NextTimers(ctx, q.opts.NoTimers)
	for _, first := range firsts {
		if first.Wake <= now {
			due = append(due, first.Tenant)
		} else {
			next = earliest(next, first.Wake)
		}
	}
	return due, next, err
}

// fireInBackground gives each tenant's timers a goroutine of their own, so that
// one tenant's slow or endless steps do not delay another's.
func (q *timerQueue) fireInBackground(ctx context.Context, now core.Time) (core.Time, error) {
	due, next, err := q.dueTenants(ctx, now)
	for _, tenant := range due {
		if _, busy := q.firing.LoadOrStore(tenant, true); busy {
			continue
		}
		q.running.Go(func() {
			trees, _ := q.busyTrees.LoadOrStore(tenant, &inFlight[int64]{})
			n, err := q.fireBatch(ctx, tenant, now, trees.(*inFlight[int64]))
			q.warn("timers", err)
			q.firing.Delete(tenant)
			if n == 0 && err == nil {
				q.due.set(core.At(q.Now()) + retryPause)
			} else if err == nil {
				q.due.set(now)
			}
		})
	}
	return next, err
}

// fireDue is fireInBackground for a caller who waits.
func (q *timerQueue) fireDue(ctx context.Context, now core.Time) (core.Time, error) {
	due, next, err := q.dueTenants(ctx, now)
	if len(due) == 0 {
		return next, err
	}
	return now, inParallel(q.Runner, due, func(tenant string) error {
		_, err := q.fireBatch(ctx, tenant, now, nil)
		return err
	})
}

// fireBatch fires timers of the trees that are not busy with earlier ones, and returns how many it took.
func (q *timerQueue) fireBatch(ctx context.Context, tenant string, now core.Time, trees *inFlight[int64]) (int, error) {
	held, busy := now+core.Time(holdTime.Milliseconds()), trees.list()
	if len(busy) >= maxInFlight {
		return 0, nil
	}
	timers, err := q.store.DueTimers(ctx, store.TimerQuery{
		Tenant: tenant, Continuations: q.opts.NoTimers, Except: busy, Now: now, Held: held, Limit: batchSize,
	})
	if err != nil {
		return 0, err
	}
	byRoot := map[int64][]store.DueTimer{}
	for _, t := range timers {
		byRoot[t.Root] = append(byRoot[t.Root], t)
	}
	return len(timers), trees.run(q.Runner, "timers", slices.Sorted(maps.Keys(byRoot)), func(root int64) error {
		err := q.fireAll(ctx, byRoot[root])
		if errors.Is(err, fault.ErrUnavailable) || errors.Is(err, fault.ErrClosed) || ctx.Err() != nil {
			return err
		}
		if err != nil { // one tree that cannot move must not keep the others waiting
			q.warn("timers", err)
			for _, t := range byRoot[root] {
				if err := q.store.PostponeTimer(ctx, t.Key, now, held); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// fireAll fires timers of one tree. Other callers get their turn between its commits.
func (q *timerQueue) fireAll(ctx context.Context, timers []store.DueTimer) (err error) {
	for len(timers) > 0 && err == nil {
		timers, err = q.fireSome(ctx, timers)
	}
	return err
}

// fireSome makes one commit, and returns the timers that did not fit in it.
func (q *timerQueue) fireSome(ctx context.Context, timers []store.DueTimer) (rest []store.DueTimer, err error) {
	release := func() {}
	if slices.ContainsFunc(timers, func(t store.DueTimer) bool { return t.Kind == core.Continuation }) {
		if release, err = q.holdHeavy(ctx); err != nil {
			return nil, err
		}
		defer release()
	}
	guarded, stop := q.guardTimers(ctx, timers[0].Root, release)
	defer stop()
	var stalled []int64
	err = q.do(guarded, access.System, func(w *work) (err error) {
		w.java.repeatable = true
		rest, err = w.fire(timers)
		stalled = w.java.stalled
		return err
	})
	return rest, errors.Join(err, q.postponeStalled(ctx, stalled))
}

// fire fires those of a tree's timers that are still due, until the commit is full.
func (w *work) fire(timers []store.DueTimer) (rest []store.DueTimer, err error) {
	s, err := w.openRoot(timers[0].Root, nil)
	if s == nil {
		return nil, err
	}
	for i, due := range timers {
		if w.meter.full() || w.java.ran || len(w.java.stalled) > 0 {
			return timers[i:], nil
		}
		t, err := s.tree.Timer(due.Key)
		if errors.Is(err, fault.ErrNotFound) || err == nil && (store.Wake(&t) == 0 || t.Due > core.At(w.now)) {
			continue
		}
		if err == nil {
			_, err = w.step(s, core.Fire{Key: due.Key})
		}
		if errors.Is(err, fault.ErrNoApplication) && w.java.spoiled == nil {
			err = w.stall(s, t, err)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// startAttempts is how often a start timer's step is tried before its instance is made with an incident.
const startAttempts = 3

func (q *timerQueue) fireStarts(ctx context.Context, now core.Time, starting *inFlight[int64]) (core.Time, error) {
	if q.opts.NoTimers {
		return 0, nil
	}
	busy := starting.list()
	triggers, err := q.store.NextStartTimers(ctx, min(batchSize+len(busy), maxInFlight))
	if len(triggers) == 0 {
		return 0, err
	}
	if triggers[0].Due > now {
		return triggers[0].Due, nil
	}
	var due []int64
	for _, t := range triggers {
		if t.Due <= now && !slices.Contains(busy, t.Key) {
			due = append(due, t.Key)
		}
	}
	if len(due) == 0 {
		return now + retryPause, nil
	}
	return now, starting.run(q.Runner, "start timers", due, func(key int64) error {
		_, err := q.fireStart(ctx, access.System, key, true)
		return err
	})
}

// FireStart fires the timer start event with that trigger key now, due or not.
// A step that fails costs an attempt, and is the error.
func (r *Runner) FireStart(ctx context.Context, actor access.Actor, trigger int64) error {
	failure, err := r.timers.fireStart(ctx, actor, trigger, false)
	return errors.Join(failure, err)
}

func (q *timerQueue) fireStart(ctx context.Context, actor access.Actor, key int64, ifDue bool) (failure, err error) {
	err = q.do(ctx, actor, func(w *work) error {
		failure, w.java.deferred = nil, ifDue
		read, err := q.store.Trigger(ctx, key)
		switch {
		case err != nil || ifDue && (read == nil || read.Due == 0 || read.Due > core.At(w.now)):
			return err
		case read == nil || read.Due == 0 || !actor.Member(read.Tenant):
			return notFound("no start timer has the key %d", key)
		}
		if err := actor.Allow(read.Tenant, access.Operate); err != nil {
			return err
		}
		def, err := w.triggered(*read)
		if def == nil {
			if err == nil && !ifDue {
				err = fault.New(fault.ErrSuspended, "process %q is suspended", read.Process)
			}
			return err
		}
		isLast := ifDue && read.Failures+1 >= startAttempts
		_, _, err = w.begin(core.Start{Definition: def, Event: read.Element, Postponed: isLast}, 0)
		if refusedByModel(err) {
			failure, err = err, nil
		}
		next := w.afterFiring(*read, failure)
		if failure != nil && !ifDue { // an attempt by hand neither moves the firing nor gives it up
			next = *read
			next.Failures, next.Error = read.Failures+1, failure.Error()
		}
		w.change.AdvanceTrigger(*read, next)
		return err
	})
	if failure != nil && ifDue {
		q.opts.Logger.Error("a timer failed to start its process", "trigger", key, "error", failure)
	}
	return failure, err
}

func (w *work) afterFiring(t store.Trigger, failure error) store.Trigger {
	t.Error = ""
	if failure != nil {
		t.Failures, t.Error = t.Failures+1, failure.Error()
		if t.Failures < startAttempts {
			t.Due = core.At(w.now.Add(time.Duration(t.Failures) * time.Second))
			return t
		}
	}
	last := t.Due
	t.Fired, t.Failures, t.Due = t.Fired+1, 0, 0
	if plan, err := schedule.Parse(schedule.Cycle, t.Name, w.now.Location()); err == nil &&
		t.TimerKind == graph.TimeCycle {
		if due, ok := plan.Next(t.Fired, last.Time(), w.now); ok {
			t.Due = core.At(due)
		}
	}
	return t
}
