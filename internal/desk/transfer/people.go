package transfer

import (
	"context"
	"net/mail"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/auth/authdb"
)

// directory finds the users whom a file names.
type directory struct {
	byName map[string]*auth.User
	// byOther has addresses and display names. One that several users share has nil.
	byOther map[string]*auth.User
}

// readDirectory has the users that the actor may list.
func (s *Service) readDirectory(ctx context.Context, actor access.Actor) (*directory, error) {
	d := &directory{map[string]*auth.User{}, map[string]*auth.User{}}
	for page := (auth.Page[string]{Limit: 5000}); ; {
		users, err := s.Auth.Users(ctx, actor, auth.UserFilter{}, page)
		for _, u := range users {
			d.add(u)
			page.After = u.Name
		}
		if err != nil || len(users) < page.Limit {
			return d, err
		}
	}
}

func (d *directory) add(u auth.User) {
	d.byName[authdb.Fold(u.Name)] = &u
	for _, other := range []string{authdb.Fold(u.Email), authdb.Fold(u.DisplayName)} {
		if holder, taken := d.byOther[other]; taken && (holder == nil || holder.Name != u.Name) {
			d.byOther[other] = nil
		} else if other != "" {
			d.byOther[other] = &u
		}
	}
}

// bare takes the address out of "Name <address>".
func bare(typed string) string {
	if !strings.Contains(typed, "@") {
		return typed
	}
	if parsed, err := mail.ParseAddress(typed); err == nil {
		return strings.ToLower(parsed.Address)
	}
	return typed
}

// find returns the user with a name, an address or a display name, or nil.
func (d *directory) find(typed string) *auth.User {
	folded := authdb.Fold(bare(typed))
	if u := d.byName[folded]; u != nil {
		return u
	}
	return d.byOther[folded]
}
