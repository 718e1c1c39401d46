package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/potok/potok/internal/engine"
)

// errJobCancelled is the cause of the end of a handler's context.
var errJobCancelled = errors.New("the job was cancelled")

// running holds the attempts that are under way, so that each can be told when its job is cancelled.
type running struct {
	mu       sync.Mutex
	attempts map[*held]*attemptState
	// begun wakes the watch, which sleeps while nothing runs.
	begun chan struct{}
}

type attemptState struct {
	cancel context.CancelCauseFunc
	// seen says that it was running at the last look. Most attempts end before the next.
	seen bool
}

func (r *running) add(job *held, cancel context.CancelCauseFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts[job] = &attemptState{cancel: cancel}
	select {
	case r.begun <- struct{}{}:
	default:
	}
}

func (r *running) remove(job *held) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.attempts, job)
}

// lasting returns the jobs that were running at the last call too, and whether any runs at all.
func (r *running) lasting() (jobs []int64, busy bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for job, state := range r.attempts {
		if state.seen {
			jobs = append(jobs, job.Key)
		}
		state.seen = true
	}
	return jobs, len(r.attempts) > 0
}

// each calls fn for the attempts at these jobs.
func (r *running) each(keys []int64, fn func(*held, *attemptState)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for job, state := range r.attempts {
		if slices.Contains(keys, job.Key) {
			fn(job, state)
		}
	}
}

// watchCancellations ends the context of each attempt whose job is cancelled, on
// whichever node. It asks once for all of them, and only while some are running.
func (p *Pool) watchCancellations(every time.Duration) {
	for {
		jobs, busy := p.running.lasting()
		for batch := range slices.Chunk(jobs, engine.MaxJobs) {
			standings, _ := p.source.Standings(p.working, batch) // else the renewal of its lease finds out
			p.running.each(standings.Cancelled, func(_ *held, state *attemptState) { state.cancel(errJobCancelled) })
		}
		next, begun := time.After(every), p.running.begun
		if busy {
			begun = nil
		} else {
			next = nil
		}
		select {
		case <-next:
		case <-begun:
			time.Sleep(every / 2)
		case <-p.working.Done():
			return
		}
	}
}

// awaitEarlier waits until no handler is at a cancelled job of the same instance,
// since job may be there to undo it. It reports whether job is still to be run.
func (p *Pool) awaitEarlier(h *Handler, job *held) bool {
	renewed, renewEvery := time.Now(), min(h.Lease, engine.MaxStopping)/3
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond, renewEvery) {
		standings, err := p.source.Standings(p.taking, []int64{job.Key})
		if err == nil && len(standings.Waiting) == 0 {
			return len(standings.Cancelled) == 0
		}
		if time.Since(renewed) >= renewEvery {
			renewed = time.Now()
			if isLost(p.source.Extend(p.taking, job.Job, h.Lease)) {
				return false
			}
		}
		select {
		case <-time.After(wait):
		case <-p.taking.Done():
			return false
		}
	}
}

// CompletedInTx notes that the running handler of a job has completed it in a
// transaction of its own. What the handler returns then counts only if that fails.
func (p *Pool) CompletedInTx(job int64) {
	p.running.each([]int64{job}, func(j *held, _ *attemptState) { j.inTx.Store(true) })
}
