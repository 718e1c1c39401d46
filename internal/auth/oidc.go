package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
)

// ErrProvider means that the OIDC provider cannot be reached.
var ErrProvider = errors.New("the OIDC provider does not answer")

// OIDC describes an OpenID Connect provider.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// Audience must be in a bearer token. The default is ClientID.
	Audience string
	// Scopes are asked for besides openid, profile and email.
	Scopes []string
	// UserClaim and GroupsClaim default to preferred_username and groups. A
	// name with dots, such as realm_access.roles, may reach into an object.
	UserClaim, GroupsClaim string
	// AdminGroup, if set, makes its members administrators of the server.
	AdminGroup string
}

type provider struct {
	OIDC
	client    *http.Client
	flight    singleflight.Group
	found     atomic.Pointer[oidc.Provider]
	bearers   cache[bearer]
	byAddress throttle
}

// bearer is a token that has been verified.
type bearer struct {
	user    string
	groups  []string
	expires time.Time
}

func newProvider(o OIDC) *provider {
	return &provider{OIDC: o, client: &http.Client{Timeout: 10 * time.Second},
		bearers: cache[bearer]{life: time.Minute}, byAddress: throttle{burst: 60, interval: time.Second}}
}

// discover reads the provider's metadata on first use, so that the server starts without it.
func (p *provider) discover() (*oidc.Provider, error) {
	if found := p.found.Load(); found != nil {
		return found, nil
	}
	_, err, _ := p.flight.Do("", func() (any, error) {
		found, err := oidc.NewProvider(oidc.ClientContext(context.Background(), p.client), p.Issuer)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrProvider, err)
		}
		p.found.Store(found)
		return nil, nil
	})
	return p.found.Load(), err
}

// HasProvider reports whether people can log in through OIDC.
func (s *Service) HasProvider() bool { return s.provider != nil }

func (s *Service) oauth(callback string) (*oidc.Provider, *oauth2.Config, error) {
	p := s.provider
	if p == nil {
		return nil, nil, core.Refuse(core.ErrNotFound, "the server has no OIDC provider; see --oidc-issuer")
	}
	found, err := p.discover()
	if err != nil {
		return nil, nil, err
	}
	return found, &oauth2.Config{ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(),
		RedirectURL: callback, Scopes: append([]string{oidc.ScopeOpenID, "profile", "email"}, p.Scopes...)}, nil
}

// BeginProviderLogin returns where to send a browser, and a secret for it to
// keep in a cookie. The state, the nonce and the PKCE verifier derive from that
// secret, so any node can finish the login.
func (s *Service) BeginProviderLogin(callback string) (location, secret string, err error) {
	_, config, err := s.oauth(callback)
	if err != nil {
		return "", "", err
	}
	secret = rand.Text()
	return config.AuthCodeURL(digest("state"+secret), oidc.Nonce(digest("nonce"+secret)), oauth2.S256ChallengeOption(digest("pkce"+secret))), secret, nil
}

// ProviderReply is what a browser brings back from the provider.
type ProviderReply struct {
	Callback, Secret string // as in BeginProviderLogin
	State, Code      string
	Address          string
}

// FinishProviderLogin begins a session for the provider's user.
func (s *Service) FinishProviderLogin(ctx context.Context, r ProviderReply) (Login, error) {
	found, config, err := s.oauth(r.Callback)
	if err != nil {
		return Login{}, err
	}
	if r.Secret == "" || subtle.ConstantTimeCompare([]byte(r.State), []byte(digest("state"+r.Secret))) != 1 {
		return Login{}, unauthenticated("this login did not begin in this browser, or took too long; log in again")
	}
	reply, err := config.Exchange(oidc.ClientContext(ctx, s.provider.client), r.Code, oauth2.VerifierOption(digest("pkce"+r.Secret)))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return Login{}, unauthenticated("the OIDC provider refused the login: %s", cmp.Or(refused.ErrorCode, refused.Response.Status))
	} else if err != nil {
		return Login{}, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	raw, _ := reply.Extra("id_token").(string)
	token, err := found.Verifier(&oidc.Config{ClientID: config.ClientID}).Verify(ctx, raw)
	if err != nil {
		return Login{}, unauthenticated("the OIDC provider's ID token is not valid: %v", err)
	}
	if token.Nonce != digest("nonce"+r.Secret) {
		return Login{}, unauthenticated("the OIDC provider's ID token belongs to another login")
	}
	b, err := s.admit(ctx, token)
	if err != nil {
		return Login{}, err
	}
	return s.begin(ctx, b.user, b.groups, providerLoginLife, r.Address)
}

func (s *Service) verifyProviderToken(ctx context.Context, raw, address string, at time.Time) (access.Actor, error) {
	p := s.provider
	b, err := p.bearers.get(digest(raw), func() (bearer, error) {
		// A bad signature makes the verifier fetch the provider's keys again.
		if err := p.byAddress.check(network(address)); err != nil {
			return bearer{}, err
		}
		found, err := p.discover()
		if err != nil {
			return bearer{}, err
		}
		token, err := found.Verifier(&oidc.Config{ClientID: cmp.Or(p.Audience, p.ClientID), Now: func() time.Time { return at }}).Verify(ctx, raw)
		if err != nil {
			p.byAddress.fail(network(address))
			return bearer{}, unauthenticated("the bearer token is not valid: %.300v", err)
		}
		return s.admit(ctx, token)
	})
	if err != nil {
		return access.Actor{}, err
	}
	if at.After(b.expires) {
		return access.Actor{}, errBadToken
	}
	return s.actor(ctx, b.user, b.groups)
}

// admit finds the token's user by subject, and lists a new one. It never takes
// over a local user, as people can often choose their name at the provider.
func (s *Service) admit(ctx context.Context, token *oidc.IDToken) (bearer, error) {
	var all map[string]any
	if err := token.Claims(&all); err != nil || token.Subject == "" {
		return bearer{}, unauthenticated("the token names no subject")
	}
	b := bearer{expires: token.Expiry, groups: groupsOf(claim(all, cmp.Or(s.provider.GroupsClaim, "groups")))}
	subject := token.Issuer + " " + token.Subject
	known := func() error {
		return s.db.QueryRow(ctx, "SELECT name FROM potok_users WHERE subject = $1", subject).Scan(&b.user)
	}
	if err := known(); !errors.Is(err, db.ErrNoRows) {
		return b, err
	}
	text := func(name string) string { v, _ := claim(all, name).(string); return v }
	u := User{Name: cmp.Or(text(cmp.Or(s.provider.UserClaim, "preferred_username")), text("client_id"), token.Subject),
		DisplayName: text("name"), Email: text("email"), External: true, Created: now()}
	if err := u.check(); err != nil {
		return b, unauthenticated("the OIDC provider's user cannot be listed: %v", err)
	}
	err := s.change(ctx, access.System, &Entry{Action: "link-user", Target: u.Name, Detail: subject}, func(tx db.Tx) error {
		const link = "UPDATE potok_users SET subject = $2 WHERE name = $1 AND external AND subject IS NULL"
		if n, err := tx.Exec(ctx, link, u.Name, subject); err != nil || n > 0 {
			return err
		}
		if err := insertUser(ctx, tx, u); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, link, u.Name, subject)
		return err
	})
	if known() == nil { // perhaps by another request
		return b, nil
	}
	if errors.Is(err, core.ErrState) {
		err = unauthenticated("the name %q belongs to another user of this server; an administrator must remove that one", u.Name)
	}
	return b, cmp.Or(err, errBadToken)
}

func claim(all map[string]any, name string) any {
	if v, ok := all[name]; ok {
		return v
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, ok := all[outer].(map[string]any); ok {
		return claim(inner, rest)
	}
	return nil
}

// groupsOf drops the slash with which Keycloak begins a group's path.
func groupsOf(claim any) (groups []string) {
	list, ok := claim.([]any)
	if !ok {
		list = []any{claim}
	}
	for _, item := range list {
		if name, _ := item.(string); name != "" && checkText("group", name) == nil {
			groups = append(groups, strings.TrimPrefix(name, "/"))
		}
	}
	return groups
}
