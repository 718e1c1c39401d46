package store

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// A guard requires a query to give the number that it gave when the change
// was computed. No row counts as 0. Of the changes that have a guard of one
// name, only one is written at a time.
type guard struct {
	name      string
	query     string
	arg       any
	want, got int64
}

func (c *Change) guard(name, query string, arg any, want int64) {
	c.guards = append(c.guards, guard{name: name, query: query, arg: arg, want: want})
	c.locks = append(c.locks, lock{name: name, exclusive: true})
}

// A lock orders the transactions of different nodes. It is held until commit.
type lock struct {
	name      string
	exclusive bool
}

const (
	catalogLock = "catalog"
	// mailLock is taken in place of the locks of many message addresses, as
	// PostgreSQL has room for only a few thousand locks.
	mailLock       = "mail"
	maxSharedLocks = 256
)

// queueLocks takes locks in one order, which rules out deadlocks.
func (s *Store) queueLocks(b *db.Batch, locks []lock) {
	if !s.db.Postgres || len(locks) == 0 {
		return
	}
	slices.SortFunc(locks, func(a, b lock) int { return cmp.Compare(a.name, b.name) })
	var ids []int64
	var exclusive []bool
	for i, l := range locks {
		if i > 0 && l.name == locks[i-1].name {
			exclusive[len(ids)-1] = exclusive[len(ids)-1] || l.exclusive
			continue
		}
		h := fnv.New64a()
		h.Write([]byte(s.salt + " " + l.name))
		ids, exclusive = append(ids, int64(h.Sum64())), append(exclusive, l.exclusive)
	}
	b.Exec("SELECT CASE WHEN alone THEN pg_advisory_xact_lock(id) ELSE pg_advisory_xact_lock_shared(id) END "+
		"FROM unnest($1::int8[], $2::bool[]) AS v(id, alone)", ids, exclusive)
}

// Fence says who must hold a job. A field left empty requires nothing.
type Fence struct {
	Job int64
	// Lease is the token that the job was last handed out with.
	Lease int64
	// Worker is who took the job last, even if that lease has run out.
	Worker string
	// HeldAt is a time at which the lease must still last.
	HeldAt core.Time
}

// Fence makes the change fail with fault.ErrLeaseLost unless f holds.
func (c *Change) Fence(f Fence) {
	if f != (Fence{Job: f.Job}) {
		c.fences = append(c.fences, f)
	}
}

func (f Fence) check(held Lease) error {
	switch {
	case f.Worker != "" && held.Worker == "":
		return fault.New(fault.ErrLeaseLost, "job %d is not locked, so worker %q does not hold it", f.Job, f.Worker)
	case f.Worker != "" && held.Worker != db.Clean(f.Worker):
		return fault.New(fault.ErrLeaseLost, "job %d is held by worker %q, not by %q", f.Job, held.Worker, f.Worker)
	case f.Lease != 0 && held.Token != f.Lease:
		return fault.New(fault.ErrLeaseLost, "lease %d on job %d has ended: the job was given back, or handed out again", f.Lease, f.Job)
	case f.HeldAt != 0 && held.Deadline <= f.HeldAt:
		return fault.New(fault.ErrLeaseLost, "job %d has not been handed out, or its lease has run out", f.Job)
	}
	return nil
}

var putClaim = upsert("potok_claims", "id", "id, holder, expires")

// Claim is a name that one holder has at a time, such as an idempotency key.
type Claim struct {
	ID      string
	Holder  int64 // 0 if the name is free
	Expires core.Time
}

// Claim returns the claim on the name that is made of parts.
func (s *Store) Claim(ctx context.Context, parts ...string) (Claim, error) {
	var id []byte
	for _, part := range parts {
		id = strconv.AppendQuote(id, part)
	}
	claim := Claim{ID: Text(string(id))}
	err := db.Each(ctx, s.db, func(row db.Row) error { return row.Scan(&claim.Holder, &claim.Expires) },
		"SELECT holder, expires FROM potok_claims WHERE id = $1", claim.ID)
	return claim, err
}

// Claim gives a name to a new holder, if nobody has taken it since it was read.
func (c *Change) Claim(read Claim, holder int64, expires core.Time) {
	c.guard("claim "+read.ID, "SELECT holder FROM potok_claims WHERE id = $1", read.ID, read.Holder)
	c.add(putClaim, read.ID, holder, int64(expires))
}

// facts is what the database says, under lock, of all that changes rely on.
type facts struct {
	generation int64
	catalog    int64
	revisions  map[int64]int64
	leases     map[int64]Lease
	guarded    map[string]bool
}

// inspection returns a batch that locks what the changes rely on, and reads it
// into the facts. If optimistic, it leaves out what the writes themselves show.
func (s *Store) inspection(changes []*Change, optimistic bool) (*db.Batch, *facts) {
	var roots, jobs []int64
	var catalog bool
	for _, c := range changes {
		trees, fences := c.reliesOn(optimistic)
		for _, t := range trees {
			roots = append(roots, t.Root)
		}
		for _, f := range fences {
			jobs = append(jobs, f.Job)
		}
		catalog = catalog || c.Catalog != 0
	}
	f := &facts{revisions: make(map[int64]int64, len(roots)), leases: make(map[int64]Lease, len(jobs)), guarded: map[string]bool{}}
	var b db.Batch
	s.queueLocks(&b, locksOf(changes, catalog))
	if catalog {
		b.Query(func(row db.Row) error { return row.Scan(&f.catalog) }, epochQuery)
	}
	byKey := " WHERE " + s.db.In("key", "$1") + s.db.Pick("", " ORDER BY key FOR NO KEY UPDATE")
	var key, revision int64
	var held Lease
	if len(roots) > 0 {
		b.Query(func(row db.Row) error {
			err := row.Scan(&key, &revision)
			f.revisions[key] = revision
			return err
		}, "SELECT key, revision FROM potok_instances"+byKey, roots)
	}
	if len(jobs) > 0 {
		b.Query(func(row db.Row) error {
			err := row.Scan(&key, &held.Worker, &held.Token, (*int64)(&held.Deadline))
			f.leases[key] = held
			return err
		}, "SELECT key, worker, lease, deadline FROM potok_jobs"+byKey, jobs)
	}
	for _, c := range changes {
		for i := range c.guards {
			g := &c.guards[i]
			g.got = 0
			b.Query(func(row db.Row) error { return row.Scan(&g.got) }, g.query, g.arg)
		}
	}
	return &b, f
}

func locksOf(changes []*Change, catalog bool) []lock {
	var exclusive, shared []lock
	for _, c := range changes {
		for _, l := range c.locks {
			if l.exclusive || l.name == mailLock {
				exclusive = append(exclusive, l)
			} else {
				shared = append(shared, l)
			}
		}
	}
	if len(shared) > maxSharedLocks {
		shared = []lock{{mailLock, true}}
	}
	if catalog {
		shared = append(shared, lock{name: catalogLock})
	}
	return append(exclusive, shared...)
}

// admit returns why a change may not be written, or notes that it will be.
func (f *facts) admit(c *Change, optimistic bool) error {
	trees, fences := c.reliesOn(optimistic)
	if c.Catalog != 0 && c.Catalog != f.catalog || c.Generation != 0 && c.Generation != f.generation {
		return ErrConflict
	}
	for _, t := range trees {
		if f.revisions[t.Root] != t.Revision {
			return ErrConflict
		}
	}
	for _, g := range c.guards {
		if g.got != g.want || f.guarded[g.name] {
			return ErrConflict
		}
	}
	for _, fence := range fences {
		if err := fence.check(f.leases[fence.Job]); err != nil {
			return err
		}
	}
	for _, t := range trees {
		delete(f.revisions, t.Root)
	}
	for _, g := range c.guards {
		f.guarded[g.name] = true
	}
	return nil
}

// contested reports whether a change may well be refused in ordinary use.
func (c *Change) contested() bool { return len(c.guards) > 0 || len(c.fences) > 0 }

// reliesOn returns the revisions and fences that must be read before a change is written.
func (c *Change) reliesOn(optimistic bool) ([]Revision, []Fence) {
	if optimistic {
		return nil, c.fences
	}
	return c.trees, slices.Concat(c.fences, c.inline)
}
