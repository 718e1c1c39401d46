package api

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/potok/potok/internal/fault"
)

// recheckEvery is how often a waiting request's credentials are checked again.
const recheckEvery = 10 * time.Second

// Wait turns the request into a long poll or a stream, which counts against
// the limit on waiting requests instead of that on working ones. It returns a
// [*Refusal] if too many wait already.
//
// The new context also ends when the server drains, and when the caller's
// rights are revoked or changed. A long poll should then answer as if its time
// were up. Call stop when the wait is over.
func Wait(ctx context.Context) (waiting context.Context, stop func(), err error) {
	c := callOf(ctx)
	if c.gate == nil {
		waiting, stop = context.WithCancel(ctx)
		return waiting, stop, nil
	}
	g := c.gate
	if c.prepared != nil {
		c.prepared()
	}
	if !c.waiting {
		if !g.waiting.take(1) {
			return nil, nil, fault.New(fault.ErrThrottled, "too many requests are waiting; see --max-waiting")
		}
		c.waiting = true
		g.working.give(1)
	}
	waiting, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(g.draining, cancel)
	if c.renew != nil {
		c.recheck(waiting, cancel)
	}
	return waiting, func() { unhook(); cancel() }, nil
}

func (c *call) recheck(ctx context.Context, cancel func()) {
	go func() {
		for tick := time.Tick(recheckEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			now, err := c.renew(ctx)
			if errors.Is(err, fault.ErrUnauthenticated) || err == nil && !reflect.DeepEqual(now, c.actor) {
				cancel()
			}
		}
	}()
}
