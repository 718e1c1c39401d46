package notify

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// NoticeDelivery is what became of one notice's mail. It has neither the text nor the link.
type NoticeDelivery struct {
	ID        int64     `json:"id"`
	Kind      Kind      `json:"kind"`
	Time      time.Time `json:"time"`
	Number    int64     `json:"number,omitempty" doc:"Of the ticket."`
	Recipient string    `json:"recipient"`
	Address   string    `json:"address" doc:"Empty until a mail has been made."`
	Outcome   Outcome   `json:"outcome" enum:"queued,sent,skipped,failed,bounced"`
	Reason    Reason    `json:"reason,omitempty" enum:"no-server,no-address,no-user,turned-off,not-allowed,outdated,already-seen,blocked,automatic,too-many"`
	Detail    string    `json:"detail,omitempty" doc:"What the mail server said of a failure."`
	CanRetry  bool      `json:"canRetry"`
}

// DeliveryFilter selects deliveries. The tags make it the query of a route.
type DeliveryFilter struct {
	Ticket  string `query:"ticket" doc:"An id or a number. Without it, only an administrator may ask."`
	Outcome string `query:"outcome" enum:"queued,sent,skipped,failed,bounced"`
}

// canRetry is false for a mail that was nothing but its personal link, as that is erased.
func canRetry(kind Kind, o Outcome, why Reason) bool {
	mended := why == NoServer || why == NoAddress || why == Blocked || why == TooMany
	return !kinds[kind].mailOnly && (o == Failed || o == Bounced || o == Skipped && mended)
}

// Deliveries lists a workspace's or a ticket's notices with their outcomes, newest first.
func (s *Service) Deliveries(
	ctx context.Context, actor access.Actor, workspace string, f DeliveryFilter, p auth.Page[int64],
) (all []NoticeDelivery, err error) {
	column, key := "n.workspace", workspace
	if f.Ticket == "" {
		err = s.administer(ctx, actor, workspace)
	} else {
		column = "n.ticket"
		key, err = s.options.Source.StaffTicket(ctx, actor, workspace, f.Ticket)
	}
	if err != nil {
		return nil, err
	}
	return db.All(ctx, s.db.Search(), func(row db.Row) (d NoticeDelivery, err error) {
		var created int64
		err = row.Scan(&d.ID, &d.Kind, &created, &d.Number, &d.Recipient, &d.Address, &d.Outcome, &d.Reason, &d.Detail)
		d.Time, d.CanRetry = time.UnixMilli(created).UTC(), canRetry(d.Kind, d.Outcome, d.Reason)
		return d, err
	}, `SELECT n.id, n.kind, n.created, coalesce(t.number, 0), n.recipient, coalesce(m.address, n.address), n.outcome,
		n.reason, n.detail FROM potok_notices n LEFT JOIN potok_tickets t ON t.id = n.ticket
		LEFT JOIN potok_sent_mails m ON m.key = n.mail
		WHERE `+column+` = $1 AND n.id < $2 AND $3 IN ('', n.outcome) ORDER BY n.id DESC LIMIT $4`,
		key, cmp.Or(p.After, math.MaxInt64), f.Outcome, p.Limit)
}

// Retry queues a notice's mail again, and lets mail go to its recipient's address again.
func (s *Service) Retry(ctx context.Context, actor access.Actor, workspace string, id int64) error {
	n, err := scanStored(s.db.QueryRow(ctx, "SELECT "+storedColumns+" FROM potok_notices WHERE id = $1", id))
	switch {
	case errors.Is(err, db.ErrNoRows) ||
		err == nil && (!actor.Member(workspace) || n.Ticket == "" && n.Workspace != workspace):
		return fault.New(fault.ErrNotFound, "notice %d does not exist", id)
	case err != nil:
	case n.Ticket == "":
		err = s.administer(ctx, actor, workspace)
	default:
		_, err = s.options.Source.StaffTicket(ctx, actor, workspace, n.Ticket)
	}
	if err = cmp.Or(err, actor.Allow(workspace, access.WorkTasks)); err != nil {
		return err
	}
	if !canRetry(n.Kind, n.outcome, n.reason) {
		return fault.New(fault.ErrState, "notice %d has not failed, so it is not sent again", id)
	}
	person, _, err := s.reach(ctx, addressee{n.To, n.Address})
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx db.Tx) error {
		if err := Unblock(ctx, tx, person.Address); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE potok_notices SET outcome = $2, reason = '', detail = '', due = $3, attempts = 0,
			mail = '' WHERE id = $1 AND due = 0`, id, string(Queued), time.Now().UnixMilli())
		return err
	})
}
