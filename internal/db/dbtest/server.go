//go:build full

package dbtest

import (
	"errors"
	"testing"

	"github.com/potok/potok/internal/db/pgserver"
	"github.com/potok/potok/internal/testenv"
)

// Server is a PostgreSQL server on loopback.
type Server struct {
	// URL is that of a database, for its owner, who has no special rights. AdminURL is the superuser's.
	URL, AdminURL string
	server        *pgserver.Server
}

// NewServer starts a server for this test alone, which it may stop and start.
func NewServer(t testing.TB) *Server {
	t.Helper()
	return NewServerWith(t, pgserver.Options{})
}

// NewServerWith is NewServer with options.
func NewServerWith(t testing.TB, opts pgserver.Options) *Server {
	t.Helper()
	s, err := launch(opts)
	launched(t, err)
	t.Cleanup(s.server.Close)
	return s
}

// Stop ends the server at once, as a crash would.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	if err := s.server.Crash(); err != nil {
		t.Fatal(err)
	}
}

// Start starts a stopped server and waits until it answers.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	launched(t, s.server.Start())
}

// Replicate makes a replica that lags from now on, and returns the function that fails over to it.
func (s *Server) Replicate(t testing.TB) (failOver func()) {
	t.Helper()
	launched(t, s.server.Replicate())
	return func() { launched(t, s.server.FailOver()) }
}

func launch(opts pgserver.Options) (*Server, error) {
	s, err := pgserver.Launch(opts)
	if err != nil {
		return nil, err
	}
	server := describe(s)
	for _, statement := range []string{"CREATE ROLE " + role + " LOGIN", "ALTER DATABASE postgres OWNER TO " + role} {
		if err := execute(server.AdminURL, statement); err != nil {
			s.Close()
			return nil, err
		}
	}
	return server, nil
}

const role = "plain"

func address(hosts string) string {
	return "postgres://" + role + "@" + hosts + "/postgres?sslmode=disable"
}

func describe(s *pgserver.Server) *Server {
	return &Server{URL: address(s.Addr()), AdminURL: s.URL("postgres"), server: s}
}

// Admin runs a statement as the superuser.
func (s *Server) Admin(t testing.TB, statement string) {
	t.Helper()
	launched(t, execute(s.AdminURL, statement))
}

// Process gives control of the server's processes.
func (s *Server) Process() *pgserver.Server { return s.server }

// Standby starts a server that streams this one's log.
func (s *Server) Standby(t testing.TB) *Server {
	t.Helper()
	standby, err := s.server.Standby()
	launched(t, err)
	t.Cleanup(standby.Close)
	return describe(standby)
}

// URLWith returns a URL that names both servers.
func (s *Server) URLWith(other *Server) string {
	return address(s.server.Addr() + "," + other.server.Addr())
}

// Pooled starts a PgBouncer in transaction mode with size connections to the server, and returns its URL.
func (s *Server) Pooled(t testing.TB, size int) string {
	t.Helper()
	pooler, err := s.server.Pool(role, size)
	launched(t, err)
	t.Cleanup(pooler.Close)
	return address(pooler.Addr)
}

func launched(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, pgserver.ErrMissing) {
		testenv.Missing(t, "PostgreSQL; install it or set POTOK_TEST_POSTGRES")
	}
	if errors.Is(err, pgserver.ErrNoPooler) {
		testenv.Missing(t, "PgBouncer")
	}
	if err != nil {
		t.Fatal(err)
	}
}
