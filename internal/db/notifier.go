package db

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"time"
)

// maxPayload leaves room for the sender's name within the 8,000 bytes that NOTIFY takes.
const maxPayload = 7_900

// Notifier exchanges batches of items with the other nodes on one channel. NOTIFY
// is costly, so it pauses after each batch while its owner gathers the next.
// A batch may be lost, and on SQLite there is nobody to send it to.
type Notifier[T any] struct {
	db            *DB
	channel, node string
	pause         time.Duration
	wake          chan struct{}
}

// NewNotifier returns a notifier for items that encode as JSON.
func NewNotifier[T any](d *DB, channel string, pause time.Duration) *Notifier[T] {
	return &Notifier[T]{db: d, channel: channel, node: rand.Text(), pause: pause, wake: make(chan struct{}, 1)}
}

// Wake says that there are items to take. It does not wait.
func (n *Notifier[T]) Wake() {
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

// Run sends what take returns after each [Notifier.Wake], and once more when ctx ends.
// It calls receive with each batch of another node, or with nil for one that could
// not be passed on. It calls connected whenever it begins to listen, as it may have missed some.
func (n *Notifier[T]) Run(ctx context.Context, take func() []T, connected func(), receive func([]T)) {
	var listening sync.WaitGroup
	defer listening.Wait()
	listening.Go(func() {
		n.db.Listen(ctx, n.channel, func(payload string) {
			node, data, _ := strings.Cut(payload, " ")
			if payload == "" {
				connected()
			} else if node != n.node {
				var batch []T
				_ = json.Unmarshal([]byte(data), &batch) // what cannot be read leaves it nil
				receive(batch)
			}
		})
	})
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-n.wake:
			n.send(ctx, take())
			select {
			case <-ctx.Done():
			case <-time.After(n.pause):
			}
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	n.send(last, take())
}

func (n *Notifier[T]) send(ctx context.Context, batch []T) {
	if len(batch) == 0 {
		return
	}
	data, _ := json.Marshal(batch) // with no data, the receivers get nil
	if len(data) > maxPayload {
		if half := len(batch) / 2; half > 0 {
			n.send(ctx, batch[:half])
			n.send(ctx, batch[half:])
			return
		}
		data = nil
	}
	// This fails when the database is down, and then the other nodes connect anew.
	_ = n.db.Notify(ctx, n.channel, n.node+" "+string(data))
}
