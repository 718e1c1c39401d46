// Package outbox carries starts, messages, variables and cancellations from a
// ticket's transaction to its engine. docs/outbox.md has the guarantees.
//
// No guarantee rests on a lease or a clock. Leases only save repeated work.
package outbox

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/value"
)

//go:embed schema.sql
var schema string

// Kind is what a row asks of the engine.
type Kind string

// The kinds of row.
const (
	Start     Kind = "start"
	Message   Kind = "message"
	Variables Kind = "variables"
	Cancel    Kind = "cancel"
)

// Status is where a row stands.
type Status string

// The statuses. A worker takes rows that are New or Failed.
const (
	New    Status = "NEW"
	Failed Status = "FAILED"
	Parked Status = "PARKED"
	Done   Status = "DONE"
)

// Row is one request to an engine.
type Row struct {
	ID          int64      `json:"id"`
	Kind        Kind       `json:"kind" enum:"start,message,variables,cancel"`
	Workspace   string     `json:"workspace"`
	Ticket      string     `json:"ticketId"`
	Process     string     `json:"processKey,omitempty"`
	Tenant      string     `json:"-"`
	Message     string     `json:"message,omitempty"`
	Variables   value.Vars `json:"-"`
	Status      Status     `json:"status" enum:"NEW,FAILED,PARKED,DONE"`
	Launcher    string     `json:"-"`
	Instance    string     `json:"processInstanceId,omitempty"`
	Attempts    int        `json:"attempts"`
	NextAttempt time.Time  `json:"nextAttempt,omitzero"`
	Error       string     `json:"error,omitempty"`
	Created     time.Time  `json:"created"`
	Updated     time.Time  `json:"updated"`

	refusals int
	lease    string
}

// An [Engine] wraps one of these in its error when it knows that a request had
// no effect. Any other error means that the engine is away: the request may
// have worked, and is repeated for as long as it takes.
var (
	// ErrRefused parks the row once it has happened a few times.
	ErrRefused = errors.New("the engine refused")
	// ErrPending asks to be called again soon, and is no failure.
	ErrPending = errors.New("the engine does not show the instance yet")
	// ErrUnheard is repeated for [MessageLife], and then the message is dropped.
	ErrUnheard = errors.New("the process does not wait for the message")
)

// MessageLife is how long a message waits for its process to listen.
const MessageLife = time.Minute

// Engine does what rows ask. Any call may be repeated, by several workers at
// once and after any delay.
type Engine interface {
	// Prepare makes a launcher: something that does no work until it is given
	// to Start. It returns "" if Start needs none.
	Prepare(context.Context, Row) (launcher string, err error)
	// Start returns the one instance that the row's ticket and launcher give.
	Start(context.Context, Row) (instance string, err error)
	// Cancel ends the row's launcher and instance, whichever are set and running.
	Cancel(context.Context, Row) error
	Send(context.Context, Row) error
	// SetVariables does nothing to an instance that has ended.
	SetVariables(context.Context, Row) error
	// Waiting returns the Ticket and Launcher of launchers not yet given to Start.
	Waiting(context.Context) ([]Row, error)
}

// Outbox is the table of one database.
type Outbox struct {
	db   *db.DB
	wake chan struct{}
}

// Open prepares the table.
func Open(ctx context.Context, d *db.DB) (*Outbox, error) {
	return &Outbox{db: d, wake: make(chan struct{}, 1)}, d.Migrate(ctx, "outbox", schema)
}

// Wake tells this node's worker that rows have been committed.
func (o *Outbox) Wake() { signal(o.wake) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Add writes a row. The caller holds the ticket's lock, so that the ids of one
// ticket's rows follow the order of their commits.
func Add(ctx context.Context, tx db.Tx, r Row) error {
	_, err := tx.Exec(ctx, `INSERT INTO bd_process_start_outbox (kind, workspace, ticket_id, business_key, process_definition_key,
		tenant_id, message_name, variables, status, next_attempt_at, created_at, updated_at) VALUES ($1, $2, $3, $3, $4, $5, $6, $7, 'NEW', $8, $8, $8)`,
		string(r.Kind), r.Workspace, r.Ticket, r.Process, r.Tenant, r.Message, string(r.Variables.Object().JSON), now())
	return err
}

// Withdraw makes sure that no instance goes on for r's ticket. If nothing can
// have started yet, it drops the ticket's rows, and otherwise it adds a
// cancellation. With launchers, nothing has started until one is saved.
func Withdraw(ctx context.Context, tx db.Tx, r Row, launchers bool) error {
	n, err := tx.Exec(ctx, `UPDATE bd_process_start_outbox SET status = 'DONE', last_error = $4, updated_at = $3
		WHERE ticket_id = $1 AND kind = 'start' AND launcher_id IS NULL AND process_instance_id IS NULL AND (attempts = 0 OR $2)`,
		r.Ticket, launchers, now(), withdrawn)
	if err != nil {
		return err
	}
	if n > 0 {
		return dropRest(ctx, tx, r.Ticket)
	}
	r.Kind, r.Variables = Cancel, nil
	return Add(ctx, tx, r)
}

const withdrawn = "dropped, because the ticket was cancelled or deleted"

// dropRest also erases the variables, which must not outlive a deleted ticket.
func dropRest(ctx context.Context, tx db.Tx, ticket string) error {
	_, err := tx.Exec(ctx, `UPDATE bd_process_start_outbox SET variables = '{}', status = 'DONE', locked_by = NULL,
		last_error = CASE WHEN status = 'DONE' THEN last_error ELSE $2 END WHERE ticket_id = $1`, ticket, withdrawn)
	return err
}

const columns = `id, kind, workspace, ticket_id, process_definition_key, tenant_id, message_name, status, launcher_id,
	process_instance_id, attempts, refusals, next_attempt_at, last_error, created_at, updated_at`

// scan reads columns, and then the variables.
func scan(row db.Row) (r Row, err error) {
	var launcher, instance sql.NullString
	var next, created, updated int64
	var variables string
	if err := row.Scan(&r.ID, &r.Kind, &r.Workspace, &r.Ticket, &r.Process, &r.Tenant, &r.Message, &r.Status, &launcher,
		&instance, &r.Attempts, &r.refusals, &next, &r.Error, &created, &updated, &variables); err != nil {
		return r, err
	}
	r.Launcher, r.Instance = launcher.String, instance.String
	r.Created, r.Updated = time.UnixMilli(created).UTC(), time.UnixMilli(updated).UTC()
	if r.Status == New || r.Status == Failed {
		r.NextAttempt = time.UnixMilli(next).UTC()
	}
	return r, json.Unmarshal([]byte(variables), &r.Variables)
}

func now() int64 { return time.Now().UnixMilli() }
