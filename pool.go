package potok

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/core"
)

// jobSource is an engine in this program, or a server.
type jobSource interface {
	open(jobType string, h handler) (feed, error)
	// report applies a core.CompleteJob, a core.FailJob or a core.Throw.
	report(ctx context.Context, job *leasedJob, outcome core.Command) error
	// extend ends a lease after d from now. 0 gives the job back.
	extend(ctx context.Context, job *leasedJob, d time.Duration) error
}

// feed leases the jobs of one type: at most the handler's Concurrency, and one
// more for each release.
type feed interface {
	// next waits for jobs. It may return none.
	next(ctx context.Context) ([]*leasedJob, error)
	release()
	close()
}

const (
	// closeTimeout is how long Close waits for handlers.
	closeTimeout = 30 * time.Second
	// lastReports is the time that a shutdown then leaves to record outcomes and give jobs back.
	lastReports = 5 * time.Second
)

// pool runs handlers on the jobs of one source.
type pool struct {
	source jobSource
	log    *slog.Logger
	// taking ends when a shutdown begins, working when its patience does, and
	// reporting a little later.
	taking, working, reporting context.Context
	stopTaking, stopWorking    context.CancelFunc
	busy                       sync.WaitGroup
	abandoned                  atomic.Bool // a shutdown has cut an attempt short
	attempting, handling       crew
	dismiss                    func()

	mu       sync.Mutex
	handlers map[string]*atomic.Pointer[handler]
}

// A crew keeps goroutines for later work, as growing a new stack costs a tenth of a step. Closing it ends them.
type crew chan func()

func (c crew) run(fn func()) {
	select {
	case c <- fn:
	default:
		go func() {
			for ; fn != nil; fn = <-c {
				fn()
			}
		}()
	}
}

func newPool(source jobSource, log *slog.Logger) *pool {
	p := &pool{source: source, log: log, handlers: map[string]*atomic.Pointer[handler]{}, attempting: make(crew), handling: make(crew)}
	p.dismiss = sync.OnceFunc(func() {
		close(p.attempting)
		close(p.handling)
	})
	p.working, p.stopWorking = context.WithCancel(context.Background())
	p.taking, p.stopTaking = context.WithCancel(p.working)
	var stopReporting context.CancelFunc
	p.reporting, stopReporting = context.WithCancel(context.Background())
	context.AfterFunc(p.working, func() { time.AfterFunc(lastReports, stopReporting) })
	return p
}

// attach starts handlers, by job type. If a type is taken, it starts none.
func (p *pool) attach(handlers map[string]handler) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taking.Err() != nil {
		return ErrClosed
	}
	for jobType, h := range handlers {
		if old := p.handlers[jobType]; old != nil && (h.process == "" || old.Load().process != h.process) {
			return invalid("the job type %q has a handler already", jobType)
		}
	}
	for jobType, h := range handlers {
		if old := p.handlers[jobType]; old != nil {
			old.Store(&h)
			continue
		}
		if h.process != "" {
			h.reads = nil // its next version takes over the feed, and may read others
		}
		f, err := p.source.open(jobType, h)
		if err != nil {
			return err
		}
		current := new(atomic.Pointer[handler])
		current.Store(&h)
		p.handlers[jobType] = current
		p.busy.Go(func() { p.serve(jobType, f, current) })
	}
	return nil
}

func (p *pool) handled() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.handlers))
}

// serve runs a feed's jobs until the shutdown.
func (p *pool) serve(jobType string, f feed, current *atomic.Pointer[handler]) {
	defer f.close()
	reports := make(chan struct{}, current.Load().Concurrency)
	work := func(job *leasedJob) {
		defer p.busy.Done()
		h := current.Load()
		outcome := p.attempt(h, job)
		// The slot is free before the report, so that a job which the report
		// creates can be handed over within the same commit.
		reports <- struct{}{}
		f.release()
		p.finish(h, job, outcome)
		<-reports
	}
	for failures := 0; p.taking.Err() == nil; {
		jobs, err := f.next(p.taking)
		p.busy.Add(len(jobs))
		for _, job := range jobs {
			p.attempting.run(func() { work(job) })
		}
		if err == nil {
			failures = 0
		} else if p.taking.Err() == nil {
			p.log.Error("cannot take jobs", "type", jobType, "error", err)
			failures++
			pause(p.taking, failures)
		}
	}
}

// pause waits a little longer after each failure in a row, and reports whether ctx is still live.
func pause(ctx context.Context, failures int) bool {
	select {
	case <-time.After(backoff(min(failures, 7)) / 10):
		return true
	case <-ctx.Done():
		return false
	}
}

// shutdown stops taking jobs, and waits for the handlers that run. When ctx
// ends, it cancels their contexts and gives their jobs back.
func (p *pool) shutdown(ctx context.Context) error {
	p.mu.Lock()
	p.stopTaking()
	p.mu.Unlock()
	impatient := context.AfterFunc(ctx, p.stopWorking)
	p.busy.Wait()
	p.dismiss()
	defer p.stopWorking()
	if !impatient() && p.abandoned.Load() {
		return fmt.Errorf("handlers were still running: %w", ctx.Err())
	}
	return nil
}
