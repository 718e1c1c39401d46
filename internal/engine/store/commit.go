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
// learn what happened. After any error but fault.ErrUnavailable, nothing was written.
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
	writing int // transactions
	closed  bool
	running sync.WaitGroup
}

// start lets up to n transactions be under way at once.
func (q *committer) start(n int, write func([]*Change)) {
	q.arrived.L = &q.mu
	for range n {
		q.running.Go(func() {
			for batch := q.take(); len(batch) > 0; batch = q.take() {
				write(batch)
				q.mu.Lock()
				q.writing--
				q.mu.Unlock()
				for _, c := range batch {
					close(c.done)
				}
			}
		})
	}
}

// worthAnother is the number of changes for which a further transaction begins beside those under way.
const worthAnother = 20

// due reports whether a transaction should begin. The caller holds the mutex.
func (q *committer) due() bool {
	return len(q.queue) >= worthAnother || len(q.queue) > 0 && q.writing == 0
}

func (q *committer) add(c *Change) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		if q.queue = append(q.queue, c); q.due() {
			q.arrived.Signal()
		}
	}
	return !q.closed
}

// take waits for changes. It returns none once the committer is stopped.
func (q *committer) take() []*Change {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.due() && !q.closed {
		q.arrived.Wait()
	}
	q.writing++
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
	optimistic := !s.shared.Load()
	committing, err := s.transact(changes, optimistic)
	// The optimistic write may have met a change that is out of date. Or the connection was cut
	// while it lay idle, and another may do.
	if unavailable := s.db.Unavailable(err); err != nil && !committing && (optimistic && !unavailable || unavailable && s.db.Postgres) {
		committing, err = s.transact(changes, false)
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
//
// If optimistic, it does not first read revisions and leases, and fails as a whole if
// one is out of date: a step that was taken already collides with its own row of
// history, and a checked statement misses its row. Where no refusal is likely,
// it also sends its reads together with its writes, and judges afterwards.
func (s *Store) transact(changes []*Change, optimistic bool) (committing bool, err error) {
	ctx := context.Background()
	if s.db.Postgres {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, commitTimeout)
		defer cancel()
	}
	for _, c := range changes {
		c.err = nil
	}
	err = s.db.Write(ctx, func(tx db.Tx) error {
		b, facts := s.inspection(changes, optimistic)
		facts.generation = s.db.Generation() // now that the transaction has its connection
		together := optimistic && !slices.ContainsFunc(changes, (*Change).contested)
		if !together {
			if err := tx.Send(ctx, b); err != nil {
				return err
			}
			b = &db.Batch{}
			for _, c := range changes {
				c.err = facts.admit(c, optimistic)
			}
		}
		stored, err := s.send(ctx, tx, b, admitted(changes), optimistic)
		for _, c := range changes {
			if together && err == nil {
				err = facts.admit(c, optimistic)
			}
			for _, workItem := range c.workItems {
				workItem.stored = !workItem.conditional || stored[workItem.ID]
			}
		}
		if err == nil {
			err = writeOthers(ctx, tx, changes)
		}
		committing = err == nil
		return err
	})
	return committing, err
}

// writeOthers runs what was given to [Change.Also] by the changes that were not refused.
func writeOthers(ctx context.Context, tx db.Tx, changes []*Change) error {
	for _, c := range changes {
		if c.err != nil {
			continue
		}
		for _, write := range c.writes {
			if err := write(ctx, tx); err != nil {
				return err
			}
		}
	}
	return nil
}

// admitted returns the ops of the changes that were not refused.
func admitted(changes []*Change) []op {
	n := 0
	for _, c := range changes {
		n += len(c.ops)
	}
	ops := make([]op, 0, n)
	for _, c := range changes {
		if c.err == nil {
			ops = append(ops, c.ops...)
		}
	}
	return ops
}

// send runs a batch and then ops, in one round trip, and returns the conditional work items that were stored.
func (s *Store) send(ctx context.Context, tx db.Tx, b *db.Batch, ops []op, optimistic bool) (map[string]bool, error) {
	for i, o := range ops {
		if o.statement == dropHeldJob && !optimistic {
			ops[i] = op{dropJob, o.round, o.values[:1]}
		}
	}
	changed, want := make([]int64, len(b.Statements)+len(ops)), int64(0)
	compare := func(a, b op) int { return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(a.order, b.order)) }
	slices.SortStableFunc(ops, compare)
	stored := map[string]bool{}
	if !s.db.Postgres {
		b.Statements = slices.Grow(b.Statements, len(ops))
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
		first := len(b.Statements)
		queue(s.db.Dialect, b, ops[:n], scan)
		if optimistic && ops[0].checked {
			for i := first; i < len(b.Statements); i++ {
				b.Statements[i].Changed = &changed[i]
			}
			want += int64(n)
		}
		ops = ops[n:]
	}
	err := tx.Send(ctx, b)
	for _, n := range changed {
		want -= n
	}
	if err == nil && want != 0 {
		err = ErrConflict
	}
	return stored, err
}
