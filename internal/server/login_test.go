package server_test

import (
	"encoding/base64"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/potok/potok/internal/server"
)

func (n *node) browser() caller {
	jar, _ := cookiejar.New(nil)
	return caller{t: n.t, base: n.URL, client: &http.Client{Transport: n.client.Transport, Jar: jar}}
}

func TestCookieLogin(t *testing.T) {
	n := startNode(t, server.Config{LogLevel: slog.LevelDebug})
	b := n.browser()
	page := b.with("Origin", n.URL, "Sec-Fetch-Site", "same-origin")
	b.want(200, "GET /api/v1/login", nil).has(t, "required", "true", "oidc", "false")
	if got := page.want(401, "GET /api/v1/me", nil).header.Get("WWW-Authenticate"); strings.Contains(got, "Basic") {
		t.Errorf("a page got the challenge %q, which opens a dialog", got)
	}
	credentials := fields{"name": "admin", "password": adminPassword}
	b.with("Origin", "https://other.example").want(403, "POST /api/v1/login", credentials)
	cookie := page.want(200, "POST /api/v1/login", credentials).has(t, "admin", "true").header.Get("Set-Cookie")
	if !strings.Contains(cookie, "HttpOnly") || !strings.Contains(cookie, "SameSite=Lax") {
		t.Errorf("cookie: %s", cookie)
	}
	b.want(200, "GET /api/v1/me", nil).has(t, "name", "admin")
	for _, forged := range []caller{b, b.with("Origin", "null"), b.with("Origin", "http://127.0.0.1:1"),
		b.with("Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "cors"),
		b.with("Origin", n.URL, "Sec-Fetch-Site", "same-site")} {
		forged.want(403, "POST /api/v1/groups", fields{"name": "g"})
	}
	b.with("X-Requested-With", "potok").want(201, "POST /api/v1/groups", fields{"name": "g"})

	other := n.browser()
	other.want(200, "POST /api/v1/login", credentials)
	page.want(400, "PUT /api/v1/me/password", fields{"current": "not this one", "password": "second secret"})
	renewed := page.want(204, "PUT /api/v1/me/password",
		fields{"current": adminPassword, "password": "second secret"}).header.Get("Set-Cookie")
	other.want(401, "GET /api/v1/me", nil)
	page.want(204, "POST /api/v1/logout", nil)
	session, _, _ := strings.Cut(renewed, ";")
	n.as("").with("Cookie", session).want(401, "GET /api/v1/me", nil)

	if log := n.log.String() + n.out.String(); !strings.Contains(log, "/api/v1/login") ||
		strings.Contains(log, " secret") || strings.Contains(log, session[len(session)-20:]) {
		t.Errorf("the log lacks requests or holds secrets:\n%s", log)
	}
}

func TestFailedLoginsAreLimitedPerCaller(t *testing.T) {
	n := startNode(t, server.Config{TrustedProxy: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	guess := func(forwarded string) answer {
		return n.as(basic("admin", "wrong guess")).with("X-Forwarded-For", forwarded).call("GET /api/v1/me", nil)
	}
	var last answer
	for i := 0; i < 15 && last.status != 429; i++ {
		last = guess("198.51.100." + string(rune('1'+i%9)) + ", 192.0.2.7") // the caller writes the first part
	}
	if last.status != 429 || last.header.Get("Retry-After") == "" {
		t.Errorf("after 15 guesses: %+v", last)
	}
	n.with("X-Forwarded-For", "192.0.2.8").want(200, "GET /api/v1/me", nil)
}

func TestClientCredentials(t *testing.T) {
	n := startNode(t, server.Config{})
	n.member("robot", "", "worker")
	secret := n.want(201, "POST /api/v1/api-keys", fields{"user": "robot"}).text("secret")
	for _, style := range []oauth2.AuthStyle{oauth2.AuthStyleInParams, oauth2.AuthStyleInHeader} {
		client := clientcredentials.Config{ClientID: "robot", ClientSecret: secret, TokenURL: n.URL + "/oauth/token",
			AuthStyle: style, EndpointParams: map[string][]string{"audience": {"zeebe-api"}}}
		token, err := client.Token(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		n.as("Bearer "+token.AccessToken).want(200, "GET /api/v1/me", nil).has(t, "name", "robot", "tenants.0.roles.0",
			"worker")
		payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(token.AccessToken, ".")[1])
		if claims := (answer{body: string(payload)}).has(t, "aud", "zeebe-api", "sub",
			"robot"); claims.text("exp") == "" || time.Until(token.Expiry) < time.Minute {
			t.Errorf("the token has no lifetime: %s", payload)
		}
	}
	stranger := n.as("")
	stranger.want(200, "POST /oauth/token",
		fields{"grant_type": "client_credentials", "client_id": "robot", "client_secret": secret})
	stranger.want(401, "POST /oauth/token", "grant_type=client_credentials&client_id=admin&client_secret="+secret).
		has(t, "error", "invalid_client")
	stranger.want(400, "POST /oauth/token", "grant_type=password").has(t, "error", "unsupported_grant_type")
}

func TestNoAuthRefusesOtherSites(t *testing.T) {
	n := startNode(t, server.Config{NoAuth: true, AllowHost: []string{"Potok.Test:80"}})
	c := n.as("")
	for _, ok := range []caller{c, c.with("Host", "localhost:1"), c.with("Host", "[::1]:1"),
		c.with("Host", "potok.test"), c.with("Origin", n.URL),
		c.with("Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "cors"), // a desktop modeller
		c.with("Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "document")} {
		ok.want(200, "GET /api/v1/me", nil).has(t, "name", "anonymous", "admin", "true")
	}
	for _, refused := range []caller{c.with("Host", "rebound.example"), c.with("Host", "localhost.example"),
		c.with("Origin", "https://other.example"),
		c.with("Origin", "null"), c.with("Sec-Fetch-Site", "cross-site"),
		c.with("Sec-Fetch-Site", "same-site", "Sec-Fetch-Mode", "no-cors")} {
		refused.want(403, "GET /api/v1/me", nil)
		refused.want(403, "POST /api/v1/groups", fields{"name": "g"})
	}
}
