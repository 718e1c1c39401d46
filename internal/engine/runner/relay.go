package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/db"
)

// noticePause gathers notices, as NOTIFY is costly.
const noticePause = 4 * time.Millisecond

// relay tells other nodes of jobs that are ready, and finds out whether there are other nodes.
type relay struct {
	notifier *db.Notifier[notice]
	// peers says that a notice has come from another node.
	peers atomic.Bool

	mu      sync.Mutex
	pending map[notice]bool
}

// A notice with no job type stands for all.
type notice struct {
	JobType string `json:"type,omitempty"`
	// Hello asks the others to answer. A node sends it whenever it has begun to listen.
	Hello bool `json:"hello,omitempty"`
}

func (y *relay) init(d *db.DB) {
	y.notifier, y.pending = db.NewNotifier[notice](d, "potok", noticePause), map[notice]bool{}
}

func (y *relay) send(n notice) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.pending[n] = true
	y.notifier.Wake()
}

func (y *relay) take() []notice {
	y.mu.Lock()
	defer y.mu.Unlock()
	defer clear(y.pending)
	return slices.Collect(maps.Keys(y.pending))
}

// run passes the notices of other nodes to the dispatcher until ctx ends.
func (y *relay) run(ctx context.Context, d *dispatcher) {
	connected := func() {
		y.send(notice{Hello: true})
		d.poll()
	}
	y.notifier.Run(ctx, y.take, connected, func(notices []notice) {
		d.store.Share()
		y.peers.Store(true)
		if notices == nil {
			d.poll()
		}
		for _, n := range notices {
			if n.Hello {
				y.send(notice{})
			}
			if n.JobType == "" {
				d.poll()
			} else {
				d.ready(n.JobType)
			}
		}
	})
}
