package store

import (
	"context"

	"github.com/potok/potok/internal/db"
)

// failoverGap is how far the counters leap on a new PostgreSQL server. It may
// be a replica that lacks the last commits, and with them the keys and epochs
// that nodes have used. The gap holds the keys of about 60 million instances.
const failoverGap = 1 << 32

// leap moves the counters beyond all that another server may have given out,
// once for each server. The first server of a store has no other before it.
func leap(ctx context.Context, tx db.Tx) error {
	var b db.Batch
	b.Exec("UPDATE potok_counters SET value = " + db.ServerID + " WHERE name = 'server' AND value = 0")
	b.Exec(`WITH moved AS (
			UPDATE potok_counters SET value = `+db.ServerID+` WHERE name = 'server' AND value <> `+db.ServerID+
		` RETURNING 1
		), leapt AS (
			UPDATE potok_counters SET value = value + $1 WHERE name IN ('key', 'catalog') AND EXISTS (SELECT 1
			FROM moved)
			RETURNING name, value
		) UPDATE potok_counters c SET value = leapt.value FROM leapt WHERE c.name = 'floor' AND leapt.name = 'key'`,
		int64(failoverGap))
	return tx.Send(ctx, &b)
}

// Server is what a node knows of the database server that it works with.
type Server struct {
	// Generation is the driver's. What was read in another is void.
	Generation int64
	// KeyFloor is above all keys that were taken on earlier servers.
	KeyFloor int64
}

// Server returns the current server, after making a new one safe to work with.
func (s *Store) Server(ctx context.Context) (Server, error) {
	if known := s.server.Load(); known.Generation == s.db.Generation() {
		return *known, nil
	}
	k := &s.keys
	k.Lock()
	defer k.Unlock()
	next := Server{Generation: s.db.Generation()}
	if known := s.server.Load(); known.Generation == next.Generation {
		return *known, nil
	}
	err := s.db.Write(ctx, func(tx db.Tx) (err error) {
		if err := leap(ctx, tx); err != nil {
			return err
		}
		// A second failover may have lost the leap of the first.
		_, err = tx.Exec(ctx, "UPDATE potok_counters SET value = value + $1 WHERE name IN ('key', 'catalog', 'floor') "+
			"AND (SELECT value FROM potok_counters WHERE name = 'key') < $2", int64(failoverGap), k.end)
		if err == nil {
			next.KeyFloor, err = number(ctx, tx, "SELECT value FROM potok_counters WHERE name = 'floor'")
		}
		return err
	})
	if err != nil {
		return Server{}, err
	}
	k.next = k.end
	s.server.Store(&next)
	return next, nil
}
