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
	"github.com/potok/potok/internal/engine/runner"
)

// jobSource is an engine in this program, or a server.
type jobSource interface {
	open(jobType string, h handler) (feed, error)
	// report applies a core.CompleteJob, a core.FailJob or a core.Throw.
	report(ctx context.Context, job *leasedJob, outcome core.Outcome) error
	// extend ends a lease after d from now. 0 gives the job back.
	extend(ctx context.Context, job *leasedJob, d time.Duration) error
	standings(ctx context.Context, jobs []int64) (runner.JobStandings, error)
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
	source     jobSource
	log        *slog.Logger
	middleware []Middleware
	running    running
	// taking ends when a shutdown begins, working when its patience does, and
	// reporting a little later.
	taking, working, reporting context.Context
	stopTaking, stopWorking    context.CancelFunc
	busy                       sync.WaitGroup
	abandoned                  atomic.Bool // a shutdown has cut an attempt short
	attempting, handling       crew
	dismiss                    func()

	mu     sync.Mutex
	served map[string]service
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

// newPool returns a pool that looks for cancellations of its running jobs at the given interval.
func newPool(source jobSource, log *slog.Logger, middleware []Middleware, looks time.Duration) *pool {
	p := &pool{
		source: source, log: log, middleware: slices.Clone(middleware), served: map[string]service{},
		running:    running{attempts: map[*leasedJob]*attemptState{}, begun: make(chan struct{}, 1)},
		attempting: make(crew), handling: make(crew),
	}
	p.dismiss = sync.OnceFunc(func() {
		close(p.attempting)
		close(p.handling)
	})
	p.working, p.stopWorking = context.WithCancel(context.Background())
	p.taking, p.stopTaking = context.WithCancel(p.working)
	var stopReporting context.CancelFunc
	p.reporting, stopReporting = context.WithCancel(context.Background())
	context.AfterFunc(p.working, func() { time.AfterFunc(lastReports, stopReporting) })
	go p.watchCancellations(looks)
	return p
}

// attach starts handlers, by job type. If a type is taken, it starts none. The
// handlers of a process replace all that it had before.
func (p *pool) attach(process string, handlers map[string]handler) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taking.Err() != nil {
		return ErrClosed
	}
	for jobType := range handlers {
		if old, taken := p.served[jobType]; taken && (process == "" || old.process != process) {
			return invalid("the job type %q has a handler already", jobType)
		}
	}
	for jobType, old := range p.served {
		if process != "" && old.process == process {
			old.stop()
			delete(p.served, jobType)
		}
	}
	for jobType, h := range handlers {
		f, err := p.source.open(jobType, h)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(p.taking)
		closed := make(chan struct{})
		p.served[jobType] = service{process, func() { cancel(); <-closed }}
		p.busy.Go(func() {
			defer close(closed)
			p.serve(ctx, jobType, f, new(h.wrapped(p.middleware)))
		})
	}
	return nil
}

// service is the serving of one job type.
type service struct {
	// process is the id of the Process that brought the handler, if any did.
	process string
	// stop takes no more jobs, and lets those that run finish.
	stop func()
}

func (p *pool) handled() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.served))
}

// serve runs a feed's jobs until ctx ends.
func (p *pool) serve(ctx context.Context, jobType string, f feed, h *handler) {
	defer f.close()
	reports := make(chan struct{}, h.Concurrency)
	work := func(job *leasedJob) {
		defer p.busy.Done()
		outcome := p.attempt(h, job)
		// The slot is free before the report, so that a job which the report
		// creates can be handed over within the same commit.
		reports <- struct{}{}
		f.release()
		p.finish(h, job, outcome)
		<-reports
	}
	for failures := 0; ctx.Err() == nil; {
		jobs, err := f.next(ctx)
		p.busy.Add(len(jobs))
		for _, job := range jobs {
			p.attempting.run(func() { work(job) })
		}
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			p.log.Error("cannot take jobs", "type", jobType, "error", err)
			failures++
			pause(ctx, failures)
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
