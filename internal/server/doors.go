package server

import (
	"context"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda7"
	"github.com/potok/potok/internal/api/camunda7/application"
	"github.com/potok/potok/internal/api/camunda7/setup"
	"github.com/potok/potok/internal/api/camunda8"
	"github.com/potok/potok/internal/api/native"
	"github.com/potok/potok/internal/webapp"
)

func mountNative(_ context.Context, s *Server) error {
	s.mount(s.Door(), native.Prefix, native.Prefix+"/")
	return nil
}

func mountWebApp(_ context.Context, s *Server) error {
	app := webapp.Handler(s.host.App)
	if s.host.User != nil {
		app = s.host.guard(app)
	}
	s.mux.Handle("/", app)
	return nil
}

func mountCamunda7(ctx context.Context, s *Server) error {
	records, err := setup.Open(ctx, s.db)
	if err != nil {
		return err
	}
	s.Auth.AddHolder(records)
	services := camunda7.Services{
		Engine: s.Engine, Query: s.Query, Ops: s.Ops, Auth: s.Auth, Setup: records, PublicURL: s.config.PublicURL,
	}
	options := application.Options{REST: camunda7.New(services), DB: s.db, MaxFrame: int(s.config.MaxBody << 20)}
	options.OldIDs = camunda7.OldIDs(s.Engine)
	if s.config.TestClock {
		options.SetClock = s.clock.Pin
	}
	applications := application.New(options)
	s.mount(options.REST, camunda7.Prefix+"/")
	streams := applications.Door()
	streams.Untraced = true // one request carries all the commands of a thread
	s.mount(streams, application.Route)
	s.background(applications.Run)
	s.Engine.SetLender(applications.Lend)
	return nil
}

func mountCamunda8(_ context.Context, s *Server) error {
	options := camunda8.Options{
		Engine: s.Engine, Query: s.Query, Ops: s.Ops, Directory: s.Auth, Log: s.log,
		SharedBusinessIDs: s.config.SharedBusinessIDs, PublicURL: s.config.PublicURL,
	}
	if s.config.TestClock {
		options.Clock = &s.clock
	}
	gateway := camunda8.New(options)
	if s.config.TestClock {
		s.mount(gateway.ActuatorDoor(), camunda8.ActuatorPrefix, camunda8.ActuatorPrefix+"/")
	}
	s.mount(gateway.Door(), camunda8.Prefix+"/")
	s.mount(api.TokenDoor(s.Auth), "POST /oauth/token")
	s.grpc = gateway.GRPC(s.gate, s.tls)
	return nil
}
