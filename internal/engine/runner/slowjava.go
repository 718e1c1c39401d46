package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/potok/potok/internal/core"
)

// Java code may take any time, or never return. This file keeps that from holding up anything else.

const (
	// javaPatience is how long others wait for a tree whose step runs Java code. They then go on with a copy of their
	// own, as another node would, and whoever commits first wins.
	javaPatience = 3 * time.Second
	// stallPause is the time until a timer that found no application is tried again.
	stallPause = 3 * time.Second
)

// stuck reports whether the slot's holder has been in Java code for too long.
func (s *slot) stuck() bool {
	since := s.inJava.Load()
	return since != 0 && time.Since(time.Unix(0, since)) > javaPatience
}

// abandon gives up waiting for a slot that is stuck, and takes it out of the cache. It reports whether it did.
func (c *treeCache) abandon(s *slot) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slots[s.root] == s && s.stuck() {
		delete(c.slots, s.root)
	}
	if c.slots[s.root] == s {
		return false
	}
	s.users--
	return true
}

// guardTimers returns the context in which to fire timers of one tree. Once Java code runs, it calls onJava, keeps
// other nodes off the tree's timers, and ends if the tree changes, since the step can then not be committed.
func (r *Runner) guardTimers(ctx context.Context, root int64, onJava func()) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var guard sync.WaitGroup
	begin := sync.OnceFunc(func() {
		onJava()
		guard.Go(func() { cancel(r.holdTimers(ctx, root)) })
	})
	return context.WithValue(ctx, onJavaKey{}, begin), func() {
		cancel(nil)
		guard.Wait()
	}
}

// holdTimers returns when ctx ends, or the tree has.
func (r *Runner) holdTimers(ctx context.Context, root int64) error {
	for tick := time.NewTicker(holdTime / 4); ; {
		select {
		case <-ctx.Done():
			tick.Stop()
			return nil
		case <-tick.C:
		}
		head, err := r.store.Head(ctx, root)
		if err == nil && (head == nil || head.Data == nil) {
			return ErrOutdated
		}
		if now := r.Now(); r.db.Postgres && err == nil {
			r.warn("timers", r.store.HoldTimers(ctx, head.Tenant, root, core.At(now), core.At(now.Add(holdTime))))
		}
	}
}

// stall puts off a timer that waits for its application. It notes that, unless the timer has a failure to show.
func (w *work) stall(s *slot, t core.Timer, cause error) error {
	if t.Error == "" {
		w.opts.Logger.Warn("a job waits for its application", "job", t.Key, "instance", t.Instance, "reason", cause)
		if _, err := w.step(s, core.Stall{Key: t.Key, Reason: cause.Error()}); err != nil {
			return err
		}
	}
	w.java.stalled = append(w.java.stalled, t.Key)
	return nil
}

func (r *Runner) postponeStalled(ctx context.Context, keys []int64) (err error) {
	now := r.Now()
	for _, key := range keys {
		err = errors.Join(err, r.store.PostponeTimer(ctx, key, core.At(now), core.At(now.Add(stallPause))))
		r.timers.due.set(core.At(now.Add(stallPause)))
	}
	return err
}
