package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// slowAfter is how long others wait for a tree, or for a batch of background work, before they go round it.
	slowAfter = 100 * time.Millisecond
	// maxInFlight is the number of slow items at which one kind of background work takes no more.
	maxInFlight = 4 * batchSize
	// maxHeavy is the number of continuations and large work items that a node works on at once.
	maxHeavy = 4
)

// inFlight holds the items of one kind of background work that have not finished.
// Nil stands for a caller who waits for all.
type inFlight[K comparable] struct {
	mu    sync.Mutex
	items map[K]bool
}

func (u *inFlight[K]) list() []K {
	if u == nil {
		return nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Collect(maps.Keys(u.items))
}

// add reports whether the item was not under way already.
func (u *inFlight[K]) add(item K) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.items == nil {
		u.items = map[K]bool{}
	}
	had := u.items[item]
	u.items[item] = true
	return !had
}

func (u *inFlight[K]) remove(item K) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.items, item)
}

// run calls fn for all items at once. It waits only briefly, so that a slow one
// does not hold up the next batch. It returns an error of those that finished by then.
func (u *inFlight[K]) run(r *Runner, what string, items []K, fn func(K) error) (first error) {
	if u == nil {
		return inParallel(r, items, fn)
	}
	outcomes, left := make(chan error), make(chan struct{})
	defer close(left)
	started := 0
	for _, item := range items {
		if added := u.add(item); !added {
			continue
		}
		started++
		r.running.Go(func() {
			err := fn(item)
			u.remove(item)
			select {
			case outcomes <- err:
			case <-left:
				r.warn(what, err)
			}
		})
	}
	for timeout := time.After(slowAfter); started > 0; started-- {
		select {
		case err := <-outcomes:
			first = cmp.Or(first, err)
		case <-timeout:
			return first
		}
	}
	return first
}

// limitHeavy calls fn once few others do work that takes much memory or time.
func (r *Runner) limitHeavy(ctx context.Context, fn func() error) error {
	release, err := r.holdHeavy(ctx)
	if err != nil {
		return err
	}
	defer release()
	return fn()
}

func (r *Runner) holdHeavy(ctx context.Context) (release func(), err error) {
	select {
	case r.heavy <- struct{}{}:
		return sync.OnceFunc(func() { <-r.heavy }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
