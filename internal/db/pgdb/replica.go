package pgdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/potok/potok/internal/db"
)

// replicaPatience is how long a report waits for the replica to catch up.
const replicaPatience = time.Second

// A replica is a standby that takes reports off the primary.
type replica struct {
	pool *pool
	log  *slog.Logger
	away atomic.Bool
}

// openReplica does not connect, as a node must start without it. Nor can it know whether
// the address is a pooler's, so it assumes that: reports are too long for it to matter.
func openReplica(ctx context.Context, url, schema string, log *slog.Logger) (*replica, error) {
	config, err := parseAddress(url)
	if err == nil {
		_, err = takePoolMode(config)
	}
	if err != nil {
		return nil, fmt.Errorf("the replica's URL: %w", err)
	}
	config.MaxConns = searchConns
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	settings := slices.Concat(commonSettings(config, schema), searchSettings)
	p, err := newPool(ctx, config, transactionMode, settings, func(int64) {})
	return &replica{pool: p, log: log}, err
}

func (s *server) Report(ctx context.Context, fn func(db.Reader) error) error {
	r := s.replica
	if r == nil {
		return fn(s.Search())
	}
	var position string
	if err := s.QueryRow(ctx, "SELECT pg_current_wal_flush_lsn()::text").Scan(&position); err != nil {
		return err
	}
	failure := r.reach(ctx, position)
	if failure == nil {
		failure = fn(r.pool.querier())
	}
	if failure != nil {
		if err := fn(s.Search()); err != nil {
			return err // so it was not the replica's fault
		}
	}
	switch wasAway := r.away.Swap(failure != nil); {
	case failure != nil && !wasAway:
		r.log.Warn("reports use the primary in place of the replica", "error", failure)
	case failure == nil && wasAway:
		r.log.Info("reports use the replica again")
	}
	return nil
}

// reach waits until the replica has replayed the primary's log up to a position.
func (r *replica) reach(ctx context.Context, position string) error {
	ctx, cancel := context.WithTimeout(ctx, replicaPatience)
	defer cancel()
	for ; ; sleep(ctx, 20*time.Millisecond) {
		var standby, reached bool
		err := r.pool.querier().QueryRow(ctx,
			"SELECT pg_is_in_recovery(), coalesce(pg_last_wal_replay_lsn() >= $1::text::pg_lsn, false)", position).
			Scan(&standby, &reached)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("it did not catch up with the primary in %v", replicaPatience)
		case err != nil:
			return err
		case !standby:
			return errors.New("it is not a standby")
		case reached:
			return nil
		}
	}
}
