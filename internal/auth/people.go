package auth

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// Person is what others may know of a user.
type Person struct {
	Name        string `json:"name"`
	DisplayName string `json:"displayName"`
}

func scanPerson(row db.Row) (p Person, err error) {
	err = row.Scan(&p.Name, &p.DisplayName)
	return p, err
}

// holdsGrant is true if the grant g is for the user u, or for a group that u is
// in, here or as the OIDC provider last said.
const holdsGrant = `(g.user_name = u.name OR g.group_name IN (
	SELECT group_name FROM potok_group_members WHERE user_name = u.name
	UNION ALL SELECT group_name FROM potok_claimed_groups WHERE user_name = u.name))`

// People returns those of the named users whom the actor may know: the server's
// administrators, and whoever has a role in one of the actor's tenants. One
// requester does not learn of another, unless they are colleagues.
func (s *Service) People(ctx context.Context, actor access.Actor, names []string) ([]Person, error) {
	asStaff, all := actor.Tenants(access.ReadDefinitions) // every role but the requester's
	return db.All(ctx, s.db.Search(), scanPerson,
		`SELECT name, display_name FROM potok_users u WHERE `+s.db.In("name", "$1")+` AND ($2 OR name = $3 OR admin
		OR name IN (SELECT manager FROM potok_users WHERE name = $3) OR manager = $3 AND $3 <> ''
		OR EXISTS (SELECT 1 FROM potok_grants g WHERE `+s.db.In("g.tenant", "$4")+` AND `+holdsGrant+`
			AND (g.roles <> 'requester' OR `+s.db.In("g.tenant", "$5")+` OR `+isColleague("$3")+`)))
		ORDER BY name`, names, all, actor.Name, slices.Collect(maps.Keys(actor.Roles)), asStaff)
}

// ErrNoUser is a [fault.ErrNotFound].
var ErrNoUser = fault.New(fault.ErrNotFound, "the user does not exist, or is disabled")

// Lookup returns the rights that a user would have if they logged in now, and
// their name as it is stored. It may read within a transaction. A user who does
// not exist or is disabled gives [ErrNoUser].
func (s *Service) Lookup(ctx context.Context, r db.Reader, typed string) (access.Actor, error) {
	name, err := userNames.spelling(ctx, r, typed)
	if err != nil {
		return access.Actor{}, err
	}
	claimed, err := claimedBy(ctx, r, name)
	if err != nil {
		return access.Actor{}, err
	}
	a, err := s.readAccount(ctx, r, name, claimed)
	if a.disabled || errors.Is(err, fault.ErrNotFound) {
		return access.Actor{}, ErrNoUser
	}
	return a.actor, err
}

func claimedBy(ctx context.Context, r db.Reader, name string) ([]string, error) {
	return db.All(ctx, r, db.Column[string],
		"SELECT group_name FROM potok_claimed_groups WHERE user_name = $1 ORDER BY group_name", name)
}
