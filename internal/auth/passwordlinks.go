package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

const (
	invitationLife = 7 * 24 * time.Hour
	resetLife      = time.Hour
	// maxResets is the number of links that one account gets within resetLife.
	maxResets = 3
)

// SendLink queues the mail with a link's token, in the transaction that stores the link.
type SendLink func(tx db.Tx, user, token string) error

// Invitation asks a person into a tenant.
type Invitation struct {
	Email       string        `json:"email" doc:"Also the user name of a new account."`
	DisplayName string        `json:"displayName,omitempty"`
	Language    string        `json:"language,omitempty" doc:"That of the invitation, and of a new account."`
	Roles       []access.Role `json:"roles,omitempty" enum:"administrator,modeller,operator,agent,requester" doc:"By default, requester."`
}

// Invited is the outcome of an invitation.
type Invited struct {
	User string `json:"user"`
	// Token is empty if the person can log in already.
	Token string `json:"-"`
	// OnlyHere says that the account has no rights outside the tenant.
	OnlyHere bool `json:"-"`
}

// Invite adds roles in a tenant to the user with an address, who is created if need be. One
// who cannot log in yet is sent a link to set a password.
func (s *Service) Invite(
	ctx context.Context, actor access.Actor, tenant string, n Invitation, send SendLink,
) (Invited, error) {
	if err := actor.Allow(tenant, access.Administer); err != nil {
		return Invited{}, err
	}
	u, err := s.invitee(ctx, actor, n)
	if err != nil {
		return Invited{}, err
	}
	held, err := s.Grants(ctx, actor, GrantFilter{Tenant: &tenant, User: u.Name}, Page[int64]{Limit: 1})
	if err != nil {
		return Invited{}, err
	}
	grant := Grant{Tenant: tenant, User: u.Name, Roles: n.Roles}
	if len(held) > 0 {
		grant.Roles = union(held[0].Roles, n.Roles)
	}
	if len(grant.Roles) == 0 {
		grant.Roles = []access.Role{access.Requester}
	}
	if err := s.SetGrant(ctx, actor, grant); err != nil || u.HasPassword || u.External {
		return Invited{User: u.Name}, err
	}
	invited := Invited{User: u.Name}
	entry := &Entry{Action: "invite-user", Tenant: &tenant, Target: u.Name}
	err = s.change(ctx, actor, entry, func(tx db.Tx) error {
		rights, err := s.Lookup(ctx, tx, u.Name)
		if err != nil {
			return err
		}
		invited.OnlyHere = !rights.Admin && len(rights.Roles) == 1 && len(rights.Groups) == 0
		if err := execAll(ctx, tx, u.Name, dropPasswordLinks); err != nil {
			return err
		}
		invited.Token, err = addPasswordLink(ctx, tx, u.Name, invitationLife, send)
		return err
	})
	return invited, err
}

// invitee returns the user with the invitation's address, and creates one if there is none.
func (s *Service) invitee(ctx context.Context, actor access.Actor, n Invitation) (User, error) {
	address, ok := bareAddress(n.Email)
	if !ok {
		return User{}, fault.New(fault.ErrInvalid, "%.80q is not an e-mail address", n.Email)
	}
	users, err := s.named(ctx, s.db, address)
	switch {
	case err != nil:
		return User{}, err
	case len(users) > 1:
		return User{}, fault.New(fault.ErrState, "several users have the address %q; add one by name", address)
	case len(users) == 1 && users[0].Disabled:
		return User{}, fault.New(fault.ErrState, "the user with the address %q is disabled", address)
	case len(users) == 1:
		return users[0], nil
	}
	u := User{Name: strings.ToLower(address), DisplayName: strings.TrimSpace(n.DisplayName), Email: address,
		Profile: Profile{Language: languageOf(n.Language)}, Created: now()}
	if err := u.check(); err != nil {
		return User{}, err
	}
	return u, s.addUser(ctx, actor, u, "create-user")
}

const dropPasswordLinks = "DELETE FROM potok_password_links WHERE user_name = $1"

func addPasswordLink(ctx context.Context, tx db.Tx, user string, life time.Duration, send SendLink) (string, error) {
	token := rand.Text()
	var b db.Batch
	b.Exec("DELETE FROM potok_password_links WHERE expires < $1", now().UnixMilli())
	b.Exec("INSERT INTO potok_password_links VALUES ($1, $2, $3, $4)",
		digest(token), user, now().UnixMilli(), now().Add(life).UnixMilli())
	if err := tx.Send(ctx, &b); err != nil {
		return "", err
	}
	return token, send(tx, user, token)
}

// RequestReset sends a link to the user with a name or an e-mail address. It answers the
// same whether or not there is one. The address is the caller's, for limiting attempts.
func (s *Service) RequestReset(ctx context.Context, typed, address string, send SendLink) error {
	if err := s.resets.check(network(address)); err != nil {
		return err
	}
	s.resets.fail(network(address))
	return s.db.Write(ctx, func(tx db.Tx) error {
		users, err := s.named(ctx, tx, typed)
		for _, u := range users {
			// A password would let in someone whom the OIDC provider has shut out.
			if err == nil && !u.Disabled && u.Email != "" && (u.HasPassword || !u.External) {
				err = addReset(ctx, tx, u.Name, send)
			}
		}
		return err
	})
}

func addReset(ctx context.Context, tx db.Tx, user string, send SendLink) error {
	var recent int
	err := tx.QueryRow(ctx, "SELECT count(*) FROM potok_password_links WHERE user_name = $1 AND created > $2",
		user, now().Add(-resetLife).UnixMilli()).Scan(&recent)
	if err == nil && recent < maxResets {
		_, err = addPasswordLink(ctx, tx, user, resetLife, send)
	}
	return err
}

var errDeadLink = fault.New(fault.ErrNotFound, "this link has been used or has expired; ask for a new one")

// PasswordLinkOwner says whose password a link would set. It changes nothing.
func (s *Service) PasswordLinkOwner(ctx context.Context, token string) (Person, error) {
	owner, err := scanPerson(s.db.QueryRow(ctx, `SELECT name, display_name FROM potok_users u
		JOIN potok_password_links l ON l.user_name = u.name WHERE l.digest = $1 AND l.expires > $2`,
		digest(token), now().UnixMilli()))
	if errors.Is(err, db.ErrNoRows) {
		err = errDeadLink
	}
	return owner, err
}

// SetPasswordByLink spends all of a user's links, ends their logins, and begins a new one.
func (s *Service) SetPasswordByLink(ctx context.Context, token, password, address string) (Login, error) {
	owner, err := s.PasswordLinkOwner(ctx, token)
	if err != nil {
		return Login{}, err
	}
	hash, err := s.hash(ctx, password)
	if err != nil {
		return Login{}, err
	}
	entry := &Entry{Action: "update-user", Target: owner.Name, Changes: []AuditChange{{Field: "password"}}}
	err = s.change(ctx, access.Actor{Name: owner.Name}, entry, func(tx db.Tx) error {
		n, err := tx.Exec(ctx, "DELETE FROM potok_password_links WHERE digest = $1", digest(token))
		if n == 0 {
			return cmp.Or(err, errDeadLink)
		}
		var b db.Batch
		b.Exec("UPDATE potok_users SET password = $2 WHERE name = $1", owner.Name, hash)
		b.Exec("DELETE FROM potok_logins WHERE user_name = $1", owner.Name)
		b.Exec(dropPasswordLinks, owner.Name)
		return tx.Send(ctx, &b)
	})
	if err != nil {
		return Login{}, err
	}
	return s.begin(ctx, owner.Name, nil, passwordLoginLife, address)
}
