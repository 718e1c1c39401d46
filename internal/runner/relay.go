package runner

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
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

	mu    sync.Mutex
	types map[string]bool
}

// A notice with no types stands for all.
type notice struct {
	Node  uint64   `json:"node"`
	Types []string `json:"types,omitempty"`
}

func (y *relay) init() {
	y.node, y.types, y.news = rand.Uint64(), map[string]bool{}, make(chan struct{}, 1)
}

// jobsReady tells the workers of all nodes that a job of a type can be handed out.
func (r *Runner) jobsReady(jobType string) {
	r.dispatch.ready(jobType)
	if y := &r.relay; r.db.Postgres {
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
				_ = r.db.Notify(r.life, channel, r.relay.drain()) // the others poll too
				time.Sleep(noticePause)
			case <-r.life.Done():
				return
			}
		}
	})
}

func (y *relay) drain() string {
	y.mu.Lock()
	defer y.mu.Unlock()
	payload, _ := json.Marshal(notice{y.node, slices.Collect(maps.Keys(y.types))}) // text and numbers always encode
	if clear(y.types); len(payload) > maxNoticeBytes {
		return "{}"
	}
	return string(payload)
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
		r.dispatch.poll()
	}
}
