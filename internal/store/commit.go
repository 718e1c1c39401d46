package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/db"
)

// One transaction takes changes until it has this many, or this many bytes.
const maxBatch, maxBatchBytes = 512, 16 << 20

// commitTimeout ends a transaction on a connection that has gone silent.
const commitTimeout = time.Minute

// Commit writes a change, together with all others that are waiting, and
// returns once it is durable. It does not give up earlier, as the caller must
// learn what happened. After any error but ErrUnavailable, nothing was written.
func (s *Store) Commit(c *Change) error {
	c.done = make(chan struct{})
	if !s.committer.add(c) {
		return unavailable(db.ErrClosed)
	}
	<-c.done
	return c.err
}

// committer writes whatever is queued, with no timer: the changes that arrive
// during one transaction make up the next.
type committer struct {
	mu      sync.Mutex
	arrived sync.Cond
	queue   []*Change
	closed  bool
	running sync.WaitGroup
}

func (q *committer) start(write func([]*Change)) {
	q.arrived.L = &q.mu
	q.running.Go(func() {
		for batch := q.take(); len(batch) > 0; batch = q.take() {
			write(batch)
			for _, c := range batch {
				close(c.done)
			}
		}
	})
}

func (q *committer) add(c *Change) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.queue = append(q.queue, c)
		q.arrived.Signal()
	}
	return !q.closed
}

// take waits for changes. It returns none once the committer is stopped.
func (q *committer) take() []*Change {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.queue) == 0 && !q.closed {
		q.arrived.Wait()
	}
	n, size := 0, 0
	for ; n < min(len(q.queue), maxBatch) && size < maxBatchBytes; n++ {
		size += q.queue[n].size
	}
	batch := slices.Clone(q.queue[:n])
	q.queue = slices.Delete(q.queue, 0, n)
	return batch
}

func (q *committer) stop() {
	q.mu.Lock()
	q.closed = true
	q.arrived.Broadcast()
	q.mu.Unlock()
	q.running.Wait()
}

// write sets the outcome of each change.
func (s *Store) write(changes []*Change) {
	committing, err := s.transact(changes)
	if !committing && s.db.Postgres && s.db.Unavailable(err) {
		// The connection was probably cut while it lay idle. Another may do.
		committing, err = s.transact(changes)
	}
	switch {
	case err == nil:
		return
	case committing || s.db.Unavailable(err) || errors.Is(err, context.DeadlineExceeded):
		err = unavailable(err)
	case len(changes) > 1:
		// Halving finds the change at fault, and lets the others through.
		s.write(changes[:len(changes)/2])
		s.write(changes[len(changes)/2:])
		return
	default:
		err = fmt.Errorf("store a step: %w", err)
	}
	for _, c := range changes {
		c.err = err
	}
}

// transact writes the changes that may be written, and gives the others their
// refusal. It reports whether it came as far as the commit.
func (s *Store) transact(changes []*Change) (committing bool, err error) {
	ctx := context.Background()
	if s.db.Postgres {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, commitTimeout)
		defer cancel()
	}
	err = s.db.Write(ctx, func(tx db.Tx) error {
		facts, err := s.inspect(ctx, tx, changes)
		if err != nil {
			return err
		}
		n := 0
		for _, c := range changes {
			n += len(c.ops)
		}
		ops := make([]op, 0, n)
		for _, c := range changes {
			if c.err = facts.admit(c); c.err == nil {
				ops = append(ops, c.ops...)
			}
		}
		stored, err := s.send(ctx, tx, ops)
		for _, c := range changes {
			for _, chore := range c.chores {
				chore.stored = !chore.conditional || stored[chore.ID]
			}
		}
		committing = err == nil
		return err
	})
	return committing, err
}

// send runs ops in one round trip, and returns the conditional chores that were stored.
func (s *Store) send(ctx context.Context, tx db.Tx, ops []op) (map[string]bool, error) {
	compare := func(a, b op) int { return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.order, b.order)) }
	slices.SortStableFunc(ops, compare)
	stored := map[string]bool{}
	var b db.Batch
	if !s.db.Postgres {
		b.Statements = make([]db.Statement, 0, len(ops))
	}
	for len(ops) > 0 {
		n := 1
		for n < len(ops) && compare(ops[0], ops[n]) == 0 {
			n++
		}
		var scan func(db.Row) error
		if ops[0].round == lastRound {
			scan = func(row db.Row) error {
				id, err := db.Column[string](row)
				stored[id] = true
				return err
			}
		}
		queue(s.db.Dialect, &b, ops[:n], scan)
		ops = ops[n:]
	}
	return stored, tx.Send(ctx, &b)
}
