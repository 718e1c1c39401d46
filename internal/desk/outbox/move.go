package outbox

import (
	"context"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// The statements with which a workspace's rows follow their instances to another engine.
const (
	SelectInstances = "SELECT id, coalesce(process_instance_id, '') FROM bd_process_start_outbox"
	RenameInstance  = "UPDATE bd_process_start_outbox SET process_instance_id = $2 WHERE id = $1"
)

// Instances returns, in order, those that have been started for a workspace. It refuses while a row is
// undelivered, since only the engine could tell whether that has taken effect. A message that waits has not.
func Instances(ctx context.Context, r db.Reader, workspace string) ([]string, error) {
	var undelivered int
	err := r.QueryRow(ctx, `SELECT count(*) FROM bd_process_start_outbox
		WHERE workspace = $1 AND status <> 'DONE' AND status NOT IN ('WAITING', 'EXPIRED')`, workspace).
		Scan(&undelivered)
	if err != nil {
		return nil, err
	}
	if undelivered > 0 {
		return nil, fault.New(fault.ErrState, "workspace %q cannot %s until its outbox has been delivered", workspace,
			fault.Term("move to another engine or tenant"))
	}
	return db.All(ctx, r, db.Column[string], `SELECT DISTINCT process_instance_id FROM bd_process_start_outbox
		WHERE workspace = $1 AND kind = 'start' AND process_instance_id <> '' ORDER BY 1`, workspace)
}

// LeaveLaunchers forgets the launchers of a workspace that has moved to the built-in engine.
func LeaveLaunchers(ctx context.Context, tx db.Tx, workspace string) error {
	_, err := tx.Exec(ctx, "UPDATE bd_process_start_outbox SET launcher_id = NULL, tenant_id = $1 WHERE workspace = $1",
		workspace)
	return err
}
