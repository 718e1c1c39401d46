package runner

import (
	"testing"
	"time"
)

func TestOnlyRepeatedSlowIdlePollsStretchTheInterval(t *testing.T) {
	const ms = time.Millisecond
	var p backoff
	for i, poll := range []struct {
		took time.Duration
		idle bool
		want time.Duration
	}{
		{ms, true, time.Second},
		{time.Minute, true, time.Second},
		{200 * ms, true, 4 * time.Second},
		{time.Minute, true, 4 * time.Second},
		{time.Minute, true, 20 * time.Second},
		{time.Minute, false, time.Second},
		{200 * ms, true, time.Second},
	} {
		p.note(poll.took, poll.idle)
		if p.interval() != poll.want {
			t.Errorf("after poll %d: got %v, want %v", i, p.interval(), poll.want)
		}
	}
}
