package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// A candidate is a job of the backlog that a feed could claim.
type candidate struct {
	store.Ready
	want *want
	// rank is its place in its tenant's queue, so that tenants and types take turns.
	rank int
}

// A backlogScan is what one want saw of the backlog.
type backlogScan struct {
	want *want
	news uint64
	// all says that nothing of the type was left unseen, and own that nothing for the want was.
	all, own bool
}

// claim takes jobs from the backlog, as far as there is room. Unless sure is
// set, it trusts what this node knows of an empty backlog.
func (f *Feed) claim(ctx context.Context, sure bool) error {
	r := f.r
	if r.life.Err() != nil {
		return fault.ErrClosed
	}
	if sure { // a lease that has just ended counts
		if _, err := r.releaseDue(ctx, core.At(r.Now())); err != nil {
			return r.store.Classify(err)
		}
	}
	var found []candidate
	var backlogScans []backlogScan
	for _, t := range f.wants {
		more, s, err := f.look(ctx, t, sure)
		if err != nil {
			return r.store.Classify(err)
		}
		if s.want != nil {
			found, backlogScans = append(found, more...), append(backlogScans, s)
		}
	}
	if len(backlogScans) == 0 {
		return nil
	}
	chosen := f.choose(found, backlogScans)
	if len(chosen) == 0 {
		return nil
	}
	// Once a lease is written, its jobs must be delivered or given back.
	jobs, err := f.lease(context.WithoutCancel(ctx), chosen)
	r.dispatch.mu.Lock()
	defer r.dispatch.mu.Unlock()
	f.jobs, f.room = append(f.jobs, jobs...), f.room+len(chosen)-len(jobs)
	for _, c := range chosen {
		if delete(c.want.line.claiming, c.Key); err != nil {
			c.want.line.stir()
		}
	}
	if len(jobs) > 0 {
		return nil
	}
	return r.store.Classify(err)
}

// look reads the backlog for one want. Its backlogScan is zero if there was no need.
func (f *Feed) look(ctx context.Context, t *want, sure bool) (found []candidate, s backlogScan, err error) {
	d := &f.r.dispatch
	limit := func() int {
		d.mu.Lock()
		defer d.mu.Unlock()
		if s.news = t.line.news; f.room == 0 || f.full() || !sure && !t.stale() {
			return 0
		}
		return f.room + len(t.line.claiming) + 1
	}
	if limit() == 0 {
		return nil, s, nil
	}
	t.line.reading.Lock()
	n := limit()
	var tenants []string
	if n > 0 {
		if tenants, err = f.r.store.ReadyTenants(ctx, t.Type); err == nil && len(tenants) == 0 {
			d.mu.Lock()
			t.line.empty = max(t.line.empty, s.news)
			d.mu.Unlock()
		}
	}
	t.line.reading.Unlock()
	if n == 0 || err != nil {
		return nil, s, err
	}
	s.want, s.own, s.all = t, true, t.Filter.IsZero()
	for _, tenant := range tenants {
		if !among(t.Tenants, tenant) {
			s.all = false
			continue
		}
		ready, err := f.r.store.Ready(ctx, t.Type, tenant, t.Filter, n)
		if err != nil {
			return nil, s, err
		}
		s.own = s.own && len(ready) < n
		for rank, job := range ready {
			found = append(found, candidate{job, t, rank})
		}
	}
	return found, s, nil
}

// choose takes room for the best candidates, and notes what is left of the backlog.
func (f *Feed) choose(found []candidate, backlogScans []backlogScan) (chosen []candidate) {
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), a.rank-b.rank, cmp.Compare(a.Key, b.Key))
	})
	f.r.dispatch.mu.Lock()
	defer f.r.dispatch.mu.Unlock()
	left := map[*want]bool{}
	for _, c := range found {
		switch claiming := c.want.line.claiming; {
		case claiming[c.Key]:
		case f.room == 0:
			left[c.want] = true
		default:
			claiming[c.Key], chosen = true, append(chosen, c)
			f.room--
		}
	}
	for _, s := range backlogScans {
		l := s.want.line
		if l.deep = !s.own || left[s.want]; l.deep {
			if l.empty == l.news || s.want.seen == l.news {
				l.stir() // this node had not heard of them
			}
			continue
		}
		if s.want.seen = s.news; s.all {
			l.empty = max(l.empty, s.news)
		}
	}
	return chosen
}

// lease writes the leases, and reads the jobs that nobody else got first.
func (f *Feed) lease(ctx context.Context, chosen []candidate) (jobs []Job, err error) {
	r, now := f.r, f.r.Now()
	leases, keys, wants := map[core.Time]store.Lease{}, map[core.Time][]int64{}, map[int64]*want{}
	for _, c := range chosen {
		end := leaseEnd(now, c.want.Lease)
		keys[end], wants[c.Key] = append(keys[end], c.Key), c.want
	}
	var leased []store.Leased
	for end := range keys {
		leases[end] = store.Lease{Worker: f.worker, Token: r.dispatch.newToken(), Deadline: end}
		more, leaseErr := r.store.Lease(ctx, keys[end], leases[end])
		leased, err = append(leased, more...), cmp.Or(err, leaseErr)
		r.alarms.jobs.set(end)
	}
	slices.SortFunc(leased, func(a, b store.Leased) int { return cmp.Compare(a.Root, b.Root) })
	loaded, full := map[int64]*Job{}, false
	for rest := leased; len(rest) > 0 && !full; {
		n := 1
		for n < len(rest) && rest[n].Root == rest[0].Root {
			n++
		}
		tree := rest[:n]
		loadErr := r.peek(ctx, tree, func(s *slot, l store.Leased) (err error) {
			if full || loaded[l.Key] != nil {
				return nil
			}
			t := wants[l.Key]
			job, err := s.load(l.Key, &t.Topic, leases[leaseEnd(now, t.Lease)])
			if job != nil && err == nil {
				loaded[l.Key] = f.admit(job)
				full = loaded[l.Key] == nil
			}
			return err
		})
		rest, err = rest[n:], cmp.Or(err, loadErr)
	}
	var spare []Job
	for _, l := range leased {
		if loaded[l.Key] == nil {
			var j Job
			j.Key, j.Lease = l.Key, leases[leaseEnd(now, wants[l.Key].Lease)].Token
			spare = append(spare, j)
		}
	}
	for _, c := range chosen {
		if job := loaded[c.Key]; job != nil {
			jobs = append(jobs, *job)
		}
	}
	return jobs, cmp.Or(err, r.GiveBack(ctx, spare))
}

func (j *Job) size() (n int) {
	if j == nil {
		return 0
	}
	for _, doc := range j.Documents {
		n += len(doc.Value.JSON)
	}
	for name, text := range j.Headers {
		n += len(name) + len(text)
	}
	return n + len(j.Details) + sizeOf(j.Variables)
}

func sizeOf(vars value.Vars) (n int) {
	for name, v := range vars {
		n += len(name) + len(v.JSON)
	}
	return n
}

// peek calls read for each leased job of one tree, in a state no older than their leases.
func (r *Runner) peek(ctx context.Context, jobs []store.Leased, read func(*slot, store.Leased) error) error {
	_, err := r.transact(ctx, access.System, func(w *work) error {
		w.snapshot = !r.opts.NoBackground && r.trees.slow(jobs[0].Root) // one long step must not hold up a worker
		s, err := w.openRoot(jobs[0].Root, nil)
		if s == nil {
			return err
		}
		for _, l := range jobs {
			if s.cached && s.head.Revision < l.Revision {
				return store.ErrConflict
			}
			if err := read(s, l); err != nil {
				return err
			}
		}
		s.cached = false // new enough
		return nil
	})
	return err
}
