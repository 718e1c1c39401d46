// Command dbos runs the three-step process on DBOS Transact.
package main

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/potok/potok/bench/internal/load"
)

func main() { load.Side(run) }

func run(ctx context.Context, order load.Order) (load.Result, error) {
	engine, err := dbos.NewContext(ctx, dbos.Config{
		AppName: "bench", DatabaseURL: order.URL,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return load.Result{}, err
	}
	dbos.RegisterWorkflow(engine, threeStep)
	if err := dbos.Launch(engine); err != nil {
		return load.Result{}, err
	}
	defer func() { _ = dbos.Shutdown(engine, time.Second) }()
	// A direct run is DBOS's quickest: a queue would add a write and a poll.
	return load.Run(ctx, order.Plan, func(_ context.Context, n int64) error {
		handle, err := dbos.RunWorkflow(engine, threeStep, n)
		if err != nil {
			return err
		}
		counter, err := handle.GetResult()
		if err != nil {
			return err
		}
		return load.Stepped(n, counter)
	})
}

func threeStep(ctx dbos.Context, counter int64) (_ int64, err error) {
	for i := 0; i < load.Steps && err == nil; i++ {
		counter, err = dbos.RunAsStep(ctx, func(context.Context) (int64, error) { return counter + 1, nil },
			dbos.WithStepName("step"))
	}
	return counter, err
}
