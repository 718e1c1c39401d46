package camunda7

import (
	"strings"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/engine/query"
)

// Camunda's users and groups are Potok's own. Only the Java starter reaches them here, for its IdentityService.
func (d *door) addIdentities() {
	users := &listing{
		sources: []source{{derived: true, filters: filters{"memberOfGroup": neutral}, each: eachUser}},
		tests: tests{
			"id": shows("id"), "idIn": showsAny("id"),
			"firstName": shows("firstName"), "lastName": shows("lastName"), "email": shows("email"),
		},
		sortsReplies: true,
		sorts: map[string]string{
			"userId": "id", "firstName": "firstName", "lastName": "lastName", "email": "email",
		},
	}
	groups := &listing{
		sources:      []source{{derived: true, filters: filters{"member": neutral}, each: eachGroup}},
		tests:        tests{"id": shows("id"), "idIn": showsAny("id"), "name": shows("name")},
		sortsReplies: true, sorts: map[string]string{"id": "id", "name": "name"},
	}
	membership := func(member bool) handler {
		return func(c *call) (any, error) {
			return nil, c.Auth.SetMember(c.ctx, c.actor, c.id(), c.r.PathValue("user"), member)
		}
	}
	for route, h := range map[string]handler{
		"GET /user": users.list, "GET /user/count": users.count, "POST /user/create": withBody(createUser),
		"PUT /user/{id}/profile": withBody(changeProfile), "PUT /user/{id}/credentials": withBody(changePassword),
		"GET /group": groups.list, "GET /group/count": groups.count, "POST /group/create": withBody(createGroup),
		"PUT /group/{id}/members/{user}": membership(true), "DELETE /group/{id}/members/{user}": membership(false),
		"DELETE /user/{id}":  func(c *call) (any, error) { return nil, c.Auth.DeleteUser(c.ctx, c.actor, c.id()) },
		"DELETE /group/{id}": func(c *call) (any, error) { return nil, c.Auth.DeleteGroup(c.ctx, c.actor, c.id()) },
	} {
		d.handleDirect(route, h)
	}
}

type profile struct{ ID, FirstName, LastName, Email text }

func (p profile) displayName() string {
	return strings.TrimSpace(string(p.FirstName + " " + p.LastName))
}

type credentials struct{ Password text }

func createUser(c *call, body *struct {
	Profile     profile
	Credentials credentials
}) (any, error) {
	p := body.Profile
	_, err := c.Auth.CreateUser(c.ctx, c.actor, auth.NewUser{
		Name: string(p.ID), DisplayName: p.displayName(), Email: string(p.Email),
		Password: string(body.Credentials.Password),
	})
	return nil, err
}

func changeProfile(c *call, p *profile) (any, error) {
	change := auth.UserAttributes{DisplayName: new(p.displayName()), Email: (*string)(&p.Email)}
	_, err := c.Auth.UpdateUser(c.ctx, c.actor, c.id(), auth.UserChange{UserAttributes: change})
	return nil, err
}

func changePassword(c *call, body *credentials) (any, error) {
	_, err := c.Auth.UpdateUser(c.ctx, c.actor, c.id(), auth.UserChange{Password: (*string)(&body.Password)})
	return nil, err
}

func createGroup(c *call, body *struct{ ID, Name text }) (any, error) {
	return nil, c.Auth.CreateGroup(c.ctx, c.actor, auth.Group{Name: string(body.ID), DisplayName: string(body.Name)})
}

// byPages yields what read gives, page after page.
func byPages[T any](read func(auth.Page[string]) ([]T, error), show func(T) object, yield func(object) error) error {
	for page := (auth.Page[string]{Limit: query.MaxLimit}); ; {
		found, err := read(page)
		for i := 0; err == nil && i < len(found); i++ {
			o := show(found[i])
			page.After, err = textOf(o.get("id")), yield(o)
		}
		if err != nil || len(found) < page.Limit {
			return err
		}
	}
}

func eachUser(p *params, _ query.Search, yield func(object) error) error {
	return byPages(func(page auth.Page[string]) ([]auth.User, error) {
		return p.Auth.Users(p.ctx, p.actor, auth.UserFilter{Group: p.arg("memberOfGroup").text()}, page)
	}, func(u auth.User) object {
		first, last, _ := strings.Cut(u.DisplayName, " ")
		return object{
			{"id", u.Name}, {"firstName", optional(first)}, {"lastName", optional(last)}, {"email", optional(u.Email)},
		}
	}, yield)
}

func eachGroup(p *params, _ query.Search, yield func(object) error) error {
	return byPages(func(page auth.Page[string]) ([]auth.Group, error) {
		return p.Auth.Groups(p.ctx, p.actor, p.arg("member").text(), page)
	}, func(g auth.Group) object { return object{{"id", g.Name}, {"name", optional(g.DisplayName)}} }, yield)
}
