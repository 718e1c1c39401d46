package notify

import (
	"context"
	"encoding/json"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

const maxDemoMails = 300

// DemoMail is a mail that the demo would have sent.
type DemoMail struct {
	Time    time.Time `json:"time"`
	User    string    `json:"user"`
	Address string    `json:"address"`
	Subject string    `json:"subject"`
	Text    string    `json:"text"`
}

func (s *Service) keepForDemo(ctx context.Context, l *letter, c content) error {
	body, err := json.Marshal(DemoMail{time.Now().UTC().Truncate(time.Second), l.to.Name, l.to.Address, c.subject,
		c.text})
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx db.Tx) error {
		var b db.Batch
		b.Exec("INSERT INTO potok_demo_mails (recipient, ticket, body) VALUES ($1, nullif($2, ''), $3)",
			l.to.Name, l.ticket, string(body))
		b.Exec("DELETE FROM potok_demo_mails WHERE id <= (SELECT max(id) FROM potok_demo_mails) - $1", maxDemoMails)
		if err := tx.Send(ctx, &b); err != nil {
			return err
		}
		return s.settle(ctx, tx, l.items, Sent, "", "")
	})
}

// DemoMails lists the actor's own mails, or everybody's for an administrator of the server, newest first.
func (s *Service) DemoMails(ctx context.Context, actor access.Actor) ([]DemoMail, error) {
	return db.All(ctx, s.db, func(row db.Row) (m DemoMail, err error) {
		body, err := db.Column[string](row)
		if err != nil {
			return m, err
		}
		err = json.Unmarshal([]byte(body), &m)
		return m, err
	}, "SELECT body FROM potok_demo_mails WHERE $1 AND ($2 OR recipient = $3) ORDER BY id DESC",
		s.options.Demo, actor.Admin, actor.Name)
}
