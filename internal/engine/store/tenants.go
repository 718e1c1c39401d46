package store

import (
	"context"
	"strconv"
	"unicode/utf8"

	"github.com/potok/potok/internal/db"
)

// RunningIn returns a running instance of a tenant, or 0.
func (e *Editor) RunningIn(ctx context.Context, tenant string) (int64, error) {
	return number(ctx, e.tx, `SELECT key FROM potok_instances WHERE ended = 0
		AND definition IN (SELECT key FROM potok_definitions WHERE kind = 'process' AND tenant = $1) LIMIT 1`, tenant)
}

// RemoveTenant deletes all that a tenant has deployed.
func (e *Editor) RemoveTenant(ctx context.Context, tenant string) error {
	for _, table := range []string{"potok_triggers", "potok_definitions", "potok_resources", "potok_deployments"} {
		if err := e.exec(ctx, "DELETE FROM "+table+" WHERE tenant = $1", tenant); err != nil {
			return err
		}
	}
	return nil
}

// DeleteTenant removes a tenant's ended trees, and then its uploads, messages, evaluations, work items and claims.
func (h History) DeleteTenant(ctx context.Context, tenant string) error {
	for after := int64(0); ; {
		trees, err := db.All(ctx, h.db.Search(), scanTree,
			selectTrees+"i.key > $1 AND i.tenant = $2 AND i.parent = 0 AND +i.ended > 0 ORDER BY i.key LIMIT $3",
			after, tenant, deleteTrees)
		if err != nil {
			return err
		}
		if len(trees) == 0 {
			break
		}
		if _, err := h.delete(ctx, trees); err != nil {
			return err
		}
		after = trees[len(trees)-1].root
	}
	if err := UploadsIn(h.db).deleteWhere(ctx, "tenant = $1", tenant); err != nil {
		return err
	}
	var b db.Batch
	for _, table := range []string{"potok_messages", "potok_evaluations", "potok_chores"} {
		b.Exec("DELETE FROM "+table+" WHERE tenant = $1", tenant)
	}
	// A claim's id is its quoted parts in a row, and the second is the tenant.
	quoted := strconv.Quote(tenant)
	b.Exec("DELETE FROM potok_claims WHERE substr(id, "+h.db.Pick("instr", "strpos")+`(id, '""') + 1, $2) = $1`,
		quoted, utf8.RuneCountInString(quoted))
	return h.db.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, &b) })
}

// RenameStarter changes who is listed as having started instances.
func RenameStarter(ctx context.Context, tx db.Tx, from, to string) error {
	_, err := tx.Exec(ctx, "UPDATE potok_instances SET started_by = $2 WHERE started_by = $1", from, to)
	return err
}

// OpenTasksOf returns the open tasks that have a user as their assignee or a candidate.
func OpenTasksOf(ctx context.Context, r db.Reader, user string) ([]int64, error) {
	return db.All(ctx, r, db.Column[int64], `SELECT key FROM potok_tasks WHERE assignee = $1 AND ended = 0
		UNION SELECT task FROM potok_candidates WHERE name = $1 AND NOT is_group`, user)
}
