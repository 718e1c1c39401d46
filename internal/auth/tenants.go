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
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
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
		return core.Refuse(core.ErrInvalid, "tenant id %.80q is not 1 to 64 letters, digits, dots, dashes and underscores", id)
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
	return s.insertTenant(ctx, actor, t)
}

func (s *Service) insertTenant(ctx context.Context, actor access.Actor, t Tenant) error {
	return s.change(ctx, actor, &Entry{Action: "create-tenant", Tenant: &t.ID, Target: t.ID}, func(tx db.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO potok_tenants VALUES ($1, $2)", t.ID, t.Name)
		return inserted(err, "tenant", t.ID)
	})
}

// EnsureTenant lists a tenant that the actor has just used, if it is new. Only
// an administrator of the server has rights in a tenant that is not listed.
func (s *Service) EnsureTenant(ctx context.Context, actor access.Actor, id string) error {
	_, err := s.tenants.get(id, func() (bool, error) {
		err := needTenant(ctx, s.db, id)
		if errors.Is(err, core.ErrNotFound) && actor.Admin {
			if err = s.insertTenant(ctx, actor, Tenant{ID: id}); errors.Is(err, core.ErrState) {
				err = nil
			}
		}
		return true, err
	})
	return err
}

func needTenant(ctx context.Context, r db.Reader, id string) error {
	return found(r.QueryRow(ctx, "SELECT id FROM potok_tenants WHERE id = $1", id).Scan(new(string)), "tenant", id)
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
	}, "SELECT id, name FROM potok_tenants WHERE ($1 OR id > $2) AND ($3 OR "+s.db.In("id", "$4")+") ORDER BY id LIMIT $5",
		p.After == nil, after, actor.Admin, slices.Collect(maps.Keys(actor.Roles)), p.Limit)
}

// Grant gives a user, or each member of a group, roles in a tenant.
type Grant struct {
	ID     int64         `json:"-"`
	Tenant string        `json:"tenant" required:"false"`
	User   string        `json:"user,omitempty"`
	Group  string        `json:"group,omitempty"`
	Roles  []access.Role `json:"roles" enum:"administrator,modeller,operator,agent,requester,worker"`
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
		return core.Refuse(core.ErrInvalid, "a grant names either a user or a group")
	}
	var names []string
	for _, role := range g.Roles {
		if !role.Valid() {
			return core.Refuse(core.ErrInvalid, "role %q does not exist; the roles are %v", role, access.Roles)
		}
		names = append(names, string(role))
	}
	slices.Sort(names)
	roles := strings.Join(slices.Compact(names), " ")
	entry := &Entry{Action: "set-roles", Tenant: &g.Tenant, Target: "user " + g.User, Detail: roles}
	if g.Group != "" {
		entry.Target = "group " + g.Group
	}
	return s.change(ctx, actor, entry, func(tx db.Tx) error {
		err := needTenant(ctx, tx, g.Tenant)
		switch {
		case err != nil:
		case g.User != "":
			_, err = readUser(ctx, tx, g.User, s.db.ForUpdate())
		default:
			err = needGroup(ctx, tx, g.Group, s.db.ForUpdate())
		}
		switch {
		case err != nil:
		case roles == "":
			_, err = tx.Exec(ctx, "DELETE FROM potok_grants WHERE tenant = $1 AND user_name = $2 AND group_name = $3", g.Tenant, g.User, g.Group)
		default:
			_, err = tx.Exec(ctx, `INSERT INTO potok_grants (tenant, user_name, group_name, roles) VALUES ($1, $2, $3, $4)
				ON CONFLICT (user_name, group_name, tenant) DO UPDATE SET roles = excluded.roles`, g.Tenant, g.User, g.Group, roles)
		}
		return err
	})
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
	return db.All(ctx, s.db.Search(), func(row db.Row) (g Grant, err error) {
		var roles string
		err = row.Scan(&g.ID, &g.Tenant, &g.User, &g.Group, &roles)
		g.Roles = splitRoles(roles)
		return g, err
	}, `SELECT id, tenant, user_name, group_name, roles FROM potok_grants WHERE id > $1 AND ($2 OR `+s.db.In("tenant", "$3")+`)
		AND ($4 = '' OR user_name = $4) AND ($5 = '' OR group_name = $5) ORDER BY id LIMIT $6`,
		p.After, all, tenants, f.User, f.Group, p.Limit)
}
