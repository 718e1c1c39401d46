// Command storage sends a database the least that a durable engine must write for the three-step process,
// and does nothing else. Its rate is the limit against which Potok's is held.
//
// An instance is one row of state, a row for its open job, and a row of history for each step. The steps of many
// callers share a transaction, and a job is created already leased to its worker.
package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
	"github.com/potok/potok/internal/db/sqlitedb"
)

func main() { load.Side(run) }

// The indexes are those that no engine can do without: a process's instances, and the jobs whose lease ends next.
const schema = `
CREATE TABLE potok_state (
    key {key}, process {text} NOT NULL, started BIGINT NOT NULL, ended BIGINT NOT NULL, revision BIGINT NOT NULL,
    state {blob}
);
--postgres: ALTER TABLE potok_state SET (fillfactor = 60);
CREATE INDEX potok_state_process ON potok_state (process, ended, key);
CREATE TABLE potok_job (
    key {key}, instance BIGINT NOT NULL, type {text} NOT NULL, worker {text} NOT NULL, due BIGINT NOT NULL
);
CREATE INDEX potok_job_due ON potok_job (due);
CREATE TABLE potok_step (
    instance BIGINT NOT NULL, revision BIGINT NOT NULL, time BIGINT NOT NULL, events {blob} NOT NULL,
    PRIMARY KEY (instance, revision)
) {clustered};`

// A step starts an instance at revision 1, and ends it at lastRevision. Each but the first completes a job.
type step struct {
	instance, revision int64
	done               chan error
}

const lastRevision = load.Steps + 1

func run(ctx context.Context, order load.Order) (_ load.Result, err error) {
	var d *db.DB
	transactions := 1
	if order.URL != "" {
		d, err = pgdb.Open(ctx, order.URL, pgdb.Options{})
		transactions = 2 // one fills while the other waits for the disk
	} else {
		d, err = sqlitedb.Open(ctx, order.File, sqlitedb.Options{})
	}
	if err != nil {
		return load.Result{}, err
	}
	defer d.Close()
	if err := d.Migrate(ctx, "storage", schema); err != nil {
		return load.Result{}, err
	}
	queue := make(chan step, order.Callers)
	var committers sync.WaitGroup
	defer committers.Wait()
	defer close(queue)
	for range transactions {
		committers.Go(func() { commit(ctx, d, queue) })
	}
	result, err := load.Run(ctx, order.Plan, func(_ context.Context, n int64) (err error) {
		done := make(chan error, 1)
		for revision := int64(1); revision <= lastRevision && err == nil; revision++ {
			queue <- step{n, revision, done}
			err = <-done
		}
		return err
	})
	if err != nil {
		return result, err
	}
	return result, verify(ctx, d, result.Total)
}

// verify makes sure that the statements have met their rows.
func verify(ctx context.Context, d *db.DB, instances int64) error {
	var ended, jobs int64
	err := d.QueryRow(ctx, "SELECT count(*), (SELECT count(*) FROM potok_job) FROM potok_state WHERE ended > 0").
		Scan(&ended, &jobs)
	if err == nil && (ended != instances || jobs != 0) {
		err = fmt.Errorf("of %d instances %d have ended, and %d jobs are left", instances, ended, jobs)
	}
	return err
}

// commit writes all the steps that are waiting in one transaction, until the queue is closed.
func commit(ctx context.Context, d *db.DB, queue <-chan step) {
	for first := range queue {
		steps := []step{first}
		for more := true; more; {
			select {
			case s := <-queue:
				steps = append(steps, s)
			default:
				more = false
			}
		}
		batch := statements(d.Dialect, steps, time.Now().UnixMilli())
		err := d.Write(ctx, func(tx db.Tx) error { return tx.Send(ctx, batch) })
		for _, s := range steps {
			s.done <- err
		}
	}
}
