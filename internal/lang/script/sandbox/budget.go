package sandbox

import "time"

// A run is large once it passes any of these.
const (
	largeMemory = 4 << 20
	largeFrames = 300
	largeTime   = 20 * time.Millisecond
	largePolls  = 200 // with largeTime, so that a short run on a busy host does not count
)

// grace is how long after its deadline a run that does not poll is stopped by force.
const grace = 50 * time.Millisecond

// budget is the time of one run, and its place among the large ones. It is nil between runs.
type budget struct {
	started time.Time // moved on by any wait for a place
	limit   time.Duration
	force   *time.Timer
	polls   int
	places  chan struct{}
	isLarge bool
}

func newBudget(limit time.Duration, places chan struct{}, force func()) *budget {
	return &budget{started: time.Now(), limit: limit, places: places, force: time.AfterFunc(limit+grace, force)}
}

// poll ends a run that is late.
func (b *budget) poll(frames int) {
	if b == nil {
		return
	}
	b.polls++
	switch spent := time.Since(b.started); {
	case spent > b.limit:
		panic(stop{ErrTime})
	case spent > largeTime && b.polls > largePolls, frames > largeFrames:
		b.enlarge()
	}
}

// enlarge waits for a place among the large runs. The wait does not count as the run's time.
func (b *budget) enlarge() {
	if b == nil || b.isLarge {
		return
	}
	if !b.force.Stop() {
		panic(stop{ErrTime})
	}
	spent := time.Since(b.started)
	select {
	case b.places <- struct{}{}:
	case <-time.After(maxWait):
		panic(stop{ErrBusy})
	}
	b.isLarge, b.started = true, time.Now().Add(-spent)
	b.force.Reset(b.limit - spent + grace)
}

// close ends the run, and reports whether it was spared force.
func (b *budget) close() bool {
	if b == nil {
		return true
	}
	if b.isLarge {
		<-b.places
	}
	return b.force.Stop()
}
