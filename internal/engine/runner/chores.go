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
	// holdTime is how long other nodes leave a timer or a chore to the one that has it.
	holdTime = 10 * time.Second
	// followUps is the number of commits that a command's caller waits for after
	// its own, so that what it caused has usually happened when it returns.
	followUps = 32
	// maxChorePause is the longest pause before a chore that failed is tried again.
	maxChorePause = 10 * time.Minute
)

// errTaken means that somebody else has done a chore, or a part of it.
var errTaken = errors.New("the chore has been taken over")

func (w *work) heldUntil() core.Time { return core.At(w.now.Add(holdTime)) }

func (w *work) newChore(id string, kind store.ChoreKind, tenant string, record any) *store.Chore {
	return &store.Chore{ID: id, Kind: kind, Tenant: tenant, Created: core.At(w.now), Due: w.heldUntil(), Record: store.Encode(record)}
}

// stillOpen gives errTaken if a conflict was over the chore itself.
func (w *work) stillOpen(c *store.Chore) error {
	if !w.again {
		return nil
	}
	now, err := w.store.Chore(w.ctx, c.ID)
	if err == nil && (now == nil || now.Progress != c.Progress) {
		return errTaken
	}
	return err
}

// advancer returns the function that makes a chore's next commit.
func (r *Runner) advancer(c *store.Chore) func(context.Context) (more []*store.Chore, done bool, err error) {
	if c.Kind == store.SpreadSignal {
		return r.spreader(c)
	}
	return func(ctx context.Context) ([]*store.Chore, bool, error) {
		switch c.Kind {
		case store.MatchMessages:
			return r.matchNext(ctx, c)
		case store.StartInstance:
			more, err := r.startChore(ctx, c)
			return more, true, err
		case store.HostCommand:
			more, err := r.hostedCommand(ctx, c)
			return more, true, err
		}
		return nil, false, fmt.Errorf("this node does not know chores of the kind %q", c.Kind)
	}
}

// An allowance bounds one turn at chores.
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

// followUp does the chores that a command left, and those that follow from
// them, for a few commits. It leaves the rest to the background.
func (r *Runner) followUp(chores []*store.Chore) {
	budget := r.allowance(followUps)
	for len(chores) > 0 {
		c := chores[0]
		more, err := r.pursue(r.life, c, budget)
		r.warn("chore "+c.ID, err)
		chores = append(chores[1:], more...)
	}
}

// pursue works on a chore that this node holds until it is done or the budget
// is spent. It returns the chores that followed, which are held too.
func (r *Runner) pursue(ctx context.Context, c *store.Chore, budget *allowance) (followed []*store.Chore, err error) {
	advance := r.advancer(c)
	for done := false; err == nil && !budget.spent(); budget.commits-- {
		var more []*store.Chore
		more, done, err = advance(ctx)
		if followed = append(followed, more...); done && err == nil || errors.Is(err, errTaken) {
			budget.commits--
			return followed, nil
		}
	}
	c.Due = core.At(r.Now())
	if err != nil {
		c.Failures, c.Error = c.Failures+1, err.Error()
		c.Due += core.Time(min(100*time.Millisecond<<min(c.Failures, 20), maxChorePause).Milliseconds())
	}
	err = errors.Join(err, r.store.RescheduleChore(ctx, c))
	r.alarms.chores.set(c.Due)
	return followed, err
}

// hasten does a chore now, if it is still to be done.
func (r *Runner) hasten(ctx context.Context, id string) error {
	c, err := r.store.Chore(ctx, id)
	if c == nil {
		return err
	}
	more, err := r.pursue(ctx, c, r.allowance(1))
	r.followUp(more)
	return err
}

// maxChoreCommits bounds one turn at a chore, after which others have theirs.
const maxChoreCommits = 1_000

func (r *Runner) doChores(ctx context.Context, now core.Time, doing *underWay[string]) (core.Time, error) {
	next, err := r.store.NextChore(ctx)
	if err != nil || next == 0 || next > now {
		return earliest(next, r.alarms.nextLook(now)), err
	}
	room := min(batchSize, maxUnderWay-len(doing.list()))
	if room <= 0 {
		return now + retryPause, nil
	}
	chores, err := r.store.DueChores(ctx, now, now+core.Time(holdTime.Milliseconds()), room)
	if len(chores) == 0 {
		return now + retryPause, err // another node is taking them
	}
	ids, byID := make([]string, len(chores)), map[string]*store.Chore{}
	for i := range chores {
		ids[i], byID[chores[i].ID] = chores[i].ID, &chores[i]
	}
	return now, doing.run(r, "chores", ids, func(id string) error {
		if c := byID[id]; c.Record != nil {
			r.doChore(ctx, c)
			return nil
		}
		return r.heavily(ctx, func() error {
			c, err := r.store.Chore(ctx, id)
			if c != nil {
				r.doChore(ctx, c)
			}
			return err
		})
	})
}

func (r *Runner) doChore(ctx context.Context, c *store.Chore) {
	more, err := r.pursue(ctx, c, r.allowance(maxChoreCommits))
	r.warn("chore "+c.ID, err)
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
