package native

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/fault"
)

// Me is the caller.
type Me struct {
	Name        string       `json:"name"`
	DisplayName string       `json:"displayName"`
	Email       string       `json:"email"`
	Admin       bool         `json:"admin" doc:"May do everything in every tenant."`
	HasPassword bool         `json:"hasPassword"`
	Groups      []string     `json:"groups"`
	Tenants     []Membership `json:"tenants" doc:"Where the caller has a role. An administrator needs none."`
	Version     string       `json:"version" doc:"The server's."`
	auth.Profile
}

// Membership is the caller's roles in one tenant.
type Membership struct {
	Tenant string        `json:"tenant"`
	Roles  []access.Role `json:"roles" enum:"administrator,modeller,operator,agent,requester,worker"`
}

// LoginOptions says how people log in.
type LoginOptions struct {
	Required bool `json:"required" doc:"False if authentication is off."`
	OIDC     bool `json:"oidc" doc:"Whether a browser can go to /api/v1/login/oidc."`
}

// Credentials are what a person types.
type Credentials struct {
	Name     string `json:"name"`
	Password string `json:"password"`
}

// PasswordChange replaces the caller's password.
type PasswordChange struct {
	Current  string `json:"current"`
	Password string `json:"password"`
}

type loggedIn struct {
	Cookie http.Cookie `header:"Set-Cookie"`
	Body   Me
}

type cookieOnly struct {
	Cookie []http.Cookie `header:"Set-Cookie"`
}

type redirect struct {
	Cookie   []http.Cookie `header:"Set-Cookie"`
	Location string        `header:"Location"`
}

const (
	providerCookie = "potok_oidc"
	callbackPath   = Prefix + "/login/oidc/callback"
)

func (a *API) loginRoutes() {
	reply(a, op{id: "getMe", route: "GET /me", summary: "Say who the caller is"},
		func(ctx context.Context, actor access.Actor, _ *struct{}) (Me, error) { return a.me(ctx, actor) })
	reply(a, op{id: "getLoginOptions", route: "GET /login", summary: "Say how to log in", public: true},
		func(context.Context, access.Actor, *struct{}) (LoginOptions, error) {
			return LoginOptions{Required: !a.NoAuth && !a.HostLogin, OIDC: a.Auth.HasProvider()}, nil
		})
	raw(a, op{id: "login", route: "POST /login", summary: "Log in with a password and get a cookie", public: true},
		a.login)
	raw(a, op{id: "logout", route: "POST /logout", summary: "End the cookie's login"}, a.logout)
	raw(a, op{
		id: "changePassword", route: "PUT /me/password",
		summary: "Change the caller's password and end their other logins",
	}, a.changePassword)
	raw(a, op{
		id: "beginOidcLogin", route: "GET /login/oidc", summary: "Send a browser to the OIDC provider", public: true,
		status: http.StatusFound,
	}, a.beginProviderLogin)
	// Providers add query parameters of their own, which huma would refuse.
	a.public["GET "+callbackPath] = true
	a.mux.HandleFunc("GET "+callbackPath, a.finishProviderLogin)
}

func (a *API) me(ctx context.Context, actor access.Actor) (me Me, err error) {
	var u auth.User
	if !a.NoAuth {
		u, err = a.Auth.User(ctx, actor, actor.Name)
	}
	return Me{actor.Name, u.DisplayName, u.Email, actor.Admin, u.HasPassword, list(actor.Groups),
		each(slices.Sorted(maps.Keys(actor.Roles)), func(t string) Membership { return Membership{t, actor.Roles[t]} }),
		a.Version, u.Profile}, err
}

// base is the server's address as the browser knows it.
func (a *API) base(r *http.Request) string {
	if a.PublicURL != "" {
		return a.PublicURL
	}
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// cookie deletes the cookie if seconds is negative.
func (a *API) cookie(r *http.Request, name, value string, seconds int) http.Cookie {
	return http.Cookie{Name: name, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(a.base(r), "https:")}
}

func (a *API) sessionCookie(r *http.Request, l auth.Login) http.Cookie {
	return a.cookie(r, api.SessionCookie, l.Token, int(time.Until(l.Expires).Seconds()))
}

func (a *API) login(ctx context.Context, _ access.Actor, in *struct {
	WithRequest
	Body Credentials
}) (*loggedIn, error) {
	l, err := a.Auth.Login(ctx, strings.TrimSpace(in.Body.Name), in.Body.Password, api.Address(ctx))
	if err != nil {
		return nil, err
	}
	me, err := a.me(ctx, l.Actor)
	return &loggedIn{a.sessionCookie(in.request, l), me}, err
}

func (a *API) logout(ctx context.Context, _ access.Actor, in *struct{ WithRequest }) (*cookieOnly, error) {
	out := &cookieOnly{[]http.Cookie{a.cookie(in.request, api.SessionCookie, "", -1)}}
	if cookie, err := in.request.Cookie(api.SessionCookie); err == nil {
		return out, a.Auth.Logout(ctx, cookie.Value)
	}
	return out, nil
}

func (a *API) changePassword(ctx context.Context, actor access.Actor, in *struct {
	WithRequest
	Body PasswordChange
}) (*cookieOnly, error) {
	err := a.Auth.ChangePassword(ctx, actor, in.Body.Current, in.Body.Password, api.Address(ctx))
	if err != nil || in.request.Header.Get("Authorization") != "" {
		return &cookieOnly{}, err
	}
	l, err := a.Auth.Login(ctx, actor.Name, in.Body.Password, api.Address(ctx))
	return &cookieOnly{[]http.Cookie{a.sessionCookie(in.request, l)}}, err
}

func (a *API) beginProviderLogin(_ context.Context, _ access.Actor, in *struct {
	WithRequest
	Next string `query:"next" maxLength:"1000" doc:"The path on this server to come back to."`
}) (*redirect, error) {
	location, secret, err := a.Auth.BeginProviderLogin(a.base(in.request) + callbackPath)
	kept := url.Values{"secret": {secret}, "next": {in.Next}}.Encode()
	return &redirect{[]http.Cookie{a.cookie(in.request, providerCookie, kept, 600)}, location}, err
}

func (a *API) finishProviderLogin(w http.ResponseWriter, r *http.Request) {
	var kept url.Values
	if cookie, err := r.Cookie(providerCookie); err == nil {
		kept, _ = url.ParseQuery(cookie.Value) // without the secret the login fails
	}
	http.SetCookie(w, new(a.cookie(r, providerCookie, "", -1)))
	query := r.URL.Query()
	var l auth.Login
	var err error
	if refused := query.Get("error"); refused != "" {
		err = fault.New(fault.ErrUnauthenticated, "the OIDC provider refused the login: %.200s",
			cmp.Or(query.Get("error_description"), refused))
	} else {
		l, err = a.Auth.FinishProviderLogin(r.Context(), auth.ProviderReply{Callback: a.base(r) + callbackPath,
			Secret: kept.Get("secret"), State: query.Get("state"), Code: query.Get("code"),
			Address: api.Address(r.Context())})
	}
	if err != nil {
		api.WriteProblem(w, r, api.Explain(r.Context(), err))
		return
	}
	http.SetCookie(w, new(a.sessionCookie(r, l)))
	// After our own origin and a slash, no text can lead to another site.
	http.Redirect(w, r, a.base(r)+"/"+strings.TrimPrefix(kept.Get("next"), "/"), http.StatusFound)
}
