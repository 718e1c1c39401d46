package application

import (
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/db"
)

// Nodes do not know each other's addresses, so a connection is lent to another node through the database's notices.

const (
	relayChannel = "applications"
	// chunkSize is the part of a frame that fits in one notice, in base64.
	chunkSize = 5_600
	// Each end of a stream shows that it lives every aliveEvery, and gives up after silence.
	aliveEvery, silence = 3 * time.Second, 15 * time.Second
)

// notice is what one node tells all.
type notice struct {
	// Kind is "want", "offer", "data", "alive" or "close".
	Kind string `json:"kind"`
	Node uint64 `json:"node"`
	// Want numbers a search for a connection, and Stream a connection that is offered for it.
	Want   uint64 `json:"want,omitempty"`
	Stream uint64 `json:"stream,omitempty"`
	Name   string `json:"name,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	Data   []byte `json:"data,omitempty"`
	More   bool   `json:"more,omitempty"`
	// For is the node that an offer answers.
	For uint64 `json:"for,omitempty"`
}

type relay struct {
	db   *db.DB
	pool *pool
	node uint64

	mu      sync.Mutex
	streams map[uint64]*stream
	wanted  map[uint64]chan *spare
}

func (r *relay) notify(ctx context.Context, n notice) error {
	n.Node = r.node
	payload, _ := json.Marshal(n) // it holds only text and numbers
	return r.db.Notify(ctx, relayChannel, string(payload))
}

// want begins a search among the other nodes.
func (r *relay) want(ctx context.Context, name, tenant string) (ask func(), offers <-chan *spare, stop func()) {
	id, found := rand.Uint64(), make(chan *spare, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wanted[id] = found
	ask = func() { _ = r.notify(ctx, notice{Kind: "want", Want: id, Name: name, Tenant: tenant}) } // it is asked again
	return ask, found, func() {
		r.mu.Lock()
		delete(r.wanted, id)
		r.mu.Unlock()
		select {
		case late := <-found:
			late.end(false, nil)
		default:
		}
	}
}

func (r *relay) hear(ctx context.Context, payload string) {
	var n notice
	malformed := json.Unmarshal([]byte(payload), &n)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch s := r.streams[n.Stream]; {
	case malformed != nil: // the listener has connected anew, and may have missed a part of any stream
		for _, s := range r.streams {
			s.cancel()
		}
	case n.Node == r.node:
	case n.Kind == "want":
		go r.lend(ctx, n)
	case n.Kind == "offer" && n.For == r.node:
		go r.accept(r.open(ctx, n.Stream), n.Want)
	case s != nil:
		s.hear(n)
	}
}

// lend passes frames between a spare connection of this node and the node that wants it.
func (r *relay) lend(ctx context.Context, want notice) {
	local, _ := r.pool.take(want.Name, want.Tenant)
	if local == nil {
		return
	}
	r.mu.Lock()
	remote := r.open(ctx, rand.Uint64())
	r.mu.Unlock()
	defer remote.cancel()
	interrupt := context.AfterFunc(remote.ctx, local.link.close)
	err := r.notify(ctx, notice{Kind: "offer", For: want.Node, Want: want.Want, Stream: remote.id})
	frame, _ := json.Marshal(local.actor) // the borrower serves the code's requests with the application's rights
	for err == nil {
		if frame, err = exchange(remote, frame); err != nil {
			break
		}
		if isEnd(frame) {
			local.returned <- interrupt() && local.link.send(frame) == nil
			return
		}
		frame, err = exchange(local.link, frame)
	}
	remote.close()
	local.returned <- false
}

func exchange(l link, frame []byte) ([]byte, error) {
	if err := l.send(frame); err != nil {
		return nil, err
	}
	return l.receive()
}

// accept hands an offered connection to the search that it answers, or gives it back.
func (r *relay) accept(s *stream, want uint64) {
	defer s.cancel()
	offered := newSpare(s, "", access.Actor{})
	if frame, err := s.receive(); err != nil || json.Unmarshal(frame, &offered.actor) != nil {
		s.close()
		return
	}
	taken := false
	r.mu.Lock()
	select {
	case r.wanted[want] <- offered:
		taken = true
	default:
	}
	r.mu.Unlock()
	if !taken {
		r.pool.absent.Clear() // the search may have been too brief
		offered.end(false, nil)
	}
	<-offered.returned
}

// stream is a link whose other end is on another node.
type stream struct {
	relay  *relay
	id     uint64
	ctx    context.Context //nolint:containedctx // it is the stream's life
	cancel func()
	silent *time.Timer
	part   []byte
	frames chan []byte
}

// open adds a stream. The caller holds the mutex.
func (r *relay) open(ctx context.Context, id uint64) *stream {
	s := &stream{relay: r, id: id, frames: make(chan []byte, 1)}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.silent, r.streams[id] = time.AfterFunc(silence, s.cancel), s
	stopBeating := every(aliveEvery, func() { _ = r.notify(s.ctx, notice{Kind: "alive", Stream: id}) })
	context.AfterFunc(s.ctx, func() {
		stopBeating()
		s.silent.Stop()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.streams, id)
	})
	return s
}

func (s *stream) hear(n notice) {
	s.silent.Reset(silence)
	if s.part = append(s.part, n.Data...); n.Kind == "close" {
		s.cancel()
	}
	if n.Kind != "data" || n.More {
		return
	}
	select {
	case s.frames <- s.part:
		s.part = nil
	default: // it is not the other end's turn
		s.cancel()
	}
}

func (s *stream) send(frame []byte) error {
	for len(frame) > 0 {
		n := min(len(frame), chunkSize)
		if err := s.relay.notify(s.ctx,
			notice{Kind: "data", Stream: s.id, Data: frame[:n], More: n < len(frame)}); err != nil {
			return err
		}
		frame = frame[n:]
	}
	return nil
}

func (s *stream) receive() ([]byte, error) {
	select {
	case frame := <-s.frames:
		return frame, nil
	case <-s.ctx.Done():
		return nil, io.ErrUnexpectedEOF
	}
}

func (s *stream) close() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), patience)
	defer cancel()
	s.cancel()
	_ = s.relay.notify(ctx, notice{Kind: "close", Stream: s.id}) // or else the other end notices the silence
}
