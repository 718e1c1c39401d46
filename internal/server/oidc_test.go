package server_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"github.com/potok/potok/internal/server"
)

// identityProvider logs in one person without asking, and answers as Keycloak does.
type identityProvider struct {
	*httptest.Server
	key    *ecdsa.PrivateKey
	person fields
	codes  sync.Map
	// userInfo holds the answer to each access token: fields, or a status.
	userInfo sync.Map
}

func startProvider(t *testing.T, person fields) *identityProvider {
	p := &identityProvider{person: person}
	p.key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	mux := http.NewServeMux()
	p.Server = httptest.NewServer(mux)
	t.Cleanup(p.Close)
	reply := func(w http.ResponseWriter, v any) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(v)
	}
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, fields{"issuer": p.URL, "authorization_endpoint": p.URL + "/auth", "token_endpoint": p.URL + "/token",
			"jwks_uri": p.URL + "/certs", "userinfo_endpoint": p.URL + "/userinfo",
			"id_token_signing_alg_values_supported": []string{"ES256"}})
	})
	mux.HandleFunc("/certs", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key.Public(), Algorithm: "ES256", Use: "sig"}}})
	})
	mux.HandleFunc("/userinfo", func(w http.ResponseWriter, r *http.Request) {
		answer, _ := p.userInfo.LoadOrStore(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
			http.StatusUnauthorized)
		if status, ok := answer.(int); ok {
			w.WriteHeader(status)
			return
		}
		reply(w, answer)
	})
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		code, asked := rand.Text(), r.URL.Query()
		p.codes.Store(code, asked)
		back := url.Values{"code": {code}, "state": {asked.Get("state")}, "session_state": {"s"}, "iss": {p.URL}}
		http.Redirect(w, r, asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		stored, _ := p.codes.LoadAndDelete(r.FormValue("code"))
		asked, _ := stored.(url.Values)
		if _, secret, _ := r.BasicAuth(); secret != "client secret" && secret != "client+secret" ||
			asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, "invalid_grant", http.StatusBadRequest)
			return
		}
		reply(w, fields{"access_token": "x", "token_type": "Bearer", "id_token": p.token(p.key,
			fields{"nonce": asked.Get("nonce")})})
	})
	return p
}

func (p *identityProvider) token(key *ecdsa.PrivateKey, changes fields) string {
	claims := map[string]any{"iss": p.URL, "aud": "potok", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, p.person)
	maps.Copy(claims, changes)
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
	raw, _ := jwt.Signed(signer).Claims(claims).Serialize()
	return raw
}

func TestOIDC(t *testing.T) {
	p := startProvider(t,
		fields{"sub": "u1", "preferred_username": "olga", "name": "Ольга", "groups": []string{"/support"}})
	n := startNode(t, server.Config{
		OIDC: server.OIDC{Issuer: p.URL, ClientID: "potok", ClientSecret: "client secret", AdminGroup: "owners"},
	})
	n.want(201, "POST /api/v1/groups", fields{"name": "support"})
	n.want(204, "PUT /api/v1/grants", fields{"group": "support", "roles": []string{"agent"}})

	b := n.browser()
	b.want(200, "GET /api/v1/login/oidc?next=/api/v1/me", nil).has(t, "name", "olga", "displayName", "Ольга", "admin",
		"false", "tenants.0.roles.0", "agent")

	t.Run("a login stays in its browser and on this site", func(t *testing.T) {
		b := n.browser()
		b.t, b.client.CheckRedirect = t, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		atProvider := b.want(302, "GET /api/v1/login/oidc?next=//other.example/x", nil).header.Get("Location")
		provider := caller{t: t, base: p.URL, client: b.client}
		callback := strings.TrimPrefix(provider.want(302, "GET "+strings.TrimPrefix(atProvider, p.URL),
			nil).header.Get("Location"), n.URL)
		n.browser().want(401, "GET "+callback, nil)
		if next := b.want(302, "GET "+callback, nil).header.Get("Location"); !strings.HasPrefix(next, n.URL+"/") {
			t.Errorf("sent on to %s", next)
		}
		b.want(401, "GET "+callback, nil)
	})

	bearer := func(changes fields) caller { return n.as("Bearer " + p.token(p.key, changes)) }
	bearer(nil).want(200, "GET /api/v1/me", nil).has(t, "name", "olga", "groups.0", "support")
	bearer(fields{"groups": nil}).want(200, "GET /api/v1/me", nil).has(t, "tenants.#", "0")
	bearer(fields{"groups": []string{"owners"}}).want(200, "GET /api/v1/me", nil).has(t, "admin", "true")
	bearer(fields{"preferred_username": "admin"}).want(200, "GET /api/v1/me", nil).has(t, "name", "olga")
	for _, changes := range []fields{{"aud": "another"}, {"iss": "https://other.example"}, {"exp": time.Now().
		Add(-time.Hour).Unix()},
		{"sub": "u2", "preferred_username": "admin"}, {"sub": "u2"}} {
		bearer(changes).want(401, "GET /api/v1/me", nil)
	}
	otherKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	n.as("Bearer "+p.token(otherKey, nil)).want(401, "GET /api/v1/me", nil)

	n.want(201, "POST /api/v1/users", fields{"name": "ivan", "external": true, "admin": true})
	bearer(fields{"sub": "u3", "preferred_username": "ivan"}).want(200, "GET /api/v1/me", nil).has(t, "admin", "true")
	n.want(200, "PATCH /api/v1/users/olga", fields{"disabled": true})
	bearer(nil).want(401, "GET /api/v1/me", nil)
	b.want(401, "GET /api/v1/me", nil)
}

func (p *identityProvider) node(t *testing.T) *node {
	return startNode(t,
		server.Config{OIDC: server.OIDC{Issuer: p.URL, ClientID: "potok", ClientSecret: "client secret"}})
}

// In the code flow, an ID token need hold no more than the subject: OpenID Connect Core, section 5.4.
func TestOIDCReadsUserInfo(t *testing.T) {
	const login, group = "GET /api/v1/login/oidc?next=/api/v1/me", "cn=support,ou=urn:teams"
	p := startProvider(t, fields{"sub": "f:1"})
	r := newDeskRun(t, p.node(t), builtinDesk)
	r.want(201, "POST /api/v1/groups", fields{"name": group})
	r.want(204, "PUT /api/v1/grants", fields{"tenant": r.key, "group": group, "roles": []string{"agent"}})
	info := fields{"sub": "f:1", "preferred_username": "olga", "name": "Ольга", "groups": []string{group}}

	p.userInfo.Store("x", http.StatusBadGateway)
	r.node.browser().want(503, login, nil)
	p.userInfo.Store("x", fields{"sub": "another", "preferred_username": "olga"})
	r.node.browser().want(401, login, nil)
	r.want(200, "GET /api/v1/users", nil).has(t, "items.#", "1")

	p.userInfo.Store("x", info)
	r.node.browser().want(200, login, nil).has(t, "name", "olga", "displayName", "Ольга", "tenants.0.roles.0", "agent")
	r.want(200, "GET /api/v1/users?tenant="+r.key, nil).has(t, "items.0.name", "olga")
	r.want(200, "PATCH "+r.newTicket(nil), fields{"assignee": "olga"})
	token := p.token(p.key, fields{"scope": "openid profile"})
	p.userInfo.Store(token, info)
	r.as("Bearer "+token).want(200, "GET /api/v1/me", nil).has(t, "groups.0", group)
	p.userInfo.Store("x", fields{"sub": "f:1", "name": "Ольга П."})
	r.node.browser().want(200, login, nil).has(t, "name", "olga", "displayName", "Ольга П.", "tenants.#", "0")
	r.as("Bearer "+p.token(p.key, fields{"sub": "f:2"})).want(200, "GET /api/v1/me", nil).has(t, "name", "f_2")
}

func TestOIDCTakesNoOtherKindOfToken(t *testing.T) {
	p := startProvider(t, fields{"sub": "u1"})
	n := p.node(t)
	logout := fields{"events": fields{"http://schemas.openid.net/event/backchannel-logout": fields{}}}
	for _, claims := range []fields{logout, {"typ": "Refresh"}} {
		n.as("Bearer "+p.token(p.key, claims)).want(401, "GET /api/v1/me", nil)
	}
	for kind, status := range map[jose.ContentType]int{
		"logout+jwt": 401, "application/SecEvent+JWT": 401, "at+jwt": 200, "JWT": 200,
	} {
		signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: p.key},
			(&jose.SignerOptions{}).WithType(kind))
		raw, _ := jwt.Signed(signer).Claims(map[string]any{"iss": p.URL, "aud": "potok", "sub": "u1", "exp": time.Now().
			Add(time.Hour).Unix()}).Serialize()
		n.as("Bearer "+raw).want(status, "GET /api/v1/me", nil)
	}
}

func TestOIDCUsersCanBeRelinked(t *testing.T) {
	p := startProvider(t, fields{"preferred_username": "olga"})
	n := p.node(t)
	as := func(subject, name string) caller {
		return n.as("Bearer " + p.token(p.key, fields{"sub": subject, "preferred_username": name}))
	}
	first := as("u1", "olga")
	first.want(200, "GET /api/v1/me", nil)
	n.want(204, "PUT /api/v1/grants", fields{"user": "olga", "roles": []string{"agent"}})
	as("u2", "Olga").want(401, "GET /api/v1/me", nil)
	n.want(200, "PATCH /api/v1/users/olga", fields{"subject": ""})
	as("u2", "Olga").want(200, "GET /api/v1/me", nil).has(t, "name", "olga", "tenants.0.roles.0", "agent")
	first.want(401, "GET /api/v1/me", nil)
	n.want(200, "PATCH /api/v1/users/olga", fields{"subject": "u3"})
	renamed := as("u3", "o.petrova")
	renamed.want(200, "GET /api/v1/me", nil).has(t, "name", "olga")
	renamed.want(200, "GET /api/v1/users", nil).has(t, "items.0.name", "olga", "items.0.subject", "")
	n.want(409, "PATCH /api/v1/users/admin", fields{"subject": "u3"})

	// A token that has been seen does not pass to the next holder of the name.
	n.want(204, "DELETE /api/v1/users/olga", nil)
	n.member("olga", "", "administrator")
	renamed.want(401, "GET /api/v1/me", nil)
}

func TestServerStartsWithoutItsProvider(t *testing.T) {
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	n := startNode(t, server.Config{OIDC: server.OIDC{Issuer: down.URL, ClientID: "potok"}})
	n.browser().want(503, "GET /api/v1/login/oidc", nil)
	n.want(200, "GET /api/v1/me", nil)
}
