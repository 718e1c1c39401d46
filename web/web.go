// Package web serves an embedded engine's HTTP APIs and web app from a program's
// own server, behind that program's login.
//
//	handler, err := web.New(ctx, engine, web.Options{User: currentUser, App: os.DirFS("potok-app")})
//	defer handler.Close()
//	mux.Handle("processes.example.com/", handler)
//
// A program that does not import this package links none of it.
package web

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/potok/potok"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/server"
)

// User is someone whom the program has logged in. The zero User is nobody.
type User struct {
	// Name goes into history, and is matched with the assignees of tasks. It must
	// stay the same for one person, and never pass to another.
	Name               string
	DisplayName, Email string
	// Groups are matched with the candidate groups of tasks. They also bring the
	// roles that an administrator has granted to them in the web app.
	Groups []string
	// Admin may do everything, and grants roles to the others.
	Admin bool
}

// Options are the settings of [New]. User is required.
type Options struct {
	// User says who makes a request. Nobody gets 401. It is called again every ten
	// seconds while a request waits for jobs or events, so it must not read the body.
	User func(*http.Request) User
	// App is the built web app, as "potok export-app" writes it. Without it the APIs
	// work, and the pages say that the app is missing.
	App fs.FS
	// PublicURL is where browsers reach the handler, such as
	// "https://processes.example.com". Links in mail need it, and so does a proxy
	// that changes the Host header.
	PublicURL string
	// SecretKey encrypts the secrets that people store, as the server's --secret-key does.
	SecretKey string
	// SMTPURL and MailFrom say how to send mail, as --smtp-url and --mail-from do.
	SMTPURL, MailFrom string
}

// Handler serves /api/v1, /engine-rest, /v2 and the web app, and runs the ticket
// desk in the background. It must get its paths unchanged, from the root of a host name.
type Handler struct{ server *server.Server }

// New returns the handler of an engine. It serves all tenants, also if the engine
// has been narrowed. Make one for an engine, and close it before the engine.
func New(ctx context.Context, engine *potok.Engine, o Options) (*Handler, error) {
	if o.User == nil {
		return nil, fmt.Errorf("%w: web.Options needs a User function", potok.ErrInvalid)
	}
	if o.App != nil {
		if _, err := fs.Stat(o.App, "index.html"); err != nil {
			return nil,
				fmt.Errorf("%w: web.Options.App must have index.html at its root; for an embed.FS, use fs.Sub: %w",
					potok.ErrInvalid, err)
		}
	}
	host := server.Host{App: o.App, User: func(r *http.Request) auth.HostUser { return auth.HostUser(o.User(r)) }}
	config := server.Config{PublicURL: o.PublicURL, SMTPURL: o.SMTPURL, MailFrom: o.MailFrom, Version: "embedded"}
	config.SecretKey = o.SecretKey
	s, err := server.Mount(ctx, potok.Driver{}.Core(engine), host, config)
	if err != nil {
		return nil, err
	}
	return &Handler{s}, nil
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.server.Handler().ServeHTTP(w, r)
}

// Close ends event streams and long polls, refuses new requests, and stops the
// desk. Call it before [http.Server.Shutdown], which would wait for those streams.
func (h *Handler) Close() error { return h.server.Close() }
