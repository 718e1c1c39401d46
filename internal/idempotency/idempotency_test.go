package idempotency_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/idempotency"
)

var request = idempotency.Request{Caller: "ann", Address: "/tickets", Key: "1", Content: []byte("a printer")}

func open(t *testing.T, d *db.DB) *idempotency.Store {
	s, err := idempotency.Open(t.Context(), d, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRepeatsOnSeveralNodesGetTheFirstReply(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, connect func() *db.DB) {
		d := connect()
		nodes := []*idempotency.Store{open(t, d), open(t, d)}
		var runs, repeats atomic.Int64
		run := func(context.Context) idempotency.Outcome {
			runs.Add(1)
			return idempotency.Outcome{Done: true, Reply: []byte("ticket 1")}
		}
		var callers sync.WaitGroup
		for i := range 8 {
			callers.Go(func() {
				if first, _ := nodes[i%2].Do(t.Context(), request, run); string(first) == "ticket 1" {
					repeats.Add(1)
				}
			})
		}
		callers.Wait()
		if runs.Load() != 1 || repeats.Load() != 7 {
			t.Errorf("it ran %d times, and %d repeats got its reply", runs.Load(), repeats.Load())
		}

		other := request
		other.Content = []byte("a scanner")
		if _, err := nodes[0].Do(t.Context(), other, run); !errors.Is(err, idempotency.ErrReused) {
			t.Errorf("other content gave %v", err)
		}
		if _, err := d.Exec(t.Context(), "UPDATE potok_requests SET expires = 1"); err != nil {
			t.Fatal(err)
		}
		if _, err := nodes[0].Do(t.Context(), other, run); err != nil || runs.Load() != 2 {
			t.Errorf("an expired key gave %v after %d runs", err, runs.Load())
		}
	})
}

func TestARequestIsRunAgainOnlyIfItHadNoEffect(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, connect func() *db.DB) {
		d, runs := connect(), 0
		s := open(t, d)
		failAfter := func(rollBack error) error {
			_, err := s.Do(t.Context(), request, func(ctx context.Context) idempotency.Outcome {
				runs++
				_ = d.Write(ctx, func(tx db.Tx) error { return errors.Join(idempotency.Record(ctx, tx), rollBack) })
				return idempotency.Outcome{}
			})
			return err
		}
		if err := errors.Join(failAfter(errors.New("refused")), failAfter(nil)); err != nil || runs != 2 {
			t.Errorf("after a rollback: %v, and %d runs", err, runs)
		}
		if err := failAfter(nil); !errors.Is(err, idempotency.ErrLost) || runs != 2 {
			t.Errorf("after a commit: %v, and %d runs", err, runs)
		}
	})
}

func TestAStalledAttemptCannotCommitOnceAnotherHasTakenOver(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, connect func() *db.DB) {
		d := connect()
		s := open(t, d)
		var late error
		_, err := s.Do(t.Context(), request, func(ctx context.Context) idempotency.Outcome {
			_, _ = d.Exec(ctx, "UPDATE potok_requests SET lease = 1")
			_, _ = s.Do(t.Context(), request, func(context.Context) idempotency.Outcome {
				return idempotency.Outcome{Done: true, Reply: []byte("second")}
			})
			late = d.Write(ctx, func(tx db.Tx) error { return idempotency.Record(ctx, tx) })
			return idempotency.Outcome{}
		})
		first, again := s.Do(t.Context(), request, nil)
		if err != nil || again != nil || !errors.Is(late, idempotency.ErrLost) || string(first) != "second" {
			t.Errorf("the late commit gave %v, and a repeat %q (%v, %v)", late, first, err, again)
		}
	})
}
