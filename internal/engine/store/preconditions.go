package store

import (
	"slices"

	"github.com/potok/potok/internal/db"
)

// preconditions is what the database says, under lock, of all that changes rely on.
type preconditions struct {
	reads      readSet
	generation int64
	catalog    int64
	revisions  map[int64]int64
	leases     map[int64]Lease
	guarded    map[string]bool
	// hostTasks are the tasks that a host's transaction has completed, by HostCommandID.
	hostTasks map[string]bool
}

// readPreconditions returns a batch that locks what the changes rely on, and reads it into the
// second result. The transaction must have its connection already, as that fixes the generation.
func (s *Store) readPreconditions(changes []*Change, reads readSet) (*db.Batch, *preconditions) {
	var roots, jobs, tasks []int64
	var catalog bool
	for _, c := range changes {
		trees, fences := reads(c)
		for _, t := range trees {
			roots = append(roots, t.Root)
		}
		for _, f := range fences {
			jobs = append(jobs, f.Job)
		}
		catalog, tasks = catalog || c.Catalog != 0, append(tasks, c.yielding...)
	}
	p := &preconditions{
		reads: reads, generation: s.db.Generation(), guarded: map[string]bool{},
		revisions: make(map[int64]int64, len(roots)), leases: make(map[int64]Lease, len(jobs)),
	}
	var b db.Batch
	if s.db.Postgres { // which would plan a statement anew whenever its arrays are short
		b.Exec("SET LOCAL plan_cache_mode = force_generic_plan")
	}
	s.queueLocks(&b, locksOf(changes, catalog))
	if catalog {
		b.Query(func(row db.Row) error { return row.Scan(&p.catalog) }, epochQuery)
	}
	byKey := " WHERE " + s.db.In("key", "$1") + s.db.Pick("", " ORDER BY key FOR NO KEY UPDATE")
	var key, revision int64
	var held Lease
	if len(roots) > 0 {
		b.Query(func(row db.Row) error {
			err := row.Scan(&key, &revision)
			p.revisions[key] = revision
			return err
		}, "SELECT key, revision FROM potok_instances"+byKey, roots)
	}
	if len(jobs) > 0 {
		b.Query(func(row db.Row) error {
			err := row.Scan(&key, &held.Worker, &held.Token, (*int64)(&held.Deadline))
			p.leases[key] = held
			return err
		}, "SELECT key, worker, lease, deadline FROM potok_jobs"+byKey, jobs)
	}
	if len(tasks) > 0 {
		p.hostTasks = s.readHostTasks(&b, tasks)
	}
	for _, c := range changes {
		for i := range c.guards {
			g := &c.guards[i]
			g.got = 0
			b.Query(func(row db.Row) error { return row.Scan(&g.got) }, g.query, g.arg)
		}
	}
	return &b, p
}

func locksOf(changes []*Change, catalog bool) []lock {
	var exclusive, shared []lock
	for _, c := range changes {
		for _, l := range c.locks {
			if l.exclusive || l.name == allAddressesLock {
				exclusive = append(exclusive, l)
			} else {
				shared = append(shared, l)
			}
		}
	}
	if len(shared) > maxSharedLocks {
		shared = []lock{{allAddressesLock, true}}
	}
	if catalog {
		shared = append(shared, lock{name: catalogLock})
	}
	return append(exclusive, shared...)
}

// admit returns why a change may not be written, or notes that it will be.
func (p *preconditions) admit(c *Change) error {
	trees, fences := p.reads(c)
	if c.Catalog != 0 && c.Catalog != p.catalog || c.Generation != 0 && c.Generation != p.generation {
		return ErrConflict
	}
	for _, t := range trees {
		if p.revisions[t.Root] != t.Revision {
			return ErrConflict
		}
	}
	for _, g := range c.guards {
		if g.got != g.want || p.guarded[g.name] {
			return ErrConflict
		}
	}
	for _, task := range c.yielding {
		if p.hostTasks[HostCommandID(task)] {
			return ErrConflict
		}
	}
	for _, fence := range fences {
		if err := fence.check(p.leases[fence.Job]); err != nil {
			return err
		}
	}
	for _, t := range trees {
		delete(p.revisions, t.Root)
	}
	for _, g := range c.guards {
		p.guarded[g.name] = true
	}
	return nil
}

// contested reports whether a change may well be refused in ordinary use.
func (c *Change) contested() bool { return len(c.guards) > 0 || len(c.fences) > 0 }

func (c *Change) refused() bool { return c.err != nil }

// A readSet returns the revisions and fences that are read before a change is written.
type readSet func(*Change) ([]Revision, []Fence)

func (c *Change) allReads() ([]Revision, []Fence) { return c.trees, slices.Concat(c.fences, c.inline) }

// uncheckedReads leaves out what the change's own writes would show to be out of date.
func (c *Change) uncheckedReads() ([]Revision, []Fence) { return nil, c.fences }

// orderedReads adds the trees to those, so that all nodes lock them in one order.
func (c *Change) orderedReads() ([]Revision, []Fence) { return c.trees, c.fences }

// leastReads is what must be read even if no change is likely to be out of date.
func (s *Store) leastReads() readSet {
	if s.shared.Load() {
		return (*Change).orderedReads
	}
	return (*Change).uncheckedReads
}
