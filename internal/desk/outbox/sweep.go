package outbox

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// kept is how long a finished message, cancellation or change of variables stays in the table.
const kept = 7 * 24 * time.Hour

func (w *ProcessStartWorker) sweep(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	var busy sync.Map // of workspaces
	for tick := time.Tick(w.timing.Sweep); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		workspaces, err := w.desk.Workspaces(ctx)
		w.report(ctx, "list workspaces", err)
		for _, workspace := range workspaces {
			if _, already := busy.LoadOrStore(workspace, true); already {
				continue
			}
			running.Go(func() {
				defer busy.Delete(workspace)
				if err := w.cancelSpares(ctx, workspace); err != nil {
					w.log.Debug("outbox: cannot remove spare launchers", "workspace", workspace, "error", err)
				}
			})
		}
		for _, spent := range []string{"status = 'DONE' AND kind <> 'start'", "status = 'EXPIRED'"} {
			_, err = w.db.Exec(ctx,
				`DELETE FROM bd_process_start_outbox WHERE id IN (SELECT id FROM bd_process_start_outbox
				WHERE `+spent+" AND updated_at < $1 LIMIT 10000)", now()-kept.Milliseconds())
			w.report(ctx, "delete old rows", err)
		}
	}
}

// cancelSpares removes the launchers that lost replies and races left behind.
// One whose ticket is unknown may belong to another installation, and stays.
func (w *ProcessStartWorker) cancelSpares(ctx context.Context, workspace string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	engine, err := w.desk.Engine(ctx, workspace)
	if err != nil {
		return err
	}
	waiting, err := engine.Waiting(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group // one failure does not stop the others
	group.SetLimit(4)
	// Other nodes are sweeping too, and should not all begin with the same.
	for _, i := range rand.Perm(len(waiting)) {
		group.Go(func() error {
			starts, err := startsOf(ctx, w.db, waiting[i].Ticket)
			if isSpare(waiting[i].Launcher, starts) {
				return engine.Cancel(ctx, waiting[i])
			}
			return err
		})
	}
	return group.Wait()
}
