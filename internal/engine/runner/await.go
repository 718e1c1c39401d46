package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// Instance returns a running or ended instance, to one who may read instances or who started it.
func (r *Runner) Instance(ctx context.Context, actor access.Actor, key int64) (core.Instance, error) {
	in, err := r.store.Instance(ctx, key)
	if in == nil && err == nil {
		if err = r.workItems.runNow(ctx, startWorkItemID(key)); err == nil {
			in, err = r.store.Instance(ctx, key)
		}
	}
	var hidden bool
	if in != nil && err == nil {
		hidden, err = r.hides(ctx, actor, in.Tenant, in.Root)
	}
	if err != nil {
		return core.Instance{}, r.store.Classify(err)
	}
	if in == nil || hidden || !actor.Member(in.Tenant) {
		return core.Instance{}, notFound("no process instance has the key %d", key)
	}
	if err := mayRead(actor, in); err != nil {
		return core.Instance{}, err
	}
	return *in, nil
}

func mayRead(actor access.Actor, in *core.Instance) error {
	if in.StartedBy == actor.Name && actor.Name != "" && actor.Can(in.Tenant, access.ReadOwn) {
		return nil
	}
	return actor.Allow(in.Tenant, access.ReadInstances)
}

// Ended is an instance that has ended, in whatever way, with its variables.
type Ended struct {
	core.Instance
	Variables value.Vars
}

// Await waits until an instance has ended, on any node, or until ctx does.
func (r *Runner) Await(ctx context.Context, actor access.Actor, key int64) (Ended, error) {
	outcome := r.awaited.add(key)
	defer r.awaited.remove(key, outcome)
	r.awaited.others.set(core.At(r.Now().Add(r.awaitPause(0))))
	// While a root is cached, this node has not ended it, and the poll sees to the others.
	look := !actor.Admin || !r.trees.holds(key)
	for ; ; look = true {
		if look {
			in, err := r.Instance(ctx, actor, key)
			if err != nil {
				return Ended{}, err
			}
			if in.Ended != 0 {
				vars, err := r.store.Variables(ctx, key)
				return Ended{in, vars}, r.store.Classify(err)
			}
		}
		select {
		case end := <-outcome:
			if end != nil {
				return Ended{end.Instance, maps.Clone(end.Variables)}, nil
			}
		case <-ctx.Done():
			return Ended{}, ctx.Err()
		case <-r.life.Done():
			return Ended{}, fault.ErrClosed
		}
	}
}

// awaited holds the callers of Await. They are sent the outcome, or nil if they are to look it up.
type awaited struct {
	// others looks for instances that other nodes have ended.
	others poller

	mu      sync.Mutex
	waiting map[int64][]chan *Ended
	latest  time.Time
}

func (a *awaited) add(key int64) chan *Ended {
	outcome := make(chan *Ended, 1)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting == nil {
		a.waiting = map[int64][]chan *Ended{}
	}
	a.waiting[key], a.latest = append(a.waiting[key], outcome), time.Now()
	return outcome
}

func (a *awaited) remove(key int64, outcome chan *Ended) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting[key] = slices.DeleteFunc(a.waiting[key], func(c chan *Ended) bool { return c == outcome })
	if len(a.waiting[key]) == 0 {
		delete(a.waiting, key)
	}
}

func (a *awaited) tell(key int64, end *Ended) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, outcome := range a.waiting[key] {
		select {
		case outcome <- end:
		default:
		}
	}
}

func (a *awaited) ended(res *core.Result) {
	for i := range res.Instances {
		if in := &res.Instances[i].Record; in.Ended != 0 && in.Key == res.Root {
			a.tell(in.Key, &Ended{*in, res.Output})
		} else if in.Ended != 0 {
			a.tell(in.Key, nil)
		}
	}
}

// awaitPause is the time between looks for instances that other nodes have
// ended. It grows with the time that the newest caller has waited.
func (r *Runner) awaitPause(waited time.Duration) time.Duration {
	if !r.dispatch.relay.peers.Load() {
		return pollInterval
	}
	return min(max(waited/10, 20*time.Millisecond), pollInterval)
}

func (r *Runner) pollAwaited(ctx context.Context, now core.Time) (core.Time, error) {
	a := &r.awaited
	a.mu.Lock()
	keys, waited := slices.Collect(maps.Keys(a.waiting)), time.Since(a.latest)
	a.mu.Unlock()
	if len(keys) == 0 {
		return 0, nil
	}
	running, err := r.store.Running(ctx, keys)
	if err != nil {
		return 0, err
	}
	slices.Sort(running)
	for _, key := range keys {
		if _, ok := slices.BinarySearch(running, key); !ok {
			a.tell(key, nil)
		}
	}
	return now + core.Time(r.awaitPause(waited).Milliseconds()), nil
}
