package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/potok/potok"
	"github.com/potok/potok/bench/internal/load"
)

// grow does one job at one size, and reports it as a single round.
func grow(ctx context.Context, order load.Order) (load.Result, error) {
	if order.Growth == "timers" {
		return timers(ctx, order)
	}
	engine, err := open(ctx, order, time.Now)
	if err != nil {
		return load.Result{}, err
	}
	defer engine.Close()
	size := int64(order.Size)
	elements, vars, want := "", potok.Vars{"counter": 0}, size
	switch order.Growth {
	case "items":
		numbers := make([]int, size)
		for i := range numbers {
			numbers[i] = i
		}
		elements, vars["numbers"], want = items, numbers, size*(size+1)/2
	case "loop":
		elements, vars["limit"] = loop, size
	case "model":
		elements = chain(order.Size)
	default:
		return load.Result{}, fmt.Errorf("there is no growth job %q", order.Growth)
	}
	return measure(order, func() error {
		if err := deploy(ctx, engine, elements); err != nil {
			return err
		}
		return finish(ctx, engine, vars, want)
	})
}

// timers starts instances two days in the past, and measures how long an engine of today takes to end them all.
func timers(ctx context.Context, order load.Order) (load.Result, error) {
	past, err := open(ctx, order, func() time.Time { return time.Now().Add(-48 * time.Hour) })
	if err != nil {
		return load.Result{}, err
	}
	if err = deploy(ctx, past, timer); err == nil {
		err = load.Each(ctx, order.Callers, int64(order.Size), func(ctx context.Context, _ int64) error {
			_, err := past.Start(ctx, process, nil)
			return err
		})
	}
	if err := errors.Join(err, past.Close()); err != nil {
		return load.Result{}, err
	}
	return measure(order, func() error {
		engine, err := open(ctx, order, time.Now)
		if err != nil {
			return err
		}
		defer engine.Close()
		for began := time.Now(); ; time.Sleep(max(2*time.Millisecond, time.Since(began)/50)) {
			if left, err := engine.Instances(ctx, potok.Filter{State: potok.Active},
				potok.Page{Limit: 1}); err != nil || len(left) == 0 {
				return err
			}
		}
	})
}

func measure(order load.Order, job func() error) (result load.Result, err error) {
	before, err := load.CPU(os.Getpid(), order.Database)
	if err != nil {
		return result, err
	}
	began := time.Now()
	if err := job(); err != nil {
		return result, err
	}
	elapsed := time.Since(began)
	after, err := load.CPU(os.Getpid(), order.Database)
	if err != nil {
		return result, err
	}
	result.Rounds = []load.Round{{Elapsed: elapsed, CPU: after - before}}
	result.Memory, err = load.PeakMemory(os.Getpid())
	return result, err
}
