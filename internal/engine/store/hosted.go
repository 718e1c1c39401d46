package store

import (
	"context"
	"strconv"

	"github.com/potok/potok/internal/db"
)

// HostCommandID returns the id of the work item that a host's transaction queues for a message, a job or a task.
func HostCommandID(key int64) string { return "with " + strconv.FormatInt(key, 10) }

// ReserveTask keeps the changes of [Change.YieldToHosts] from closing a task until tx ends.
// On SQLite the write lock does that.
func (s *Store) ReserveTask(ctx context.Context, tx db.Querier, task int64) error {
	if !s.db.Postgres {
		return nil
	}
	_, err := number(ctx, tx, "SELECT key FROM potok_tasks WHERE key = $1 FOR KEY SHARE", task)
	return err
}

// YieldToHosts makes a change that closes these tasks conflict if a host's transaction has completed
// one of them. A completion that has been tried in vain does not count, as it might never work.
func (c *Change) YieldToHosts(tasks []int64) { c.yielding = append(c.yielding, tasks...) }

// readHostTasks adds the statements that find such tasks. Once they have run, the result has their HostCommandIDs.
func (s *Store) readHostTasks(b *db.Batch, tasks []int64) map[string]bool {
	found, ids := map[string]bool{}, make([]string, len(tasks))
	for i, key := range tasks {
		ids[i] = HostCommandID(key)
	}
	if s.db.Postgres {
		// It skips the rows that are reserved, since waiting would hold up all that shares the commit.
		const rows = "SELECT key FROM potok_tasks WHERE key = ANY($1)"
		b.Query(func(row db.Row) error {
			key, err := db.Column[int64](row)
			found[HostCommandID(key)] = true
			return err
		}, rows+" AND key NOT IN ("+rows+" FOR UPDATE SKIP LOCKED)", tasks)
	}
	b.Query(func(row db.Row) error {
		id, err := db.Column[string](row)
		found[id] = true
		return err
	}, "SELECT id FROM potok_chores WHERE failures = 0 AND "+s.db.In("id", "$1"), ids)
	return found
}
