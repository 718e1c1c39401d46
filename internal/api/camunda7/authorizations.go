package camunda7

import (
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api/camunda7/setup"
)

// Authorizations and tenants' members are kept for an application's own code, and decide nothing
// in Potok. So only the starter reaches them: to a REST client they would look as if they did.

type authorization struct {
	Type, ResourceType          number
	UserID, GroupID, ResourceID text
	Permissions                 []string
}

func (d *door) authorizations() setup.Table[authorization] {
	return setup.Table[authorization]{Store: d.Setup, Kind: setup.Authorization}
}

// handleSetup adds a route of the starter's, for those who operate the default tenant.
func (d *door) handleSetup(route string, h handler) {
	d.handleDirect(route, func(c *call) (any, error) {
		if err := c.actor.Allow("", access.Operate); err != nil {
			return nil, err
		}
		return h(c)
	})
}

func (d *door) addAuthorizations() {
	l := &listing{
		sources: []source{listed("", func(p *params, yield func(object) error) error {
			return p.authorizations().Each(p.ctx, func(r setup.Record[authorization]) error {
				return yield(showAuthorization(r))
			})
		})},
		tests: tests{
			"id": shows("id"), "type": showsNumber("type"), "resourceType": showsNumber("resourceType"),
			"userIdIn": showsAny("userId"), "groupIdIn": showsAny("groupId"), "resourceId": shows("resourceId"),
			"hasPermission": func(a arg) func(object) bool {
				return showing("permissions", []string{a.text(), "ALL"})
			},
		},
		sortsReplies: true, sorts: map[string]string{"resourceType": "resourceType", "resourceId": "resourceId"},
	}
	save := func(c *call, id string, a *authorization) (any, error) {
		if (a.UserID == "") == (a.GroupID == "") {
			return nil, engineFailure.say("Authorization must either have a 'userId' or a 'groupId', but not both.")
		}
		r := setup.Record[authorization]{ID: id, User: string(a.UserID), Group: string(a.GroupID), Document: *a}
		return showAuthorization(r), c.authorizations().Put(c.ctx, r)
	}
	d.handleSetup("GET /authorization", l.list)
	d.handleSetup("GET /authorization/count", l.count)
	d.handleSetup("POST /authorization/create", withBody(func(c *call, a *authorization) (any, error) {
		return save(c, newID(), a)
	}))
	d.handleSetup("PUT /authorization/{id}", withBody(func(c *call, a *authorization) (any, error) {
		if _, err := need(c, c.authorizations(), "Authorization"); err != nil {
			return nil, err
		}
		return save(c, c.id(), a)
	}))
	d.handleSetup("DELETE /authorization/{id}", func(c *call) (any, error) {
		if _, err := need(c, c.authorizations(), "Authorization"); err != nil {
			return nil, err
		}
		return nil, c.authorizations().Delete(c.ctx, c.id())
	})
}

// need returns the record that the path names.
func need[T any](c *call, from setup.Table[T], noun string) (setup.Record[T], error) {
	r, found, err := from.Get(c.ctx, c.id())
	if err == nil && !found {
		err = missing(noun, c.id())
	}
	return r, err
}

func showAuthorization(r setup.Record[authorization]) object {
	a := r.Document
	return object{
		{"id", r.ID}, {"type", int64(a.Type)}, {"permissions", a.Permissions}, {"userId", optional(r.User)},
		{"groupId", optional(r.Group)}, {"resourceType", int64(a.ResourceType)}, {"resourceId", optional(a.ResourceID)},
	}.nulls("removalTime", "rootProcessInstanceId")
}

type tenant struct{ ID, Name text }

func (d *door) tenantRecords() setup.Table[tenant] {
	return setup.Table[tenant]{Store: d.Setup, Kind: setup.Tenant}
}

// tenantMembers has the tenant's id as the document of each.
func (d *door) tenantMembers() setup.Table[string] {
	return setup.Table[string]{Store: d.Setup, Kind: setup.TenantMember}
}

func (d *door) addTenants() {
	l := &listing{
		sources: []source{listed("includingGroupsOfUser", func(p *params, yield func(object) error) error {
			return p.tenantRecords().Each(p.ctx, func(r setup.Record[tenant]) error {
				return yield(object{{"id", r.ID}, {"name", optional(r.Document.Name)}})
			})
		})},
		tests: tests{
			"id": shows("id"), "idIn": showsAny("id"), "name": shows("name"), "nameLike": showsLike("name"),
			"groupMember": func(a arg) func(object) bool { return a.tenantsOf("", a.text()) },
			"userMember": func(a arg) func(object) bool {
				if !a.arg("includingGroupsOfUser").flag() {
					return a.tenantsOf(a.text())
				}
				groups, err := a.groupsOf(a.text())
				a.fail(err)
				return a.tenantsOf(a.text(), groups...)
			},
		},
		sortsReplies: true, sorts: map[string]string{"id": "id", "name": "name"},
	}
	d.handleSetup("GET /tenant", l.list)
	d.handleSetup("GET /tenant/count", l.count)
	d.handleSetup("POST /tenant/create", withBody(func(c *call, t *tenant) (any, error) {
		if _, found, err := c.tenantRecords().Get(c.ctx, string(t.ID)); err != nil {
			return nil, err
		} else if found || t.ID == "" {
			return nil, engineFailure.say("The tenant '%s' already exists, or has no id", t.ID)
		}
		return nil, c.tenantRecords().Put(c.ctx, setup.Record[tenant]{ID: string(t.ID), Document: *t})
	}))
	d.handleSetup("PUT /tenant/{id}", withBody(func(c *call, t *tenant) (any, error) {
		if _, err := need(c, c.tenantRecords(), "Tenant"); err != nil {
			return nil, err
		}
		return nil, c.tenantRecords().Put(c.ctx, setup.Record[tenant]{ID: c.id(), Document: *t})
	}))
	d.handleSetup("DELETE /tenant/{id}", deleteTenant)
	for _, path := range []string{"/tenant/{id}/user-members/{user}", "/tenant/{id}/group-members/{group}"} {
		d.handleSetup("PUT "+path, func(c *call) (any, error) {
			if _, err := need(c, c.tenantRecords(), "Tenant"); err != nil {
				return nil, err
			}
			return nil, c.tenantMembers().Put(c.ctx, c.pathMember())
		})
		d.handleSetup("DELETE "+path, func(c *call) (any, error) {
			return nil, c.tenantMembers().Delete(c.ctx, c.pathMember().ID)
		})
	}
}

func (c *call) pathMember() setup.Record[string] {
	user, group := c.r.PathValue("user"), c.r.PathValue("group")
	id := appendJSON(nil, []string{c.id(), user, group})
	return setup.Record[string]{ID: string(id), User: user, Group: group, Document: c.id()}
}

// deleteTenant leaves alone the tenant's definitions and instances, as in Camunda.
func deleteTenant(c *call) (any, error) {
	err := c.tenantMembers().Each(c.ctx, func(member setup.Record[string]) error {
		if member.Document != c.id() {
			return nil
		}
		return c.tenantMembers().Delete(c.ctx, member.ID)
	})
	if err != nil {
		return nil, err
	}
	return nil, c.tenantRecords().Delete(c.ctx, c.id())
}

// tenantsOf accepts the tenants that have the user or one of the groups.
func (a arg) tenantsOf(user string, groups ...string) func(object) bool {
	var ids []string
	a.fail(a.tenantMembers().Each(a.ctx, func(member setup.Record[string]) error {
		if member.User != "" && member.User == user || member.Group != "" && slices.Contains(groups, member.Group) {
			ids = append(ids, member.Document)
		}
		return nil
	}))
	return showing("id", ids)
}

// memberOfTenant accepts the users, or else the groups, of a tenant.
func memberOfTenant(groups bool) test {
	return func(a arg) func(object) bool {
		var ids []string
		a.fail(a.tenantMembers().Each(a.ctx, func(member setup.Record[string]) error {
			if member.Document == a.text() && groups == (member.Group != "") {
				ids = append(ids, member.User+member.Group)
			}
			return nil
		}))
		return showing("id", ids)
	}
}
