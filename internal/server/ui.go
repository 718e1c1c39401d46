package server

import (
	"context"

	"github.com/potok/potok/internal/webapp"
)

func mountWebApp(_ context.Context, s *Server) error {
	s.mux.Handle("/", webapp.Handler())
	return nil
}
