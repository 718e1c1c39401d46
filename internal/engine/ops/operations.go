package ops

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/query"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// State is where an operation stands.
type State string

// The states of an operation.
const (
	Running State = "running"
	// Completed means that every target was tried. Some may have failed.
	Completed State = "completed"
	Cancelled State = "cancelled"

	// preparing lasts while the targets are written, and is shown to nobody.
	preparing State = "preparing"
)

// Operation is a bulk operation and its progress.
type Operation struct {
	Key            int64
	Kind           Kind
	State          State
	Tenants        []string
	Created, Ended core.Time
	CreatedBy      string
	// Total counts the targets. Skipped ones had ended, or were resolved, by their turn.
	// For Retry, a step that has failed again counts as Failed.
	Total, Done, Skipped, Failed int64
	// Waiting counts, among the Done of a Retry, the jobs and timers that have yet to run.
	Waiting int64
}

// Failure is a target that an operation could not change.
type Failure struct {
	// Target is the instance, or for Retry the incident.
	Target, Instance int64
	Message          string
}

const operationColumns = "key, kind, state, tenants, created, ended, created_by, total, done, skipped, failed FROM " +
	"potok_operations"

func scanOperation(row db.Row) (o Operation, err error) {
	var tenants []byte
	err = row.Scan(&o.Key, &o.Kind, &o.State, &tenants, &o.Created, &o.Ended, &o.CreatedBy, &o.Total, &o.Done,
		&o.Skipped, &o.Failed)
	if err == nil {
		err = store.Decode(tenants, &o.Tenants)
	}
	return o, err
}

// visibleTo holds for one who may do the same in all of the operation's tenants.
func (o Operation) visibleTo(actor access.Actor) bool {
	if len(o.Tenants) == 0 {
		return o.State != preparing && (actor.Admin || actor.Name == o.CreatedBy)
	}
	return o.State != preparing &&
		!slices.ContainsFunc(o.Tenants, func(t string) bool { return !actor.Can(t, access.Operate) })
}

// Get returns an operation, or fault.ErrNotFound.
func (s *Service) Get(ctx context.Context, actor access.Actor, key int64) (Operation, error) {
	if err := actor.AllowSomewhere(access.Operate); err != nil {
		return Operation{}, err
	}
	o, err := scanOperation(s.db.QueryRow(ctx, "SELECT "+operationColumns+" WHERE key = $1", key))
	if errors.Is(err, db.ErrNoRows) || err == nil && !o.visibleTo(actor) {
		return Operation{}, fault.New(fault.ErrNotFound, "operation %d does not exist", key)
	}
	if err == nil {
		err = s.countRetries(ctx, &o)
	}
	return o, err
}

func pageSize(limit int) (int, error) {
	switch {
	case limit < 0 || limit > query.MaxLimit:
		return 0, invalid("a page holds 1 to %d records, not %d", query.MaxLimit, limit)
	case limit == 0:
		return query.DefaultLimit, nil
	}
	return limit, nil
}

// List returns operations, newest first: those with a key below before, unless that is 0.
func (s *Service) List(ctx context.Context, actor access.Actor, before int64, limit int) ([]Operation, error) {
	if err := actor.AllowSomewhere(access.Operate); err != nil {
		return nil, err
	}
	limit, err := pageSize(limit)
	if err != nil {
		return nil, err
	}
	if before == 0 {
		before = math.MaxInt64
	}
	list := []Operation{}
	for len(list) < limit {
		page, err := db.All(ctx, s.db, scanOperation,
			"SELECT "+operationColumns+" WHERE key < $1 ORDER BY key DESC LIMIT 500", before)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			break
		}
		before = page[len(page)-1].Key
		list = append(list, slices.DeleteFunc(page, func(o Operation) bool { return !o.visibleTo(actor) })...)
	}
	list = list[:min(limit, len(list))]
	for i := range list {
		if err := s.countRetries(ctx, &list[i]); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Failures returns an operation's failures in the order of their targets, from above after.
func (s *Service) Failures(ctx context.Context, actor access.Actor, key, after int64, limit int) ([]Failure, error) {
	limit, err := pageSize(limit)
	if err != nil {
		return nil, err
	}
	if _, err := s.Get(ctx, actor, key); err != nil {
		return nil, err
	}
	failures, err := db.All(ctx, s.db.Search(), func(row db.Row) (f Failure, err error) {
		err = row.Scan(&f.Target, &f.Instance, &f.Message)
		return f, err
	}, `SELECT * FROM (SELECT target, instance, message FROM potok_operation_failures WHERE operation = $1
		UNION ALL `+failedAgain+`) failures WHERE target > $2 ORDER BY target LIMIT `+strconv.Itoa(limit), key, after)
	if err != nil {
		return nil, err
	}
	return failures, s.withholdMessages(ctx, actor, failures)
}

// withholdMessages empties those about restricted instances, since an incident may quote a variable.
func (s *Service) withholdMessages(ctx context.Context, actor access.Actor, failures []Failure) error {
	if restricting, err := s.queries.Restricting(ctx, actor); len(restricting) == 0 {
		return err
	}
	for i, f := range failures {
		_, err := s.queries.Instances.Get(ctx, actor, f.Instance)
		if errors.Is(err, fault.ErrNotFound) {
			failures[i].Message = ""
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Stop cancels a running operation. What it has done stays done, and the batch
// that is under way, of at most 200 targets, is finished and counted. An
// operation that has ended is refused with fault.ErrState.
func (s *Service) Stop(ctx context.Context, actor access.Actor, key int64) (Operation, error) {
	o, err := s.Get(ctx, actor, key)
	if err != nil {
		return Operation{}, err
	}
	err = s.db.Write(ctx, func(tx db.Tx) error {
		n, err := tx.Exec(ctx, "UPDATE potok_operations SET state = $2, ended = $3, paused = FALSE "+
			"WHERE key = $1 AND state = $4",
			key, string(Cancelled), s.opts.Now().UnixMilli(), string(Running))
		if err != nil {
			return err
		}
		if n == 0 {
			return fault.New(fault.ErrState, "operation %d has already ended", key)
		}
		return s.audit(ctx, tx, actor, o.Tenants, "stop-operation", strconv.FormatInt(key, 10))
	})
	if err != nil {
		return Operation{}, err
	}
	return s.Get(ctx, actor, key)
}

// Wait returns an operation once it has ended, whichever node runs it.
func (s *Service) Wait(ctx context.Context, actor access.Actor, key int64) (Operation, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		o, err := s.Get(ctx, actor, key)
		if err != nil || o.State != Running {
			return o, err
		}
		select {
		case <-ctx.Done():
			return o, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// sweepOperations removes old operations, and those whose submission was cut short.
func (s *Service) sweepOperations(ctx context.Context, now time.Time) error {
	keys, err := db.All(ctx, s.db.Search(), db.Column[int64],
		"SELECT key FROM potok_operations WHERE ended BETWEEN 1 AND $1 OR state = $2 AND created < $3",
		now.Add(-operationAge).UnixMilli(), string(preparing), now.Add(-time.Hour).UnixMilli())
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := s.discard(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// ForgetTenant removes the operations that touched only a tenant which is being deleted.
func (s *Service) ForgetTenant(ctx context.Context, tenant string) error {
	keys, err := db.All(ctx, s.db.Search(), db.Column[int64], "SELECT key FROM potok_operations WHERE tenants = $1",
		store.Encode([]string{tenant}))
	for _, key := range keys {
		if err := s.discard(ctx, key); err != nil {
			return err
		}
	}
	return err
}

func (s *Service) discard(ctx context.Context, key int64) error {
	if err := s.dropTargets(ctx, key); err != nil {
		return err
	}
	if err := s.db.DeleteInBatches(ctx, "potok_operation_failures", "target", "operation = $1", key); err != nil {
		return err
	}
	if err := s.db.DeleteInBatches(ctx, "potok_operation_retries", "incident", "operation = $1", key); err != nil {
		return err
	}
	if err := s.db.DeleteInBatches(ctx, "potok_operation_items", "target", "operation = $1", key); err != nil {
		return err
	}
	_, err := s.db.Exec(ctx, "DELETE FROM potok_operations WHERE key = $1", key)
	return err
}

func (s *Service) dropTargets(ctx context.Context, key int64) error {
	return s.db.DeleteInBatches(ctx, "potok_operation_targets", "root", "operation = $1", key)
}
