package native

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth"
)

// ByName is the input of a route with {name}.
type ByName struct {
	Name string `path:"name"`
}

type member struct {
	ByName
	User string `path:"user"`
}

func (a *API) userRoutes() {
	reply(a, op{id: "listUsers", route: "GET /users", summary: "List users"},
		func(ctx context.Context, actor access.Actor, in *struct {
			Paging
			TenantFilter
			Search     string `query:"search" maxLength:"255" doc:"A part of the name or the display name."`
			Group      string `query:"group"`
			Assignable bool   `query:"assignable" doc:"Only active users with a role that works tickets and tasks."`
		}) (Page[auth.User], error) {
			return paged(in.Paging, func(u auth.User) string { return u.Name },
				func(p auth.Page[string]) ([]auth.User, error) {
					return a.Auth.Users(ctx, actor, auth.UserFilter{Text: in.Search, Group: in.Group,
						Tenant: in.Tenant.pointer(), Assignable: in.Assignable}, p)
				})
		})
	reply(a, op{
		id: "listPeople", route: "GET /people",
		summary: "Give the display names of those named users whom the caller may know",
	},
		func(ctx context.Context, actor access.Actor, in *struct {
			Name []string `query:"name,explode" required:"true" maxItems:"200"`
		}) (Page[auth.Person], error) {
			return whole(a.Auth.People(ctx, actor, in.Name))
		})
	reply(a, op{id: "createUser", route: "POST /users", summary: "Create a user", status: http.StatusCreated},
		func(ctx context.Context, actor access.Actor, in *body[auth.NewUser]) (auth.User, error) {
			return a.Auth.CreateUser(ctx, actor, in.Body)
		})
	reply(a, op{id: "getUser", route: "GET /users/{name}", summary: "Get a user"},
		func(ctx context.Context, actor access.Actor, in *ByName) (auth.User, error) {
			return a.Auth.User(ctx, actor, in.Name)
		})
	reply(a, op{id: "updateUser", route: "PATCH /users/{name}", summary: "Change a user"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ByName
			Body auth.UserChange
		}) (auth.User, error) {
			u, err := a.Auth.UpdateUser(ctx, actor, in.Name, in.Body)
			if err != nil {
				return u, err
			}
			return u, a.Desk.ReviewApprovals(ctx)
		})
	act(a, op{id: "deleteUser", route: "DELETE /users/{name}", summary: "Delete a user with their keys and roles"},
		func(ctx context.Context, actor access.Actor, in *ByName) error {
			return a.Auth.DeleteUser(ctx, actor, in.Name)
		})
}

func (a *API) groupRoutes() {
	reply(a, op{id: "listGroups", route: "GET /groups", summary: "List groups"},
		func(ctx context.Context, actor access.Actor, in *struct {
			Paging
			Member string `query:"member" doc:"Only the groups of this user."`
		}) (Page[auth.Group], error) {
			return paged(in.Paging, func(g auth.Group) string { return g.Name },
				func(p auth.Page[string]) ([]auth.Group, error) {
					return a.Auth.Groups(ctx, actor, in.Member, p)
				})
		})
	reply(a, op{id: "createGroup", route: "POST /groups", summary: "Create a group", status: http.StatusCreated},
		func(ctx context.Context, actor access.Actor, in *body[auth.Group]) (auth.Group, error) {
			return in.Body, a.Auth.CreateGroup(ctx, actor, in.Body)
		})
	act(a, op{id: "deleteGroup", route: "DELETE /groups/{name}", summary: "Delete a group"},
		func(ctx context.Context, actor access.Actor, in *ByName) error {
			return a.Auth.DeleteGroup(ctx, actor, in.Name)
		})
	act(a, op{id: "addGroupMember", route: "PUT /groups/{name}/members/{user}", summary: "Put a user into a group"},
		func(ctx context.Context, actor access.Actor, in *member) error {
			return a.Auth.SetMember(ctx, actor, in.Name, in.User, true)
		})
	act(a, op{
		id: "removeGroupMember", route: "DELETE /groups/{name}/members/{user}", summary: "Take a user out of a group",
	},
		func(ctx context.Context, actor access.Actor, in *member) error {
			return a.Auth.SetMember(ctx, actor, in.Name, in.User, false)
		})
}

func (a *API) keyRoutes() {
	reply(a, op{id: "listApiKeys", route: "GET /api-keys", summary: "List API keys"},
		func(ctx context.Context, actor access.Actor, in *struct {
			Paging
			User string `query:"user"`
		}) (Page[auth.APIKey], error) {
			return paged(in.Paging, func(k auth.APIKey) string { return k.ID },
				func(p auth.Page[string]) ([]auth.APIKey, error) {
					return a.Auth.Keys(ctx, actor, in.User, p)
				})
		})
	reply(a, op{id: "createApiKey", route: "POST /api-keys", summary: "Create an API key", status: http.StatusCreated},
		func(ctx context.Context, actor access.Actor, in *body[*auth.NewAPIKey]) (auth.APIKey, error) {
			return a.Auth.CreateKey(ctx, actor, orZero(in.Body))
		})
	act(a, op{id: "revokeApiKey", route: "DELETE /api-keys/{id}", summary: "Revoke an API key"},
		func(ctx context.Context, actor access.Actor, in *struct {
			ID string `path:"id"`
		}) error {
			return a.Auth.RevokeKey(ctx, actor, in.ID)
		})
}

func (a *API) tenantRoutes() {
	reply(a, op{id: "listTenants", route: "GET /tenants", summary: "List the caller's tenants"},
		func(ctx context.Context, actor access.Actor, in *Paging) (Page[auth.Tenant], error) {
			return paged(*in, func(t auth.Tenant) *string { return &t.ID },
				func(p auth.Page[*string]) ([]auth.Tenant, error) {
					return a.Auth.Tenants(ctx, actor, p)
				})
		})
	reply(a, op{id: "createTenant", route: "POST /tenants", summary: "Create a tenant", status: http.StatusCreated},
		func(ctx context.Context, actor access.Actor, in *body[auth.Tenant]) (auth.Tenant, error) {
			return in.Body, a.Auth.CreateTenant(ctx, actor, in.Body)
		})
	reply(a, op{id: "listGrants", route: "GET /grants", summary: "List who has which roles"},
		func(ctx context.Context, actor access.Actor, in *struct {
			Paging
			TenantFilter
			User  string `query:"user"`
			Group string `query:"group"`
		}) (Page[auth.Grant], error) {
			return paged(in.Paging, func(g auth.Grant) int64 { return g.ID },
				func(p auth.Page[int64]) ([]auth.Grant, error) {
					return a.Auth.Grants(ctx, actor,
						auth.GrantFilter{Tenant: in.Tenant.pointer(), User: in.User, Group: in.Group}, p)
				})
		})
	act(a, op{
		id: "setGrant", route: "PUT /grants",
		summary: "Set the roles of a user or a group in a tenant; none removes them",
	},
		func(ctx context.Context, actor access.Actor, in *body[auth.Grant]) error {
			return a.Auth.SetGrant(ctx, actor, in.Body)
		})
	reply(a, op{id: "listAuditEntries", route: "GET /audit", summary: "List administrative actions, newest first"},
		func(ctx context.Context, actor access.Actor, in *struct {
			Paging
			TenantFilter
			Actor  string    `query:"actor"`
			Action string    `query:"action"`
			Search string    `query:"search" maxLength:"255" doc:"A part of the target, the detail or the changes."`
			Since  time.Time `query:"since"`
			Before time.Time `query:"before"`
		}) (Page[auth.Entry], error) {
			return paged(in.Paging, func(e auth.Entry) int64 { return e.ID },
				func(p auth.Page[int64]) ([]auth.Entry, error) {
					return a.Auth.Audit(ctx, actor, auth.AuditFilter{Tenant: in.Tenant.pointer(), Actor: in.Actor,
						Action: in.Action, Text: strings.TrimSpace(in.Search), Since: in.Since, Before: in.Before}, p)
				})
		})
}
