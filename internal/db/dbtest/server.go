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
	URL    string
	server *pgserver.Server
}

// NewServer starts a server for this test alone, which it may stop and start.
func NewServer(t testing.TB) *Server {
	t.Helper()
	s, err := launch()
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

func launch() (*Server, error) {
	s, err := pgserver.Launch(pgserver.Options{})
	if err != nil {
		return nil, err
	}
	return &Server{s.URL("postgres"), s}, nil
}

func launched(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, pgserver.ErrMissing) {
		testenv.Missing(t, "PostgreSQL; install it or set POTOK_TEST_POSTGRES")
	}
	if err != nil {
		t.Fatal(err)
	}
}
