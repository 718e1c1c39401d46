package auth

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// maxEntitled bounds the list of those who are told of something in a tenant.
const maxEntitled = 200

// Entitled lists the active users whose roles in a tenant allow an action.
// If there are none, it lists the server's administrators, so that somebody is told.
func (s *Service) Entitled(ctx context.Context, r db.Reader, tenant string, action access.Action) ([]string, error) {
	var tests []string
	for _, role := range access.Roles {
		if role.Allows(action) {
			tests = append(tests, "roles LIKE '%"+string(role)+"%'")
		}
	}
	// It begins with the few grants of staff, since a tenant may have any number of requesters.
	names, err := db.All(ctx, r, db.Column[string], `WITH g AS (SELECT user_name, group_name FROM potok_grants
			WHERE tenant = $1 AND (`+strings.Join(tests, " OR ")+`))
		SELECT name FROM potok_users WHERE NOT disabled AND name IN (SELECT user_name FROM g
			UNION SELECT user_name FROM potok_group_members WHERE group_name IN (SELECT group_name FROM g)
			UNION SELECT user_name FROM potok_claimed_groups WHERE group_name IN (SELECT group_name FROM g))
		ORDER BY name LIMIT $2`, tenant, maxEntitled)
	if err != nil || len(names) > 0 {
		return names, err
	}
	return db.All(ctx, r, db.Column[string],
		"SELECT name FROM potok_users WHERE admin AND NOT disabled ORDER BY name LIMIT $1", maxEntitled)
}

// Sender is the user behind an e-mail address. If there is none, it has no name.
type Sender struct {
	access.Actor
	Disabled bool
}

// Sender returns the user with an address. Of several, it prefers a member of the tenant, and then an active one.
func (s *Service) Sender(ctx context.Context, tenant, address string) (best Sender, err error) {
	if address == "" {
		return best, nil
	}
	names, err := db.All(ctx, s.db.Search(), db.Column[string], "SELECT name FROM potok_users WHERE "+
		s.db.Lower("email")+" = $1 OR folded = $1 ORDER BY created, name LIMIT 10", address)
	if err != nil {
		return best, err
	}
	for _, name := range names {
		actor, err := s.Lookup(ctx, s.db, name)
		switch {
		case errors.Is(err, ErrNoUser):
			if best.Name == "" {
				best = Sender{access.Actor{Name: name}, true}
			}
		case err != nil || actor.Can(tenant, access.Request):
			return Sender{Actor: actor}, err
		case best.Name == "" || best.Disabled:
			best = Sender{Actor: actor}
		}
	}
	return best, nil
}

// AdmitSender makes the owner of n's address a requester of a tenant. If
// there is none, it first creates a user who is named by that address and has no password.
func (s *Service) AdmitSender(ctx context.Context, tenant string, n NewUser) (access.Actor, error) {
	sender, err := s.Sender(ctx, tenant, n.Email)
	n.Name = n.Email
	if err == nil && sender.Name == "" {
		_, failure := s.CreateUser(ctx, access.System, n)
		// Another mail of theirs may have been quicker.
		if sender, err = s.Sender(ctx, tenant, n.Email); err == nil && sender.Name == "" {
			err = failure
		}
	}
	if err != nil || sender.Can(tenant, access.Request) {
		return sender.Actor, err
	}
	held := append([]access.Role{}, sender.Roles[tenant]...)
	err = s.SetGrant(ctx, access.System, Grant{Tenant: tenant, User: sender.Name, Was: held,
		Roles: append(slices.Clone(held), access.Requester)})
	if err != nil && !errors.Is(err, fault.ErrState) { // they have just been given other roles
		return access.Actor{}, err
	}
	return s.Lookup(ctx, s.db, sender.Name)
}
