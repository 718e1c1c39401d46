// Package authdb has the tables of package auth, and the two writes to them that
// an engine makes by itself. It is apart so that the library links no login code.
package authdb

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

// Schema is the first script.
const Schema = `
CREATE TABLE potok_users (
	name {text} PRIMARY KEY, display_name {text} NOT NULL, email {text} NOT NULL,
	password {text} NOT NULL, admin BOOLEAN NOT NULL, disabled BOOLEAN NOT NULL,
	external BOOLEAN NOT NULL, subject {text} UNIQUE, created BIGINT NOT NULL);
CREATE TABLE potok_groups (name {text} PRIMARY KEY, display_name {text} NOT NULL);
CREATE TABLE potok_group_members (
	group_name {text} NOT NULL, user_name {text} NOT NULL, PRIMARY KEY (group_name, user_name)) {clustered};
CREATE INDEX potok_group_members_user ON potok_group_members (user_name);
CREATE TABLE potok_tenants (id {text} PRIMARY KEY, name {text} NOT NULL);
INSERT INTO potok_tenants VALUES ('', 'Default');
CREATE TABLE potok_grants (
	id {serial}, tenant {text} NOT NULL, user_name {text} NOT NULL, group_name {text} NOT NULL, roles {text} NOT NULL);
CREATE UNIQUE INDEX potok_grants_holder ON potok_grants (user_name, group_name, tenant);
CREATE INDEX potok_grants_tenant ON potok_grants (tenant, id);
CREATE TABLE potok_api_keys (
	id {text} PRIMARY KEY, user_name {text} NOT NULL, name {text} NOT NULL, digest {text} NOT NULL,
	created BIGINT NOT NULL, expires BIGINT NOT NULL);
CREATE INDEX potok_api_keys_user ON potok_api_keys (user_name);
CREATE TABLE potok_logins (
	digest {text} PRIMARY KEY, user_name {text} NOT NULL, claimed {text} NOT NULL, expires BIGINT NOT NULL);
CREATE INDEX potok_logins_user ON potok_logins (user_name);
CREATE INDEX potok_logins_expires ON potok_logins (expires);
CREATE TABLE potok_secrets (name {text} PRIMARY KEY, secret {text} NOT NULL);
CREATE TABLE potok_audit (
	id {serial}, at BIGINT NOT NULL, actor {text} NOT NULL, action {text} NOT NULL,
	tenant {text}, target {text} NOT NULL, detail {text} NOT NULL);
CREATE INDEX potok_audit_tenant ON potok_audit (tenant, id);
`

// claimedGroups holds the groups that the OIDC provider last named for each user.
const claimedGroups = `
CREATE TABLE potok_claimed_groups (
	user_name {text} NOT NULL, group_name {text} NOT NULL, PRIMARY KEY (user_name, group_name)) {clustered};
`

// namesAndChanges adds the folded form of each name, which package auth
// fills in, the names that were deleted, and what an audit entry changed.
const namesAndChanges = `
ALTER TABLE potok_users ADD COLUMN folded {text} NOT NULL DEFAULT '';
CREATE INDEX potok_users_folded ON potok_users (folded);
ALTER TABLE potok_groups ADD COLUMN folded {text} NOT NULL DEFAULT '';
CREATE INDEX potok_groups_folded ON potok_groups (folded);
ALTER TABLE potok_tenants ADD COLUMN folded {text} NOT NULL DEFAULT '';
CREATE INDEX potok_tenants_folded ON potok_tenants (folded);
CREATE TABLE potok_deleted_names (
	kind {text} NOT NULL, name {text} NOT NULL, last_entry BIGINT NOT NULL, PRIMARY KEY (kind, name)) {clustered};
INSERT INTO potok_deleted_names
	SELECT 'user', target, max(id) FROM potok_audit WHERE action = 'delete-user' GROUP BY target;
ALTER TABLE potok_audit ADD COLUMN changes {text} NOT NULL DEFAULT '[]';
`

// Migrate brings the tables up to date.
func Migrate(ctx context.Context, d *db.DB) error {
	return d.Migrate(ctx, "auth", Schema, claimedGroups, namesAndChanges, profiles)
}

// Entry is a new line of the audit log.
type Entry struct {
	Action, Target, Detail string
	// Tenant is nil if the action concerns the whole server.
	Tenant *string
	// Changes is a JSON array, or empty.
	Changes string
}

// Record adds an entry within the transaction of the change that it tells of. It shortens long texts.
func Record(ctx context.Context, tx db.Querier, actor access.Actor, e Entry) error {
	_, err := tx.Exec(ctx, `INSERT INTO potok_audit (at, actor, action, tenant, target, detail, changes)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`, time.Now().UnixMilli(), actor.Name, e.Action, e.Tenant,
		fmt.Sprintf("%.500s", e.Target), fmt.Sprintf("%.2000s", e.Detail), cmp.Or(e.Changes, "[]"))
	return err
}

// EnsureTenant lists a tenant that the actor is using, if it is new. Only an
// administrator of the server has rights in a tenant that is not listed.
func EnsureTenant(ctx context.Context, tx db.Tx, actor access.Actor, id string) error {
	if !actor.Admin {
		return nil
	}
	n, err := tx.Exec(ctx, "INSERT INTO potok_tenants VALUES ($1, '', $2) ON CONFLICT DO NOTHING", id, Fold(id))
	if n == 0 {
		return err
	}
	return Record(ctx, tx, actor, Entry{Action: "create-tenant", Tenant: &id, Target: id})
}

// Fold gives one form to names that differ only in case, in how Unicode writes
// their letters, or in characters that are not shown.
func Fold(name string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	return norm.NFKC.String(cases.Fold().String(norm.NFKC.String(visible)))
}
