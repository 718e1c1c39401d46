// Package live tells the listeners on every node what has just changed.
//
// A change is a hint to read again, not a record: changes are merged, and none
// is stored. The cost is therefore bounded, however busy the engine is.
package live

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/db"
)

const (
	// interval is the least time between two batches of one node.
	interval = 100 * time.Millisecond
	// maxPerGroup is the number of changes to one topic and tenant that a batch
	// lists. More become one change without a key.
	maxPerGroup = 50
	// backlog is the number of batches that a listener may fall behind.
	backlog = 256
)

// Change says that a record is new or different.
type Change struct {
	Topic  string `json:"t"`
	Tenant string `json:"n,omitempty"`
	// Key is 0 if any record of the topic and tenant may have changed.
	Key        int64  `json:"k,omitempty"`
	Instance   int64  `json:"i,omitempty"`
	Definition int64  `json:"d,omitempty"`
	State      string `json:"s,omitempty"`
	// Owner is a user who may see the record without a right to all of them.
	Owner string `json:"o,omitempty"`
}

// Vague returns the change without what names the record.
func (c Change) Vague() Change { return Change{Topic: c.Topic, Tenant: c.Tenant} }

// Hub is safe for concurrent use.
type Hub struct {
	notifier *db.Notifier[Change]

	mu        sync.Mutex
	pending   map[Change][]Change // by Vague
	listeners map[chan []Change]bool
}

// New returns a hub that passes changes on while [Hub.Run] runs.
func New(d *db.DB) *Hub {
	return &Hub{
		notifier:  db.NewNotifier[Change](d, "live", interval),
		pending:   map[Change][]Change{},
		listeners: map[chan []Change]bool{},
	}
}

// Publish notes a change that has been committed. It does not wait.
func (h *Hub) Publish(c Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	vague := c.Vague()
	group := h.pending[vague]
	switch i := slices.IndexFunc(group, func(old Change) bool { return old.Key == c.Key || old.Key == 0 }); {
	case i >= 0 && group[i].Key != 0:
		old := group[i]
		c.Definition, c.State, c.Owner = cmp.Or(c.Definition, old.Definition), cmp.Or(c.State, old.State),
			cmp.Or(c.Owner, old.Owner)
		group[i] = c
	case i >= 0:
	case c.Key == 0 || len(group) == maxPerGroup:
		h.pending[vague] = []Change{vague}
	default:
		h.pending[vague] = append(group, c)
	}
	h.notifier.Wake()
}

// Listen returns the batches from now on, which must not be changed. The
// channel is closed if the listener has missed any.
func (h *Hub) Listen() (batches <-chan []Change, stop func()) {
	listener := make(chan []Change, backlog)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listeners[listener] = true
	return listener, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.listeners, listener)
	}
}

// Run works until ctx ends.
func (h *Hub) Run(ctx context.Context) {
	h.notifier.Run(ctx, h.flush, func() { h.deliver(nil) }, h.deliver)
}

// flush gives the pending changes to this node's listeners, and returns them for the other nodes.
func (h *Hub) flush() (batch []Change) {
	h.mu.Lock()
	for _, group := range h.pending {
		batch = append(batch, group...)
	}
	clear(h.pending)
	h.mu.Unlock()
	if len(batch) > 0 {
		h.deliver(batch)
	}
	return batch
}

// deliver drops every listener if batch is nil.
func (h *Hub) deliver(batch []Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for listener := range h.listeners {
		if batch != nil && len(listener) < backlog {
			listener <- batch
			continue
		}
		close(listener)
		delete(h.listeners, listener)
	}
}
