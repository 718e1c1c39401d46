package store

import (
	"context"

	"github.com/potok/potok/internal/db"
)

// DeleteTrees removes all that is left of the trees with these roots, and
// returns the roots that it removed. It passes over a tree that has not ended.
func DeleteTrees(ctx context.Context, d db.Dialect, tx db.Tx, roots []int64) ([]int64, error) {
	roots, err := db.All(ctx, tx, db.Column[int64],
		"DELETE FROM potok_instances WHERE "+d.In("key", "$1")+" AND +ended > 0 AND parent = 0 RETURNING key", roots)
	if err != nil || len(roots) == 0 {
		return nil, err
	}
	instances, err := db.All(ctx, tx, db.Column[int64],
		"DELETE FROM potok_instances WHERE parent > 0 AND "+d.In("root", "$1")+" RETURNING key", roots)
	if err != nil {
		return nil, err
	}
	instances = append(instances, roots...)
	var b db.Batch
	for _, table := range []string{"variables", "tasks", "incidents"} {
		b.Exec("DELETE FROM potok_"+table+" WHERE "+d.In("instance", "$1"), instances)
	}
	for _, table := range []string{"history", "values", "blocks", "evaluations", "deliveries", "cancelled_jobs"} {
		b.Exec("DELETE FROM potok_"+table+" WHERE "+d.In("root", "$1"), roots)
	}
	return roots, tx.Send(ctx, &b)
}
