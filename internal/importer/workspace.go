package importer

import (
	"context"
	"errors"
	"slices"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/engine/restore"
)

// On Camunda a launcher has called the instance of each ticket. The built-in engine needs
// none, so that instance becomes a root, and the launcher stays behind.

func (r *run) readWorkspace(ctx context.Context) error {
	if r.Workspace == "" {
		return nil
	}
	if r.store == nil {
		return errors.New("no store found; give the server's --data or --database")
	}
	move, err := desk.PlanMove(ctx, r.store, r.Workspace)
	if r.ticketInstances = move.Instances; r.Tenant == nil {
		r.Tenant = &move.Tenant
	}
	return err
}

// importTickets imports the instances of open and closed tickets.
func (r *run) importTickets(ctx context.Context) error {
	done := 0
	for some := range slices.Chunk(r.ticketInstances, treesAtOnce) {
		r.progress("instances of tickets", done, len(r.ticketInstances))
		if err := r.importTrees(ctx, some); err != nil {
			return err
		}
		done += len(some)
	}
	return nil
}

func (r *run) moveWorkspace(ctx context.Context, tx db.Tx) error {
	if r.Workspace == "" {
		return nil
	}
	return desk.MoveToBuiltin(ctx, tx, r.Workspace, r.ticketInstances, func(ids []string) (map[string]int64, error) {
		return restore.KeysIn(ctx, r.store.Dialect, tx, ids)
	})
}
