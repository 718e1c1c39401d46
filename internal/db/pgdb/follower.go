package pgdb

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	probeEvery = 500 * time.Millisecond
	// hostTimeout is how long one of several hosts may stay silent before the next is tried.
	hostTimeout = 2 * time.Second
)

var errNotPrimary = errors.New("it was not the primary when last asked")

func hasSeveralHosts(config *pgxpool.Config) bool {
	first := config.ConnConfig
	return slices.ContainsFunc(first.Fallbacks,
		func(other *pgconn.FallbackConfig) bool { return other.Host != first.Host || other.Port != first.Port })
}

// A follower keeps the pools on whichever of several hosts is the primary. A machine that loses its
// power or its network closes no connection, so without it calls would wait there for minutes.
type follower struct {
	config *pgxpool.Config // as the caller gave it
	stop   func()

	mu      sync.Mutex
	primary string // an address as dialled
	conns   map[*followedConn]bool
}

// follow finds the primary, and makes config dial only the current one.
func follow(ctx context.Context, config *pgxpool.Config) (*follower, error) {
	f := &follower{config: config.Copy(), conns: map[*followedConn]bool{}}
	f.config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, hostTimeout)
	probe, err := f.findPrimary(ctx)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.DialFunc = f.dial
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var watching sync.WaitGroup
	watching.Go(func() { f.watch(life, probe) })
	f.stop = func() { cancel(); watching.Wait() }
	return f, nil
}

func (f *follower) watch(ctx context.Context, probe *pgconn.PgConn) {
	for ctx.Err() == nil {
		if probe != nil {
			pingUntilSilent(ctx, probe)
		}
		var err error
		if probe, err = f.findPrimary(ctx); err != nil {
			sleep(ctx, reconnectPause)
		}
	}
}

func pingUntilSilent(ctx context.Context, probe *pgconn.PgConn) {
	defer probe.Close(ctx)
	for err := error(nil); err == nil; {
		sleep(ctx, probeEvery)
		bounded, cancel := context.WithTimeout(ctx, hostTimeout)
		err = probe.Ping(bounded)
		cancel()
	}
}

// findPrimary connects to the primary, and cuts the connections to all other hosts.
func (f *follower) findPrimary(ctx context.Context) (*pgconn.PgConn, error) {
	config := f.config.ConnConfig.Copy()
	if f.config.BeforeConnect != nil {
		if err := f.config.BeforeConnect(ctx, config); err != nil {
			return nil, err
		}
	}
	delete(config.RuntimeParams, "search_path")
	// Hosts are tried in turn, so the last that was dialled is the one that was accepted.
	var last atomic.Pointer[string]
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		last.Store(&address)
		return f.config.ConnConfig.DialFunc(ctx, network, address)
	}
	probe, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.primary = *last.Load()
	for conn := range f.conns {
		if conn.address != f.primary {
			_ = conn.Conn.Close() // its user gets the error
		}
	}
	return probe, nil
}

func (f *follower) dial(ctx context.Context, network, address string) (net.Conn, error) {
	f.mu.Lock()
	primary := f.primary
	f.mu.Unlock()
	if address != primary {
		return nil, errNotPrimary
	}
	ctx, cancel := context.WithTimeout(ctx, f.config.ConnConfig.ConnectTimeout)
	defer cancel()
	raw, err := f.config.ConnConfig.DialFunc(ctx, network, address)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if address != f.primary {
		return nil, errors.Join(errNotPrimary, raw.Close())
	}
	conn := &followedConn{Conn: raw, follower: f, address: address}
	f.conns[conn] = true
	return conn, nil
}

type followedConn struct {
	net.Conn
	follower *follower
	address  string
}

func (c *followedConn) Close() error {
	c.follower.mu.Lock()
	delete(c.follower.conns, c)
	c.follower.mu.Unlock()
	return c.Conn.Close()
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
