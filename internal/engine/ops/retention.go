package ops

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/schedule"
)

// Retention says how long history is kept. An instance stays with those that it
// called, for as long as its own definition says, counted from its end.
type Retention struct {
	// MaxAge applies to definitions without a historyTimeToLive. 0 is for ever.
	MaxAge time.Duration
	// Cleanup applies each historyTimeToLive although MaxAge is 0. With neither, nothing is deleted:
	// Camunda makes every model name a time, so that alone is no wish to delete.
	Cleanup bool
	// IgnoreModels applies MaxAge to all, whatever their historyTimeToLive.
	IgnoreModels bool
}

const (
	// minTimeToLive leaves time to read the outcome of a model that asks for no history.
	minTimeToLive = time.Minute
	// operationAge is how long a finished bulk operation is kept.
	operationAge = 30 * 24 * time.Hour

	// lateCommit, in ms, is how long after its end an instance is expected to be stored.
	lateCommit = 2_000
)

// cutoffs holds, by definition, the time up to which what has ended is expired.
type cutoffs struct {
	own    map[int64]core.Time
	others core.Time
}

func (c cutoffs) of(definition int64) core.Time {
	if t, ok := c.own[definition]; ok {
		return t
	}
	return c.others
}

func (s *Service) cutoffs(ctx context.Context, now time.Time) (cutoffs, error) {
	c := cutoffs{own: map[int64]core.Time{}}
	if s.opts.Retention.MaxAge > 0 {
		c.others = core.At(now.Add(-s.opts.Retention.MaxAge))
	}
	if r := s.opts.Retention; r.IgnoreModels || r.MaxAge == 0 && !r.Cleanup {
		return c, nil
	}
	ttls, err := s.history.TimesToLive(ctx)
	for key, ttl := range ttls {
		if period, ok := timeToLive(ttl); ok {
			c.own[key] = min(core.At(period.Add(now, -1)), core.At(now.Add(-minTimeToLive)))
		} else {
			c.own[key] = 0 // the model wants something, and deleting on a guess cannot be undone
		}
	}
	return c, err
}

// timeToLive reads a number of days or an ISO 8601 duration.
func timeToLive(text string) (schedule.Period, bool) {
	text = strings.TrimSpace(text)
	if _, err := strconv.Atoi(text); err == nil {
		text = "P" + text + "D"
	}
	period, err := schedule.ParsePeriod(text)
	return period, err == nil && !strings.Contains(text, "-")
}

// Sweep removes the history that has expired, and returns the number of root
// instances that went. The service does this by itself from time to time.
func (s *Service) Sweep(ctx context.Context) (removed int, err error) {
	return s.sweep(ctx, map[int64]core.Time{})
}

// sweeper returns a function whose sweeps mostly go on where the last one ended.
// While PostgreSQL has an old snapshot open, it would else read all that was ever deleted.
func (s *Service) sweeper() func(context.Context) error {
	swept, round := map[int64]core.Time{}, 0
	return func(ctx context.Context) error {
		round++
		if round%60 == 0 {
			clear(swept) // a node whose clock is behind may have ended instances in the past
		}
		_, err := s.sweep(ctx, swept)
		return err
	}
}

// sweep passes over what ended before a definition's time in swept, and moves that on.
func (s *Service) sweep(ctx context.Context, swept map[int64]core.Time) (removed int, err error) {
	now := s.opts.Now()
	limits, err := s.cutoffs(ctx, now)
	if err != nil {
		return 0, err
	}
	for definition := int64(math.MaxInt64); limits.others > 0 || len(limits.own) > 0; {
		definition, err = s.history.DefinitionBefore(ctx, definition)
		if err != nil {
			return removed, err
		}
		if definition == 0 {
			break
		}
		n, err := s.history.DeleteEnded(ctx, definition, swept[definition], limits.of(definition))
		removed += n
		if err != nil {
			return removed, err
		}
		swept[definition] = limits.of(definition) - lateCommit
	}
	if err := s.history.DeleteEvaluations(ctx, limits.own, limits.others); err != nil {
		return removed, err
	}
	if err := store.UploadsIn(s.db).Sweep(ctx, core.At(now), limits.others); err != nil {
		return removed, err
	}
	return removed, s.sweepOperations(ctx, now)
}

// DeleteHistory removes a finished root instance, with all that it called. One
// that runs, or was called by another, is refused with fault.ErrState.
func (s *Service) DeleteHistory(ctx context.Context, actor access.Actor, key int64) error {
	instance, err := s.queries.Instances.Get(ctx, actor, key)
	if err == nil {
		err = mayDeleteHistory(actor, instance)
	}
	if err != nil {
		return err
	}
	// A large tree goes in many transactions, so the entry comes before the first.
	err = s.db.Write(ctx, func(tx db.Tx) error {
		return s.audit(ctx, tx, actor, []string{instance.Tenant}, "delete-instance", strconv.FormatInt(key, 10))
	})
	if err != nil {
		return err
	}
	return s.deleteHistory(ctx, actor, instance)
}

func mayDeleteHistory(actor access.Actor, instance core.Instance) error {
	if err := actor.Allow(instance.Tenant, access.Operate); err != nil {
		return err
	}
	key := instance.Key
	switch {
	case instance.Ended == 0:
		return fault.New(fault.ErrState, "instance %d is still running; cancel it first", key)
	case instance.Parent != 0:
		return fault.New(fault.ErrState, "instance %d was called by another; delete the history of its root, %d", key,
			instance.Root)
	}
	return nil
}

func (s *Service) deleteHistory(ctx context.Context, actor access.Actor, instance core.Instance) error {
	if err := mayDeleteHistory(actor, instance); err != nil {
		return err
	}
	return s.history.DeleteTree(ctx, instance.Key)
}
