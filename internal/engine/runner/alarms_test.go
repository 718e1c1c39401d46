package runner

import (
	"testing"
	"time"
)

func TestOnlyRepeatedSlowLooksInVainStretchThePoll(t *testing.T) {
	const ms = time.Millisecond
	var p pace
	for i, look := range []struct {
		took   time.Duration
		inVain bool
		want   time.Duration
	}{
		{ms, true, time.Second},
		{time.Minute, true, time.Second},
		{200 * ms, true, 4 * time.Second},
		{time.Minute, true, 4 * time.Second},
		{time.Minute, true, 20 * time.Second},
		{time.Minute, false, time.Second},
		{200 * ms, true, time.Second},
	} {
		if p.note(look.took, look.inVain); p.interval() != look.want {
			t.Errorf("after look %d: got %v, want %v", i, p.interval(), look.want)
		}
	}
}
