package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/schedule"
)

// dueTenants returns the tenants with a timer that is due, and when the first of the others is.
func (r *Runner) dueTenants(ctx context.Context, now core.Time) (due []string, next core.Time, err error) {
	firsts, err := r.store.NextTimers(ctx, r.opts.NoTimers)
	for _, first := range firsts {
		if first.Wake <= now {
			due = append(due, first.Tenant)
		} else {
			next = earliest(next, first.Wake)
		}
	}
	return due, next, err
}

// dispatchTimers gives each tenant's timers a goroutine of their own, so that
// one tenant's slow or endless steps do not delay another's.
func (r *Runner) dispatchTimers(ctx context.Context, now core.Time) (core.Time, error) {
	due, next, err := r.dueTenants(ctx, now)
	for _, tenant := range due {
		if _, busy := r.alarms.firing.LoadOrStore(tenant, true); busy {
			continue
		}
		r.running.Go(func() {
			trees, _ := r.alarms.trees.LoadOrStore(tenant, &underWay[int64]{})
			n, err := r.fireBatch(ctx, tenant, now, trees.(*underWay[int64]))
			r.warn("timers", err)
			r.alarms.firing.Delete(tenant)
			if n == 0 && err == nil {
				r.alarms.timers.set(core.At(r.Now()) + retryPause)
			} else if err == nil {
				r.alarms.timers.set(now)
			}
		})
	}
	return next, err
}

// fireTimers is dispatchTimers for a caller who waits.
func (r *Runner) fireTimers(ctx context.Context, now core.Time) (core.Time, error) {
	due, next, err := r.dueTenants(ctx, now)
	if len(due) == 0 {
		return next, err
	}
	return now, inParallel(r, due, func(tenant string) error {
		_, err := r.fireBatch(ctx, tenant, now, nil)
		return err
	})
}

// fireBatch fires timers of the trees that are not busy with earlier ones, and returns how many it took.
func (r *Runner) fireBatch(ctx context.Context, tenant string, now core.Time, trees *underWay[int64]) (int, error) {
	held, busy := now+core.Time(holdTime.Milliseconds()), trees.list()
	if len(busy) >= maxUnderWay {
		return 0, nil
	}
	timers, err := r.store.DueTimers(ctx, store.Alarm{
		Tenant: tenant, Continuations: r.opts.NoTimers, Except: busy, Now: now, Held: held, Limit: batchSize,
	})
	if err != nil {
		return 0, err
	}
	byRoot := map[int64][]store.DueTimer{}
	for _, t := range timers {
		byRoot[t.Root] = append(byRoot[t.Root], t)
	}
	return len(timers), trees.run(r, "timers", slices.Sorted(maps.Keys(byRoot)), func(root int64) error {
		err := r.fireAll(ctx, byRoot[root])
		if errors.Is(err, fault.ErrUnavailable) || errors.Is(err, fault.ErrClosed) || ctx.Err() != nil {
			return err
		}
		if err != nil { // one tree that cannot move must not keep the others waiting
			r.warn("timers", err)
			for _, t := range byRoot[root] {
				if err := r.store.PostponeTimer(ctx, t.Key, now, held); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// fireAll fires timers of one tree. Other callers get their turn between its commits.
func (r *Runner) fireAll(ctx context.Context, timers []store.DueTimer) (err error) {
	var rest []store.DueTimer
	commit := func() error {
		return r.do(ctx, access.System, func(w *work) (err error) {
			rest, err = w.fire(timers)
			return err
		})
	}
	for ; len(timers) > 0 && err == nil; timers = rest {
		if slices.ContainsFunc(timers, func(t store.DueTimer) bool { return t.Kind == core.Continuation }) {
			err = r.heavily(ctx, commit)
		} else {
			err = commit()
		}
	}
	return err
}

// fire fires those of a tree's timers that are still due, until the commit is full.
func (w *work) fire(timers []store.DueTimer) (rest []store.DueTimer, err error) {
	s, err := w.openRoot(timers[0].Root, nil)
	if s == nil {
		return nil, err
	}
	for i, due := range timers {
		if w.meter.full() {
			return timers[i:], nil
		}
		t, err := s.tree.Timer(due.Key)
		if errors.Is(err, fault.ErrNotFound) || err == nil && (store.Wake(&t) == 0 || t.Due > core.At(w.now)) {
			continue
		}
		if err == nil {
			_, err = w.step(s, core.Fire{Key: due.Key})
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// startAttempts is how often a start timer's step is tried before that firing is given up.
const startAttempts = 3

func (r *Runner) fireStartTimers(ctx context.Context, now core.Time, starting *underWay[int64]) (core.Time, error) {
	if r.opts.NoTimers {
		return 0, nil
	}
	busy := starting.list()
	triggers, err := r.store.NextStartTimers(ctx, min(batchSize+len(busy), maxUnderWay))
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
	return now, starting.run(r, "start timers", due, func(key int64) error {
		_, err := r.fireStart(ctx, access.System, key, true)
		return err
	})
}

// FireStart fires the timer start event with that trigger key now, due or not.
// A step that fails costs an attempt, and is the error.
func (r *Runner) FireStart(ctx context.Context, actor access.Actor, trigger int64) error {
	failure, err := r.fireStart(ctx, actor, trigger, false)
	return errors.Join(failure, err)
}

func (r *Runner) fireStart(ctx context.Context, actor access.Actor, key int64, ifDue bool) (failure, err error) {
	err = r.do(ctx, actor, func(w *work) error {
		failure = nil
		read, err := r.store.Trigger(ctx, key)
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
		if _, _, err = w.begin(core.Start{Definition: def, Event: read.Element}, 0); refusedByModel(err) {
			failure, err = err, nil
		}
		w.change.AdvanceTrigger(*read, w.afterFiring(*read, failure))
		return err
	})
	if failure != nil && ifDue {
		r.opts.Logger.Error("a timer failed to start its process", "trigger", key, "error", failure)
	}
	return failure, err
}

func (w *work) afterFiring(t store.Trigger, failure error) store.Trigger {
	if t.Error = ""; failure != nil {
		if t.Failures, t.Error = t.Failures+1, failure.Error(); t.Failures < startAttempts {
			t.Due = core.At(w.now.Add(time.Duration(t.Failures) * time.Second))
			return t
		}
	}
	last := t.Due
	t.Fired, t.Failures, t.Due = t.Fired+1, 0, 0
	if plan, err := schedule.Parse(schedule.Cycle, t.Name, w.now.Location()); err == nil && t.TimerKind == graph.TimeCycle {
		if due, ok := plan.Next(t.Fired, last.Time(), w.now); ok {
			t.Due = core.At(due)
		}
	}
	return t
}
