package pgdb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	reconnectPause = 250 * time.Millisecond
	// After this much silence a listener checks that its connection still lives.
	silence = 20 * time.Second

	undefinedTable = "42P01"
)

func (s *server) channel(name string) string { return fmt.Sprintf("potok_%x_%s", s.id(), name) }

func (s *server) Notify(ctx context.Context, channel, payload string) error {
	const notify = "SELECT pg_notify($1, $2)"
	_, err := s.Exec(ctx, "WITH posted AS ("+postNotice+") "+notify, s.channel(channel), payload)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == undefinedTable {
		_, err = s.Exec(ctx, notify, s.channel(channel), payload) // the store has yet to be migrated
	}
	return err
}

func (s *server) Listen(ctx context.Context, channel string, fn func(string)) {
	for ; ctx.Err() == nil; sleep(ctx, reconnectPause) {
		if s.pool.borrowed {
			s.poll(ctx, channel, fn)
		} else if connected := s.listen(ctx, channel, fn); connected && ctx.Err() == nil {
			// The server has probably restarted, and broken the idle connections too.
			s.pool.Reset()
			s.searches.Reset()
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
