package live_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/live"
)

// wire is a database whose notices go to a channel and come from another.
type wire struct {
	db.Driver
	out, in chan string
}

func (w wire) Notify(_ context.Context, _, payload string) error { w.out <- payload; return nil }

func (w wire) Listen(ctx context.Context, _ string, fn func(string)) {
	for {
		select {
		case <-ctx.Done():
			return
		case payload := <-w.in:
			fn(payload)
		}
	}
}

func run(t *testing.T, h *live.Hub) {
	var running sync.WaitGroup
	running.Go(func() { h.Run(t.Context()) })
	t.Cleanup(running.Wait)
}

func TestChangesAreMerged(t *testing.T) {
	h := live.New(dbtest.SQLite(t)())
	batches, stop := h.Listen()
	defer stop()
	h.Publish(live.Change{Topic: "a", Key: 1, State: "active"})
	h.Publish(live.Change{Topic: "a", Key: 1, State: "completed"})
	for key := range int64(10_000) {
		h.Publish(live.Change{Topic: "b", Tenant: "t", Key: key + 1, Owner: "o"})
	}
	run(t, h)
	got := slices.SortedFunc(slices.Values(<-batches), func(a, b live.Change) int {
		return strings.Compare(a.Topic, b.Topic)
	})
	if want := []live.Change{{Topic: "a", Key: 1, State: "completed"}, {Topic: "b", Tenant: "t"}}; !slices.Equal(got,
		want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestChangesReachOtherNodesInPartsThatFit(t *testing.T) {
	sent, received := make(chan string, 100), make(chan string)
	here, there := live.New(&db.DB{Driver: wire{out: sent}}), live.New(&db.DB{Driver: wire{in: received}})
	batches, stop := there.Listen()
	defer stop()
	for key := range int64(50) {
		here.Publish(live.Change{Topic: "a", Key: key + 1, Owner: strings.Repeat("<", 255)})
	}
	run(t, here)
	run(t, there)
	for n := 0; n < 50; n += len(<-batches) {
		payload := <-sent
		if len(payload) >= 8000 {
			t.Fatalf("a notice has %d bytes", len(payload))
		}
		received <- payload
	}
	received <- ""
	if batch, open := <-batches; open {
		t.Errorf("after a new connection the listener got %v, and was not dropped", batch)
	}
}
