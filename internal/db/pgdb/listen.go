package pgdb

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	reconnectPause = 250 * time.Millisecond
	// After this much silence a listener checks that its connection still lives.
	silence = 20 * time.Second
)

func (s *server) channel(name string) string { return fmt.Sprintf("potok_%x_%s", s.id(), name) }

func (s *server) Notify(ctx context.Context, channel, payload string) error {
	_, err := s.Exec(ctx, "SELECT pg_notify($1, $2)", s.channel(channel), payload)
	return err
}

func (s *server) Listen(ctx context.Context, channel string, fn func(string)) {
	for {
		connected := s.listen(ctx, channel, fn)
		if connected && ctx.Err() == nil {
			// The server has probably restarted, and broken the idle connections too.
			s.pool.Reset()
			s.searches.Reset()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectPause):
		}
	}
}

// listen returns when its connection ends, and reports whether it had one.
func (s *server) listen(ctx context.Context, channel string, fn func(string)) bool {
	pooled, err := s.pool.Acquire(ctx)
	if err != nil {
		return false
	}
	conn := pooled.Hijack()
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{s.channel(channel)}.Sanitize()); err != nil {
		return false
	}
	fn("")
	for {
		wait, cancel := context.WithTimeout(ctx, silence)
		notice, err := conn.WaitForNotification(wait)
		cancel()
		if err == nil {
			fn(notice.Payload)
			continue
		}
		wait, cancel = context.WithTimeout(ctx, silence)
		err = conn.Ping(wait)
		cancel()
		if err != nil {
			return true
		}
	}
}
