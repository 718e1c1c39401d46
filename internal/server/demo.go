package server

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/server/demo"
)

// demoPassword is for a server that only this machine can reach.
const demoPassword = "potok-demo"

// setUpDemo fills the desk before the server answers, so it runs the desk by itself for that long.
func (s *Server) setUpDemo(ctx context.Context) error {
	work := func(ctx context.Context) { demo.Work(ctx, s.Engine, s.log) }
	s.background(work)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	running.Go(func() { work(ctx) })
	running.Go(func() { s.Desk.Run(ctx) })

	local := s.httpListener.Addr().(*net.TCPAddr).IP.IsLoopback() && s.config.PublicURL == ""
	password := demoPassword
	if !local {
		password = auth.NewPassword()
	}
	created, err := demo.Demo{Desk: s.Desk, Auth: s.Auth}.SetUp(ctx, password)
	if err != nil {
		return fmt.Errorf("set up the demo: %w", err)
	}
	if (created || local) && !s.config.NoAuth {
		fmt.Fprintf(s.config.Out, "The demo's accounts were created with the password %s\n", password)
		for _, a := range demo.Accounts {
			fmt.Fprintf(s.config.Out, "  %-14s %s\n", a.Name, a.Does)
		}
	}
	return nil
}
