package server

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/smtp"
)

// Host is a program in whose own HTTP server the doors are mounted.
type Host struct {
	// User says whom it has logged in. A user with no name is nobody.
	User func(*http.Request) auth.HostUser
	// App is the built web app. Nil is the embedded one.
	App fs.FS
}

// guard keeps the web app from showing its own login page, which could not work.
func (h Host) guard(app http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.User(r).Name == "" {
			http.Error(w, "log in first", http.StatusUnauthorized)
			return
		}
		app.ServeHTTP(w, r)
	})
}

// Mount sets up every part on a host's engine, and listens nowhere. The engine
// stays the host's, to be closed after the server.
func Mount(ctx context.Context, e *engine.Engine, host Host, config Config) (_ *Server, err error) {
	config.Out, config.Log = io.Discard, io.Discard
	if err := config.check(); err != nil {
		return nil, err
	}
	s := newServer(config, e.Log)
	s.host, s.engine, s.db, s.tracer = host, e, e.DB, e.Tracer
	if s.smtp, err = smtp.Parse(config.SMTPURL, config.MailFrom); err != nil {
		return nil, err
	}
	if config.SecretKey != "" { // there is no data folder to keep one in
		if s.keys, err = config.keyring(); err != nil {
			return nil, err
		}
	}
	if err := s.wire(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.runTasks()
	s.onClose(func() error { s.gate.Drain(); return nil })
	return s, nil
}

// Handler returns the doors and the web app.
func (s *Server) Handler() http.Handler { return s.mux }
