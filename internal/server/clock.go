package server

import (
	"sync/atomic"
	"time"
)

// clock is the wall's, until a test sets it.
type clock struct {
	pinned atomic.Pointer[time.Time]
	offset atomic.Int64
}

func (c *clock) Pin(at time.Time) {
	c.offset.Store(0)
	c.pinned.Store(&at)
}

func (c *clock) Add(d time.Duration) { c.offset.Add(int64(d)) }

func (c *clock) Reset() {
	c.offset.Store(0)
	c.pinned.Store(nil)
}

func (c *clock) now() time.Time {
	offset := time.Duration(c.offset.Load())
	if at := c.pinned.Load(); at != nil {
		return at.Add(offset)
	}
	return time.Now().Add(offset)
}
