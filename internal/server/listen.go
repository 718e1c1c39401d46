package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

// listen binds the ports early, so that a taken one is found before anything is set up.
func (s *Server) listen(context.Context) (err error) {
	c := &s.config
	scheme := "http://"
	if c.TLSCert != "" {
		scheme = "https://"
		if s.tls, err = s.loadCertificate(); err != nil {
			return err
		}
	}
	if s.httpListener, err = s.bind("--listen", cmp.Or(c.Listen, defaultListen)); err != nil {
		return err
	}
	s.URL = scheme + s.httpListener.Addr().String()
	if c.GRPCListen == "off" {
		return nil
	}
	s.grpcListener, err = s.bind("--grpc-listen", cmp.Or(c.GRPCListen, defaultGRPCListen))
	if err != nil && c.GRPCListen == "" {
		// Most likely a second server on one machine, whose owner has not asked for gRPC.
		s.log.Warn("gRPC is off because its default address is taken", "error", err)
		return nil
	}
	return err
}

func (s *Server) bind(flag, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s takes a host and a port, such as 127.0.0.1:8080 or :8080: %w", flag, err)
	}
	if s.config.NoAuth && !s.config.NoAuthOnNetwork && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("--no-auth with %s %s would give full control to anyone on the network; listen on "+
			"127.0.0.1, or add --no-auth-on-network", flag, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	s.onClose(func() error { _ = listener.Close(); return nil }) // serving closes it too
	return listener, nil
}

// loadCertificate reads the files again every minute, to pick up a renewal.
func (s *Server) loadCertificate() (*tls.Config, error) {
	var current atomic.Pointer[tls.Certificate]
	load := func() error {
		pair, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		current.Store(&pair)
		return nil
	}
	s.background(func(ctx context.Context) {
		for tick := time.Tick(time.Minute); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if err := load(); err != nil {
				s.log.Warn("keeping the old certificate", "error", err)
			}
		}
	})
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return current.Load(), nil
	}}, load()
}

// spareConnections are idle connections, and those that are being refused.
const spareConnections = 4096

func (s *Server) serve(context.Context) error {
	s.runTasks()
	connections := s.gate.Limits.Working + s.gate.Limits.Waiting + spareConnections
	s.http = &http.Server{Handler: s.mux, TLSConfig: s.tls.Clone(), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 70 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug)}
	go func() {
		listener := netutil.LimitListener(s.httpListener, connections)
		if s.tls != nil {
			s.failed <- s.http.ServeTLS(listener, "", "")
		} else {
			s.failed <- s.http.Serve(listener)
		}
	}()
	if s.grpc != nil && s.grpcListener != nil {
		s.GRPCAddress = s.grpcListener.Addr().String()
		go func() { s.failed <- s.grpc.Serve(netutil.LimitListener(s.grpcListener, connections)) }()
		fmt.Fprintln(s.config.Out, "gRPC listening on", s.GRPCAddress)
	}
	fmt.Fprintln(s.config.Out, "Potok listening on", s.URL)
	s.onClose(s.drain)
	return nil
}

func (s *Server) drain() error {
	s.leaving.Store(true)
	s.gate.Drain()
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(s.config.DrainTimeout, 20*time.Second))
	defer cancel()
	var stopping sync.WaitGroup
	defer stopping.Wait()
	if s.grpc != nil {
		context.AfterFunc(ctx, s.grpc.Stop)
		stopping.Go(s.grpc.GracefulStop)
	}
	err := s.http.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		s.log.Warn("cutting off requests that did not finish in time")
		return s.http.Close()
	}
	return err
}

// runTasks starts the background work of the parts.
func (s *Server) runTasks() {
	ctx, stop := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	for _, task := range s.tasks {
		tasks.Go(func() { task(ctx) })
	}
	s.onClose(func() error { stop(); tasks.Wait(); return nil })
}
