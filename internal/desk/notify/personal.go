package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
)

// This file is what a person reads and chooses for themselves.

// NoticeChoice is where a person gets one kind of notice.
type NoticeChoice struct {
	Kind Kind `json:"kind"`
	App  bool `json:"app"`
	Mail bool `json:"mail"`
	// MailOnly is ignored in a request.
	MailOnly bool `json:"mailOnly,omitempty" doc:"The app never lists it."`
}

// NoticeSettings are a person's choices, and whether mail can reach them.
type NoticeSettings struct {
	Choices []NoticeChoice `json:"choices"`
	Mail    string         `json:"mail" enum:"server,demo,none" doc:"Where the server's mail goes."`
	Address string         `json:"address"`
	Blocked string         `json:"blocked,omitempty" doc:"The failure after which the address gets no mail."`
}

func (s *Service) choices(ctx context.Context, user string) (map[Kind]NoticeChoice, error) {
	all := map[Kind]NoticeChoice{}
	for name, k := range kinds {
		all[name] = NoticeChoice{name, !k.mailOnly, !k.appOnly, k.mailOnly}
	}
	return all, db.Each(ctx, s.db, func(row db.Row) error {
		var c NoticeChoice
		err := row.Scan(&c.Kind, &c.App, &c.Mail)
		c.MailOnly = kinds[c.Kind].mailOnly
		all[c.Kind] = c
		return err
	}, "SELECT kind, app, mail FROM potok_notice_choices WHERE user_name = $1", user)
}

// Settings returns the actor's choices for the kinds that they can get.
func (s *Service) Settings(ctx context.Context, actor access.Actor) (NoticeSettings, error) {
	out := NoticeSettings{Mail: "none"}
	if s.options.SMTP != nil {
		out.Mail = "server"
	} else if s.options.Demo {
		out.Mail = "demo"
	}
	choices, err := s.choices(ctx, actor.Name)
	if err != nil {
		return out, err
	}
	isStaff := actor.AllowSomewhere(access.WorkTasks) == nil || actor.AllowSomewhere(access.ReadInstances) == nil
	for _, name := range kindOrder {
		if isStaff || !kinds[name].staff {
			out.Choices = append(out.Choices, choices[name])
		}
	}
	person, _, err := s.reach(ctx, addressee{user: actor.Name})
	if err != nil {
		return out, err
	}
	out.Address = person.Address
	out.Blocked, err = blockage(ctx, s.db, person.Address)
	return out, err
}

// Choose changes the actor's choices for the kinds that are given. With unblock, their address gets mail again.
func (s *Service) Choose(
	ctx context.Context, actor access.Actor, choices []NoticeChoice, unblock bool,
) (NoticeSettings, error) {
	if len(choices) > len(kindOrder) {
		return NoticeSettings{}, invalid("there are only %d kinds of notice", len(kindOrder))
	}
	person, _, err := s.reach(ctx, addressee{user: actor.Name})
	if err != nil {
		return NoticeSettings{}, err
	}
	var b db.Batch
	for _, c := range choices {
		if !slices.Contains(kindOrder, c.Kind) {
			return NoticeSettings{}, invalid("there is no kind of notice %.40q", string(c.Kind))
		}
		b.Exec(`INSERT INTO potok_notice_choices VALUES ($1, $2, $3, $4)
			ON CONFLICT (user_name, kind) DO UPDATE SET app = $3, mail = $4`, actor.Name, string(c.Kind), c.App, c.Mail)
	}
	err = s.db.Write(ctx, func(tx db.Tx) error {
		if err := tx.Send(ctx, &b); err != nil || !unblock {
			return err
		}
		return Unblock(ctx, tx, person.Address)
	})
	if err != nil {
		return NoticeSettings{}, err
	}
	return s.Settings(ctx, actor)
}

// ListedNotice is a notice as the app shows it.
type ListedNotice struct {
	ID        int64     `json:"id"`
	Kind      Kind      `json:"kind"`
	Time      time.Time `json:"time"`
	Seen      bool      `json:"seen"`
	Workspace string    `json:"workspace"`
	Number    int64     `json:"number,omitempty" doc:"Of the ticket."`
	Title     string    `json:"title"`
	Status    string    `json:"status"`
	Actor     string    `json:"actor" doc:"A display name."`
	Task      string    `json:"task,omitempty"`
	Text      string    `json:"text" doc:"The beginning of what was written."`
	Path      string    `json:"path" doc:"The page of the web app that shows it."`
}

// inApp selects the notices that the user $1 wants in the app.
const inApp = ` FROM potok_notices n WHERE recipient = $1 AND listed AND NOT EXISTS (
	SELECT 1 FROM potok_notice_choices c WHERE c.user_name = $1 AND c.kind = n.kind AND NOT c.app)`

// maxUnseen is where counting stops.
const maxUnseen = 100

// List returns the actor's notices, newest first, with what they may see of each now.
func (s *Service) List(ctx context.Context, actor access.Actor, p auth.Page[int64]) (all []ListedNotice, err error) {
	for before := cmp.Or(p.After, math.MaxInt64); len(all) < p.Limit; {
		wanted := p.Limit - len(all)
		notices, err := db.All(ctx, s.db, scanStored,
			"SELECT "+storedColumns+inApp+" AND id < $2 ORDER BY id DESC LIMIT $3",
			actor.Name, before, wanted)
		if err != nil {
			return nil, err
		}
		var hidden []int64
		for _, n := range notices {
			before = n.id
			v, err := s.options.Source.ViewNotice(ctx, actor, n.Notice)
			if errors.Is(err, ErrHidden) {
				hidden = append(hidden, n.id)
				continue
			} else if err != nil {
				return nil, err
			}
			all = append(all,
				ListedNotice{n.id, n.Kind, time.UnixMilli(n.created).UTC(), n.seen, v.Workspace, v.Number, v.Title,
					v.Status, v.Actor, v.Task, fmt.Sprintf("%.300s", v.Text), v.Path})
		}
		if len(hidden) > 0 { // so that they stop counting as unseen, and are not read again
			_, err = s.db.Exec(ctx, "UPDATE potok_notices SET listed = FALSE WHERE "+s.db.In("id", "$1"), hidden)
		}
		if err != nil || len(notices) < wanted {
			return all, err
		}
	}
	return all, nil
}

// Unseen counts the actor's notices that they have not opened, up to 100.
func (s *Service) Unseen(ctx context.Context, actor access.Actor) (n int64, err error) {
	err = s.db.QueryRow(ctx, "SELECT count(*) FROM (SELECT 1"+inApp+" AND NOT seen LIMIT $2) unseen", actor.Name,
		maxUnseen).
		Scan(&n)
	return n, err
}

// SeenNotices selects notices that a person has seen. A notice is selected if it meets any of the members.
type SeenNotices struct {
	ID     int64  `json:"id,omitempty"`
	Ticket string `json:"ticket,omitempty" doc:"All about the ticket with this id."`
	UpTo   int64  `json:"upTo,omitempty" doc:"This notice and all before it."`
}

// MarkSeen marks the actor's own notices. Those that still wait to be mailed are then not.
func (s *Service) MarkSeen(ctx context.Context, actor access.Actor, which SeenNotices) error {
	_, err := s.db.Exec(ctx, `UPDATE potok_notices SET seen = TRUE
		WHERE recipient = $1 AND listed AND NOT seen AND (id = $2 OR ticket = $3 OR id <= $4)`,
		actor.Name, which.ID, which.Ticket, which.UpTo)
	return err
}
