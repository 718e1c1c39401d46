package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/store"
)

// turns lets the calls of [Runner.Do] that wait for one tree share a commit, as
// those of different trees do. Without it, the items of a large multi-instance
// activity would take a commit each.
type turns struct {
	mu sync.Mutex
	// waiting has an entry for each root whose turn is under way.
	waiting map[int64][]*call
}

// A call is one of Do. It may be run by another caller's goroutine.
type call struct {
	ctx   context.Context
	actor access.Actor
	key   int64
	fn    func(*Tx) error

	tx  Tx
	err error
	// turn gets the calls that this one is to run, or nil once another has run it.
	turn chan []*call
}

// join waits for a tree's turn. It returns the calls to run, or nil if c has been run.
func (t *turns) join(root int64, c *call) []*call {
	t.mu.Lock()
	queue, busy := t.waiting[root]
	if !busy {
		t.waiting[root] = nil
		t.mu.Unlock()
		return []*call{c}
	}
	c.turn = make(chan []*call, 1)
	t.waiting[root] = append(queue, c)
	t.mu.Unlock()
	return <-c.turn
}

// leave ends a turn, and gives the next to the first call that waits.
func (t *turns) leave(root int64, served []*call) {
	for _, c := range served[1:] {
		c.turn <- nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	queue := t.waiting[root]
	if len(queue) == 0 {
		delete(t.waiting, root)
		return
	}
	n := min(len(queue), batchSize)
	t.waiting[root] = queue[n:]
	queue[0].turn <- queue[:n:n]
}

// errApart means that calls which shared a turn must each have their own commit.
var errApart = errors.New("a call failed after it had taken a step")

// serve runs calls on one tree, in one commit if none of them spoils it.
func (r *Runner) serve(calls []*call) {
	for _, c := range calls {
		c.err = core.ErrInternal // in case one panics
	}
	if len(calls) > 1 {
		outcomes := make([]error, len(calls))
		err := r.do(r.life, access.System, func(w *work) error {
			for i, c := range calls {
				steps := len(w.steps)
				if outcomes[i] = c.ctx.Err(); outcomes[i] == nil {
					w.actor = c.actor
					outcomes[i] = c.run(w)
				}
				switch {
				case errors.Is(outcomes[i], store.ErrConflict):
					return outcomes[i]
				case outcomes[i] != nil && len(w.steps) > steps:
					return errApart
				}
			}
			return nil
		})
		if err == nil || errors.Is(err, ErrUnavailable) {
			for i, c := range calls {
				c.err = cmp.Or(err, r.store.Classify(outcomes[i]))
			}
			return
		}
	}
	for _, c := range calls {
		c.err = r.do(c.ctx, c.actor, c.run)
	}
}

func (c *call) run(w *work) error {
	s, err := w.open(c.key)
	if err != nil {
		return err
	}
	tenant := s.head.Tenant
	if !c.actor.Can(tenant, access.ReadInstances) && !c.actor.Can(tenant, access.WorkJobs) {
		if err := w.allowTask(s, c.key, access.ReadInstances); err != nil {
			return err
		}
	}
	c.tx = Tx{Tree: s.tree, Tenant: tenant, work: w, slot: s}
	if err := c.fn(&c.tx); err != nil {
		return err
	}
	for _, f := range c.tx.fences {
		w.change.Fence(f)
	}
	return nil
}
