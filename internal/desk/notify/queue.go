// Package notify tells people what has happened, in the app and by mail.
//
// Whatever causes a notice calls [Queue] in its own transaction. A [Service] later words the notice in its
// recipient's language, from what they may see at that moment, sends it, and records the outcome.
package notify

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/potok/potok/internal/db"
)

//go:embed schema.sql
var schema string

// Migrate prepares the tables. They refer to the desk's, which must exist.
func Migrate(ctx context.Context, d *db.DB) error { return d.Migrate(ctx, "notify", schema) }

// Notice is something to tell one person.
type Notice struct {
	Kind Kind
	// To is a user's name. Address is for someone who has no account, and is otherwise empty.
	To, Address string
	// Workspace is a key and Ticket an id. Either may be empty.
	Workspace, Ticket string
	// Event is an entry of the ticket's timeline, whose text the notice quotes if the recipient may see it.
	Event int64
	// Task is an inbox task. The notice is not mailed once that task is no longer the recipient's to do.
	Task int64
	// Actor is the user who caused it.
	Actor string
	// Text fills the template's {text}, unless there is an Event. The caller answers for who may read it.
	Text string
	// Link is a path of the web app, such as "/answer/TOKEN", that takes the place of the ticket's. It may be a
	// secret: only the mail shows it, and it is erased once that has gone.
	Link string
	// Once, if set, names the occasion. A recipient gets one notice for it, however often it is queued.
	Once string
	// Unmailed, if set, is why the notice is only for the app.
	Unmailed Reason
}

// Queue stores notices, which are delivered if q's transaction commits. One with no recipient is dropped.
func Queue(ctx context.Context, q db.Querier, notices ...Notice) error {
	now := time.Now().UnixMilli()
	for _, n := range notices {
		kind, known := kinds[n.Kind]
		if !known {
			return fmt.Errorf("queue a notice: there is no kind %q", n.Kind)
		}
		if n.To == "" && n.Address == "" {
			continue
		}
		outcome, due := Queued, now
		if n.Unmailed != "" {
			outcome, due, n.Link = Skipped, 0, ""
		}
		_, err := q.Exec(ctx, `INSERT INTO potok_notices (kind, recipient, address, workspace, ticket, event, task,
			actor, once, created, listed, outcome, reason, due, link, text)
			VALUES ($1, $2, $3, nullif($4, ''), nullif($5, ''), $6, $7, $8, nullif($9, ''), $10, $11, $12, $13, $14,
			$15, $16) ON CONFLICT DO NOTHING`,
			string(n.Kind), n.To, n.Address, n.Workspace, n.Ticket, n.Event, n.Task, n.Actor, n.Once, now,
			!kind.mailOnly && n.To != "", string(outcome), string(n.Unmailed), due, n.Link, n.Text)
		if err != nil {
			return fmt.Errorf("queue a notice: %w", err)
		}
	}
	return nil
}

// TaskSeen marks a user's notices of a task as seen, and drops their mail if that has not gone.
func TaskSeen(ctx context.Context, q db.Querier, ticket string, task int64, user string) error {
	_, err := q.Exec(ctx,
		"UPDATE potok_notices SET seen = TRUE, link = '' WHERE ticket = $1 AND recipient = $2 AND task = $3",
		ticket, user, task)
	return err
}

// Outcome is what became of a notice's mail.
type Outcome string

// The outcomes. All but Queued are final, except that a sent mail can bounce.
const (
	Queued  Outcome = "queued"
	Sent    Outcome = "sent"
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
	Bounced Outcome = "bounced"
)

// Reason is why a notice was skipped.
type Reason string

// The reasons.
const (
	NoServer    Reason = "no-server"
	NoAddress   Reason = "no-address"
	NoUser      Reason = "no-user"
	TurnedOff   Reason = "turned-off"
	NotAllowed  Reason = "not-allowed"
	Outdated    Reason = "outdated"
	AlreadySeen Reason = "already-seen"
	Blocked     Reason = "blocked"
	Automatic   Reason = "automatic"
	TooMany     Reason = "too-many"
)
