package auth

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// Tenant is a part of the engine with its own definitions, instances and roles.
type Tenant struct {
	ID   string `json:"id" doc:"The default tenant's id is empty."`
	Name string `json:"name" required:"false"`
}

var tenantID = regexp.MustCompile(`^[\pL\pN_.-]+$`)

// CheckTenantID refuses what cannot be the id of a new tenant.
func CheckTenantID(id string) error {
	if !tenantID.MatchString(id) || utf8.RuneCountInString(id) > 64 {
		return fault.New(fault.ErrInvalid,
			"tenant id %.80q is not 1 to 64 letters, digits, dots, dashes and underscores", id)
	}
	return nil
}

// CreateTenant adds a tenant.
func (s *Service) CreateTenant(ctx context.Context, actor access.Actor, t Tenant) error {
	if err := needAdmin(actor, "create tenants"); err != nil {
		return err
	}
	if err := CheckTenantID(t.ID); err != nil {
		return err
	}
	if err := checkText("tenant name", t.Name); err != nil {
		return err
	}
	return s.change(ctx, actor, &Entry{Action: "create-tenant", Tenant: &t.ID, Target: t.ID}, func(tx db.Tx) error {
		if err := s.needFree(ctx, tx, tenantNames, t.ID); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "INSERT INTO potok_tenants VALUES ($1, $2, $3)", t.ID, t.Name, authdb.Fold(t.ID))
		return err
	})
}

// AdoptTenant is [authdb.EnsureTenant] for an id that a person has chosen: it refuses a
// new one that would be mistaken for another.
func (s *Service) AdoptTenant(ctx context.Context, tx db.Tx, actor access.Actor, id string) error {
	if err := s.needTenant(ctx, tx, id); !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	if err := s.needFree(ctx, tx, tenantNames, id); err != nil {
		return err
	}
	return authdb.EnsureTenant(ctx, tx, actor, id)
}

// needTenant keeps a tenant from being deleted until the commit.
func (s *Service) needTenant(ctx context.Context, tx db.Tx, id string) error {
	err := tx.QueryRow(ctx, "SELECT id FROM potok_tenants WHERE id = $1"+s.db.ForUpdate(), id).Scan(new(string))
	return found(err, "tenant", id)
}

// Tenants lists, by id, the tenants in which the actor has a role. A nil After starts the list.
func (s *Service) Tenants(ctx context.Context, actor access.Actor, p Page[*string]) ([]Tenant, error) {
	after := ""
	if p.After != nil {
		after = *p.After
	}
	return db.All(ctx, s.db.Search(), func(row db.Row) (t Tenant, err error) {
		err = row.Scan(&t.ID, &t.Name)
		return t, err
	}, "SELECT id, name FROM potok_tenants WHERE ($1 OR id > $2) AND ($3 OR "+s.db.In("id",
		"$4")+") ORDER BY id LIMIT $5",
		p.After == nil, after, actor.Admin, slices.Collect(maps.Keys(actor.Roles)), p.Limit)
}

// Grant gives a user, or each member of a group, roles in a tenant.
type Grant struct {
	ID     int64         `json:"-"`
	Tenant string        `json:"tenant" required:"false"`
	User   string        `json:"user,omitempty"`
	Group  string        `json:"group,omitempty"`
	Roles  []access.Role `json:"roles" enum:"administrator,modeller,operator,agent,requester,worker"`
	Was    []access.Role `json:"was,omitempty" writeOnly:"true" doc:"The roles that the caller read. If they differ: 409."`
}

func joinRoles(roles []access.Role) string {
	var names []string
	for _, role := range union(roles, nil) {
		names = append(names, string(role))
	}
	return strings.Join(names, " ")
}

func splitRoles(stored string) (roles []access.Role) {
	for role := range strings.FieldsSeq(stored) {
		roles = append(roles, access.Role(role))
	}
	return roles
}

// SetGrant replaces the roles that a user or a group holds in a tenant. No roles removes the grant.
func (s *Service) SetGrant(ctx context.Context, actor access.Actor, g Grant) error {
	if err := actor.Allow(g.Tenant, access.Administer); err != nil {
		return err
	}
	if (g.User == "") == (g.Group == "") {
		return fault.New(fault.ErrInvalid, "a grant names either a user or a group")
	}
	for _, role := range g.Roles {
		if !role.Valid() {
			return fault.New(fault.ErrInvalid, "role %q does not exist; the roles are %v", role, access.Roles)
		}
	}
	entry := &Entry{Action: "set-roles", Tenant: &g.Tenant}
	return s.change(ctx, actor, entry, func(tx db.Tx) (err error) {
		if entry.Target, err = s.lockGrantee(ctx, tx, &g); err != nil {
			return err
		}
		const where = " FROM potok_grants WHERE tenant = $1 AND user_name = $2 AND group_name = $3"
		var held string
		err = tx.QueryRow(ctx, "SELECT roles"+where, g.Tenant, g.User, g.Group).Scan(&held)
		if err != nil && !errors.Is(err, db.ErrNoRows) {
			return err
		}
		roles := joinRoles(g.Roles)
		if g.Was != nil && held != joinRoles(g.Was) && held != roles {
			return fault.New(fault.ErrState, "%s has the roles [%s], and not [%s]; read them again",
				entry.Target, held, joinRoles(g.Was))
		}
		entry.Changes = Differences(Grant{Roles: splitRoles(held)}, Grant{Roles: splitRoles(roles)})
		if roles == "" {
			_, err = tx.Exec(ctx, "DELETE"+where, g.Tenant, g.User, g.Group)
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO potok_grants (tenant, user_name, group_name, roles) VALUES ($1, $2, $3, $4)
			ON CONFLICT (user_name, group_name, tenant) DO UPDATE SET roles = excluded.roles`,
			g.Tenant, g.User, g.Group, roles)
		return err
	})
}

// lockGrantee locks a grant's tenant and its user or group. It respells that name as it is stored, and describes it.
func (s *Service) lockGrantee(ctx context.Context, tx db.Tx, g *Grant) (target string, err error) {
	if err := s.needTenant(ctx, tx, g.Tenant); err != nil {
		return "", err
	}
	if g.User != "" {
		u, err := s.lockUser(ctx, tx, g.User)
		g.User = u.Name
		return "user " + g.User, err
	}
	if g.Group, err = groupNames.spelling(ctx, tx, g.Group); err != nil {
		return "", err
	}
	return "group " + g.Group, needGroup(ctx, tx, g.Group, s.db.ForUpdate())
}

// GrantFilter narrows a list of grants.
type GrantFilter struct {
	Tenant      *string
	User, Group string
}

// administered returns the tenants whose members and log the actor may read, narrowed to one if that is not nil.
func administered(actor access.Actor, one *string) (tenants []string, all bool, err error) {
	if one != nil {
		return []string{*one}, false, actor.Allow(*one, access.Administer)
	}
	tenants, all = actor.Tenants(access.Administer)
	return tenants, all, actor.AllowSomewhere(access.Administer)
}

// Grants lists the grants in the tenants that the actor administers, oldest first.
func (s *Service) Grants(ctx context.Context, actor access.Actor, f GrantFilter, p Page[int64]) ([]Grant, error) {
	tenants, all, err := administered(actor, f.Tenant)
	if err != nil {
		return nil, err
	}
	if f.User, err = userNames.spelling(ctx, s.db, f.User); err != nil {
		return nil, err
	}
	if f.Group, err = groupNames.spelling(ctx, s.db, f.Group); err != nil {
		return nil, err
	}
	return db.All(ctx, s.db.Search(), func(row db.Row) (g Grant, err error) {
		var roles string
		err = row.Scan(&g.ID, &g.Tenant, &g.User, &g.Group, &roles)
		g.Roles = splitRoles(roles)
		return g, err
	}, `SELECT id, tenant, user_name, group_name, roles FROM potok_grants WHERE id > $1 AND ($2 OR `+s.db.In("tenant",
		"$3")+`)
		AND ($4 = '' OR user_name = $4) AND ($5 = '' OR group_name = $5) ORDER BY id LIMIT $6`,
		p.After, all, tenants, f.User, f.Group, p.Limit)
}
