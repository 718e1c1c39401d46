package ops

import (
	"context"
	"errors"
	"math"
	"slices"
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

	// One transaction removes at most so many trees, or about so many rows.
	sweepTrees, sweepRows = 200, 4000
	// valueRows is the number of rows that a large value counts as.
	valueRows = 16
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
	err := db.Each(ctx, s.db.Search(), func(row db.Row) error {
		var key int64
		var ttl string
		if err := row.Scan(&key, &ttl); err != nil {
			return err
		}
		if period, ok := timeToLive(ttl); ok {
			c.own[key] = min(core.At(period.Add(now, -1)), core.At(now.Add(-minTimeToLive)))
		} else {
			c.own[key] = 0 // the model wants something, and deleting on a guess cannot be undone
		}
		return nil
	}, "SELECT key, history_ttl FROM potok_definitions WHERE history_ttl <> ''")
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
		if round++; round%60 == 0 {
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
	// The instances name the definitions, because one may have been deleted.
	// Reading backwards meets the rows that ended last, and not the deleted ones.
	for definition := int64(math.MaxInt64); limits.others > 0 || len(limits.own) > 0; {
		err := s.db.QueryRow(ctx, "SELECT definition FROM potok_instances WHERE definition < $1 ORDER BY definition DESC LIMIT 1", definition).Scan(&definition)
		if errors.Is(err, db.ErrNoRows) {
			break
		} else if err != nil {
			return removed, err
		}
		n, err := s.sweepDefinition(ctx, definition, swept[definition], limits.of(definition))
		if removed += n; err != nil {
			return removed, err
		}
		swept[definition] = limits.of(definition) - lateCommit
	}
	if err := s.sweepEvaluations(ctx, limits); err != nil {
		return removed, err
	}
	return removed, s.sweepOperations(ctx, now)
}

// tree is a finished root instance, with a measure of its size.
type tree struct{ root, ended, steps, blocks, values int64 }

const treeColumns = "i.key, i.ended, i.revision, (SELECT count(*) FROM potok_blocks b WHERE b.root = i.key), " +
	"(SELECT count(*) FROM potok_values v WHERE v.root = i.key) FROM potok_instances i"

func scanTree(row db.Row) (t tree, err error) {
	err = row.Scan(&t.root, &t.ended, &t.steps, &t.blocks, &t.values)
	return t, err
}

func (t tree) rows() int64 { return t.steps + t.blocks*core.BlockSize/2 + t.values*valueRows }

func (s *Service) sweepDefinition(ctx context.Context, definition int64, since, cutoff core.Time) (removed int, err error) {
	for from := max(1, int64(since)); from <= int64(cutoff); {
		trees, err := db.All(ctx, s.db, scanTree, "SELECT "+treeColumns+
			" WHERE i.definition = $1 AND i.ended BETWEEN $2 AND $3 AND i.parent = 0 ORDER BY i.definition, i.ended LIMIT "+strconv.Itoa(sweepTrees),
			definition, from, int64(cutoff))
		if err != nil {
			return removed, err
		}
		n, err := s.remove(ctx, trees)
		if removed += n; err != nil || len(trees) < sweepTrees {
			return removed, err
		}
		from = trees[len(trees)-1].ended
	}
	return removed, nil
}

// remove deletes trees in transactions that are short enough not to hold up steps.
func (s *Service) remove(ctx context.Context, trees []tree) (removed int, err error) {
	for len(trees) > 0 {
		var roots []int64
		for rows := int64(0); len(trees) > 0 && rows < sweepRows; trees = trees[1:] {
			t := trees[0]
			if t.rows() > sweepRows {
				if err := s.shrink(ctx, t); err != nil {
					return removed, err
				}
			}
			roots, rows = append(roots, t.root), rows+t.rows()
		}
		err := s.db.Write(ctx, func(tx db.Tx) (err error) {
			roots, err = store.DeleteTrees(ctx, s.db.Dialect, tx, roots)
			return err
		})
		if err != nil {
			return removed, err
		}
		removed += len(roots)
	}
	return removed, nil
}

// shrink removes most of a large tree, a part at a time. The root stays, so
// that after a crash the rest is found again.
func (s *Service) shrink(ctx context.Context, t tree) error {
	for last := t.steps; last > 0; last -= sweepRows {
		if _, err := s.db.Exec(ctx, "DELETE FROM potok_history WHERE root = $1 AND revision > $2", t.root, last-sweepRows); err != nil {
			return err
		}
	}
	blocks, err := db.All(ctx, s.db, db.Column[int64], "SELECT block FROM potok_blocks WHERE root = $1", t.root)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(blocks, sweepRows/core.BlockSize) {
		var b db.Batch
		for _, block := range some {
			for _, rows := range []string{
				"variables WHERE instance", "tasks WHERE key", "incidents WHERE key", "evaluations WHERE key", "instances WHERE key", "blocks WHERE block",
			} {
				b.Exec("DELETE FROM potok_"+rows+" BETWEEN $1 AND $2", block, block+core.BlockSize-1)
			}
		}
		if err := s.db.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, &b) }); err != nil {
			return err
		}
	}
	for left := t.values; left > 0; left -= sweepRows / valueRows {
		_, err := s.db.Exec(ctx, "DELETE FROM potok_values WHERE root = $1 AND digest IN "+
			"(SELECT digest FROM potok_values WHERE root = $1 LIMIT $2)", t.root, sweepRows/valueRows)
		if err != nil {
			return err
		}
	}
	return nil
}

// sweepEvaluations expires the decisions that were evaluated outside any instance.
func (s *Service) sweepEvaluations(ctx context.Context, limits cutoffs) error {
	byCutoff := map[core.Time][]int64{}
	var special []int64
	for definition, cutoff := range limits.own {
		byCutoff[cutoff], special = append(byCutoff[cutoff], definition), append(special, definition)
	}
	sweep := func(not string, decisions []int64, cutoff core.Time) error {
		return s.deleteAll(ctx, "potok_evaluations", "key",
			"root = 0 AND time <= $1 AND "+not+"("+s.db.In("decision", "$2")+")", int64(cutoff), decisions)
	}
	for cutoff, decisions := range byCutoff {
		if err := sweep("", decisions, cutoff); err != nil {
			return err
		}
	}
	return sweep("NOT ", special, limits.others)
}

// deleteAll deletes the matching rows in batches. The column tells them apart.
// It finds them without the write lock, which it takes only if there are some.
func (s *Service) deleteAll(ctx context.Context, table, column, where string, args ...any) error {
	rows := " FROM " + table + " WHERE " + where
	for {
		keys, err := db.All(ctx, s.db, db.Column[int64], "SELECT "+column+rows+" LIMIT "+strconv.Itoa(sweepRows), args...)
		if err != nil || len(keys) == 0 {
			return err
		}
		list := "$" + strconv.Itoa(len(args)+1)
		if _, err := s.db.Exec(ctx, "DELETE"+rows+" AND "+s.db.In(column, list), append(slices.Clip(args), keys)...); err != nil {
			return err
		}
	}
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
		return fault.New(fault.ErrState, "instance %d was called by another; delete the history of its root, %d", key, instance.Root)
	}
	return nil
}

func (s *Service) deleteHistory(ctx context.Context, actor access.Actor, instance core.Instance) error {
	if err := mayDeleteHistory(actor, instance); err != nil {
		return err
	}
	trees, err := db.All(ctx, s.db, scanTree, "SELECT "+treeColumns+" WHERE i.key = $1", instance.Key)
	if err == nil {
		_, err = s.remove(ctx, trees)
	}
	return err
}
