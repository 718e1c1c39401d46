//go:build full && linux

package durability

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

type object = map[string]any

const lease = 2 * time.Second

// A load is callers and workers, and what they have been told is durable.
type load struct {
	*cluster
	ctx              context.Context
	stopping         atomic.Bool
	callers, workers sync.WaitGroup
	stop             func()

	sent, completions atomic.Int64
	mu                sync.Mutex
	// told holds each acknowledged instance and, by step, the attempt whose completion was acknowledged.
	told map[int64]map[string]int64
}

func (c *cluster) load() *load {
	l := &load{cluster: c, told: map[int64]map[string]int64{}}
	l.ctx, l.stop = context.WithCancel(context.Background())
	c.t.Cleanup(func() {
		l.stop()
		l.callers.Wait()
		l.workers.Wait()
	})
	for range 4 {
		l.callers.Go(l.startInstances)
	}
	for _, step := range steps {
		for range 2 {
			l.workers.Go(func() { l.work(step) })
		}
	}
	return l
}

func (l *load) note(instance int64, step string, attempt int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.told[instance] == nil {
		l.told[instance] = map[string]int64{}
	}
	if _, twice := l.told[instance][step]; twice {
		l.t.Errorf("%q of instance %d was acknowledged twice", step, instance)
	}
	l.told[instance][step] = attempt
}

func (l *load) startInstances() {
	for !l.stopping.Load() && l.ctx.Err() == nil {
		if l.sent.Load()-l.completions.Load()/int64(len(steps)) > 500 { // replies were lost, or the workers are behind
			time.Sleep(10 * time.Millisecond)
		}
		var out struct{ Key int64 }
		id := l.sent.Add(1)
		if status := l.insist(l.ctx, "POST", "/instances", fmt.Sprint(id), object{"process": "load"},
			&out); status/100 == 2 {
			l.note(out.Key, "start", id)
		} else if status != 0 {
			l.t.Errorf("a start got the status %d", status)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (l *load) work(step string) {
	for l.ctx.Err() == nil {
		var out struct {
			Items []struct{ Key, Instance, Lease int64 }
		}
		l.insist(l.ctx, "POST", "/jobs/activate", "",
			object{"type": step, "limit": 16, "leaseSeconds": lease.Seconds(), "waitSeconds": 1}, &out)
		var batch sync.WaitGroup
		for _, j := range out.Items {
			batch.Go(func() {
				result := object{"lease": j.Lease, "variables": object{step: j.Lease}}
				if l.insist(l.ctx, "POST", fmt.Sprintf("/jobs/%d/complete", j.Key), "", result, nil)/100 == 2 {
					l.note(j.Instance, step, j.Lease)
					l.completions.Add(1)
				}
			})
		}
		batch.Wait()
	}
}

// flows waits until work is getting done.
func (l *load) flows() {
	l.t.Helper()
	before := l.completions.Load()
	eventually(l.t, "work to go on", func() bool { return l.completions.Load() >= before+10 })
}

func (c *cluster) get(path string, out any) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if status := c.insist(ctx, "GET", path, "", nil, out); status != 200 {
		c.t.Fatalf("GET %s: %d", path, status)
	}
}

type page struct {
	Items []struct {
		Key   int64
		State string
	}
	Next string
}

// verify lets the instances end, and checks them against what was acknowledged.
func (l *load) verify() {
	t := l.t
	t.Helper()
	l.flows()
	l.stopping.Store(true)
	l.callers.Wait()
	eventually(t, "every instance to end", func() bool {
		var running page
		l.get("/instances?process=load&state=active&limit=1", &running)
		return len(running.Items) == 0
	})
	l.stop()
	l.workers.Wait()
	stored := 0
	for after, more := "", true; more; {
		var all page
		l.get("/instances?process=load&limit=1000&cursor="+after, &all)
		for _, in := range all.Items {
			if stored++; in.State != "completed" || l.told[in.Key]["start"] == 0 {
				t.Fatalf("instance %d is %s, and its callers were told %v", in.Key, in.State, l.told[in.Key])
			}
			l.verifyInstance(in.Key)
		}
		after, more = all.Next, all.Next != ""
	}
	if stored != len(l.told) || int64(stored) != l.sent.Load() {
		t.Fatalf("%d starts were sent and %d acknowledged, but %d instances are stored", l.sent.Load(), len(l.told),
			stored)
	}
	t.Logf("%d instances ended once, with all %d acknowledged completions", stored, l.completions.Load())
}

func (l *load) verifyInstance(key int64) {
	var history struct {
		Items []struct {
			Kind, Name string
			Value      int64
		}
	}
	l.get(fmt.Sprintf("/instances/%d/history?limit=1000", key), &history)
	counts := map[string]int{}
	for _, e := range history.Items {
		counts[e.Kind]++
		if told, ok := l.told[key][e.Name]; ok && e.Kind == "variable-created" && e.Value != told {
			l.t.Fatalf("instance %d has attempt %d at %q, but %d was acknowledged", key, e.Value, e.Name, told)
		}
	}
	for kind, want := range map[string]int{
		"job-completed": 3, "variable-created": 3, "variable-updated": 0, "timer-fired": 1, "instance-completed": 1,
	} {
		if counts[kind] != want {
			l.t.Fatalf("the history of instance %d has %s %d times", key, kind, counts[kind])
		}
	}
}
