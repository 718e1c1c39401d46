package runner

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
)

const (
	// holdTime is how long other nodes leave a timer or a work item to the one that has it.
	holdTime = 10 * time.Second
	// followUps is the number of commits that a command's caller waits for after
	// its own, so that what it caused has usually happened when it returns.
	followUps = 32
	// maxWorkItemPause is the longest pause before a work item that failed is tried again.
	maxWorkItemPause = 10 * time.Minute
)

// workQueue does work items: what a commit has left to be done in further commits.
type workQueue struct {
	*Runner
	due   poller
	doing inFlight[string]
	// queued is when a host's transaction last queued a work item, on the wall clock.
	queued atomic.Pointer[time.Time]
}

func (q *workQueue) init(r *Runner) {
	q.Runner = r
	q.due.init("work items", func(ctx context.Context, now core.Time) (core.Time, error) {
		return q.doDue(ctx, now, &q.doing)
	})
}

// expect has the node poll for a work item whose commit it will not be told of.
func (q *workQueue) expect() {
	q.queued.Store(new(time.Now()))
	q.due.set(1)
}

// nextPoll is soon after such a work item was queued, and ever less so.
func (q *workQueue) nextPoll(now core.Time) core.Time {
	queued := q.queued.Load()
	if queued == nil {
		return 0
	}
	return now + core.Time(max(time.Since(*queued).Milliseconds()/4, 2))
}

// errTaken means that somebody else has done a work item, or a part of it.
var errTaken = errors.New("the work item has been taken over")

func (w *work) heldUntil() core.Time { return core.At(w.now.Add(holdTime)) }

func (w *work) newWorkItem(id string, kind store.WorkItemKind, tenant string, record any) *store.WorkItem {
	return &store.WorkItem{
		ID: id, Kind: kind, Tenant: tenant, Created: core.At(w.now), Due: w.heldUntil(), Record: store.Encode(record),
	}
}

// stillOpen gives errTaken if a conflict was over the work item itself.
func (w *work) stillOpen(c *store.WorkItem) error {
	if !w.again {
		return nil
	}
	now, err := w.store.WorkItem(w.ctx, c.ID)
	if err == nil && (now == nil || now.Progress != c.Progress) {
		return errTaken
	}
	return err
}

// advancer returns the function that makes a work item's next commit.
func (q *workQueue) advancer(c *store.WorkItem) func(context.Context) (more []*store.WorkItem, done bool, err error) {
	if c.Kind == store.SpreadSignal {
		return q.signalSpreader(c)
	}
	return func(ctx context.Context) ([]*store.WorkItem, bool, error) {
		switch c.Kind {
		case store.MatchMessages:
			return q.matchNext(ctx, c)
		case store.StartInstance:
			more, err := q.startWorkItem(ctx, c)
			return more, true, err
		case store.HostCommand:
			more, err := q.hostedCommand(ctx, c)
			return more, true, err
		}
		return nil, false, fmt.Errorf("this node does not know work items of the kind %q", c.Kind)
	}
}

// A budget bounds one turn at work items.
type budget struct {
	commits int
	until   time.Time // zero where runs must repeat exactly
}

func (q *workQueue) newBudget(commits int) *budget {
	b := &budget{commits: commits}
	if !q.opts.NoBackground {
		b.until = time.Now().Add(holdTime / 2)
	}
	return b
}

func (b *budget) spent() bool {
	return b.commits <= 0 || !b.until.IsZero() && time.Now().After(b.until)
}

// followUp does the work items that a command left, and those that follow from
// them, for a few commits. It leaves the rest to the background.
func (q *workQueue) followUp(workItems []*store.WorkItem) { q.followUpFor(nil, workItems) }

// followUpFor is followUp for a command of an application, which runs the Java code that follows too.
func (q *workQueue) followUpFor(caller *Caller, workItems []*store.WorkItem) {
	ctx, left := WithCaller(q.life, caller), q.newBudget(followUps)
	for len(workItems) > 0 {
		c := workItems[0]
		more, err := q.process(ctx, c, left)
		q.warn("work item "+c.ID, err)
		workItems = append(workItems[1:], more...)
	}
}

// process works on a work item that this node holds until it is done or the budget
// is spent. It returns the work items that followed, which are held too.
func (q *workQueue) process(
	ctx context.Context, c *store.WorkItem, left *budget,
) (followed []*store.WorkItem, err error) {
	advance := q.advancer(c)
	for done := false; err == nil && !left.spent(); left.commits-- {
		var more []*store.WorkItem
		more, done, err = advance(ctx)
		followed = append(followed, more...)
		if done && err == nil || errors.Is(err, errTaken) {
			left.commits--
			return followed, nil
		}
	}
	c.Due = core.At(q.Now())
	if err != nil {
		c.Failures, c.Error = c.Failures+1, err.Error()
		c.Due += core.Time(min(100*time.Millisecond<<min(c.Failures, 20), maxWorkItemPause).Milliseconds())
	}
	err = errors.Join(err, q.store.RescheduleWorkItem(ctx, c))
	q.due.set(c.Due)
	return followed, err
}

// runNow does a work item now, if it is still to be done.
func (q *workQueue) runNow(ctx context.Context, id string) error {
	c, err := q.store.WorkItem(ctx, id)
	if c == nil {
		return err
	}
	more, err := q.process(ctx, c, q.newBudget(1))
	q.followUp(more)
	return err
}

// maxWorkItemCommits bounds one turn at a work item, after which others have theirs.
const maxWorkItemCommits = 1_000

func (q *workQueue) doDue(ctx context.Context, now core.Time, doing *inFlight[string]) (core.Time, error) {
	next, err := q.store.NextWorkItem(ctx)
	if err != nil || next == 0 || next > now {
		return earliest(next, q.nextPoll(now)), err
	}
	room := min(batchSize, maxInFlight-len(doing.list()))
	if room <= 0 {
		return now + retryPause, nil
	}
	workItems, err := q.store.DueWorkItems(ctx, now, now+core.Time(holdTime.Milliseconds()), room)
	if len(workItems) == 0 {
		return now + retryPause, err // another node is taking them
	}
	ids, byID := make([]string, len(workItems)), map[string]*store.WorkItem{}
	for i := range workItems {
		ids[i], byID[workItems[i].ID] = workItems[i].ID, &workItems[i]
	}
	return now, doing.run(q.Runner, "work items", ids, func(id string) error {
		if c := byID[id]; c.Record != nil {
			q.doWorkItem(ctx, c)
			return nil
		}
		return q.limitHeavy(ctx, func() error {
			c, err := q.store.WorkItem(ctx, id)
			if c != nil {
				q.doWorkItem(ctx, c)
			}
			return err
		})
	})
}

func (q *workQueue) doWorkItem(ctx context.Context, c *store.WorkItem) {
	more, err := q.process(ctx, c, q.newBudget(maxWorkItemCommits))
	q.warn("work item "+c.ID, err)
	q.followUp(more)
}

// expire removes messages and idempotency keys whose time is over.
func (r *Runner) expire(ctx context.Context, now core.Time) (core.Time, error) {
	const grace = 5_000 // ms, for steps that are under way and for other nodes' clocks
	next, err := r.store.NextExpiry(ctx)
	if err != nil || next == 0 || next >= now-grace {
		return 0, err
	}
	const limit = 2_000
	n, err := r.store.Expire(ctx, now-grace, now+core.Time(keyLife.Milliseconds()), limit)
	if n < limit {
		return 0, err
	}
	return now, err
}
