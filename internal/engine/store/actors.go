package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/potok/potok/internal/db"
)

// RenameActor puts another name in the columns that say who did something. Variables, and the
// records of events, stay as they are. It finds the rows without the write lock.
func RenameActor(ctx context.Context, d *db.DB, from, to string) error {
	for _, c := range []struct{ table, key, column, where string }{
		{"potok_history", "root", "actor", ""},
		{"potok_tasks", "key", "assignee", " AND ended > 0"},
		{"potok_tasks", "key", "owner", " AND ended > 0"},
		{"potok_tasks", "key", "ended_by", ""},
		{"potok_evaluations", "key", "actor", ""},
		{"potok_deployments", "key", "deployed_by", ""},
	} {
		where := " WHERE " + c.column + " = $1" + c.where
		keys, err := db.All(ctx, d.Search(), db.Column[int64], "SELECT DISTINCT "+c.key+" FROM "+c.table+where, from)
		if err != nil {
			return err
		}
		update := fmt.Sprintf("UPDATE %s SET %s = $2%s AND %s", c.table, c.column, where, d.In(c.key, "$3"))
		for batch := range slices.Chunk(keys, deleteTrees) {
			if _, err := d.Exec(ctx, update, from, to, batch); err != nil {
				return err
			}
		}
	}
	return nil
}
