package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
)

const (
	// lease is how long other nodes leave a recipient's notices to the one that is sending them.
	lease = 3 * time.Minute
	// maxDelays is the number of delays for which a burst may hold back its first notice.
	maxDelays  = 6
	senders    = 4
	maxClaimed = 200
	// retryFor is how long a mail server may be away before a notice fails.
	retryFor = 3 * 24 * time.Hour
	// keepFor is how long notices and their outcomes are kept.
	keepFor = 180 * 24 * time.Hour
	// digestFrom is the number of tickets from which a burst becomes one list.
	digestFrom = 4
)

// Run mails notices until ctx ends. Every node of a cluster runs it.
func (s *Service) Run(ctx context.Context) {
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			s.options.Log.Warn("notices: cannot send mail", "error", err)
		}
	}
	if !s.db.Postgres { // there is no other node, so a lease is that of a server which has died
		_, err := s.db.Exec(ctx, "UPDATE potok_notices SET due = 1 WHERE due > 0")
		report(err)
	}
	poll, hourly := time.Tick(min(time.Second, s.options.Delay)), time.Tick(time.Hour)
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll:
			report(s.Deliver(ctx, time.Now()))
		case <-hourly:
			report(s.prune(ctx))
		}
	}
}

func (s *Service) prune(ctx context.Context) error {
	old := time.Now().Add(-keepFor).UnixMilli()
	return s.db.Write(ctx, func(tx db.Tx) error {
		var b db.Batch
		b.Exec("DELETE FROM potok_notices WHERE created < $1", old)
		b.Exec("DELETE FROM potok_sent_mails WHERE ticket IS NULL AND sent < $1", old)
		return tx.Send(ctx, &b)
	})
}

// addressee is the pair of columns that says whom a notice is for.
type addressee struct{ user, address string }

// Deliver gives an outcome, or a later attempt, to each notice that is due at the given time.
func (s *Service) Deliver(ctx context.Context, now time.Time) error {
	for {
		ready, err := db.All(ctx, s.db, func(row db.Row) (to addressee, err error) {
			err = row.Scan(&to.user, &to.address)
			return to, err
		}, `SELECT recipient, address FROM potok_notices WHERE due > 0 AND due <= $1 GROUP BY recipient || '', 1, 2
			HAVING max(created) <= $2 OR min(created) <= $3 OR min(coalesce(ticket, '')) = '' LIMIT 100`,
			now.UnixMilli(), now.Add(-s.options.Delay).UnixMilli(), now.Add(-maxDelays*s.options.Delay).UnixMilli())
		if err != nil || len(ready) == 0 {
			return err
		}
		if s.options.SMTP == nil && !s.options.Demo {
			_, err := s.db.Exec(ctx,
				"UPDATE potok_notices SET outcome = $1, reason = $2, due = 0, link = '' WHERE due > 0",
				string(Skipped), string(NoServer))
			return err
		}
		var group errgroup.Group
		group.SetLimit(senders)
		for _, to := range ready {
			group.Go(func() error { return s.deliverTo(ctx, to, now) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
}

// item is a notice that is to be mailed.
type item struct {
	stored
	view View
}

func (s *Service) deliverTo(ctx context.Context, to addressee, due time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, lease-time.Minute)
	defer cancel()
	now := time.Now()
	if due.After(now) {
		now = due
	}
	claimed, err := s.claim(ctx, to, due, now.Add(lease))
	if err != nil || len(claimed) == 0 {
		return err
	}
	person, reason, err := s.reach(ctx, to)
	if err != nil {
		return err
	}
	choices, err := s.choices(ctx, to.user)
	if err != nil {
		return err
	}
	var items []item
	skipped := map[Reason][]item{}
	for _, n := range claimed {
		it, why := item{stored: n}, reason
		if why == "" {
			if it.view, why, err = s.judge(ctx, person, choices, n); err != nil {
				return err
			}
		}
		if why == "" {
			items = append(items, it)
		} else {
			skipped[why] = append(skipped[why], it)
		}
	}
	for why, items := range skipped {
		if err := s.settle(ctx, s.db, items, Skipped, why, ""); err != nil {
			return err
		}
	}
	letters, err := s.gather(ctx, person, items)
	if err != nil {
		return err
	}
	var faults error
	for _, l := range letters {
		faults = errors.Join(faults, s.send(ctx, l, now))
	}
	return faults
}

func (s *Service) claim(ctx context.Context, to addressee, due, until time.Time) (claimed []stored, err error) {
	err = s.db.Write(ctx, func(tx db.Tx) error {
		claimed, err = db.All(ctx, tx, scanStored, `UPDATE potok_notices SET due = $4, attempts = attempts + 1
			WHERE due > 0 AND due <= $3 AND id IN (SELECT id FROM potok_notices
				WHERE recipient = $1 AND address = $2 AND due > 0 AND due <= $3 ORDER BY id LIMIT $5)
			RETURNING `+storedColumns, to.user, to.address, due.UnixMilli(), until.UnixMilli(), maxClaimed)
		return err
	})
	slices.SortFunc(claimed, func(a, b stored) int { return cmp.Compare(a.id, b.id) })
	return claimed, err
}

// reach returns the person behind an addressee, or why they get no mail at all.
func (s *Service) reach(ctx context.Context, to addressee) (person Recipient, why Reason, err error) {
	if to.user != "" {
		if person, err = s.options.Source.Recipient(ctx, to.user); errors.Is(err, auth.ErrNoUser) {
			return person, NoUser, nil
		} else if err != nil {
			return person, "", err
		}
	}
	person.Address = PlainAddress(cmp.Or(to.address, person.Address))
	if person.Address == "" {
		return person, NoAddress, nil
	}
	return person, "", nil
}

// judge returns what a notice's mail may tell, or why there is none.
func (s *Service) judge(
	ctx context.Context, to Recipient, choices map[Kind]NoticeChoice, n stored,
) (View, Reason, error) {
	view, err := s.options.Source.ViewNotice(ctx, to.Actor, n.Notice)
	switch {
	case errors.Is(err, ErrHidden):
		return view, NotAllowed, nil
	case err != nil:
		return view, "", fmt.Errorf("notice %d: %w", n.id, err)
	case kinds[n.Kind].account:
		return view, "", nil // a person must be able to get back in, whatever has bounced
	case view.Outdated:
		return view, Outdated, nil
	case !choices[n.Kind].Mail:
		return view, TurnedOff, nil
	case n.seen && n.Link == "":
		return view, AlreadySeen, nil
	}
	if blocked, err := blockage(ctx, s.db, to.Address); err != nil || blocked != "" {
		return view, Blocked, err
	}
	if n.Actor != "" && n.Kind != Received {
		return view, "", nil
	}
	thread, err := readThread(ctx, s.db, n.Ticket, to.Name)
	return view, thread.Silence, err
}

// letter is one mail.
type letter struct {
	to    Recipient
	items []item
	// ticket is empty for a list of several tickets, and for a mail about none.
	ticket string
	thread Thread
	key    string
}

// gather makes one letter of each ticket's notices. If there are many, those that
// nobody would answer by mail become one list for each workspace.
func (s *Service) gather(ctx context.Context, to Recipient, items []item) (letters []*letter, err error) {
	byTicket := map[string]*letter{}
	for _, it := range items {
		l := byTicket[it.Ticket]
		if l == nil || it.Ticket == "" {
			l = &letter{to: to, ticket: it.Ticket}
			if l.thread, err = readThread(ctx, s.db, it.Ticket, to.Name); err != nil {
				return nil, err
			}
			letters = append(letters, l)
		}
		l.items, byTicket[it.Ticket] = append(l.items, it), l
	}
	brief := map[string][]*letter{}
	for _, l := range letters {
		detailed := func(it item) bool { return it.Link != "" || it.view.Quotes || it.view.File.ID != 0 }
		if l.ticket != "" && l.thread.Subject == "" && !slices.ContainsFunc(l.items, detailed) {
			workspace := l.items[0].view.Workspace
			brief[workspace] = append(brief[workspace], l)
		}
	}
	for _, group := range brief {
		if len(group) < digestFrom {
			continue
		}
		digest := &letter{to: to}
		for _, l := range group {
			digest.items = append(digest.items, l.items...)
		}
		letters = append(slices.DeleteFunc(letters, func(l *letter) bool { return slices.Contains(group, l) }), digest)
	}
	return letters, nil
}

func ids(items []item) (all []int64) {
	for _, it := range items {
		all = append(all, it.id)
	}
	return all
}

// settle records a final outcome. A bounce may have come first, and stays.
func (s *Service) settle(ctx context.Context, q db.Querier, items []item, o Outcome, why Reason, detail string) error {
	_, err := q.Exec(ctx, `UPDATE potok_notices SET outcome = $2, reason = $3, detail = $4, due = 0, link = ''
		WHERE due > 0 AND `+s.db.In("id", "$1"), ids(items), string(o), string(why), detail)
	return err
}
