package store

import (
	"context"
	"strconv"

	"github.com/potok/potok/internal/db"
)

// HostCommandID returns the id of the work item that a host's transaction queues for a message, a job or a task.
func HostCommandID(key int64) string { return "with " + strconv.FormatInt(key, 10) }

// ReserveTask keeps the changes of [Store.YieldToHosts] from closing a task until tx ends.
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
func (s *Store) YieldToHosts(c *Change, tasks []int64) {
	ids := make([]string, len(tasks))
	for i, key := range tasks {
		ids[i] = HostCommandID(key)
	}
	name := "tasks " + ids[0]
	if s.db.Postgres {
		// It skips the rows that are reserved, since waiting would hold up all that shares the commit.
		const rows = "FROM potok_tasks WHERE key = ANY($1)"
		reserved := "SELECT count(*) " + rows + " AND key NOT IN (SELECT key " + rows + " FOR UPDATE SKIP LOCKED)"
		c.guards = append(c.guards, guard{name: name, query: reserved, arg: tasks})
	}
	queued := "SELECT count(*) FROM potok_chores WHERE failures = 0 AND " + s.db.In("id", "$1")
	c.guards = append(c.guards, guard{name: name, query: queued, arg: ids})
}
