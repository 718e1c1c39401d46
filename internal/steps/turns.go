package steps

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// How many steps one node does at once.
const (
	maxCalls       = 128 // to one host
	maxMails       = 8   // through one mail server
	maxTicketSteps = 8
	// maxQueued more may wait for their turn at a host, each for at most maxQueueTime.
	maxQueued    = 1000
	maxQueueTime = 12 * time.Second
	// maxLookAgain is the longest pause of a step that waits for something.
	maxLookAgain = 30 * time.Second
)

// turns gives each host a queue of its own, so that one which does not answer holds up no other.
type turns struct {
	mu    sync.Mutex
	hosts map[string]*queue
}

type queue struct {
	running  chan struct{}
	users    int
	answered time.Time
}

// take waits for a turn. If none comes soon, it gives a [putOff], and the job goes back to its engine.
func (t *turns) take(ctx context.Context, host string, limit int) (leave func(answered bool), err error) {
	q, fits := t.enter(host, limit)
	if fits {
		select {
		case q.running <- struct{}{}:
			return func(answered bool) {
				<-q.running
				t.exit(host, answered)
			}, nil
		case <-ctx.Done():
		case <-time.After(maxQueueTime):
		}
	}
	pause := time.Second + rand.N(4*time.Second)
	if time.Since(t.exit(host, false)) > maxQueueTime {
		pause *= 10
	}
	return nil, putOff(pause)
}

func (t *turns) enter(host string, limit int) (q *queue, fits bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hosts == nil {
		t.hosts = map[string]*queue{}
	}
	if q = t.hosts[host]; q == nil {
		q = &queue{running: make(chan struct{}, limit), answered: time.Now()}
		t.hosts[host] = q
	}
	q.users++
	return q, q.users <= limit+maxQueued
}

// exit returns when the host last answered.
func (t *turns) exit(host string, answered bool) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.hosts[host]
	if answered {
		q.answered = time.Now()
	}
	if q.users--; q.users == 0 {
		delete(t.hosts, host)
	}
	return q.answered
}
