package notify

import (
	"context"
	"errors"
	netmail "net/mail"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/db"
)

// This file is what incoming mail needs to know of outgoing mail.

const (
	// KeyHeader marks the desk's own mail.
	KeyHeader = "X-Potok-Mail"
	keyPrefix = "potok."
	// maxReferences keeps the header short. RFC 5537 trims it likewise, and keeps the first.
	maxReferences = 10
)

var (
	keyPattern = regexp.MustCompile(`(?i)potok\.([a-z2-7]{26})`)
	statusCode = regexp.MustCompile(`\b[45]\.\d{1,3}\.\d{1,3}\b`)
)

// PlainAddress returns an address without its display name and in lower case, or "" if it is none.
func PlainAddress(text string) string {
	address, err := netmail.ParseAddress(strings.TrimSpace(text))
	if err != nil || len(address.Address) > 254 {
		return ""
	}
	return strings.ToLower(address.Address)
}

// Thread is a person's last mail about a ticket, which the desk's next mail to them answers.
type Thread struct {
	// Subject has no "Re:".
	Subject string
	// References are message ids in their brackets. The last is the mail's own.
	References []string
	// Index is Outlook's Thread-Index.
	Index string
	// Silence, if set, is why the person gets only what people write to them, and nothing automatic.
	Silence Reason
}

// Follow makes the mails to a user about a ticket continue a thread.
func Follow(ctx context.Context, q db.Querier, ticket, user string, t Thread) error {
	references := slices.DeleteFunc(slices.Clone(t.References), func(id string) bool {
		return strings.Contains(id, ".ref@") && keyPattern.MatchString(id)
	})
	if len(references) > maxReferences {
		references = slices.Delete(references, 1, len(references)-maxReferences+1)
	}
	_, err := q.Exec(ctx, `INSERT INTO potok_mail_threads (ticket, recipient, subject, ids, thread_index, silence)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (ticket, recipient) DO UPDATE
		SET subject = $3, ids = $4, thread_index = $5, silence = $6`,
		ticket, user, t.Subject, strings.Join(references, " "), t.Index, string(t.Silence))
	return err
}

func readThread(ctx context.Context, r db.Reader, ticket, user string) (t Thread, err error) {
	var references string
	err = r.QueryRow(ctx, `SELECT subject, ids, thread_index, silence FROM potok_mail_threads
		WHERE ticket = $1 AND recipient = $2`, ticket, user).Scan(&t.Subject, &references, &t.Index, &t.Silence)
	if errors.Is(err, db.ErrNoRows) {
		return t, nil
	}
	t.References = strings.Fields(references)
	return t, err
}

// SentMail is a mail of the desk. Knowing its key proves that one has got it.
type SentMail struct {
	Key, Ticket, Recipient, Address string
	// Internal says that it told of something which the requester does not see, and Secret that it had a personal link.
	Internal, Secret bool
}

// FindSent returns the desk's mails whose keys occur in a text, latest first.
func FindSent(ctx context.Context, d *db.DB, text string) ([]SentMail, error) {
	var keys []string
	for _, match := range keyPattern.FindAllStringSubmatch(text, 1000) {
		keys = append(keys, strings.ToLower(match[1]))
	}
	if len(keys) == 0 {
		return nil, nil
	}
	return db.All(ctx, d, func(row db.Row) (m SentMail, err error) {
		err = row.Scan(&m.Key, &m.Ticket, &m.Recipient, &m.Address, &m.Internal, &m.Secret)
		return m, err
	}, "SELECT key, coalesce(ticket, ''), recipient, address, internal, secret FROM potok_sent_mails WHERE "+
		d.In("key", "$1")+" ORDER BY sent DESC", keys)
}

// Bounce records that a mail has come back, with a status of RFC 3463 such as 5.1.1.
// If that says the address is dead, no more mail goes there.
func Bounce(ctx context.Context, tx db.Tx, m SentMail, status, detail string) error {
	_, err := tx.Exec(ctx, `UPDATE potok_notices SET outcome = $2, detail = $3, due = 0, link = ''
		WHERE mail = $1 AND mail <> ''`, m.Key, string(Bounced), detail)
	if err != nil || !deadAddress(status) {
		return err
	}
	return block(ctx, tx, m.Address, detail)
}

// deadAddress is false for a permanent failure that another mail may escape: a full mailbox, a
// mail that is too large, a fault of the sender's address, its content, or the receiver's policy.
func deadAddress(status string) bool {
	passing := []string{"5.2.2", "5.2.3", "5.3.4", "5.1.7", "5.1.8"}
	return strings.HasPrefix(status, "5.") && !slices.Contains(passing, status) &&
		!strings.HasPrefix(status, "5.6.") && !strings.HasPrefix(status, "5.7.")
}

func block(ctx context.Context, q db.Querier, address, detail string) error {
	_, err := q.Exec(ctx, "INSERT INTO potok_blocked_addresses VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
		address, time.Now().UnixMilli(), detail)
	return err
}

// Unblock lets mail go to an address again.
func Unblock(ctx context.Context, q db.Querier, address string) error {
	_, err := q.Exec(ctx, "DELETE FROM potok_blocked_addresses WHERE address = $1", address)
	return err
}

// blockage returns the failure for which an address gets no mail, or "".
func blockage(ctx context.Context, r db.Reader, address string) (detail string, err error) {
	err = r.QueryRow(ctx, "SELECT address || ': ' || detail FROM potok_blocked_addresses WHERE address = $1", address).
		Scan(&detail)
	if errors.Is(err, db.ErrNoRows) {
		return "", nil
	}
	return detail, err
}
