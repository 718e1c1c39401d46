package camunda7

import (
	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api/camunda7/setup"
	"github.com/potok/potok/internal/auth"
)

// Camunda's groups are Potok's own.
func (d *door) addGroups() {
	groups := d.search("/group", &listing{
		noun: "Group", idFilter: "id", sources: []source{listed("member", eachGroup)},
		tests: tests{
			"id": shows("id"), "idIn": showsAny("id"), "name": shows("name"), "nameLike": showsLike("name"),
			"type": shows("type"), "memberOfTenant": memberOfTenant(true),
		},
		sortsReplies: true, sorts: map[string]string{"id": "id", "name": "name", "type": "type"},
	}, "POST")
	d.handle("GET /group/{id}", groups.get)
	d.handle("GET /identity/groups", groupInfo)
	d.handle("POST /group/create", withBody(func(c *call, g *group) (any, error) {
		return nil, c.saveGroup(g, c.Auth.CreateGroup(c.ctx, c.actor, g.own()))
	}))
	d.handle("PUT /group/{id}", withBody(func(c *call, g *group) (any, error) {
		g.ID = text(c.id())
		return nil, c.saveGroup(g, c.Auth.RenameGroup(c.ctx, c.actor, g.own()))
	}))
	d.handle("DELETE /group/{id}", func(c *call) (any, error) {
		if err := c.Auth.DeleteGroup(c.ctx, c.actor, c.id()); err != nil {
			return nil, unlessMissing(err)
		}
		return nil, c.Setup.ForgetGroup(c.ctx, c.id())
	})
	d.handle("PUT /group/{id}/members/{user}", func(c *call) (any, error) {
		return nil, c.Auth.SetMember(c.ctx, c.actor, c.id(), c.r.PathValue("user"), true)
	})
	d.handle("DELETE /group/{id}/members/{user}", func(c *call) (any, error) {
		return nil, unlessMissing(c.Auth.SetMember(c.ctx, c.actor, c.id(), c.r.PathValue("user"), false))
	})
}

type group struct{ ID, Name, Type text }

func (g *group) own() auth.Group { return auth.Group{Name: string(g.ID), DisplayName: string(g.Name)} }

func (d *door) groupTypes() setup.Table[text] {
	return setup.Table[text]{Store: d.Setup, Kind: setup.GroupType}
}

// saveGroup keeps a group's type, unless the rest of it was refused.
func (c *call) saveGroup(g *group, refusal error) error {
	if refusal != nil {
		return refusal
	}
	return c.groupTypes().Put(c.ctx, setup.Record[text]{ID: string(g.ID), Group: string(g.ID), Document: g.Type})
}

// eachGroup lists groups to administrators, and those of one user to whoever sees that user.
func eachGroup(p *params, yield func(object) error) error {
	reader, member := p.actor, p.arg("member").text()
	if p.criteria["member"] != nil {
		if sees, err := p.seesUser(member); !sees {
			return err
		}
		reader = access.System
	}
	return byPages(func(page auth.Page[string]) ([]auth.Group, error) {
		return p.Auth.Groups(p.ctx, reader, member, page)
	}, func(g auth.Group) string { return g.Name }, func(g auth.Group) error {
		kept, _, err := p.groupTypes().Get(p.ctx, g.Name)
		if err != nil {
			return err
		}
		return yield(object{{"id", g.Name}, {"name", optional(g.DisplayName)}, {"type", optional(kept.Document)}})
	})
}
