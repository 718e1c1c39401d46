package auth

import (
	"context"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

// An application that keeps its users here may give them passwords that are too weak for
// Potok. Their hashes have this mark, so no login matches them.
const applicationMark = "application "

// SetApplicationPassword replaces a user's password by one that only [Service.VerifyPassword] takes.
func (s *Service) SetApplicationPassword(ctx context.Context, actor access.Actor, name, password string) error {
	if err := needAdmin(actor, "change users"); err != nil {
		return err
	}
	var hash string
	if err := s.hasher.do(ctx, func() { hash = applicationMark + hashPassword(password) }); err != nil {
		return err
	}
	entry := &Entry{Action: "update-user", Target: name, Changes: []AuditChange{{Field: "password"}}}
	return s.change(ctx, actor, entry, func(tx db.Tx) error {
		if _, err := readUser(ctx, tx, name, s.db.ForUpdate()); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE potok_users SET password = $2 WHERE name = $1", name, hash); err != nil {
			return err
		}
		return execAll(ctx, tx, name, dropPasswordLinks, "DELETE FROM potok_logins WHERE user_name = $1")
	})
}

// VerifyPassword checks a user's password for an application's own login, and begins no session.
// Failures are limited as those of a login are, with the actor in the place of an address.
func (s *Service) VerifyPassword(ctx context.Context, actor access.Actor, typed, password string) error {
	if err := actor.AllowSomewhere(access.Operate); err != nil {
		return err
	}
	name, err := s.userName(ctx, typed)
	if err != nil {
		return err
	}
	return s.verifyAgainst(ctx, name, password, applicationMark+actor.Name, func(stored string) string {
		return strings.TrimPrefix(stored, applicationMark)
	})
}
