// Command potok runs the three-step process, or a growth job, on the library.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
	"github.com/potok/potok/internal/db/sqlitedb"
)

func main() { load.Side(run) }

type counter struct {
	Counter int64 `json:"counter"`
}

func run(ctx context.Context, order load.Order) (load.Result, error) {
	if order.Growth != "" {
		return grow(ctx, order)
	}
	engine, err := open(ctx, order, time.Now)
	if err != nil {
		return load.Result{}, err
	}
	defer engine.Close()
	if err := deploy(ctx, engine, chain(load.Steps)); err != nil {
		return load.Result{}, err
	}
	return load.Run(ctx, order.Plan, func(ctx context.Context, n int64) error {
		return finish(ctx, engine, counter{n}, n+load.Steps)
	})
}

// open does what sqlite.Open and postgres.Open do, but can slow the disk and set the clock.
func open(ctx context.Context, order load.Order, now func() time.Time) (_ *potok.Engine, err error) {
	var d *db.DB
	if order.URL != "" {
		d, err = pgdb.Open(ctx, order.URL, pgdb.Options{})
	} else {
		d, err = sqlitedb.Open(ctx, order.File, sqlitedb.Options{})
	}
	if err != nil {
		return nil, err
	}
	if order.CommitDelay > 0 {
		d.Driver = slowDisk{d.Driver, order.CommitDelay}
	}
	engine, err := potok.Driver{Now: now}.Open(ctx, d, potok.Options{Retention: order.Retention})
	if err != nil {
		return nil, err
	}
	return engine, potok.Handle(engine, "count", func(_ context.Context, job potok.Job[counter]) (counter, error) {
		return counter{job.Input.Counter + 1}, nil
	})
}

// slowDisk holds the write lock longer at each commit.
type slowDisk struct {
	db.Driver
	delay time.Duration
}

func (s slowDisk) Write(ctx context.Context, fn func(db.Tx) error) error {
	return s.Driver.Write(ctx, func(tx db.Tx) error {
		defer time.Sleep(s.delay)
		return fn(tx)
	})
}

// finish runs an instance to its end, and checks its counter.
func finish(ctx context.Context, engine *potok.Engine, vars any, want int64) error {
	key, err := engine.Start(ctx, process, vars)
	if err != nil {
		return err
	}
	result, err := engine.Wait(ctx, key)
	if err == nil && fmt.Sprint(result["counter"]) != fmt.Sprint(want) {
		err = fmt.Errorf("instance %d ended with the counter at %v, not %d", key, result["counter"], want)
	}
	return err
}
