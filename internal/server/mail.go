package server

import (
	"cmp"
	"context"
	"strings"

	"github.com/potok/potok/internal/desk/mail"
	"github.com/potok/potok/internal/desk/notify"
)

// openMail follows openDesk.
func openMail(ctx context.Context, s *Server) (err error) {
	url, from := cmp.Or(s.config.PublicURL, s.URL), ""
	if s.smtp != nil {
		from = strings.ToLower(s.smtp.From.Address)
		if s.config.PublicURL == "" {
			s.log.Warn("links in mail lead to the listening address; give --public-url", "url", url)
		}
	}
	s.Notices = notify.New(s.db, notify.Options{Source: s.Desk, SMTP: s.smtp, Demo: s.config.Demo, URL: url,
		Delay: s.config.MailDelay, Log: s.log})
	s.Mail, err = mail.Open(ctx, s.db,
		mail.Options{Desk: s.Desk, Auth: s.Auth, Keys: s.keys, From: from, URL: url, Log: s.log})
	if err != nil {
		return err
	}
	s.Auth.AddHolder(s.Notices)
	s.Auth.AddHolder(s.Mail)
	s.background(s.Notices.Run)
	s.background(s.Mail.Run)
	return nil
}
