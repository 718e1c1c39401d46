// Package server wires the engine, the directory and the doors into one program.
//
// A door or a background service is a part. Each has a file here, and a line
// in [parts].
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/native"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/idempotency"
	"github.com/potok/potok/internal/secret"
	"github.com/potok/potok/internal/smtp"
)

// Server is one node.
type Server struct {
	// Services are the engine, the queries and the directory. All but the desk
	// are ready before any part is added.
	*native.API
	// URL and GRPCAddress are where the server really listens. GRPCAddress is
	// empty if it does not.
	URL, GRPCAddress string

	config  Config
	host    Host // zero unless it is mounted in another program
	log     *slog.Logger
	db      *db.DB
	keys    *secret.Keyring // nil on PostgreSQL without a key
	smtp    *smtp.Account   // nil without --smtp-url
	engine  *engine.Engine
	clock   clock
	gate    *api.Gate
	metrics *prometheus.Registry
	tracer  trace.Tracer // nil while tracing is off
	tls     *tls.Config  // nil without TLS
	// mux has no gate: use it for static files, and [Server.mount] for the rest.
	mux *http.ServeMux
	// grpc is set by the part that serves it. The server starts and stops it.
	grpc interface {
		Serve(net.Listener) error
		GracefulStop()
		Stop()
	}

	http                       *http.Server
	httpListener, grpcListener net.Listener
	failed                     chan error
	leaving                    atomic.Bool
	tasks                      []func(context.Context)
	closers                    []func() error
	close                      func() error
}

// parts are set up in this order before the server serves. The context is for
// the set-up alone; see [Server.background].
var parts = []func(context.Context, *Server) error{
	mountNative,
	mountCamunda7,
	mountCamunda8,
	openDesk,
	openMail,
	openTransfer,
	openLDAP,
	watchFormat,
	mountHealth,
	mountMetrics,
	measureEngine,
	mountWebApp,
}

// mount serves a door behind the gate, at patterns such as "/v2/".
func (s *Server) mount(door api.Door, patterns ...string) {
	handler := s.gate.Guard(door)
	for _, pattern := range patterns {
		s.mux.Handle(pattern, handler)
	}
}

// background runs task once all parts are set up. Its context ends after the
// last request, and the engine stays open until it returns.
func (s *Server) background(task func(context.Context)) { s.tasks = append(s.tasks, task) }

// onClose adds a step to closing. The steps run in reverse order.
func (s *Server) onClose(step func() error) { s.closers = append(s.closers, step) }

func newServer(config Config, log *slog.Logger) *Server {
	s := &Server{
		config: config, log: log, mux: http.NewServeMux(), metrics: prometheus.NewRegistry(),
		failed: make(chan error, 3),
	}
	s.close = sync.OnceValue(func() (err error) {
		for _, step := range slices.Backward(s.closers) {
			err = errors.Join(err, step())
		}
		return err
	})
	return s
}

// Start returns once the server answers requests.
func Start(ctx context.Context, config Config) (*Server, error) {
	config.Out, config.Log = cmp.Or(config.Out, io.Discard), cmp.Or(config.Log, io.Discard)
	if err := config.check(); err != nil {
		return nil, err
	}
	s := newServer(config, config.logger())
	if len(config.UnknownVariables) > 0 {
		s.log.Warn("these variables are not settings of Potok", "variables", config.UnknownVariables)
	}
	for _, step := range []func(context.Context) error{
		s.openTraces, s.openDatabase, s.listen, s.openEngine, s.wire, s.serve,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	return s, nil
}

// Run serves until ctx ends, and then drains.
func Run(ctx context.Context, config Config) error {
	s, err := Start(ctx, config)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		s.log.Info("draining")
		s.leaving.Store(true)
		time.Sleep(config.DrainDelay)
	case err = <-s.failed:
	}
	return errors.Join(err, s.Close())
}

// Close ends long polls and streams, lets other requests finish, and closes the database.
func (s *Server) Close() error { return s.close() }

func (s *Server) openDatabase(ctx context.Context) (err error) {
	if s.smtp, err = smtp.Parse(s.config.SMTPURL, s.config.MailFrom); err != nil {
		return err
	}
	if err := s.config.RefuseCopied(); err != nil {
		return err
	}
	if s.db, err = s.config.open(ctx, pgdb.Options{Replica: s.config.Replica, Log: s.log}); err != nil {
		return err
	}
	s.onClose(s.db.Close)
	if !s.db.Postgres {
		s.log.Info("the store is on SQLite", "file", s.config.File())
	}
	s.keys, err = s.config.keyring()
	return err
}

func (s *Server) wire(ctx context.Context) error {
	c := &s.config
	directory, err := s.openDirectory(ctx)
	if err != nil {
		return err
	}
	e := s.engine
	directory.AddHolder(engineRecords{e})
	services := native.Services{Engine: e, Query: e.Query, Ops: e.Ops, Live: e.Live, Auth: directory}
	s.API = native.New(services,
		native.Options{Version: c.Version, PublicURL: c.PublicURL, NoAuth: c.NoAuth, NoScripts: e.NoScripts(),
			SendsMail: c.SMTPURL != "",
			HostLogin: s.host.User != nil})
	if s.Requests, err = idempotency.Open(ctx, s.db, s.log); err != nil {
		return err
	}
	s.background(s.Requests.Run)
	gate := api.Options{Hosts: c.AllowHost, Origin: c.PublicURL, Proxies: c.TrustedProxy, Log: s.log,
		Observe: s.observeRequests(), Tracer: s.tracer,
		Limits: api.Limits{Body: c.MaxBody << 20, Working: c.MaxRequests, Waiting: c.MaxWaiting}}
	gate.Unavailable, gate.HostUser = s.db.Unavailable, s.host.User
	if !c.NoAuth {
		gate.Auth = directory
	}
	s.gate = api.NewGate(gate)
	if err := s.bootstrap(ctx); err != nil {
		return err
	}
	for _, setUp := range parts {
		if err := setUp(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// bootstrap prints the password straight away, lest a later failure lose it.
func (s *Server) bootstrap(ctx context.Context) error {
	if s.host.User != nil {
		return nil
	}
	if s.config.NoAuth {
		s.log.Warn("authentication is off: every caller may do everything")
		return nil
	}
	password := cmp.Or(s.config.AdminPassword, auth.NewPassword())
	created, err := s.Auth.Bootstrap(ctx, password)
	switch {
	case err != nil:
		return fmt.Errorf("create the administrator: %w", err)
	case created && s.config.AdminPassword == "":
		fmt.Fprintf(
			s.config.Out, "Created the administrator. This is shown once; \"potok reset-admin\" makes a new "+
				"password.\n  user:     %s\n  password: %s\n",
			auth.FirstAdmin, password)
	case created:
		s.log.Info("created the administrator with the given password", "user", auth.FirstAdmin)
	}
	return nil
}
