package desk

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/outbox"
	"github.com/potok/potok/internal/fault"
)

// Move is what a workspace has in Camunda 7.
type Move struct {
	Tenant string
	// Instances are those of its tickets, open or closed, in order.
	Instances []string
}

// PlanMove says what must be imported for a workspace to move to the built-in engine.
func PlanMove(ctx context.Context, r db.Reader, workspace string) (Move, error) {
	ws, err := readWorkspace(ctx, r, workspace, "")
	if err != nil {
		return Move{}, err
	}
	if ws.Engine.Kind != Camunda7 {
		return Move{}, fault.New(fault.ErrState, "workspace %q does not run on Camunda 7, or has moved already",
			workspace)
	}
	instances, err := outbox.Instances(ctx, r, workspace)
	return Move{ws.Engine.TenantID(), instances}, err
}

// MoveToBuiltin hands a workspace to the built-in engine, which has imported its instances.
// keysOf gives the keys there of Camunda's ids.
func MoveToBuiltin(
	ctx context.Context, tx db.Tx, workspace string, imported []string, keysOf func([]string) (map[string]int64, error),
) error {
	move, err := PlanMove(ctx, tx, workspace)
	if err != nil {
		return err
	}
	if !slices.Equal(move.Instances, imported) {
		return fault.New(fault.ErrState, "the tickets of workspace %q have changed during the import; repeat it",
			workspace)
	}
	ws, err := readWorkspace(ctx, tx, workspace, "")
	if err != nil {
		return err
	}
	rename := func(query, update string) error { return renameIDs(ctx, tx, workspace, query, update, keysOf) }
	builtin := EngineConnection{Kind: Builtin, Tenant: &workspace}
	return cmp.Or(
		rename("SELECT key, instance FROM potok_tickets", `UPDATE potok_tickets
			SET instance = $2, mark = '', sightings = sightings + 1 WHERE key = $1`),
		rename("SELECT key, status_visit FROM potok_tickets",
			"UPDATE potok_tickets SET status_visit = $2 WHERE key = $1"),
		// A key may be a number that Camunda gave another task of the ticket, so the ids go by way of a spare form.
		rename("SELECT id, engine_id FROM potok_ticket_tasks", `UPDATE potok_ticket_tasks
			SET engine_id = ' ' || $2 WHERE id = $1`),
		rename("SELECT id, definition FROM potok_ticket_tasks",
			"UPDATE potok_ticket_tasks SET definition = $2 WHERE id = $1"),
		rename(outbox.SelectInstances, outbox.RenameInstance),
		switchEngine(ctx, tx, ws, builtin))
}

func switchEngine(ctx context.Context, tx db.Tx, ws *Workspace, to EngineConnection) error {
	var b db.Batch
	b.Exec("UPDATE potok_ticket_tasks SET engine_id = ltrim(engine_id) WHERE workspace = $1", ws.Key)
	b.Exec("DELETE FROM potok_remote_steps WHERE workspace = $1", ws.Key)
	b.Exec("UPDATE potok_workspaces SET engine = $2 WHERE key = $1", ws.Key, encode(to))
	return cmp.Or(tx.Send(ctx, &b), outbox.LeaveLaunchers(ctx, tx, ws.Key), forgetKeys(ctx, tx, ws.Key),
		auditEngine(ctx, tx, access.System, ws.Key, ws.Engine, to))
}

// renameIDs replaces the id in each row of a workspace. One that has no key is marked, so that it cannot pass for one.
func renameIDs(
	ctx context.Context, tx db.Tx, workspace, query, update string, keysOf func([]string) (map[string]int64, error),
) error {
	var rows []int64
	var ids []string
	err := db.Each(ctx, tx, func(row db.Row) error {
		var key int64
		var id string
		err := row.Scan(&key, &id)
		if id != "" {
			rows, ids = append(rows, key), append(ids, id)
		}
		return err
	}, query+" WHERE workspace = $1", workspace)
	if err != nil {
		return err
	}
	keys, err := keysOf(ids)
	if err != nil {
		return err
	}
	var b db.Batch
	for i, id := range ids {
		if key := keys[id]; key != 0 {
			b.Exec(update, rows[i], strconv.FormatInt(key, 10))
		} else {
			b.Exec(update, rows[i], "camunda7:"+id)
		}
	}
	return tx.Send(ctx, &b)
}
