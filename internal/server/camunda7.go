package server

import (
	"context"

	"github.com/potok/potok/internal/api/camunda7"
)

func mountCamunda7(_ context.Context, s *Server) error {
	services := camunda7.Services{Engine: s.Engine, Query: s.Query, Ops: s.Ops, Auth: s.Auth, PublicURL: s.config.PublicURL}
	s.mount(camunda7.New(services), camunda7.Prefix+"/")
	return nil
}
