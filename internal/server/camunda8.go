package server

import (
	"context"

	"github.com/potok/potok/internal/api/camunda8"
)

func mountCamunda8(_ context.Context, s *Server) error {
	gateway := camunda8.New(camunda8.Options{Engine: s.Engine, Query: s.Query, Ops: s.Ops, Directory: s.Auth, Log: s.log, SharedBusinessIDs: s.config.SharedBusinessIDs})
	s.mount(gateway.Door(), camunda8.Prefix+"/")
	s.grpc = gateway.GRPC(s.gate, s.tls)
	return nil
}
