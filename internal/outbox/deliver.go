package outbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/potok/potok/internal/db"
)

const (
	// maxRefusals is how often an engine may refuse a row before it is parked.
	maxRefusals = 6
	// maxUnheard is [MessageLife] in attempts a second apart, so that it does not pass while the engine is down.
	maxUnheard  = int(MessageLife / time.Second)
	attemptTime = 30 * time.Second
	maxError    = 2000
)

// work makes one attempt at a row, and records how it went.
func (w *ProcessStartWorker) work(ctx context.Context, r Row) error {
	// An attempt may outlive a short lease. Cutting it off would throw away what a
	// slow engine is about to answer, and add a request to those that it is working on.
	bounded, cancel := context.WithTimeout(ctx, max(w.timing.Lease, attemptTime))
	defer cancel()
	engine, err := w.desk.Engine(bounded, r.Workspace)
	switch {
	case err != nil:
	case r.Kind == Start:
		err = w.start(bounded, engine, &r)
	default:
		err = w.command(bounded, engine, &r)
	}
	if err != nil {
		// A node that shuts down hands the row back too.
		briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		w.report(ctx, "record a failure", w.fail(briefly, &r, err))
	}
	w.desk.Settled(ctx, r)
	return err
}

// start goes on from wherever the last attempt stopped. A row that already has
// its instance is only finished: that is the sweep after a failed last step.
func (w *ProcessStartWorker) start(ctx context.Context, engine Engine, r *Row) (err error) {
	if r.Instance == "" && r.Launcher == "" {
		if r.Launcher, err = engine.Prepare(ctx, *r); err != nil {
			return err
		}
		if r.Launcher != "" {
			if err := w.chooseLauncher(ctx, r); err != nil || r.Status == Done {
				return err
			}
		}
	}
	if r.Instance == "" {
		if r.Instance, err = engine.Start(ctx, *r); err != nil {
			return err
		}
		if _, err := w.db.Exec(ctx, "UPDATE bd_process_start_outbox SET process_instance_id = $2 WHERE id = $1", r.ID, r.Instance); err != nil {
			return err
		}
	}
	return w.db.Write(ctx, func(tx db.Tx) error {
		found, err := w.desk.Attach(ctx, tx, *r)
		if err == nil && !found {
			err = Withdraw(ctx, tx, *r, false)
		}
		if err != nil {
			return err
		}
		return finish(ctx, tx, r)
	})
}

// chooseLauncher is the one decision that makes a start happen once: the first
// launcher to be saved is the only one that any worker ever gives to Start.
func (w *ProcessStartWorker) chooseLauncher(ctx context.Context, r *Row) error {
	return w.db.Write(ctx, func(tx db.Tx) error {
		err := tx.QueryRow(ctx, `UPDATE bd_process_start_outbox SET launcher_id = coalesce(launcher_id, $2)
			WHERE id = $1 AND status <> 'DONE' RETURNING launcher_id`, r.ID, r.Launcher).Scan(&r.Launcher)
		if errors.Is(err, db.ErrNoRows) {
			r.Status, r.Error, err = Done, "", nil
		}
		return err
	})
}

func (w *ProcessStartWorker) command(ctx context.Context, engine Engine, r *Row) error {
	started, err := w.startOf(ctx, r.Ticket)
	if err != nil {
		return err
	}
	r.Launcher, r.Instance, r.Process = started.Launcher, started.Instance, started.Process
	switch {
	case r.Kind == Cancel:
		err = engine.Cancel(ctx, *r)
	case r.Instance == "": // the start was withdrawn
	case r.Kind == Message:
		err = engine.Send(ctx, *r)
	default:
		err = engine.SetVariables(ctx, *r)
	}
	if err != nil {
		return err
	}
	return w.db.Write(ctx, func(tx db.Tx) error {
		if err := finish(ctx, tx, r); err != nil || r.Kind != Cancel {
			return err
		}
		return dropRest(ctx, tx, r.Ticket)
	})
}

func (o *Outbox) startOf(ctx context.Context, ticket string) (Row, error) {
	return scan(o.db.QueryRow(ctx, "SELECT "+columns+", '{}' FROM bd_process_start_outbox WHERE ticket_id = $1 AND kind = 'start'", ticket))
}

func finish(ctx context.Context, tx db.Tx, r *Row) error {
	r.Status, r.Error = Done, ""
	_, err := tx.Exec(ctx, "UPDATE bd_process_start_outbox SET status = 'DONE', locked_by = NULL, last_error = '', updated_at = $2 WHERE id = $1", r.ID, now())
	return err
}

// fail schedules the next attempt, parks the row or drops it. It does nothing
// if another worker has taken the row since.
func (w *ProcessStartWorker) fail(ctx context.Context, r *Row, cause error) error {
	r.Status, r.Error = Failed, fmt.Sprintf("%.*s", maxError, cause.Error())
	doublings := r.Attempts - 1
	switch {
	case errors.Is(cause, ErrPending):
		r.Status, r.Error, doublings = New, "", r.Attempts/4
	case errors.Is(cause, ErrUnheard):
		r.refusals, doublings = r.refusals+1, min(r.refusals, 2)
		if r.refusals >= maxUnheard || w.cancelled(ctx, r.Ticket) {
			r.Status, r.Error = Done, "dropped: "+r.Error
		}
	case errors.Is(cause, ErrRefused):
		if r.refusals, doublings = r.refusals+1, r.refusals; r.refusals >= maxRefusals {
			r.Status = Parked
			w.log.Warn("outbox: a row is parked", "id", r.ID, "kind", r.Kind, "workspace", r.Workspace, "ticket", r.Ticket, "error", r.Error)
		}
	}
	pause := w.timing.Backoff << min(doublings, 5)
	pause += rand.N(pause/4 + 1)
	n, err := w.db.Exec(ctx, `UPDATE bd_process_start_outbox SET status = $3, last_error = $4, refusals = $5, next_attempt_at = $6, updated_at = $7,
		locked_by = NULL WHERE id = $1 AND locked_by = $2 AND status <> 'DONE'`, r.ID, r.lease, string(r.Status), r.Error, r.refusals, now()+pause.Milliseconds(), now())
	if n == 0 {
		r.Status = Failed
	}
	return err
}

// cancelled reports whether a cancellation waits for the ticket.
func (o *Outbox) cancelled(ctx context.Context, ticket string) bool {
	return o.db.QueryRow(ctx, "SELECT id FROM bd_process_start_outbox WHERE ticket_id = $1 AND kind = 'cancel'", ticket).Scan(new(int64)) == nil
}
