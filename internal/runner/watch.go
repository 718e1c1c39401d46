package runner

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/core"
)

// watchers are functions that are told of something.
type watchers[T any] struct {
	mu   sync.RWMutex
	list []*func(T)
}

func (ws *watchers[T]) add(fn func(T)) (stop func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.list = append(ws.list, &fn)
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		ws.list = slices.DeleteFunc(ws.list, func(f *func(T)) bool { return f == &fn })
	}
}

func (ws *watchers[T]) call(v T) {
	ws.mu.RLock()
	defer ws.mu.RUnlock()
	for _, fn := range ws.list {
		(*fn)(v)
	}
}

// Watch calls fn with each step that this node commits, those of one tree in
// order. The tree is still locked, so fn must be quick, and must not call the
// runner or change the result.
func (r *Runner) Watch(fn func(*core.Result)) (stop func()) { return r.watchers.add(fn) }

// Change says that a tree has changed.
type Change struct {
	Tenant string
	// Root is 0 if many of the tenant's have.
	Root int64
}

// Changes calls fn, up to twenty times a second for each node, with the trees
// that any node has changed. Nil means that changes may have been missed. fn
// must be quick. It is a hint for live views: nothing durable may depend on it.
func (r *Runner) Changes(fn func([]Change)) (stop func()) { return r.relay.watchers.add(fn) }

const (
	channel = "potok"
	// NOTIFY is costly, so notices are gathered: briefly for jobs, longer for changes.
	jobNoticePause    = 4 * time.Millisecond
	changeNoticePause = 50 * time.Millisecond
	maxNamedChanges   = 100
	maxNoticeBytes    = 7_900
)

// relay tells other nodes of jobs that are ready, and everyone of changes.
type relay struct {
	node                 uint64
	watchers             watchers[[]Change]
	newTypes, newChanges chan struct{}

	mu      sync.Mutex
	types   map[string]bool
	changes map[Change]bool
}

// A notice with neither field stands for anything.
type notice struct {
	Node    uint64   `json:"node"`
	Types   []string `json:"types,omitempty"`
	Changes []Change `json:"changes,omitempty"`
}

func (y *relay) init() {
	y.node, y.types, y.changes = rand.Uint64(), map[string]bool{}, map[Change]bool{}
	y.newTypes, y.newChanges = make(chan struct{}, 1), make(chan struct{}, 1)
}

func (y *relay) changed(c Change) {
	y.mu.Lock()
	defer y.mu.Unlock()
	if len(y.changes) >= maxNamedChanges {
		c.Root = 0
	}
	y.changes[c] = true
	signal(y.newChanges)
}

// jobsReady tells the workers of all nodes that a job of a type can be handed out.
func (r *Runner) jobsReady(jobType string) {
	r.dispatch.ready(jobType)
	if y := &r.relay; r.db.Postgres {
		y.mu.Lock()
		defer y.mu.Unlock()
		y.types[jobType] = true
		signal(y.newTypes)
	}
}

func (r *Runner) startRelay() {
	y := &r.relay
	r.running.Go(func() { r.db.Listen(r.life, channel, r.hear) })
	r.running.Go(func() {
		r.gather(y.newTypes, jobNoticePause, func() {
			if types := drain(&y.mu, y.types); len(types) > 0 {
				r.notify(notice{Types: types})
			}
		})
	})
	r.running.Go(func() {
		r.gather(y.newChanges, changeNoticePause, func() {
			if changes := drain(&y.mu, y.changes); len(changes) > 0 {
				y.watchers.call(changes)
				r.notify(notice{Changes: changes})
			}
		})
	})
}

func drain[K comparable](mu *sync.Mutex, set map[K]bool) []K {
	mu.Lock()
	defer mu.Unlock()
	defer clear(set)
	return slices.Collect(maps.Keys(set))
}

// gather calls flush when there is news, and then pauses.
func (r *Runner) gather(news chan struct{}, pause time.Duration, flush func()) {
	for {
		select {
		case <-news:
			flush()
		case <-r.life.Done():
			return
		}
		select {
		case <-time.After(pause):
		case <-r.life.Done():
		}
	}
}

func (r *Runner) notify(n notice) {
	if !r.db.Postgres {
		return
	}
	n.Node = r.relay.node
	payload, _ := json.Marshal(n) // text and numbers always encode
	if len(payload) > maxNoticeBytes {
		r.notify(notice{})
		return
	}
	_ = r.db.Notify(r.life, channel, string(payload)) // the others poll too
}

func (r *Runner) hear(payload string) {
	var n notice
	if json.Unmarshal([]byte(payload), &n) == nil && n.Node == r.relay.node {
		return
	}
	for _, jobType := range n.Types {
		r.dispatch.ready(jobType)
	}
	if len(n.Types) == 0 {
		r.relay.watchers.call(n.Changes)
		if len(n.Changes) == 0 {
			r.dispatch.poll()
		}
	}
}
