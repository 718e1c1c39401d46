// Package application serves Java applications over the protocol of docs/java-protocol.md.
//
// An application sends its calls of Camunda's API down a WebSocket, as requests to
// /engine-rest. While one is under way, its step sends the Java code that it needs back
// up the same connection. Spare connections are lent to steps that have no such caller.
package application

import (
	"bufio"
	"cmp"
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/net/websocket"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda7"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/fault"
)

// Route is where applications connect.
const Route = "GET " + camunda7.Prefix + "/application"

const (
	protocol = "1"
	// pingEvery keeps proxies from closing a connection, and lets both ends notice that the other has gone.
	pingEvery    = 20 * time.Second
	writeTimeout = time.Minute
	// drainTimeout is how long a server that stops waits for the requests of applications.
	drainTimeout = 20 * time.Second
)

// Options are the settings of a [Service].
type Options struct {
	// REST is the door to which requests go.
	REST api.Door
	DB   *db.DB
	// OldIDs is the result of [camunda7.OldIDs].
	OldIDs func(context.Context, []*string) error
	// MaxFrame is the size in bytes of the largest frame that an application may send.
	MaxFrame int
	// SetClock, if not nil, lets applications set the engine's time.
	SetClock func(time.Time)
}

// Service holds the connections of one node.
type Service struct {
	Options
	pool  pool
	relay relay
	// requests is held for reading by each request that is under way.
	requests sync.RWMutex
}

// New returns a service, whose [Service.Run] is to be called.
func New(o Options) *Service {
	s := &Service{Options: o}
	s.relay = relay{
		db: o.DB, pool: &s.pool, node: rand.Uint64(), streams: map[uint64]*stream{}, wanted: map[uint64]chan *spare{},
	}
	return s
}

// Run shares connections with other nodes until ctx ends, and then waits for the requests under way.
func (s *Service) Run(ctx context.Context) {
	s.DB.Listen(ctx, relayChannel, func(payload string) { s.relay.hear(ctx, payload) })
	drained := make(chan struct{})
	go func() {
		s.requests.Lock()
		defer s.requests.Unlock()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(drainTimeout):
	}
}

// Door returns the door for [Route].
func (s *Service) Door() api.Door {
	return api.Door{Name: "application", Handler: http.HandlerFunc(s.connect), Refuse: s.REST.Refuse}
}

func (s *Service) connect(w http.ResponseWriter, r *http.Request) {
	name, actor := r.URL.Query().Get("name"), api.Actor(r.Context())
	if err := admit(r, name, actor); err != nil {
		s.REST.Refuse(w, r, api.Explain(r.Context(), err))
		return
	}
	ctx, stop, err := api.Wait(r.Context())
	if err != nil {
		s.REST.Refuse(w, r, api.Explain(r.Context(), err))
		return
	}
	defer stop()
	websocket.Server{Handler: func(ws *websocket.Conn) {
		ws.MaxPayloadBytes = s.MaxFrame
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		link := socket{ws}
		defer link.keepAlive(cancel)()
		(&session{service: s, link: link, name: name, actor: actor}).serve(ctx)
	}}.ServeHTTP(hijacker{w}, r)
}

func admit(r *http.Request, name string, actor access.Actor) error {
	switch {
	case r.Header.Get("Origin") != "":
		return fault.New(fault.ErrForbidden, "a browser cannot connect as an application")
	case r.ProtoMajor != 1 || !strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		return fault.New(fault.ErrInvalid,
			"an application connects by WebSocket; let any proxy pass the Upgrade header on")
	case r.URL.Query().Get("protocol") != protocol:
		return fault.New(fault.ErrInvalid, "the starter speaks another protocol; use the one of the server's release")
	case name == "" || len(name) > core.MaxName || !utf8.ValidString(name) || strings.ContainsRune(name, 0):
		return fault.New(fault.ErrInvalid, "an application needs a name of 1 to %d bytes", core.MaxName)
	}
	return cmp.Or(actor.AllowSomewhere(access.Deploy), actor.AllowSomewhere(access.Operate))
}

// hijacker shows package websocket the method that the gate's writer hides.
type hijacker struct{ http.ResponseWriter }

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(h.ResponseWriter).Hijack()
}

// link carries frames to and from one thread of an application, which take turns.
type link interface {
	send(frame []byte) error
	receive() ([]byte, error)
	// close may be called at any time, and ends a receive.
	close()
}

type socket struct{ ws *websocket.Conn }

func (s socket) send(frame []byte) error {
	_ = s.ws.SetWriteDeadline(time.Now().Add(writeTimeout)) // if it is closed, the write says so
	return websocket.Message.Send(s.ws, frame)
}

func (s socket) receive() (frame []byte, err error) {
	err = websocket.Message.Receive(s.ws, &frame)
	return frame, err
}

func (s socket) close() {
	_ = s.ws.SetDeadline(time.Now()) // Close itself would wait for a write that is stuck
	_ = s.ws.Close()
}

var ping = websocket.Codec{Marshal: func(any) ([]byte, byte, error) { return nil, websocket.PingFrame, nil }}

// keepAlive pings until stop is called, or calls failed.
func (s socket) keepAlive(failed func()) (stop func()) {
	return every(pingEvery, func() {
		_ = s.ws.SetWriteDeadline(time.Now().Add(writeTimeout))
		if ping.Send(s.ws, nil) != nil {
			failed()
		}
	})
}

// every calls fn at intervals until stop is called.
func every(interval time.Duration, fn func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-done:
				return
			case <-tick:
				fn()
			}
		}
	}()
	return sync.OnceFunc(func() { close(done) })
}
