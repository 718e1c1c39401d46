// Package live tells the listeners on every node what has just changed.
//
// A change is a hint to read again, not a record: changes are merged, and none
// is stored. The cost is therefore bounded, however busy the engine is.
package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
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

	channel    = "live"
	maxPayload = 7900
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
	db   *db.DB
	node string
	wake chan struct{}

	mu        sync.Mutex
	pending   map[Change][]Change // by Vague
	listeners map[chan []Change]bool
}

// New returns a hub that passes changes on while [Hub.Run] runs.
func New(d *db.DB) *Hub {
	return &Hub{db: d, node: rand.Text(), wake: make(chan struct{}, 1), pending: map[Change][]Change{}, listeners: map[chan []Change]bool{}}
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
		c.Definition, c.State, c.Owner = cmp.Or(c.Definition, old.Definition), cmp.Or(c.State, old.State), cmp.Or(c.Owner, old.Owner)
		group[i] = c
	case i >= 0:
	case c.Key == 0 || len(group) == maxPerGroup:
		h.pending[vague] = []Change{vague}
	default:
		h.pending[vague] = append(group, c)
	}
	select {
	case h.wake <- struct{}{}:
	default:
	}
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
	var listening sync.WaitGroup
	defer listening.Wait()
	listening.Go(func() { h.db.Listen(ctx, channel, h.receive) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.wake:
		}
		var batch []Change
		h.mu.Lock()
		for _, group := range h.pending {
			batch = append(batch, group...)
		}
		clear(h.pending)
		h.mu.Unlock()
		if len(batch) > 0 {
			h.deliver(batch)
			h.send(ctx, batch)
			time.Sleep(interval)
		}
	}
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

func (h *Hub) send(ctx context.Context, batch []Change) {
	data, _ := json.Marshal(batch) // it has only text and numbers
	if half := len(batch) / 2; len(data) > maxPayload && half > 0 {
		h.send(ctx, batch[:half])
		h.send(ctx, batch[half:])
		return
	}
	// This fails when the database is down, and then the other nodes know that they missed something.
	_ = h.db.Notify(ctx, channel, h.node+" "+string(data))
}

func (h *Hub) receive(payload string) {
	node, data, _ := strings.Cut(payload, " ")
	if node != h.node {
		var batch []Change
		_ = json.Unmarshal([]byte(data), &batch) // a new connection gives no batch
		h.deliver(batch)
	}
}
