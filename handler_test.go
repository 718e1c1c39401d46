package potok_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/potoktest"
)

// oneJob is a process "p" whose job has the type "work", and whose error "no" is caught.
var oneJob = model("bpmn", `process p
  start s
  job work
  boundary refusal on=work error=no
  end e
  s -> work -> e
  refusal -> apologise`)

func serve(
	t *testing.T, fn func(context.Context, potok.Job[potok.Vars]) (potok.Result, error), opts ...potok.HandlerOptions,
) *potoktest.Engine {
	engine := potoktest.New(t)
	must(engine.Deploy(t.Context(), oneJob))
	check(potok.Handle(engine, "work", fn, opts...))
	return engine
}

func TestTypedInputAndOutput(t *testing.T) {
	type in struct {
		ID    int64 `json:"id"`
		Items []string
	}
	type out struct {
		Echo  int64 `json:"echo"`
		Count int   `json:"count"`
	}
	engine := potoktest.New(t)
	must(engine.Deploy(t.Context(), oneJob))
	check(potok.Handle(engine, "work", func(_ context.Context, job potok.Job[in]) (out, error) {
		equal(t, []any{job.Type, job.Process, job.Element, job.BusinessKey, job.Attempt},
			[]any{"work", "p", "work", "B-1", 1})
		return out{job.Input.ID, len(job.Input.Items)}, nil
	}))
	key := must(engine.Start(t.Context(), "p", in{1<<62 + 1, []string{"a", "b"}},
		potok.StartOptions{BusinessKey: "B-1"}))
	vars := must(engine.Wait(patient(t), key))
	equal(t, vars["echo"], any(json.Number("4611686018427387905")))
	var got out
	check(vars.Decode(&got))
	equal(t, got, out{1<<62 + 1, 2})

	engine.MustStart("p", potok.Vars{"id": "seven"}).HasIncident("work", "do not fit the handler's input")
}

type (
	// picky has every way in which a struct can name a variable.
	picky struct {
		*Inner
		Amount int
		Shadow int `json:"outer,omitempty"`
	}
	Inner struct {
		*Inner
		Shadow int `json:"inner"`
	}
	// greedy counts the variables that it is offered.
	greedy struct{ seen int }
)

func (g *greedy) UnmarshalJSON(data []byte) error {
	var all map[string]any
	err := json.Unmarshal(data, &all)
	g.seen = len(all)
	return err
}

// servesOnlyWhatIsRead runs jobs beside a large variable that their input does not name.
func servesOnlyWhatIsRead(t *testing.T, engine *potok.Engine, host potok.Host) {
	const jobs, size = 100, 1 << 20
	script := "process p\n start s\n job all\n job j0\n s -> all -> j0"
	for i := 1; i < jobs; i++ {
		script += fmt.Sprintf("\n job j%d\n j%d -> j%[1]d", i, i-1)
	}
	must(engine.Deploy(t.Context(), model("bpmn", script)))
	var before, after runtime.MemStats
	check(potok.Handle(host, "all", func(_ context.Context, job potok.Job[greedy]) (potok.Vars, error) {
		runtime.ReadMemStats(&before)
		return potok.Vars{"seen": job.Input.seen}, nil
	}))
	for i := range jobs {
		check(potok.Handle(host, fmt.Sprint("j", i),
			func(_ context.Context, job potok.Job[*picky]) (potok.Vars, error) {
				if i == jobs-1 {
					runtime.ReadMemStats(&after)
				}
				return potok.Vars{"amount": job.Input.Amount + job.Input.Shadow + job.Input.Inner.Shadow}, nil
			}, potok.HandlerOptions{Concurrency: 1}))
	}
	key := must(engine.Start(t.Context(), "p",
		potok.Vars{"amount": 5, "outer": 1, "inner": 10, "large": strings.Repeat("x", size)}))
	vars := must(engine.Wait(patient(t), key))
	equal(t, []any{vars["seen"], vars["amount"]}, []any{json.Number("4"), json.Number("1105")})
	if used := after.TotalAlloc - before.TotalAlloc; used > jobs*size/2 {
		t.Errorf("%d jobs allocated %d bytes", jobs, used)
	}
}

func TestAJobCarriesOnlyWhatItsInputNames(t *testing.T) {
	engine := potoktest.New(t).Engine
	servesOnlyWhatIsRead(t, engine, engine)
}

func TestHandleRefusesMistakes(t *testing.T) {
	ok := func(context.Context, potok.Job[potok.Vars]) (potok.Result, error) { return potok.Result{}, nil }
	engine := serve(t, ok)
	refused(t, potok.Handle(engine, "work", ok), potok.ErrInvalid, "has a handler already")
	refused(t, potok.Handle(engine, "", ok), potok.ErrInvalid, "needs a job type")
	refused(t, potok.Handle(engine, "x", ok, potok.HandlerOptions{Concurrency: 1001}), potok.ErrInvalid, "limit")
	refused(t, potok.Handle(engine, "x", ok, potok.HandlerOptions{Lease: 30}), potok.ErrInvalid, "at least 100ms")
	refused(t, potok.Handle(engine, "x", func(context.Context, potok.Job[none]) (string, error) { return "", nil }),
		potok.ErrInvalid, "not string")
	check(engine.Close())
	refused(t, potok.Handle(engine, "x", ok), potok.ErrClosed, "")
	refused(t, errOf(engine.Start(t.Context(), "p", nil)), potok.ErrClosed, "")
	refused(t, errOf(engine.Instances(t.Context(), potok.Filter{})), potok.ErrClosed, "")
}

func TestFailuresBackOffAndEndInAnIncident(t *testing.T) {
	var attempts, key atomic.Int64
	engine := serve(t, func(_ context.Context, job potok.Job[potok.Vars]) (potok.Result, error) {
		equal(t, int64(job.Attempt), attempts.Add(1))
		if first := key.Swap(job.Key); first != 0 {
			equal(t, job.Key, first)
		}
		if job.Attempt > 3 {
			return potok.Result{}, nil
		}
		return potok.Result{}, errors.New("the bank is down")
	}, potok.HandlerOptions{Backoff: func(attempt int) time.Duration { return time.Duration(attempt) * time.Hour }})
	in := engine.MustStart("p", nil)
	for _, step := range []struct {
		by   time.Duration
		want int64
	}{{59 * time.Minute, 1}, {time.Minute, 2}, {119 * time.Minute, 2}, {time.Minute, 3}, {100 * time.Hour, 3}} {
		engine.Advance(step.by)
		equal(t, attempts.Load(), step.want)
	}
	in.HasIncident("work", "the bank is down")
	check(engine.Retry(t.Context(), must(engine.Incidents(t.Context(), potok.Filter{}))[0].Key))
	in.Is(potok.Completed)
}

func TestOutcomes(t *testing.T) {
	engine := serve(t, func(ctx context.Context, job potok.Job[potok.Vars]) (result potok.Result, err error) {
		switch job.Input["do"] {
		case "panic":
			panic("boom")
		case "exit":
			runtime.Goexit()
		case "hang":
			<-ctx.Done()
			err = ctx.Err()
		case "permanent":
			equal(t, job.Attempt, 1)
			err = fmt.Errorf("wrapped: %w", potok.Permanent(errors.New("hopeless")))
		case "throw":
			err = fmt.Errorf("closed: %w", potok.Throw("no", potok.Vars{"why": "closed"}))
		case "uncaught":
			err = potok.Throw("other")
		case "unfit":
			result.Vars = potok.Vars{"c": make(chan int)}
		case "binary":
			err = errors.New("raw \xff\x00 bytes")
		case "astray":
			result = potok.Next("nowhere")
		}
		return result, err
	}, potok.HandlerOptions{Timeout: 20 * time.Millisecond})
	for do, text := range map[string]string{
		"panic": "panic: boom", "exit": "runtime.Goexit", "hang": "deadline exceeded", "permanent": "wrapped: hopeless",
		"binary": "bytes", "uncaught": "other", "unfit": `variable "c"`,
		"astray": `no flow leads from work to "nowhere"`,
	} {
		in := engine.MustStart("p", potok.Vars{"do": do})
		engine.Advance(time.Minute)
		in.HasIncident("work", text)
	}
	engine.MustStart("p", potok.Vars{"do": "throw"}).WaitsAt("apologise").HasVars(potok.Vars{"why": "closed"})
}

func TestARolledBackCompletionIsAFailedAttempt(t *testing.T) {
	engine := potoktest.New(t)
	must(engine.Deploy(t.Context(), model("camunda7", `process p
  start s
  job work
  xor x
  s -> work -> x
  x -> a if ${missing}
  x -> b default`)))
	check(potok.Handle(engine, "work", func(context.Context, potok.Job[none]) (none, error) { return none{}, nil }))
	in := engine.MustStart("p", nil)
	engine.Advance(time.Minute)
	in.HasIncident("work", "missing")
}

func TestConcurrencyIsBounded(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		engine, ctx := open(), patient(t)
		must(engine.Deploy(ctx, oneJob))
		var running, calls atomic.Int64
		gate := make(chan none)
		check(potok.Handle(engine, "work", func(context.Context, potok.Job[none]) (none, error) {
			defer running.Add(-1)
			if calls.Add(1); running.Add(1) > 3 {
				t.Error("more than 3 handlers run at once")
			}
			<-gate
			return none{}, nil
		}, potok.HandlerOptions{Concurrency: 3}))
		var keys []int64
		for range 40 {
			keys = append(keys, must(engine.Start(ctx, "p", nil)))
		}
		eventually(t, "three run", func() bool { return running.Load() == 3 })
		close(gate)
		for _, key := range keys {
			must(engine.Wait(ctx, key))
		}
		equal(t, calls.Load(), 40)
	})
}

func TestLeases(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		engine, ctx := open(), patient(t)
		must(engine.Deploy(ctx, oneJob))
		var calls atomic.Int64
		started, stopped := make(chan none, 100), make(chan error, 100)
		check(potok.Handle(engine, "work", func(context.Context, potok.Job[none]) (potok.Vars, error) {
			if calls.Add(1) == 1 {
				<-ctx.Done() // It ignores its own context.
			}
			return potok.Vars{"call": calls.Load()}, nil
		}, potok.HandlerOptions{Lease: 300 * time.Millisecond, Timeout: 700 * time.Millisecond}))

		// A handler that hangs past its timeout has failed, and the job comes again.
		equal(t, must(engine.Wait(ctx, must(engine.Start(ctx, "p", nil))))["call"] != json.Number("1"), true)

		// One whose instance is cancelled is told so.
		p := potok.NewProcess("long", "")
		p.ServiceTask("Wait", nil)
		check(potok.Handle(p, "Wait", func(jobCtx context.Context, _ potok.Job[none]) (none, error) {
			started <- none{}
			<-jobCtx.Done()
			stopped <- jobCtx.Err()
			return none{}, jobCtx.Err()
		}, potok.HandlerOptions{Lease: 300 * time.Millisecond, Timeout: 30 * time.Second}))
		must(engine.DeployProcess(ctx, p))
		key := must(engine.Start(ctx, "long", nil))
		<-started
		check(engine.Cancel(ctx, key, "no longer wanted"))
		equal(t, <-stopped, context.Canceled)
		refused(t, errOf(engine.Wait(ctx, key)), potok.ErrCancelled, "no longer wanted")
	})
}

func TestAHandlerThatIgnoresItsTimeoutUsesUpItsAttempts(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		engine, ctx := open(), patient(t)
		var last atomic.Int64
		p := potok.NewProcess("p", "")
		p.Do("Charge", potok.Func(func(_ context.Context, job potok.Job[none]) (none, error) {
			last.Store(int64(job.Attempt))
			<-ctx.Done()
			return none{}, nil
		}, potok.HandlerOptions{
			Timeout: 10 * time.Millisecond, Lease: 300 * time.Millisecond, Backoff: func(int) time.Duration {
				return 0
			},
		})).Attempts(2)
		must(engine.DeployProcess(ctx, p))
		key := must(engine.Start(ctx, "p", nil))
		eventually(t, "an incident is raised", func() bool { return must(engine.Instance(ctx, key)).Incidents == 1 })
		equal(t, last.Load(), 2)
		equal(t, must(engine.Incidents(ctx, potok.Filter{}))[0].Message,
			"the handler ignores its context, and has not returned after its timeout of 10ms")
	})
}

func TestShutdown(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		ctx := patient(t)
		started, finish := make(chan int, 1), make(chan none)
		handler := func(_ context.Context, job potok.Job[none]) (none, error) {
			started <- job.Attempt
			<-finish
			return none{}, nil
		}
		engine := open()
		must(engine.Deploy(ctx, oneJob))
		check(potok.Handle(engine, "work", handler, potok.HandlerOptions{Lease: time.Hour}))
		key := must(engine.Start(ctx, "p", nil))
		<-started

		// Out of patience, it gives the job back at no cost of an attempt.
		brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
		defer cancel()
		refused(t, engine.Shutdown(brief), context.DeadlineExceeded, "still running")
		engine = open()
		check(potok.Handle(engine, "work", handler))
		equal(t, <-started, 1)

		// With patience, the outcome is recorded first.
		time.AfterFunc(20*time.Millisecond, func() { close(finish) })
		check(engine.Close())
		equal(t, must(open().Instance(ctx, key)).State, potok.Completed)
	})
}

func TestClosingUnderLoadRepeatsNoJob(t *testing.T) {
	eachDatabase(t, func(t *testing.T, open func() *potok.Engine) {
		const instances, steps = 100, 3
		ctx := patient(t)
		var calls atomic.Int64
		p := potok.NewProcess("p", "")
		for i := range steps {
			p.ServiceTask(fmt.Sprint("step ", i), func(context.Context, potok.Job[potok.Vars]) (potok.Result, error) {
				calls.Add(1)
				return potok.Result{}, nil
			})
		}
		engine := open()
		must(engine.Deploy(ctx, potok.File{Name: "p.bpmn", Data: must(p.BPMN()).Bytes()}))
		var keys []int64
		for range instances {
			keys = append(keys, must(engine.Start(ctx, "p", nil)))
		}
		for round := range int64(4) {
			must(engine.DeployProcess(ctx, p))
			eventually(t, "work is under way", func() bool { return calls.Load() > round*50 })
			check(engine.Close())
			engine = open()
		}
		must(engine.DeployProcess(ctx, p))
		for _, key := range keys {
			must(engine.Wait(ctx, key))
		}
		equal(t, calls.Load(), instances*steps)
	})
}
