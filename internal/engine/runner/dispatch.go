package runner

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
)

// dispatcher brings jobs and the workers that wait on this node together.
//
// A new job goes to a waiting worker within its own step, and is stored as
// leased already. Any other job joins the backlog in the database, from which
// workers claim it.
type dispatcher struct {
	// mu guards the lines, and the feeds and wants on them.
	mu     sync.Mutex
	lines  map[string]*line
	polled time.Time
	// sending is the size of the jobs that feeds hold, or have just handed out.
	sending int
	token   atomic.Int64
}

// A line is the workers of one job type, and what is known of its backlog.
type line struct {
	wants []*want
	next  int // whose turn it is
	// news grows whenever the backlog may have, and empty is its value when there last was none.
	news, empty uint64
	// deep says that the backlog is more than the workers had room for. New jobs then queue behind it.
	deep bool
	// claiming holds the jobs for which a lease is being written.
	claiming map[int64]bool
	// reading lets one worker at a time look at the backlog, so that the rest may be spared.
	reading sync.Mutex
}

// A want is one topic of one feed.
type want struct {
	Topic
	feed *Feed
	line *line
	// seen is the line's news when the backlog last held nothing more for it.
	seen uint64
}

func (d *dispatcher) init(seed uint64) {
	d.lines = map[string]*line{}
	d.token.Store(int64(seed >> 12)) // JavaScript can hold them
}

func (d *dispatcher) newToken() int64 { return d.token.Add(1) }

func (t *want) stale() bool { return t.seen != t.line.news && t.line.empty != t.line.news }

func (l *line) stir() {
	l.news++
	for _, t := range l.wants {
		if t.feed.room > 0 {
			signal(t.feed.wake)
		}
	}
}

// ready notes that the backlog of a type has grown.
func (d *dispatcher) ready(jobType string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.lines[jobType]; l != nil {
		l.stir()
	}
}

// poll has every worker look at the backlog, and forgets the types that nobody asks for.
func (d *dispatcher) poll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.polled = time.Now()
	for jobType, l := range d.lines {
		if l.stir(); len(l.wants) == 0 {
			delete(d.lines, jobType)
		}
	}
}

// pollIfDue is the safety net for notices that were lost.
func (d *dispatcher) pollIfDue() {
	d.mu.Lock()
	due := time.Since(d.polled) > 2*pollInterval
	d.mu.Unlock()
	if due {
		d.poll()
	}
}

// admits reports whether a job is surely one for the topic.
func (t *Topic) admits(j *core.Job) bool {
	f := &t.Filter
	return among(t.Tenants, j.Tenant) && f.VersionTag == "" && len(f.Variables) == 0 &&
		(f.BusinessKey == "" || f.BusinessKey == j.BusinessKey) &&
		(len(f.Definitions) == 0 || slices.Contains(f.Definitions, j.Definition)) &&
		(len(f.Processes) == 0 || slices.Contains(f.Processes, j.Process))
}

// reserve takes room for a job from the next worker that has some, or returns nil.
func (d *dispatcher) reserve(j *core.Job) *want {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.lines[j.Type]
	if l == nil {
		return nil
	}
	for range l.wants {
		l.next = (l.next + 1) % len(l.wants)
		if t := l.wants[l.next]; t.feed.room > 0 && !t.feed.full() && (!l.deep || !t.stale()) && t.admits(j) {
			t.feed.room--
			t.feed.promised++
			return t
		}
	}
	return nil
}

// An offer is a job that is promised to a feed, if its step commits.
type offer struct {
	feed *Feed
	job  *Job
}

// offer leases the new jobs of a step to workers that have room.
func (w *work) offer(t *taken, last store.Latest, offers []offer) []offer {
	for i := range t.Jobs {
		j := &t.Jobs[i].Record
		if t.Jobs[i].Op != core.Added || store.Due(j, t.Time) != 0 || last.Supersedes(t.Result, j.Key) {
			continue
		}
		to := w.dispatch.reserve(j)
		if to == nil {
			continue
		}
		lease := store.Lease{Worker: to.feed.worker, Token: w.dispatch.newToken(), Deadline: leaseEnd(w.now, to.Lease)}
		job, err := t.slot.load(j.Key, &to.Topic, lease)
		if job != nil && err == nil {
			job = to.feed.admit(job)
		}
		if job == nil || err != nil { // the backlog takes it
			w.settleOffers([]offer{{feed: to.feed}}, false)
			continue
		}
		if t.Leases == nil {
			t.Leases = make([]store.Lease, len(t.Jobs))
		}
		t.Leases[i], offers = lease, append(offers, offer{to.feed, job})
	}
	return offers
}

func (w *work) settleOffers(offers []offer, committed bool) {
	if len(offers) == 0 {
		return
	}
	w.dispatch.mu.Lock()
	defer w.dispatch.mu.Unlock()
	for _, o := range offers {
		f := o.feed
		if f.promised--; committed {
			f.jobs = append(f.jobs, *o.job)
		} else {
			f.room++
			f.charge(-o.job.size())
		}
		signal(f.wake)
		if f.promised == 0 {
			f.settled.Broadcast()
		}
	}
}
