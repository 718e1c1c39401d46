package outbox

import (
	"context"
	"math"
	"time"

	"github.com/potok/potok/internal/db"
)

// Filter selects a workspace's rows.
type Filter struct {
	Workspace, Ticket string
	// Status, if empty, selects every row that is not done.
	Status Status
	// Before, unless it is 0, is the id below which to begin.
	Before int64
	Limit  int
}

// List returns rows without their variables, newest first.
func (o *Outbox) List(ctx context.Context, f Filter) ([]Row, error) {
	if f.Before == 0 {
		f.Before = math.MaxInt64
	}
	status, ticket := "status <> 'DONE' AND $2 IN ('', status)", "ticket_id = $3"
	if f.Status == Done {
		status = "status = $2"
	}
	if f.Ticket == "" {
		ticket = "$3 = ''"
	}
	return db.All(ctx, o.db.Search(), scan, "SELECT "+columns+", '{}' FROM bd_process_start_outbox WHERE workspace = $1 AND "+status+
		" AND "+ticket+" AND id < $4 ORDER BY id DESC LIMIT $5", f.Workspace, string(f.Status), f.Ticket, f.Before, f.Limit)
}

// Retry makes a workspace's parked and failed rows due now: one, or with id 0 all.
func (o *Outbox) Retry(ctx context.Context, workspace string, id int64) (int64, error) {
	defer o.Wake()
	return o.db.Exec(ctx, `UPDATE bd_process_start_outbox SET status = 'FAILED', refusals = 0, next_attempt_at = $3, updated_at = $3
		WHERE workspace = $1 AND (id = $2 OR $2 = 0) AND status <> 'DONE' AND status <> 'NEW' AND locked_by IS NULL`, workspace, id, now())
}

// Backlog counts the rows of a workspace that are not done.
type Backlog struct {
	New    int64     `json:"new"`
	Failed int64     `json:"failed"`
	Parked int64     `json:"parked"`
	Oldest time.Time `json:"oldest,omitzero" doc:"When the oldest of them was written."`
}

// Backlogs returns the backlog of each workspace that has one.
func (o *Outbox) Backlogs(ctx context.Context) (map[string]Backlog, error) {
	all := map[string]Backlog{}
	return all, db.Each(ctx, o.db.Search(), func(row db.Row) error {
		var workspace string
		var b Backlog
		var oldest int64
		err := row.Scan(&workspace, &b.New, &b.Failed, &b.Parked, &oldest)
		b.Oldest = time.UnixMilli(oldest).UTC()
		all[workspace] = b
		return err
	}, `SELECT workspace, count(*) FILTER (WHERE status = 'NEW'), count(*) FILTER (WHERE status = 'FAILED'),
		count(*) FILTER (WHERE status = 'PARKED'), min(created_at) FROM bd_process_start_outbox WHERE status <> 'DONE' GROUP BY workspace`)
}

// Busy reports whether a workspace has rows that are not done.
func Busy(ctx context.Context, r db.Reader, workspace string) (busy bool, err error) {
	err = r.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM bd_process_start_outbox WHERE workspace = $1 AND status <> 'DONE')", workspace).Scan(&busy)
	return busy, err
}

// VariablesSent reports whether all changes to a ticket's variables reached the engine before a time.
func VariablesSent(ctx context.Context, r db.Reader, ticket string, before time.Time) (sent bool, err error) {
	err = r.QueryRow(ctx, `SELECT NOT EXISTS (SELECT 1 FROM bd_process_start_outbox
		WHERE ticket_id = $1 AND kind = 'variables' AND (status <> 'DONE' OR updated_at >= $2))`, ticket, before.UnixMilli()).Scan(&sent)
	return sent, err
}

// Forget deletes all rows of a workspace.
func Forget(ctx context.Context, tx db.Tx, workspace string) error {
	_, err := tx.Exec(ctx, "DELETE FROM bd_process_start_outbox WHERE workspace = $1", workspace)
	return err
}
