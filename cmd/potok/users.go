package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/server"
)

type usersCmd struct {
	List     listUsersCmd   `cmd:"" default:"withargs" help:"List users."`
	Add      addUserCmd     `cmd:"" help:"Create a user, and print their password."`
	Remove   removeUserCmd  `cmd:"" help:"Delete a user with their keys and roles."`
	Export   exportUserCmd  `cmd:"" help:"Save all that is held about a person."`
	Erase    eraseUserCmd   `cmd:"" help:"Show or erase all that is held about a person."`
	Password setPasswordCmd `cmd:"" help:"Give a user a new password."`
	Relink   relinkCmd      `cmd:"" help:"Link a user to another subject of the OIDC provider."`
	Grant    grantCmd       `cmd:"" help:"Set a user's roles in a tenant. No role removes them."`
	Grants   listGrantsCmd  `cmd:"" help:"List who has which roles."`
}

type listUsersCmd struct{ listing }

func (c *listUsersCmd) Run(ctx context.Context, con *console) error {
	return c.list(ctx, con, "/users", nil, "name displayName email admin disabled external created")
}

type listGrantsCmd struct {
	listing
	tenantFlag
}

func (c *listGrantsCmd) Run(ctx context.Context, con *console) error {
	return c.list(ctx, con, "/grants", c.filter(object{}), "tenant user group roles")
}

type namedUser struct {
	remote
	Name string `arg:"" help:"The user's name."`
}

func (u *namedUser) path() string { return "/users/" + url.PathEscape(u.Name) }

type grantCmd struct {
	namedUser
	Role   []string `enum:"administrator,modeller,operator,agent,requester,worker" placeholder:"ROLE" help:"Any of ${enum}."`
	Tenant string   `placeholder:"ID" help:"The tenant of the roles, if it is not the default one."`
}

func (c *grantCmd) grant(ctx context.Context) (object, error) {
	grant := object{"tenant": c.Tenant, "user": c.Name, "roles": append([]string{}, c.Role...)}
	_, err := c.call(ctx, "PUT /grants", grant)
	return grant, err
}

func (c *grantCmd) Run(ctx context.Context, con *console) error {
	grant, err := c.grant(ctx)
	if err != nil {
		return err
	}
	return c.done(con, grant, "%s now has the roles %v.", c.Name, c.Role)
}

type newPassword struct {
	NewPassword string `placeholder:"TEXT" help:"The user's password. By default it is random and printed."`
}

// choose returns the password, and notes it in shown if it was made here.
func (p newPassword) choose(shown object) string {
	if p.NewPassword == "" {
		p.NewPassword = auth.NewPassword()
		shown["password"] = p.NewPassword
	}
	return p.NewPassword
}

type addUserCmd struct {
	grantCmd
	newPassword
	NoPassword  bool     `help:"For a program that only uses API keys."`
	DisplayName string   `placeholder:"TEXT" help:"The name that people see."`
	Email       string   `placeholder:"ADDRESS" help:"The user's e-mail address."`
	Admin       bool     `help:"Let the user do everything in every tenant."`
	Group       []string `placeholder:"NAME" help:"Groups to join, which are created if need be."`
}

func (c *addUserCmd) Run(ctx context.Context, con *console) error {
	shown := object{"name": c.Name}
	user := given(object{"name": c.Name, "displayName": c.DisplayName, "email": c.Email, "admin": c.Admin})
	if !c.NoPassword {
		user["password"] = c.choose(shown)
	}
	if _, err := c.call(ctx, "POST /users", user); err != nil {
		return err
	}
	if err := c.enrol(ctx); err != nil {
		_, _ = c.call(ctx, "DELETE "+c.path(), nil) // so that the corrected command can run
		return err
	}
	return c.show(con, shown)
}

func (c *addUserCmd) enrol(ctx context.Context) error {
	if len(c.Role) > 0 {
		if _, err := c.grant(ctx); err != nil {
			return err
		}
	}
	for _, group := range c.Group {
		if _, err := c.call(ctx, "POST /groups", object{"name": group}); err != nil &&
			!hasStatus(err, http.StatusConflict) {
			return err
		}
		if _, err := c.call(ctx,
			fmt.Sprintf("PUT /groups/%s/members/%s", url.PathEscape(group), url.PathEscape(c.Name)), nil); err != nil {
			return err
		}
	}
	return nil
}

type removeUserCmd struct{ namedUser }

func (c *removeUserCmd) Run(ctx context.Context, con *console) error {
	if _, err := c.call(ctx, "DELETE "+c.path(), nil); err != nil {
		return err
	}
	return c.done(con, object{"name": c.Name}, "Deleted user %s.", c.Name)
}

type setPasswordCmd struct {
	namedUser
	newPassword
}

func (c *setPasswordCmd) Run(ctx context.Context, con *console) error {
	shown := object{"name": c.Name}
	if _, err := c.call(ctx, "PATCH "+c.path(), object{"password": c.choose(shown)}); err != nil {
		return err
	}
	return c.show(con, shown)
}

type relinkCmd struct {
	namedUser
	Subject string `placeholder:"SUB" help:"The provider's id of the user. By default, the next login by that name gives it."`
}

func (c *relinkCmd) Run(ctx context.Context, con *console) error {
	user, err := c.call(ctx, "PATCH "+c.path(), object{"subject": c.Subject})
	if err != nil {
		return err
	}
	if c.Subject == "" {
		return c.done(con, user, "%s will be linked at their next login through the provider.", c.Name)
	}
	return c.done(con, user, "%s is linked to %s.", c.Name, c.Subject)
}

type keysCmd struct {
	List   listKeysCmd  `cmd:"" default:"withargs" help:"List API keys."`
	Create createKeyCmd `cmd:"" help:"Create an API key, and print its secret."`
	Revoke revokeKeyCmd `cmd:"" help:"Revoke an API key."`
}

type listKeysCmd struct{ listing }

func (c *listKeysCmd) Run(ctx context.Context, con *console) error {
	return c.list(ctx, con, "/api-keys", nil, "id user name created expires")
}

type createKeyCmd struct {
	remote
	Name      string      `placeholder:"TEXT" help:"What the key is for."`
	ExpiresIn server.Span `placeholder:"AGE" help:"How long it lasts, such as 90d. By default, until it is revoked."`
	Owner     string      `arg:"" optional:"" help:"The user it acts as. By default, you."`
}

func (c *createKeyCmd) Run(ctx context.Context, con *console) error {
	body := given(object{"user": c.Owner, "name": c.Name})
	if c.ExpiresIn > 0 {
		body["expires"] = time.Now().Add(time.Duration(c.ExpiresIn))
	}
	key, err := c.call(ctx, "POST /api-keys", body)
	if err != nil {
		return err
	}
	return c.done(con, key, "%s", key.text("secret"))
}

type revokeKeyCmd struct {
	remote
	ID string `arg:"" help:"The key's id."`
}

func (c *revokeKeyCmd) Run(ctx context.Context, con *console) error {
	if _, err := c.call(ctx, "DELETE /api-keys/"+url.PathEscape(c.ID), nil); err != nil {
		return err
	}
	return c.done(con, object{"id": c.ID}, "Revoked key %s.", c.ID)
}
