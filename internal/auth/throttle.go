package auth

import (
	"sync"
	"time"

	"github.com/potok/potok/internal/fault"
)

// Throttled refuses an attempt that may be repeated after Wait.
type Throttled struct {
	Reason error
	Wait   time.Duration
}

func (t *Throttled) Error() string { return t.Unwrap().Error() }

func (t *Throttled) Unwrap() error {
	seconds := int(max(t.Wait.Round(time.Second), time.Second).Seconds())
	return fault.New(fault.ErrThrottled, "%v; try again in %ds", t.Reason, seconds)
}

// throttle allows each key a burst of failures, and then one per interval.
type throttle struct {
	burst    int
	interval time.Duration

	mu sync.Mutex
	// clear is when each key's failures will all be forgiven.
	clear map[string]time.Time
}

// maxThrottled bounds the keys that a throttle remembers.
const maxThrottled = 50_000

func (t *throttle) check(key string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at, ok := t.clear[key]; ok {
		if wait := time.Until(at) - time.Duration(t.burst-1)*t.interval; wait > 0 {
			return &Throttled{fault.Errorf("too many failed logins"), wait}
		}
	}
	return nil
}

func (t *throttle) fail(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.clear == nil {
		t.clear = map[string]time.Time{}
	}
	// When full, forget the keys with the fewest failures first.
	for horizon := now; len(t.clear) >= maxThrottled; horizon = horizon.Add(t.interval) {
		for k, at := range t.clear {
			if !at.After(horizon) {
				delete(t.clear, k)
			}
		}
	}
	at := t.clear[key]
	if at.Before(now) {
		at = now
	}
	t.clear[key] = at.Add(t.interval)
}
