package load

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRoundsLeaveOutTheWarmUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var finished atomic.Int64
		plan := Plan{Callers: 4, Warmup: time.Second, Round: time.Second, Rounds: 3}
		result, err := Run(t.Context(), plan, func(ctx context.Context, _ int64) error {
			defer finished.Add(1)
			if time.Since(start) < time.Second {
				return Sleep(ctx, 500*time.Millisecond)
			}
			return Sleep(ctx, 10*time.Millisecond)
		})
		if err != nil || len(result.Rounds) != 3 || result.Total != finished.Load() || result.Memory == 0 {
			t.Fatalf("got %+v, %v after %d instances", result, err, finished.Load())
		}
		for _, r := range result.Rounds {
			if r.Rate() != 400 || r.P50 != 10*time.Millisecond || r.P99 != 10*time.Millisecond {
				t.Errorf("four callers at 10 ms each gave %+v", r)
			}
		}
	})
}

func TestAFailureEndsTheRun(t *testing.T) {
	broken := errors.New("broken")
	_, err := Run(t.Context(), Plan{Callers: 2, Warmup: time.Hour, Rounds: 1}, func(context.Context, int64) error {
		return broken
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
