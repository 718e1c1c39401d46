package runner

import (
	"context"
	"time"

	"github.com/potok/potok/internal/core"
)

const (
	// A commit that has this much takes no step that could have one of its own.
	fullTime, fullBytes = 500 * time.Millisecond, 16 << 20
	// Beyond this, the steps that must share a commit leave their tokens to continuations.
	yieldTime, yieldBytes = 10 * time.Second, 64 << 20
	// maxCommitBytes refuses a command that reaches too many trees with too much.
	maxCommitBytes = 256 << 20
)

// meter measures the steps of one commit. It is the core.Meter of each in turn.
type meter struct {
	life context.Context
	// timed is false where runs must repeat exactly.
	timed bool
	began time.Time // the current step, less its waits for the database
	// took and bytes add up the steps that have ended.
	took  time.Duration
	bytes int
}

func (m *meter) start() {
	if m.timed {
		m.began = time.Now()
	}
}

// stop ends a step, which has no result if it failed.
func (m *meter) stop(res *core.Result) {
	m.took += m.Elapsed()
	if res != nil {
		m.bytes += res.Bytes
	}
}

// exclude keeps the time since a moment from counting, as a slow database is not the model's fault.
func (m *meter) exclude(since time.Time) { m.began = m.began.Add(time.Since(since)) }

// resumeFrom goes on with a step that had taken that long when it called Java code, whose time does not count.
func (m *meter) resumeFrom(elapsed time.Duration) { m.began = time.Now().Add(-elapsed) }

func (m *meter) Elapsed() time.Duration {
	if !m.timed {
		return 0
	}
	return time.Since(m.began)
}

func (m *meter) ShouldYield() bool {
	return m.took > yieldTime || m.bytes > yieldBytes || m.life.Err() != nil && m.took+m.Elapsed() > fullTime
}

func (m *meter) full() bool { return m.took > fullTime || m.bytes > fullBytes }
