package server

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/server/demo"
)

// localDemo reports whether the server is a demo that only this machine can reach.
func (s *Server) localDemo() bool {
	loopback := func(l net.Listener) bool { return l == nil || l.Addr().(*net.TCPAddr).IP.IsLoopback() }
	c := &s.config
	return c.Demo && loopback(s.httpListener) && loopback(s.grpcListener) && c.PublicURL == "" &&
		len(c.TrustedProxy) == 0
}

// setUpDemo fills the desk before the server answers, so it runs the desk by itself for that long.
func (s *Server) setUpDemo(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	running.Go(func() { s.serveSteps(ctx) })
	running.Go(func() { s.Desk.Run(ctx) })

	password := auth.DemoPassword
	if !s.localDemo() {
		password = auth.NewPassword()
	}
	created, err := demo.Demo{Desk: s.Desk, Drafts: s.Drafts, Auth: s.Auth}.SetUp(ctx, password)
	if err != nil {
		return fmt.Errorf("set up the demo: %w", err)
	}
	if created && !s.localDemo() {
		s.printDemoAccounts(password, demo.Names())
	}
	return nil
}

// reviewDemoAccounts says what has become of the accounts that have the published password.
func (s *Server) reviewDemoAccounts(ctx context.Context) error {
	names, err := s.Auth.ReviewDemoAccounts(ctx, demo.Names())
	switch {
	case len(names) == 0:
	case s.localDemo():
		s.printDemoAccounts(auth.DemoPassword, names)
	default:
		s.log.Warn("these accounts cannot log in until they get another password than the demo's", "users", names)
	}
	return err
}

func (s *Server) printDemoAccounts(password string, names []string) {
	if s.config.NoAuth {
		return
	}
	fmt.Fprintf(s.config.Out, "The demo's accounts were created with the password %s\n", password)
	for _, a := range demo.Accounts {
		if slices.Contains(names, a.Name) {
			fmt.Fprintf(s.config.Out, "  %-14s %s\n", a.Name, a.Does)
		}
	}
}
