package store

import (
	"context"
	"math"
	"strings"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
)

// ChoreKind says what a Chore is for.
type ChoreKind string

// The kinds of chore. Their names are stored.
const (
	SpreadSignal  ChoreKind = "signal"
	MatchMessages ChoreKind = "match"
	StartInstance ChoreKind = "start"
	HostCommand   ChoreKind = "command"
)

// Chore is work that a commit leaves to be done after it, by any node.
type Chore struct {
	ID      string
	Kind    ChoreKind
	Tenant  string
	Created core.Time
	Due     core.Time
	// Progress only grows. Its meaning is the kind's own.
	Progress int64
	Failures int
	Error    string
	Record   []byte

	conditional, stored bool
}

// ChoreColumns are the columns that ScanChore reads.
const ChoreColumns = "id, kind, tenant, created, due, progress, failures, error, record"

// ScanChore reads ChoreColumns.
func ScanChore(row db.Row) (c Chore, err error) {
	err = row.Scan(&c.ID, &c.Kind, &c.Tenant, &c.Created, &c.Due, &c.Progress, &c.Failures, &c.Error, &c.Record)
	return c, err
}

func (c *Chore) values(rest ...any) []any {
	return append([]any{c.ID, string(c.Kind), c.Tenant, int64(c.Created), int64(c.Due), c.Progress, int64(c.Failures), c.Error, c.Record}, rest...)
}

var (
	addChore     = insert("potok_chores", ChoreColumns, "")
	advanceChore = update("potok_chores", assign("v", "progress, due"), "id")
	dropChore    = remove("potok_chores", "id")
)

// lastRound holds the conditional chores, which must see all else that a transaction writes.
const lastRound = math.MaxInt

// AddChore stores a chore.
func (c *Change) AddChore(chore *Chore) {
	c.blob(chore.Record)
	c.chores = append(c.chores, chore)
	c.add(addChore, chore.values()...)
}

func (c *Change) addChoreIf(s *statement, chore *Chore, args ...any) {
	chore.conditional = true
	c.chores = append(c.chores, chore)
	c.ops = append(c.ops, op{s, lastRound, chore.values(args...)})
}

// Chores returns the chores that a committed change stored.
func (c *Change) Chores() []*Chore {
	var stored []*Chore
	for _, chore := range c.chores {
		if chore.stored {
			stored = append(stored, chore)
		}
	}
	return stored
}

// AdvanceChore notes progress, if the chore is still as it was read.
func (c *Change) AdvanceChore(read *Chore, progress int64, due core.Time) {
	c.guardChore(read)
	c.add(advanceChore, progress, int64(due), read.ID)
}

// FinishChore removes a chore, if it is still as it was read.
func (c *Change) FinishChore(read *Chore) {
	c.guardChore(read)
	c.add(dropChore, read.ID)
}

func (c *Change) guardChore(read *Chore) {
	c.guard("chore "+read.ID, "SELECT progress + 1 FROM potok_chores WHERE id = $1", read.ID, read.Progress+1)
}

// QueueChore stores a chore in a transaction that is not the store's, unless one with its id is waiting.
func QueueChore(ctx context.Context, tx db.Querier, chore *Chore) (queued bool, err error) {
	n, err := tx.Exec(ctx, "INSERT INTO potok_chores ("+ChoreColumns+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) "+
		"ON CONFLICT DO NOTHING", chore.values()...)
	return n > 0, err
}

// UnqueueChore takes back a chore that was queued in the same transaction.
func UnqueueChore(ctx context.Context, tx db.Querier, id string) error {
	_, err := tx.Exec(ctx, "DELETE FROM potok_chores WHERE id = $1", id)
	return err
}

// HostChores returns the ids of the untried chores that hosts' transactions have left, oldest first.
func (s *Store) HostChores(ctx context.Context, limit int) ([]string, error) {
	return db.All(ctx, s.db, db.Column[string], "SELECT id FROM potok_chores WHERE due > 0 AND failures = 0 "+
		"AND kind IN ($1, $2) ORDER BY created, id LIMIT $3", string(StartInstance), string(HostCommand), limit)
}

// Chore returns a chore, or nil if it is done.
func (s *Store) Chore(ctx context.Context, id string) (*Chore, error) {
	return one(ctx, s.db, ScanChore, "SELECT "+ChoreColumns+" FROM potok_chores WHERE id = $1", id)
}

// NextChore returns when a chore is next due, or 0.
func (s *Store) NextChore(ctx context.Context) (core.Time, error) {
	due, err := number(ctx, s.db, "SELECT due FROM potok_chores WHERE due > 0 ORDER BY due LIMIT 1")
	return core.Time(due), err
}

// DueChores returns chores that are due, and keeps them from others until the time held.
// A large record is left out, so that the caller can read those a few at a time.
func (s *Store) DueChores(ctx context.Context, now, held core.Time, limit int) ([]Chore, error) {
	return writeAll(ctx, s.db, ScanChore, "UPDATE potok_chores SET due = $2 WHERE "+
		s.lockedKeys("id", "SELECT id FROM potok_chores WHERE due > 0 AND due <= $1 ORDER BY due LIMIT $3")+" RETURNING "+
		strings.TrimSuffix(ChoreColumns, "record")+"CASE WHEN length(record) <= 65536 THEN record END",
		int64(now), int64(held), limit)
}

// RescheduleChore stores a chore's Due, Failures and Error.
func (s *Store) RescheduleChore(ctx context.Context, c *Chore) error {
	_, err := s.db.Exec(ctx, "UPDATE potok_chores SET due = $2, failures = $3, error = $4 WHERE id = $1", c.ID, int64(c.Due), c.Failures, c.Error)
	return err
}

// ReclaimChores makes every waiting chore due, whoever had it. Doing one twice at once is harmless.
func (s *Store) ReclaimChores(ctx context.Context, now core.Time) error {
	if next, err := s.NextChore(ctx); next == 0 {
		return err
	}
	_, err := s.db.Exec(ctx, "UPDATE potok_chores SET due = $1 WHERE "+
		s.lockedKeys("id", "SELECT id FROM potok_chores WHERE due > 0 AND due > $1"), int64(now))
	return err
}
