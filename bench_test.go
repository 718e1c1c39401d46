package potok_test

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/potok/potok"
	"github.com/potok/potok/sqlite"
)

// BenchmarkThreeStep runs instances of "start, three service tasks, end" from 64
// callers that each wait for their result. Every commit is synced, and all history is kept.
func BenchmarkThreeStep(b *testing.B) {
	const callers = 64
	type counter struct{ N int }
	ctx := b.Context()
	engine := must(sqlite.Open(ctx, filepath.Join(b.TempDir(), "bench.db")))
	defer engine.Close()
	p := potok.NewProcess("three-step", "Three steps")
	for _, name := range []string{"one", "two", "three"} {
		p.ServiceTask(name, nil)
		check(potok.Handle(p, name, func(_ context.Context, job potok.Job[counter]) (counter, error) {
			return counter{job.Input.N + 1}, nil
		}))
	}
	must(engine.DeployProcess(ctx, p))

	var started atomic.Int64
	var wg sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	for range callers {
		wg.Go(func() {
			for started.Add(1) <= int64(b.N) {
				must(engine.Wait(ctx, must(engine.Start(ctx, "three-step", counter{}))))
			}
		})
	}
	wg.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "instances/s")
}
