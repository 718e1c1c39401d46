package native

import (
	"context"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth/ldapsync"
)

func (a *API) ldapRoutes() {
	reply(a, op{id: "getLdap", route: "GET /ldap", summary: "Get the LDAP settings, and how the last sync went"},
		func(ctx context.Context, actor access.Actor, _ *struct{}) (ldapsync.LDAPStatus, error) {
			return a.LDAP.Status(ctx, actor)
		})
	act(a, op{id: "setLdap", route: "PUT /ldap", summary: "Set the LDAP directory; an empty url turns the sync off"},
		func(ctx context.Context, actor access.Actor, in *body[ldapsync.LDAPSettings]) error {
			return a.LDAP.Configure(ctx, actor, in.Body)
		})
	reply(a, op{id: "testLdap", route: "POST /ldap/test", summary: "Read a directory without saving anything"},
		func(ctx context.Context, actor access.Actor, in *body[ldapsync.LDAPSettings]) (ldapsync.LDAPTest, error) {
			return a.LDAP.Test(ctx, actor, in.Body)
		})
	reply(a, op{id: "syncLdap", route: "POST /ldap/sync", summary: "Sync the users now"},
		func(ctx context.Context, actor access.Actor, _ *struct{}) (ldapsync.LDAPStatus, error) {
			return a.LDAP.SyncNow(ctx, actor)
		})
}
