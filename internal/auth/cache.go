package auth

import (
	"sync"
	"time"
)

// maxCached bounds each cache.
const maxCached = 20_000

// cache remembers values for a time.
type cache[V any] struct {
	life time.Duration

	mu      sync.RWMutex
	entries map[string]cached[V]
	// epoch counts resets, so that a load which began before one is not kept.
	epoch int
}

type cached[V any] struct {
	value V
	until time.Time
}

// get returns the remembered value, or calls load. It does not remember an error.
func (c *cache[V]) get(key string, load func() (V, error)) (V, error) {
	c.mu.RLock()
	entry, epoch := c.entries[key], c.epoch
	c.mu.RUnlock()
	now := time.Now()
	if now.Before(entry.until) {
		return entry.value, nil
	}
	v, err := load()
	if err != nil {
		return v, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxCached {
		c.entries = map[string]cached[V]{}
	}
	if c.epoch == epoch {
		c.entries[key] = cached[V]{v, now.Add(c.life)}
	}
	return v, nil
}

func (c *cache[V]) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = nil
	c.epoch++
}

func (c *cache[V]) has(key string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return time.Now().Before(c.entries[key].until)
}
