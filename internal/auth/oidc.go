package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// ErrProvider means that the OIDC provider cannot be reached.
var ErrProvider = fault.Errorf("the OIDC provider does not answer")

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
	// ManagerClaim and DepartmentClaim default to manager and department.
	ManagerClaim, DepartmentClaim string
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
	link    string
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
		return nil, nil, fault.New(fault.ErrNotFound, "the server has no OIDC provider; see --oidc-issuer")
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
	return config.AuthCodeURL(digest("state"+secret), oidc.Nonce(digest("nonce"+secret)),
		oauth2.S256ChallengeOption(digest("pkce"+secret))), secret, nil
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
	reply, err := config.Exchange(oidc.ClientContext(ctx, s.provider.client), r.Code,
		oauth2.VerifierOption(digest("pkce"+r.Secret)))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return Login{}, unauthenticated("the OIDC provider refused the login: %s",
			cmp.Or(refused.ErrorCode, refused.Response.Status))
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
	who, err := s.provider.identify(token, raw)
	if err != nil {
		return Login{}, err
	}
	// OpenID Connect Core, section 3.1.3.7.
	if party := who.text("azp"); party != "" && party != config.ClientID {
		return Login{}, unauthenticated("the OIDC provider's ID token was issued to another client")
	}
	if err := who.complete(ctx, found, reply.AccessToken); err != nil {
		return Login{}, err
	}
	name, err := s.admit(ctx, who)
	if err == nil {
		err = s.refresh(ctx, name, who)
	}
	if err != nil {
		return Login{}, err
	}
	return s.begin(ctx, name, who.groups(), providerLoginLife, r.Address)
}

func (s *Service) verifyProviderToken(ctx context.Context, raw, address string, at time.Time) (access.Actor, error) {
	b, err := s.provider.bearers.get(digest(raw), func() (bearer, error) { return s.readBearer(ctx, raw, address, at) })
	if err != nil {
		return access.Actor{}, err
	}
	if at.After(b.expires) {
		return access.Actor{}, errBadToken
	}
	// The link is read more often than the token, since the name may pass to another user.
	name, err := s.subjects.get(b.link, func() (string, error) { return s.linked(ctx, b.link) })
	if errors.Is(err, db.ErrNoRows) {
		err = errBadToken
	}
	if err != nil {
		return access.Actor{}, err
	}
	return s.actor(ctx, name, b.groups)
}

func (s *Service) readBearer(ctx context.Context, raw, address string, at time.Time) (bearer, error) {
	p := s.provider
	// A bad signature makes the verifier fetch the provider's keys again.
	if err := p.byAddress.check(network(address)); err != nil {
		return bearer{}, err
	}
	found, err := p.discover()
	if err != nil {
		return bearer{}, err
	}
	config := &oidc.Config{ClientID: cmp.Or(p.Audience, p.ClientID), Now: func() time.Time { return at }}
	token, err := found.Verifier(config).Verify(ctx, raw)
	if err != nil {
		p.byAddress.fail(network(address))
		return bearer{}, unauthenticated("the bearer token is not valid: %.300v", err)
	}
	who, err := p.identify(token, raw)
	if err == nil && who.opensUserInfo() {
		err = who.complete(ctx, found, raw)
	}
	if err != nil {
		return bearer{}, err
	}
	name, err := s.admit(ctx, who)
	if err == nil && who.hasGroups() {
		err = s.rememberGroups(ctx, name, who.groups())
	}
	return bearer{who.link, who.groups(), token.Expiry}, err
}
