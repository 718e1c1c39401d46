package runner

import (
	"context"
	"errors"
	"fmt"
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

// errTaken means that somebody else has done a work item, or a part of it.
var errTaken = errors.New("the work item has been taken over")

func (w *work) heldUntil() core.Time { return core.At(w.now.Add(holdTime)) }

func (w *work) newWorkItem(id string, kind store.WorkItemKind, tenant string, record any) *store.WorkItem {
	return &store.WorkItem{ID: id, Kind: kind, Tenant: tenant, Created: core.At(w.now), Due: w.heldUntil(), Record: store.Encode(record)}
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
func (r *Runner) advancer(c *store.WorkItem) func(context.Context) (more []*store.WorkItem, done bool, err error) {
	if c.Kind == store.SpreadSignal {
		return r.spreader(c)
	}
	return func(ctx context.Context) ([]*store.WorkItem, bool, error) {
		switch c.Kind {
		case store.MatchMessages:
			return r.matchNext(ctx, c)
		case store.StartInstance:
			more, err := r.startWorkItem(ctx, c)
			return more, true, err
		case store.HostCommand:
			more, err := r.hostedCommand(ctx, c)
			return more, true, err
		}
		return nil, false, fmt.Errorf("this node does not know work items of the kind %q", c.Kind)
	}
}

// An allowance bounds one turn at work items.
type allowance struct {
	commits int
	until   time.Time // zero where runs must repeat exactly
}

func (r *Runner) allowance(commits int) *allowance {
	a := &allowance{commits: commits}
	if !r.opts.NoBackground {
		a.until = time.Now().Add(holdTime / 2)
	}
	return a
}

func (a *allowance) spent() bool {
	return a.commits <= 0 || !a.until.IsZero() && time.Now().After(a.until)
}

// followUp does the work items that a command left, and those that follow from
// them, for a few commits. It leaves the rest to the background.
func (r *Runner) followUp(workItems []*store.WorkItem) {
	budget := r.allowance(followUps)
	for len(workItems) > 0 {
		c := workItems[0]
		more, err := r.pursue(r.life, c, budget)
		r.warn("work item "+c.ID, err)
		workItems = append(workItems[1:], more...)
	}
}

// pursue works on a work item that this node holds until it is done or the budget
// is spent. It returns the work items that followed, which are held too.
func (r *Runner) pursue(ctx context.Context, c *store.WorkItem, budget *allowance) (followed []*store.WorkItem, err error) {
	advance := r.advancer(c)
	for done := false; err == nil && !budget.spent(); budget.commits-- {
		var more []*store.WorkItem
		more, done, err = advance(ctx)
		if followed = append(followed, more...); done && err == nil || errors.Is(err, errTaken) {
			budget.commits--
			return followed, nil
		}
	}
	c.Due = core.At(r.Now())
	if err != nil {
		c.Failures, c.Error = c.Failures+1, err.Error()
		c.Due += core.Time(min(100*time.Millisecond<<min(c.Failures, 20), maxWorkItemPause).Milliseconds())
	}
	err = errors.Join(err, r.store.RescheduleWorkItem(ctx, c))
	r.alarms.workItems.set(c.Due)
	return followed, err
}

// runNow does a work item now, if it is still to be done.
func (r *Runner) runNow(ctx context.Context, id string) error {
	c, err := r.store.WorkItem(ctx, id)
	if c == nil {
		return err
	}
	more, err := r.pursue(ctx, c, r.allowance(1))
	r.followUp(more)
	return err
}

// maxWorkItemCommits bounds one turn at a work item, after which others have theirs.
const maxWorkItemCommits = 1_000

func (r *Runner) doWorkItems(ctx context.Context, now core.Time, doing *underWay[string]) (core.Time, error) {
	next, err := r.store.NextWorkItem(ctx)
	if err != nil || next == 0 || next > now {
		return earliest(next, r.alarms.nextLook(now)), err
	}
	room := min(batchSize, maxUnderWay-len(doing.list()))
	if room <= 0 {
		return now + retryPause, nil
	}
	workItems, err := r.store.DueWorkItems(ctx, now, now+core.Time(holdTime.Milliseconds()), room)
	if len(workItems) == 0 {
		return now + retryPause, err // another node is taking them
	}
	ids, byID := make([]string, len(workItems)), map[string]*store.WorkItem{}
	for i := range workItems {
		ids[i], byID[workItems[i].ID] = workItems[i].ID, &workItems[i]
	}
	return now, doing.run(r, "chores", ids, func(id string) error {
		if c := byID[id]; c.Record != nil {
			r.doWorkItem(ctx, c)
			return nil
		}
		return r.heavily(ctx, func() error {
			c, err := r.store.WorkItem(ctx, id)
			if c != nil {
				r.doWorkItem(ctx, c)
			}
			return err
		})
	})
}

func (r *Runner) doWorkItem(ctx context.Context, c *store.WorkItem) {
	more, err := r.pursue(ctx, c, r.allowance(maxWorkItemCommits))
	r.warn("work item "+c.ID, err)
	r.followUp(more)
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
