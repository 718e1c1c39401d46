package runner

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	channel = "potok"
	// noticePause gathers notices, as NOTIFY is costly.
	noticePause    = 4 * time.Millisecond
	maxNoticeBytes = 7_900
)

// relay tells other nodes of jobs that are ready.
type relay struct {
	node uint64
	news chan struct{}
	// peers says that another node has been heard of.
	peers atomic.Bool

	mu    sync.Mutex
	types map[string]bool
}

// A notice with no types stands for all.
type notice struct {
	Node  uint64   `json:"node"`
	Types []string `json:"types,omitempty"`
	// Hello asks the others to answer. A node sends it whenever it has begun to listen.
	Hello bool `json:"hello,omitempty"`
}

func (y *relay) init() {
	y.node, y.types, y.news = rand.Uint64(), map[string]bool{}, make(chan struct{}, 1)
}

// jobsReady tells the workers of all nodes that a job of a type can be handed out.
func (r *Runner) jobsReady(jobType string) {
	r.dispatch.ready(jobType)
	if y := &r.relay; y.peers.Load() {
		y.mu.Lock()
		defer y.mu.Unlock()
		y.types[jobType] = true
		signal(y.news)
	}
}

func (r *Runner) startRelay() {
	r.running.Go(func() { r.db.Listen(r.life, channel, r.hear) })
	r.running.Go(func() {
		for {
			select {
			case <-r.relay.news:
				r.notify(notice{Types: r.relay.drain()})
				time.Sleep(noticePause)
			case <-r.life.Done():
				return
			}
		}
	})
}

func (y *relay) drain() []string {
	y.mu.Lock()
	defer y.mu.Unlock()
	defer clear(y.types)
	return slices.Collect(maps.Keys(y.types))
}

func (r *Runner) notify(n notice) {
	n.Node = r.relay.node
	if payload, _ := json.Marshal(n); len(payload) > maxNoticeBytes { // text and numbers always encode
		r.notify(notice{})
	} else {
		_ = r.db.Notify(r.life, channel, string(payload)) // the others poll too
	}
}

func (r *Runner) hear(payload string) {
	var n notice
	switch {
	case json.Unmarshal([]byte(payload), &n) != nil: // the listener has connected
		r.notify(notice{Hello: true})
	case n.Node == r.relay.node:
		return
	default:
		r.store.Share()
		if r.relay.peers.Store(true); n.Hello {
			r.notify(notice{})
		}
	}
	for _, jobType := range n.Types {
		r.dispatch.ready(jobType)
	}
	if len(n.Types) == 0 {
		r.dispatch.poll()
	}
}
