// Command workflows runs the three-step process on go-workflows.
package main

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/cschleiden/go-workflows/backend"
	"github.com/cschleiden/go-workflows/backend/history"
	"github.com/cschleiden/go-workflows/backend/monoprocess"
	"github.com/cschleiden/go-workflows/backend/sqlite"
	"github.com/cschleiden/go-workflows/client"
	"github.com/cschleiden/go-workflows/core"
	"github.com/cschleiden/go-workflows/worker"
	"github.com/cschleiden/go-workflows/workflow"

	"github.com/potok/potok/bench/internal/load"
)

func main() { load.Side(run) }

func run(ctx context.Context, order load.Order) (load.Result, error) {
	// It sets WAL itself, and SQLite's default there is synchronous=FULL.
	file := sqlite.NewSqliteBackend(order.File,
		sqlite.WithBackendOptions(backend.WithLogger(slog.New(slog.DiscardHandler))))
	store := &watched{Backend: monoprocess.NewMonoprocessBackend(file)}
	options := worker.DefaultOptions
	options.WorkflowExecutorCacheSize = 4 * order.Callers
	options.WorkflowPollingInterval, options.ActivityPollingInterval = 0, 0
	w := worker.New(store, &options)
	if err := w.RegisterWorkflow(threeStep); err != nil {
		return load.Result{}, err
	}
	if err := w.RegisterActivity(step); err != nil {
		return load.Result{}, err
	}
	if err := w.Start(ctx); err != nil {
		return load.Result{}, err
	}
	c := client.New(store)
	return load.Run(ctx, order.Plan, func(ctx context.Context, n int64) error {
		id, ended := strconv.FormatInt(n, 10), make(chan struct{})
		store.waiting.Store(id, ended)
		instance, err := c.CreateWorkflowInstance(ctx, client.WorkflowInstanceOptions{InstanceID: id}, threeStep, n)
		if err != nil {
			return err
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		}
		counter, err := client.GetWorkflowResult[int64](ctx, c, instance, time.Minute)
		if err != nil {
			return err
		}
		return load.Stepped(n, counter)
	})
}

// watched tells callers when their instance has ended. The library's own way is
// to poll, which would take turns on its one connection away from the work.
type watched struct {
	backend.Backend
	waiting sync.Map
}

func (w *watched) CompleteWorkflowTask(ctx context.Context, task *backend.WorkflowTask,
	state core.WorkflowInstanceState,
	executed, activities, timers []*history.Event, messages []*history.WorkflowEvent,
) error {
	err := w.Backend.CompleteWorkflowTask(ctx, task, state, executed, activities, timers, messages)
	if err == nil && state == core.WorkflowInstanceStateFinished {
		if ended, ok := w.waiting.LoadAndDelete(task.WorkflowInstance.InstanceID); ok {
			close(ended.(chan struct{}))
		}
	}
	return err
}

func threeStep(ctx workflow.Context, counter int64) (_ int64, err error) {
	for i := 0; i < load.Steps && err == nil; i++ {
		counter, err = workflow.ExecuteActivity[int64](ctx, workflow.DefaultActivityOptions, step, counter).Get(ctx)
	}
	return counter, err
}

func step(_ context.Context, counter int64) (int64, error) { return counter + 1, nil }
