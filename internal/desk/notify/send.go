package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/smtp"
)

// The mails about one ticket to one address are capped, which ends a loop with a responder that has no marker.
const (
	maxPerHour = 20
	maxPerDay  = 60
)

// send hands a letter to the mail server, and records how that went.
func (s *Service) send(ctx context.Context, l *letter, now time.Time) error {
	// A repeat has the same Message-ID, so a mail program shows it once if the first did arrive.
	l.key = l.items[0].mail
	if l.key == "" || slices.ContainsFunc(l.items, func(it item) bool { return it.mail != l.key }) {
		if over, err := s.overCap(ctx, l, now); err != nil {
			return err
		} else if over {
			return s.settle(ctx, s.db, l.items, Skipped, TooMany, "")
		}
		if err := s.register(ctx, l, now); err != nil {
			return err
		}
	}
	text, err := s.word(ctx, l)
	if err != nil {
		return err
	}
	if s.options.Demo {
		return s.keepForDemo(ctx, l, text)
	}
	m, err := s.compose(ctx, l, text)
	if err != nil {
		return err
	}
	failure := s.options.SMTP.Send(ctx, m)
	ctx = context.WithoutCancel(ctx)
	if failure == nil {
		return s.settle(ctx, s.db, l.items, Sent, "", "")
	}
	detail := fmt.Sprintf("%.500s", failure)
	if !smtp.Permanent(failure) && now.Sub(time.UnixMilli(l.items[0].created)) < retryFor {
		pause := min(10*time.Second<<min(l.items[0].attempts-1, 10), 30*time.Minute)
		_, err := s.db.Exec(ctx,
			"UPDATE potok_notices SET due = $2, detail = $3 WHERE due > 0 AND "+s.db.In("id", "$1"),
			ids(l.items), now.Add(pause).UnixMilli(), detail)
		return errors.Join(failure, err)
	}
	record := func(tx db.Tx) error {
		if addressRefused(failure) {
			if err := block(ctx, tx, l.to.Address, detail); err != nil {
				return err
			}
		}
		return s.settle(ctx, tx, l.items, Failed, "", detail)
	}
	if l.ticket == "" || l.items[0].Kind == Undelivered {
		return s.db.Write(ctx, record)
	}
	return s.options.Source.NoteUndelivered(ctx, l.ticket, l.to.Address, detail, record)
}

// addressRefused tells a dead address from a refusal of this one mail, or of the desk's own account.
func addressRefused(err error) bool {
	refusal, ok := errors.AsType[*mail.SendError](err)
	if !ok || !smtp.Permanent(err) || refusal.Reason != mail.ErrSMTPRcptTo {
		return false
	}
	if status := statusCode.FindString(refusal.Error()); status != "" {
		return deadAddress(status)
	}
	return refusal.ErrorCode() == 550 && !strings.Contains(strings.ToLower(refusal.Error()), "relay")
}

func (s *Service) overCap(ctx context.Context, l *letter, now time.Time) (bool, error) {
	var day, hour int
	err := s.db.QueryRow(ctx, `SELECT count(*), count(CASE WHEN sent > $4 THEN 1 END) FROM potok_sent_mails
		WHERE ticket = $1 AND address = $2 AND sent > $3`, l.ticket, l.to.Address,
		now.Add(-24*time.Hour).UnixMilli(), now.Add(-time.Hour).UnixMilli()).Scan(&day, &hour)
	return day >= maxPerDay || hour >= maxPerHour, err
}

// register gives a letter its key before it goes, since its bounce may be back before the server has answered.
func (s *Service) register(ctx context.Context, l *letter, now time.Time) error {
	l.key = strings.ToLower(rand.Text())
	internal := slices.ContainsFunc(l.items, func(it item) bool { return it.view.Internal })
	secret := slices.ContainsFunc(l.items, func(it item) bool { return it.Link != "" })
	return s.db.Write(ctx, func(tx db.Tx) error {
		var b db.Batch
		b.Exec(`INSERT INTO potok_sent_mails (key, ticket, recipient, address, internal, secret, sent)
			VALUES ($1, nullif($2, ''), $3, $4, $5, $6, $7)`,
			l.key, l.ticket, l.to.Name, l.to.Address, internal, secret, now.UnixMilli())
		b.Exec("UPDATE potok_notices SET mail = $2 WHERE "+s.db.In("id", "$1"), ids(l.items), l.key)
		return tx.Send(ctx, &b)
	})
}

// TestMail is the outcome of a test of a mail server.
type TestMail struct {
	OK      bool   `json:"ok"`
	Address string `json:"address" doc:"Where the test mail went. Without one, only the connection was tested."`
	Error   string `json:"error,omitempty"`
}

// SendTest connects to the mail server, and mails the actor if they have an address.
func (s *Service) SendTest(ctx context.Context, actor access.Actor, workspace string) (r TestMail, err error) {
	if err := s.administer(ctx, actor, workspace); err != nil {
		return r, err
	}
	if s.options.SMTP == nil {
		return r, fault.New(fault.ErrState, "the server sends no mail; start it with --smtp-url and --mail-from")
	}
	person, unreachable, err := s.reach(ctx, addressee{user: actor.Name})
	if err != nil {
		return r, err
	}
	var failure error
	if unreachable != "" {
		failure = s.options.SMTP.Check(ctx)
	} else {
		view, err := s.options.Source.ViewNotice(ctx, actor, Notice{Kind: Message, Workspace: workspace})
		if err != nil {
			return r, err
		}
		l := &letter{to: person, items: []item{{view: view}}, key: strings.ToLower(rand.Text())}
		words := frames[language(cmp.Or(person.Language, view.Language))]
		m, err := s.compose(ctx, l, content{subject: words.test, text: words.test, html: words.test})
		if err != nil {
			return r, err
		}
		r.Address, failure = person.Address, s.options.SMTP.Send(ctx, m)
	}
	r.OK = failure == nil
	if !r.OK {
		r.Error = failure.Error()
	}
	return r, nil
}
