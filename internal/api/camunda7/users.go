package camunda7

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda7/setup"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/fault"
)

// Camunda's users are Potok's own.
func (d *door) addUsers() {
	users := d.search("/user", &listing{
		noun: "User", idFilter: "id", unsupported: "potentialStarter",
		sources: []source{listed("memberOfGroup", eachUser)},
		tests: tests{
			"id": shows("id"), "idIn": showsAny("id"), "memberOfTenant": memberOfTenant(false),
			"firstName": shows("firstName"), "lastName": shows("lastName"), "email": shows("email"),
			"firstNameLike": showsLike("firstName"), "lastNameLike": showsLike("lastName"),
			"emailLike": showsLike("email"),
		},
		sortsReplies: true,
		sorts: map[string]string{
			"userId": "id", "firstName": "firstName", "lastName": "lastName", "email": "email",
		},
	})
	d.handle("GET /user/{id}/profile", users.get)
	d.handle("POST /user/create", withBody(createUser), styles{refused: badUserRequest})
	d.handle("PUT /user/{id}/profile", withBody(changeProfile))
	d.handle("PUT /user/{id}/credentials", withBody(changePassword))
	d.handle("DELETE /user/{id}", func(c *call) (any, error) {
		return nil, unlessMissing(c.Auth.DeleteUser(c.ctx, c.actor, c.id()))
	})
	d.handle("POST /identity/verify", withBody(verifyPassword))
}

// listed is a source that is no search of the engine's. It reads the named parameters itself, and tests decide the
// rest.
func listed(names string, each func(*params, func(object) error) error) source {
	f := filters{}
	for name := range strings.FieldsSeq(names) {
		f[name] = neutral
	}
	return source{derived: true, filters: f, each: func(p *params, _ query.Search, yield func(object) error) error {
		return each(p, yield)
	}}
}

type profile struct{ ID, FirstName, LastName, Email text }

// fullName remembers where the one name that Potok has for a user divides.
type fullName struct{ First, Last string }

func (n fullName) String() string { return strings.TrimSpace(n.First + " " + n.Last) }

func (p profile) name() fullName { return fullName{string(p.FirstName), string(p.LastName)} }

func (d *door) fullNames() setup.Table[fullName] {
	return setup.Table[fullName]{Store: d.Setup, Kind: setup.Profile}
}

func (c *call) keepName(user string, name fullName) error {
	return c.fullNames().Put(c.ctx, setup.Record[fullName]{ID: user, User: user, Document: name})
}

type credentials struct{ Password, AuthenticatedUserPassword text }

// onlyForApplication reports whether an application gives a password that is too short to log in with.
func (c *call) onlyForApplication(password text) bool {
	return c.direct() != nil && password != "" && utf8.RuneCountInString(string(password)) < auth.MinPassword
}

func (c *call) setApplicationPassword(user string, password text) error {
	c.w.Header().Add("Potok-Warning", "The password of the user '"+user+"' is too short to log in to Potok with. "+
		"Only IdentityService.checkPassword takes it")
	return c.Auth.SetApplicationPassword(c.ctx, c.actor, user, string(password))
}

func createUser(c *call, body *struct {
	Profile     profile
	Credentials credentials
}) (any, error) {
	p, password := body.Profile, body.Credentials.Password
	user := auth.NewUser{Name: string(p.ID), DisplayName: p.name().String(), Email: string(p.Email)}
	if !c.onlyForApplication(password) {
		user.Password = string(password)
	}
	_, err := c.Auth.CreateUser(c.ctx, c.actor, user)
	if err == nil && c.onlyForApplication(password) {
		err = c.setApplicationPassword(user.Name, password)
	}
	if err != nil {
		return nil, err
	}
	return nil, c.keepName(user.Name, p.name())
}

func changeProfile(c *call, p *profile) (any, error) {
	change := auth.UserAttributes{DisplayName: new(p.name().String()), Email: (*string)(&p.Email)}
	if _, err := c.Auth.UpdateUser(c.ctx, c.actor, c.id(), auth.UserChange{UserAttributes: change}); err != nil {
		return nil, err
	}
	return nil, c.keepName(c.id(), p.name())
}

func changePassword(c *call, body *credentials) (any, error) {
	switch {
	case c.onlyForApplication(body.Password):
		return nil, c.setApplicationPassword(c.id(), body.Password)
	case c.id() == c.actor.Name && !c.actor.Admin:
		return nil, c.Auth.ChangePassword(c.ctx, c.actor, string(body.AuthenticatedUserPassword),
			string(body.Password), api.Address(c.ctx))
	}
	_, err := c.Auth.UpdateUser(c.ctx, c.actor, c.id(), auth.UserChange{Password: (*string)(&body.Password)})
	return nil, err
}

func verifyPassword(c *call, body *struct{ Username, Password text }) (any, error) {
	if body.Username == "" || body.Password == "" {
		return nil, badRequest.say("Username and password are required")
	}
	err := c.Auth.VerifyPassword(c.ctx, c.actor, string(body.Username), string(body.Password))
	if err != nil && !errors.Is(err, fault.ErrUnauthenticated) {
		return nil, err
	}
	return object{
		{"authenticatedUser", string(body.Username)}, {"authenticated", err == nil},
	}.nulls("groups", "tenants"), nil
}

// byPages visits what read gives, page after page.
func byPages[T any](read func(auth.Page[string]) ([]T, error), name func(T) string, visit func(T) error) error {
	for page := (auth.Page[string]{Limit: query.MaxLimit}); ; {
		found, err := read(page)
		for i := 0; err == nil && i < len(found); i++ {
			page.After, err = name(found[i]), visit(found[i])
		}
		if err != nil || len(found) < page.Limit {
			return err
		}
	}
}

func (c *call) eachUser(f auth.UserFilter, visit func(auth.User) error) error {
	return byPages(func(page auth.Page[string]) ([]auth.User, error) {
		return c.Auth.Users(c.ctx, c.actor, f, page)
	}, func(u auth.User) string { return u.Name }, visit)
}

func (c *call) seesUser(name string) (sees bool, err error) {
	err = c.eachUser(auth.UserFilter{Text: name}, func(u auth.User) error {
		sees = sees || u.Name == name
		return nil
	})
	return sees, err
}

func eachUser(p *params, yield func(object) error) error {
	f := auth.UserFilter{Text: p.arg("id").text(), Group: p.arg("memberOfGroup").text()}
	return p.eachUser(f, func(u auth.User) error {
		kept, _, err := p.fullNames().Get(p.ctx, u.Name)
		name := kept.Document
		if name.String() != u.DisplayName { // it has been given or changed in Potok
			name.First, name.Last, _ = strings.Cut(u.DisplayName, " ")
		}
		if err != nil {
			return err
		}
		return yield(object{
			{"id", u.Name}, {"firstName", optional(name.First)}, {"lastName", optional(name.Last)},
			{"email", optional(u.Email)},
		})
	})
}

// groupInfo returns the groups of a user, and the others who are in them.
func groupInfo(c *call) (any, error) {
	user := c.r.URL.Query().Get("userId")
	if user == "" {
		return nil, badRequest.say("No user id was supplied")
	}
	groups, err := c.listings["/group"].find(c.by("member", user), whole).all()
	var members []object
	seen := map[string]bool{user: true}
	for i := 0; err == nil && i < len(groups); i++ {
		groups[i] = slices.DeleteFunc(groups[i], func(f field) bool { return f.name == "type" })
		err = eachUser(c.by("memberOfGroup", textOf(groups[i].get("id"))), func(u object) error {
			name := fullName{textOf(u.get("firstName")), textOf(u.get("lastName"))}
			if id := textOf(u.get("id")); !seen[id] {
				seen[id], members = true, append(members, object{
					{"id", id}, {"firstName", u.get("firstName")}, {"lastName", u.get("lastName")},
					{"displayName", cmp.Or(name.String(), id)},
				})
			}
			return nil
		})
	}
	return object{{"groups", groups}, {"groupUsers", members}}, err
}
