package store

import (
	"context"
	"slices"
	"strconv"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
)

// History deletes what has ended, in transactions that are short enough not to hold up steps.
type History struct{ db *db.DB }

// HistoryIn returns the history in a database whose tables are up to date.
func HistoryIn(d *db.DB) History { return History{d} }

// endedTables are all that have rows of a tree after its end, besides potok_instances.
var endedTables = []struct {
	name string
	// byInstance says that the rows are found by their instance, and not by their root.
	byInstance bool
	// key, if any, is a column whose values lie in the tree's blocks of keys.
	key string
}{
	{"potok_variables", true, "instance"},
	{"potok_tasks", true, "key"},
	{"potok_incidents", true, "key"},
	{"potok_evaluations", false, "key"},
	{"potok_blocks", false, "block"},
	{"potok_history", false, ""},
	{"potok_values", false, ""},
	{"potok_deliveries", false, ""},
	{"potok_cancelled_jobs", false, ""},
	{"potok_upload_uses", false, ""},
	{"potok_old_ids", false, ""},
}

const (
	// deleteTrees is the number of trees that one transaction removes at most.
	deleteTrees = 200
	// valueRows is the number of rows that a large value counts as.
	valueRows = 16
)

// endedTree is a finished root instance, with a measure of its size.
type endedTree struct{ root, ended, steps, blocks, values int64 }

const selectTrees = "SELECT i.key, i.ended, i.revision, (SELECT count(*) FROM potok_blocks b WHERE b.root = i.key), " +
	"(SELECT count(*) FROM potok_values v WHERE v.root = i.key) FROM potok_instances i WHERE "

func scanTree(row db.Row) (t endedTree, err error) {
	err = row.Scan(&t.root, &t.ended, &t.steps, &t.blocks, &t.values)
	return t, err
}

func (t endedTree) rows() int64 { return t.steps + t.blocks*core.BlockSize/2 + t.values*valueRows }

// TimesToLive returns the historyTimeToLive of each definition that has one, as it is written.
func (h History) TimesToLive(ctx context.Context) (map[int64]string, error) {
	ttls := map[int64]string{}
	err := db.Each(ctx, h.db.Search(), func(row db.Row) error {
		var key int64
		var ttl string
		err := row.Scan(&key, &ttl)
		ttls[key] = ttl
		return err
	}, "SELECT key, history_ttl FROM potok_definitions WHERE history_ttl <> ''")
	return ttls, err
}

// DefinitionBefore returns the highest definition below a key that has instances, or 0.
// It may have been deleted. Reading backwards meets the rows that ended last, and not the deleted ones.
func (h History) DefinitionBefore(ctx context.Context, key int64) (int64, error) {
	return number(ctx, h.db,
		"SELECT definition FROM potok_instances WHERE definition < $1 ORDER BY definition DESC LIMIT 1", key)
}

// DeleteEnded removes the trees of a definition that ended between two times, and returns how many.
func (h History) DeleteEnded(ctx context.Context, definition int64, since, until core.Time) (removed int, err error) {
	for from := max(1, int64(since)); from <= int64(until); {
		trees, err := db.All(ctx, h.db, scanTree, selectTrees+"i.definition = $1 AND i.ended BETWEEN $2 AND $3 "+
			"AND i.parent = 0 ORDER BY i.definition, i.ended LIMIT "+strconv.Itoa(deleteTrees),
			definition, from, int64(until))
		if err != nil {
			return removed, err
		}
		n, err := h.delete(ctx, trees)
		removed += n
		if err != nil || len(trees) < deleteTrees {
			return removed, err
		}
		from = trees[len(trees)-1].ended
	}
	return removed, nil
}

// DeleteTree removes a root instance with all that it called. It passes over any other, and one that has not ended.
func (h History) DeleteTree(ctx context.Context, root int64) error {
	trees, err := db.All(ctx, h.db, scanTree, selectTrees+"i.key = $1 AND i.parent = 0 AND +i.ended > 0", root)
	if err == nil {
		_, err = h.delete(ctx, trees)
	}
	return err
}

func (h History) delete(ctx context.Context, trees []endedTree) (removed int, err error) {
	for len(trees) > 0 {
		var roots []int64
		for rows := int64(0); len(trees) > 0 && rows < db.BatchRows; trees = trees[1:] {
			t := trees[0]
			if t.rows() > db.BatchRows {
				if err := h.shrink(ctx, t); err != nil {
					return removed, err
				}
			}
			roots, rows = append(roots, t.root), rows+t.rows()
		}
		err := h.db.Write(ctx, func(tx db.Tx) (err error) {
			roots, err = h.deleteRoots(ctx, tx, roots)
			return err
		})
		if err != nil {
			return removed, err
		}
		removed += len(roots)
	}
	return removed, nil
}

// deleteRoots removes all that is left of some trees, and returns the roots that were still there.
func (h History) deleteRoots(ctx context.Context, tx db.Tx, roots []int64) ([]int64, error) {
	roots, err := db.All(ctx, tx, db.Column[int64],
		"DELETE FROM potok_instances WHERE "+h.db.In("key", "$1")+" AND +ended > 0 AND parent = 0 RETURNING key", roots)
	if err != nil || len(roots) == 0 {
		return nil, err
	}
	instances, err := db.All(ctx, tx, db.Column[int64],
		"DELETE FROM potok_instances WHERE parent > 0 AND "+h.db.In("root", "$1")+" RETURNING key", roots)
	if err != nil {
		return nil, err
	}
	instances = append(instances, roots...)
	var b db.Batch
	b.Exec(h.dropUploads(), roots)
	for _, table := range endedTables {
		if table.byInstance {
			b.Exec("DELETE FROM "+table.name+" WHERE "+h.db.In("instance", "$1"), instances)
		} else {
			b.Exec("DELETE FROM "+table.name+" WHERE "+h.db.In("root", "$1"), roots)
		}
	}
	return roots, tx.Send(ctx, &b)
}

// shrink removes most of a large tree, a part at a time. The root stays, so
// that after a crash the rest is found again.
func (h History) shrink(ctx context.Context, t endedTree) error {
	for last := t.steps; last > 0; last -= db.BatchRows {
		_, err := h.db.Exec(ctx, "DELETE FROM potok_history WHERE root = $1 AND revision > $2", t.root,
			last-db.BatchRows)
		if err != nil {
			return err
		}
	}
	blocks, err := db.All(ctx, h.db, db.Column[int64], "SELECT block FROM potok_blocks WHERE root = $1", t.root)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(blocks, db.BatchRows/core.BlockSize) {
		var b db.Batch
		for _, first := range some {
			last := first + core.BlockSize - 1
			b.Exec("DELETE FROM potok_instances WHERE key BETWEEN $1 AND $2", first, last)
			for _, table := range endedTables {
				if table.key != "" {
					b.Exec("DELETE FROM "+table.name+" WHERE "+table.key+" BETWEEN $1 AND $2", first, last)
				}
			}
		}
		if err := h.db.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, &b) }); err != nil {
			return err
		}
	}
	for left := t.values; left > 0; left -= db.BatchRows / valueRows {
		_, err := h.db.Exec(ctx, "DELETE FROM potok_values WHERE root = $1 AND digest IN "+
			"(SELECT digest FROM potok_values WHERE root = $1 LIMIT $2)", t.root, db.BatchRows/valueRows)
		if err != nil {
			return err
		}
	}
	return nil
}

// DeleteEvaluations removes the evaluations that were made outside any instance: those
// of each decision in until up to its time there, and those of all other decisions up to others.
func (h History) DeleteEvaluations(ctx context.Context, until map[int64]core.Time, others core.Time) error {
	byTime := map[core.Time][]int64{}
	var listed []int64
	for decision, t := range until {
		byTime[t], listed = append(byTime[t], decision), append(listed, decision)
	}
	remove := func(not string, decisions []int64, t core.Time) error {
		return h.db.DeleteInBatches(ctx, "potok_evaluations", "key",
			"root = 0 AND time <= $1 AND "+not+"("+h.db.In("decision", "$2")+")", int64(t), decisions)
	}
	for t, decisions := range byTime {
		if err := remove("", decisions, t); err != nil {
			return err
		}
	}
	return remove("NOT ", listed, others)
}
