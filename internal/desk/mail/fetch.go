package mail

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/desk/notify"
)

const (
	// lease is how long other nodes leave a mailbox to the one that is reading it.
	lease = 30 * time.Second
	// sessionLife is shorter than an access token's, after which some servers hang up.
	sessionLife = 25 * time.Minute
	maxPause    = 5 * time.Minute
	// warnAfter is the number of polls for which a mailbox may fail before its administrators hear of it.
	warnAfter = 4
	// mailTimeout bounds the transfer of one mail.
	mailTimeout = 10 * time.Minute
)

// position is how far a folder has been read. It may lag behind the tickets, since a mail's digest makes a repeat
// harmless.
type position struct {
	// Validity is the folder's UIDVALIDITY, which the UIDs belong to.
	Validity uint32
	Last     imap.UID
	// FirstNew is the first UID that came after connecting. Existing says what becomes of those
	// before it. Even Skip takes those that arrived after Since.
	FirstNew imap.UID
	Existing Existing
	Since    time.Time
}

// session is one node's turn at a mailbox.
type session struct {
	*Service
	*connection
	box    Mailbox
	holder string
}

var errLeaseLost = errors.New("the mailbox has changed, or another node is reading it")

// serve reads a mailbox for as long as this node holds its lease and the connection lasts.
func (s *Service) serve(ctx context.Context, id int64) error {
	now, run := time.Now(), &session{Service: s, holder: rand.Text()}
	n, err := s.db.Exec(ctx,
		"UPDATE potok_mailboxes SET holder = $2, next_fetch = $4 WHERE id = $1 AND next_fetch <= $3",
		id, run.holder, now.UnixMilli(), now.Add(lease).UnixMilli())
	if err != nil || n == 0 {
		return err
	}
	if run.box, err = s.scanMailbox(s.db.QueryRow(ctx, selectMailbox+"id = $1", id)); err != nil {
		return err
	}
	if run.box.Paused || run.box.NeedsConsent {
		return run.update(ctx, s.db, "holder = '', next_fetch = $3", now.Add(time.Hour).UnixMilli())
	}
	held, stop := context.WithCancelCause(ctx)
	renewing := make(chan struct{})
	go func() {
		defer close(renewing)
		stop(run.renew(held))
	}()
	failure := run.read(held)
	interrupted := held.Err() != nil
	stop(nil)
	<-renewing
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if failure == nil || interrupted {
		err = run.update(ctx, s.db, "holder = '', next_fetch = $3", 0)
	} else {
		err = run.fail(ctx, failure)
	}
	if errors.Is(err, errLeaseLost) {
		return nil
	}
	return err
}

// update changes the mailbox's row if this session still holds it. The arguments begin with $3.
func (s *session) update(ctx context.Context, q db.Querier, assignments string, args ...any) error {
	n, err := q.Exec(ctx, "UPDATE potok_mailboxes SET "+assignments+" WHERE id = $1 AND holder = $2",
		append([]any{s.box.ID, s.holder}, args...)...)
	if err == nil && n == 0 {
		return errLeaseLost
	}
	return err
}

func (s *session) renew(ctx context.Context) error {
	for tick := time.Tick(lease / 3); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if err := s.update(ctx, s.db, "next_fetch = $3", time.Now().Add(lease).UnixMilli()); err != nil {
			return err
		}
	}
}

// fail records a failure and pauses for as long as it has lasted. The administrators hear once of each that lasts.
func (s *session) fail(ctx context.Context, failure error) error {
	now, text := time.Now(), fmt.Sprintf("%.1000s", failure)
	since := cmp.Or(s.box.Failing, now)
	pause := min(max(now.Sub(since), s.options.Poll), maxPause)
	return s.db.Write(ctx, func(tx db.Tx) error {
		err := s.update(ctx, tx, "holder = '', next_fetch = $3, failing = $4, failure = $5",
			now.Add(pause).UnixMilli(), since.UnixMilli(), text)
		if err != nil || now.Sub(since) < warnAfter*s.options.Poll {
			return err
		}
		return s.warn(ctx, tx, s.box.workspace, notify.Notice{Kind: notify.MailboxFailed,
			Text: s.box.String() + ": " + text, Once: fmt.Sprint("mailbox/", s.box.ID, "/", since.UnixMilli())})
	})
}

func (s *session) read(ctx context.Context) (err error) {
	if _, err := s.unseal(s.box.sealed); err != nil {
		return err
	}
	if s.connection, err = s.connect(ctx, &s.box, false); err != nil {
		return err
	}
	if p := &s.box.position; p.Validity != s.folder.UIDValidity {
		if p.Validity != 0 && p.Last+1 >= p.FirstNew {
			// The folder was rebuilt, so what came since shortly before the last fetch is read again.
			p.Existing = Skip
			if s.box.Fetched.Add(-24 * time.Hour).After(p.Since) {
				p.Since = s.box.Fetched.Add(-24 * time.Hour)
			}
		}
		p.Validity, p.Last, p.FirstNew = s.folder.UIDValidity, 0, s.folder.UIDNext
	}
	for began := time.Now(); time.Since(began) < sessionLife; {
		if err := s.catchUp(ctx); err != nil {
			return err
		}
		s.box.Failing = time.Time{}
		err := s.update(ctx, s.db, "position = $3, fetched = $4, failing = 0, failure = ''",
			encode(s.box.position), time.Now().UnixMilli())
		if err != nil {
			return err
		}
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	return s.Logout().Wait()
}

// await returns when the server announces mail, and after the time of a poll at the latest.
func (s *session) await(ctx context.Context) (err error) {
	finish := func() error { return s.Noop().Wait() }
	if s.Caps().Has(imap.CapIdle) {
		idle, err := s.Idle()
		if err != nil {
			return err
		}
		finish = func() error { return errors.Join(idle.Close(), idle.Wait()) }
	}
	select {
	case <-ctx.Done():
	case <-s.news:
	case <-time.After(s.options.Poll):
	}
	defer s.deadline(connectTimeout)()
	return finish()
}

// deadline hangs up unless its result is called in time, since the library waits for an answer without end.
func (s *session) deadline(d time.Duration) (met func() bool) {
	return time.AfterFunc(d, func() { _ = s.Close() }).Stop
}

// catchUp takes every mail after the position, oldest first.
func (s *session) catchUp(ctx context.Context) error {
	p := &s.box.position
	if p.Existing == Skip && p.Last+1 < p.FirstNew {
		// SINCE knows only days, in the server's zone.
		err := s.takeAll(ctx, &imap.SearchCriteria{UID: []imap.UIDSet{{{Start: p.Last + 1, Stop: p.FirstNew - 1}}},
			Since: p.Since.Add(-48 * time.Hour)})
		if err != nil {
			return err
		}
		p.Last = p.FirstNew - 1
	}
	return s.takeAll(ctx, &imap.SearchCriteria{UID: []imap.UIDSet{{{Start: p.Last + 1}}}})
}

func (s *session) takeAll(ctx context.Context, which *imap.SearchCriteria) error {
	met := s.deadline(mailTimeout)
	found, err := s.UIDSearch(which, nil).Wait()
	if met(); err != nil {
		return err
	}
	// "n:*" also finds the last mail, if that is before n.
	uids := slices.DeleteFunc(found.AllUIDs(), func(uid imap.UID) bool { return uid <= s.box.position.Last })
	slices.Sort(uids)
	for _, uid := range uids {
		if err := s.update(ctx, s.db, "position = $3", encode(s.box.position)); err != nil {
			return err
		}
		if err := s.takeOne(ctx, uid); err != nil {
			return err
		}
		s.box.position.Last = uid
	}
	return nil
}

func (s *session) takeOne(ctx context.Context, uid imap.UID) error {
	defer s.deadline(mailTimeout)()
	ws, err := s.desk.Workspace(ctx, access.System, s.box.workspace)
	if err != nil {
		return err
	}
	set, how := imap.UIDSetNum(uid), arrival{}
	listed, err := s.Fetch(set, &imap.FetchOptions{UID: true, Flags: true, InternalDate: true, RFC822Size: true}).
		Collect()
	if err == nil && len(listed) == 0 {
		return nil // it has been deleted meanwhile
	}
	var o *original
	if err == nil {
		about := listed[0]
		if p := s.box.position; uid < p.FirstNew && p.Existing != Skip {
			how.existing, how.seen = p.Existing, slices.Contains(about.Flags, imap.FlagSeen)
		} else if uid < p.FirstNew && about.InternalDate.Before(p.Since.Truncate(time.Second)) {
			return nil
		}
		o, err = s.download(ctx, set, about.RFC822Size)
	}
	if refusal, ok := errors.AsType[*imap.Error](err); ok && !slices.Contains(passing, refusal.Code) {
		how.failure = err
		stub := fmt.Sprintf("Subject: %s, UID %d/%d\r\n\r\n", s.box.Folder, s.box.position.Validity, uid)
		o, err = s.receive(ctx, ws.Key, strings.NewReader(stub+s.box.String()))
	}
	if err != nil || o == nil {
		return err
	}
	result, err := s.take(ctx, ws, o, how)
	if err != nil || how.existing == Import || result.Reason == TooLarge || result.Reason == Unreadable {
		return err
	}
	err = s.Store(set, &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagSeen}}, nil).
		Close()
	if _, refused := errors.AsType[*imap.Error](err); refused {
		return nil // the folder is read-only
	}
	return err
}

// passing are the codes of a refusal that is the server's state, and not the mail's: RFC 5530.
var passing = []imap.ResponseCode{imap.ResponseCodeUnavailable, imap.ResponseCodeInUse, imap.ResponseCodeLimit,
	imap.ResponseCodeExpired, "THROTTLED"}

// download stores a mail as it comes from the server. It returns nil if the mail is gone.
func (s *session) download(ctx context.Context, set imap.UIDSet, size int64) (o *original, err error) {
	section := &imap.FetchItemBodySection{Peek: true}
	if size > MaxBytes {
		section.Partial = &imap.SectionPartial{Size: pieceBytes}
	}
	fetch := s.Fetch(set, &imap.FetchOptions{UID: true, BodySection: []*imap.FetchItemBodySection{section}})
	for message := fetch.Next(); message != nil; message = fetch.Next() {
		for item := message.Next(); item != nil; item = message.Next() {
			body, ok := item.(imapclient.FetchItemDataBodySection)
			if !ok || body.Literal == nil || o != nil || err != nil {
				continue
			}
			if o, err = s.receive(ctx, s.box.workspace, body.Literal); err == nil &&
				o.size < min(body.Literal.Size(), maxDrained) {
				err = io.ErrUnexpectedEOF
			}
		}
	}
	err = cmp.Or(err, fetch.Close())
	if o != nil && err != nil {
		return nil, errors.Join(err, s.discard(ctx, o))
	}
	if o != nil && size > MaxBytes {
		o.size = size
	}
	return o, err
}
