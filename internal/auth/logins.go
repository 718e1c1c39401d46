package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

// A login through OIDC is shorter, because the provider cannot end it.
const (
	passwordLoginLife = 14 * 24 * time.Hour
	providerLoginLife = 12 * time.Hour
	maxLoginsPerUser  = 100
)

// Login is a browser's session.
type Login struct {
	Token   string // for the cookie; only its digest is stored
	Expires time.Time
	Actor   access.Actor
}

type login struct {
	user, claimed string
	expires       int64
}

// Login checks a password and begins a session.
func (s *Service) Login(ctx context.Context, name, password, address string) (Login, error) {
	name, err := s.userName(ctx, name)
	if err != nil {
		return Login{}, err
	}
	if err := s.verifyPassword(ctx, name, password, address); err != nil {
		return Login{}, err
	}
	return s.begin(ctx, name, nil, passwordLoginLife, address)
}

func (s *Service) begin(
	ctx context.Context, name string, claimed []string, life time.Duration, address string,
) (Login, error) {
	actor, err := s.actor(ctx, name, claimed)
	if err != nil {
		return Login{}, err
	}
	l := Login{rand.Text(), now().Add(life), actor}
	return l, s.db.Write(ctx, func(tx db.Tx) error {
		var b db.Batch
		b.Exec("DELETE FROM potok_logins WHERE expires < $1", now().UnixMilli())
		b.Exec(`DELETE FROM potok_logins WHERE user_name = $1 AND digest NOT IN (
			SELECT digest FROM potok_logins WHERE user_name = $1 ORDER BY expires DESC LIMIT $2)`, name,
			maxLoginsPerUser-1)
		b.Exec("INSERT INTO potok_logins VALUES ($1, $2, $3, $4)", digest(l.Token), name, strings.Join(claimed, "\n"),
			l.Expires.UnixMilli())
		if err := tx.Send(ctx, &b); err != nil {
			return err
		}
		return Record(ctx, tx, actor, Entry{Action: "login", Target: name, Detail: "from " + address})
	})
}

// Session returns the actor of a login's token.
func (s *Service) Session(ctx context.Context, token string) (access.Actor, error) {
	id := digest(token)
	l, err := s.logins.get(id, func() (l login, err error) {
		err = s.db.QueryRow(ctx, "SELECT user_name, claimed, expires FROM potok_logins WHERE digest = $1", id).
			Scan(&l.user, &l.claimed, &l.expires)
		return l, err
	})
	switch {
	case errors.Is(err, db.ErrNoRows), err == nil && l.expires < now().UnixMilli():
		return access.Actor{}, unauthenticated("the login has ended; log in again")
	case err != nil:
		return access.Actor{}, err
	}
	return s.actor(ctx, l.user, strings.FieldsFunc(l.claimed, func(r rune) bool { return r == '\n' }))
}

// Logout ends a session, if there is one.
func (s *Service) Logout(ctx context.Context, token string) error {
	defer s.logins.reset()
	_, err := s.db.Exec(ctx, "DELETE FROM potok_logins WHERE digest = $1", digest(token))
	return err
}
