package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/potok/potok/internal/engine/store"
)

// maxContacts bounds what is remembered between two calls of [Runner.Contacts].
const maxContacts = 10_000

// Contact is a worker's asking for the jobs of a type, in one tenant or in all.
type Contact struct {
	Type, Tenant, Worker string
	AllTenants           bool
}

// noteContact needs the dispatcher's mutex.
func (d *dispatcher) noteContact(t *subscriber) {
	if t.feed.unlisted || len(d.asked) >= maxContacts {
		return
	}
	if d.asked == nil {
		d.asked = map[Contact]bool{}
	}
	if len(t.Tenants) == 0 {
		d.asked[Contact{Type: t.Type, Worker: t.feed.worker, AllTenants: true}] = true
	}
	for _, tenant := range t.Tenants {
		d.asked[Contact{Type: t.Type, Tenant: tenant, Worker: t.feed.worker}] = true
	}
}

// Contacts returns what workers wait for on this node, and what they have asked for since the last call.
func (r *Runner) Contacts() []Contact {
	d := &r.dispatch
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, q := range d.queues {
		for _, t := range q.subscribers {
			d.noteContact(t)
		}
	}
	defer clear(d.asked)
	return slices.Collect(maps.Keys(d.asked))
}

// JobLoads counts the open jobs of every type and tenant.
func (r *Runner) JobLoads(ctx context.Context) ([]store.JobLoad, error) {
	loads, err := r.store.JobLoads(ctx)
	return loads, r.store.Classify(err)
}
