package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/smtp"
)

// Source is the desk, which knows who may see what.
type Source interface {
	// Recipient returns [auth.ErrNoUser] for a user who does not exist or is disabled.
	Recipient(ctx context.Context, name string) (Recipient, error)
	// ViewNotice returns what the reader may now see of a notice, or [ErrHidden].
	ViewNotice(ctx context.Context, reader access.Actor, n Notice) (View, error)
	// NoticeFile returns the content of a view's file.
	NoticeFile(ctx context.Context, id int64) ([]byte, error)
	// NoteUndelivered puts a failed mail on its ticket's timeline, and calls record in the same transaction.
	NoteUndelivered(ctx context.Context, ticket, address, detail string, record func(db.Tx) error) error
	// StaffTicket returns the id of a ticket, given as in a route, if the actor sees what is internal in it.
	StaffTicket(ctx context.Context, actor access.Actor, workspace, ticket string) (string, error)
}

// ErrHidden means that the reader may not know of a notice.
var ErrHidden = errors.New("the recipient may not see it")

// Recipient is a person to tell.
type Recipient struct {
	access.Actor
	DisplayName, Address, Language string
	// LogsIn is false for someone who only writes by mail, to whom a link to the app is of no use.
	LogsIn bool
}

// View is what one reader may see of a notice.
type View struct {
	Workspace, WorkspaceName string
	// ReplyTo and Language are the workspace's.
	ReplyTo, Language string
	Number            int64
	// Requester and Actor are display names.
	Title, Status, Requester, Actor, Task, Text string
	// HTML is the text with its formatting, if it has any.
	HTML string
	// Path is the page of the web app that shows it.
	Path string
	// Quotes says that the text is someone's own words, and Internal that the requester does not see them.
	Quotes, Internal bool
	// Outdated says that there is nothing left to do about it.
	Outdated bool
	File     File
}

// File is an attachment to send along. The zero File is none.
type File struct {
	ID, Size int64
	Name     string
	// Data is the content of a file that was made for the notice, and has no ID.
	Data []byte
}

// Options configure a Service.
type Options struct {
	Source Source
	// SMTP is nil if the server sends no mail.
	SMTP *smtp.Account
	// Demo keeps mail for [Service.DemoMails], unless there is a mail server.
	Demo bool
	// URL is where browsers reach the server.
	URL string
	// Delay is how long a recipient's mail waits for further notices. The default is 10 seconds.
	Delay time.Duration
	Log   *slog.Logger
}

// Service lists and mails the notices of one database.
type Service struct {
	db      *db.DB
	options Options
}

// New returns a service for tables that [Migrate] has prepared.
func New(d *db.DB, o Options) *Service {
	o.Delay, o.Log = cmp.Or(o.Delay, 10*time.Second), cmp.Or(o.Log, slog.Default())
	o.Demo = o.Demo && o.SMTP == nil
	return &Service{d, o}
}

func invalid(format string, args ...any) error { return fault.New(fault.ErrInvalid, format, args...) }

// administer checks that the actor administers a workspace.
func (s *Service) administer(ctx context.Context, actor access.Actor, workspace string) error {
	err := s.db.QueryRow(ctx, "SELECT key FROM potok_workspaces WHERE key = $1", workspace).Scan(new(string))
	if !actor.Member(workspace) || errors.Is(err, db.ErrNoRows) {
		return fault.New(fault.ErrNotFound, "workspace %.80q does not exist", workspace)
	}
	return cmp.Or(err, actor.Allow(workspace, access.Administer))
}

// stored is a notice with what has become of it.
type stored struct {
	Notice
	id, created, attempts int64
	seen                  bool
	outcome               Outcome
	reason                Reason
	mail, detail          string
}

const storedColumns = `id, kind, recipient, address, coalesce(workspace, ''), coalesce(ticket, ''), event, task, actor,
	created, seen, outcome, reason, attempts, mail, detail, link, text`

func scanStored(row db.Row) (n stored, err error) {
	err = row.Scan(&n.id, &n.Kind, &n.To, &n.Address, &n.Workspace, &n.Ticket, &n.Event, &n.Task, &n.Actor,
		&n.created, &n.seen, &n.outcome, &n.reason, &n.attempts, &n.mail, &n.detail, &n.Link, &n.Text)
	return n, err
}

// Release implements [auth.Holder].
func (*Service) Release(context.Context, access.Actor, string, string) error { return nil }

// OpenWork implements [auth.Holder].
func (*Service) OpenWork(context.Context, db.Reader, string) (string, error) { return "", nil }

// Disown implements [auth.Holder]. Whoever takes a deleted user's name gets none of their notices.
func (*Service) Disown(ctx context.Context, tx db.Tx, name, former string) error {
	const addresses = " WHERE address IN (SELECT address FROM potok_sent_mails WHERE recipient = $1)"
	var b db.Batch
	b.Exec("DELETE FROM potok_blocked_addresses"+addresses, name)
	b.Exec("DELETE FROM potok_mail_threads WHERE recipient = $1", name)
	b.Exec("DELETE FROM potok_sent_mails WHERE recipient = $1", name)
	b.Exec("DELETE FROM potok_demo_mails WHERE recipient = $1", name)
	b.Exec("DELETE FROM potok_notices WHERE recipient = $1", name)
	b.Exec("DELETE FROM potok_notice_choices WHERE user_name = $1", name)
	b.Exec("UPDATE potok_notices SET actor = $2 WHERE actor = $1", name, former)
	return tx.Send(ctx, &b)
}
