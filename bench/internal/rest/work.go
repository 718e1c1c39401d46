package rest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/potok/potok/bench/internal/load"
)

// Work is a process, and what a caller does to take an instance through it.
type Work struct {
	Process string
	drive   func(*caller) error
}

// The works that are measured.
var (
	ThreeStep = Work{"three-step", threeStep}
	Realistic = Work{"purchase", realistic}
)

// caller drives one instance.
type caller struct {
	*Client
	ctx         context.Context
	n           int64
	businessKey string
	jobs        chan string
}

// Run measures a work, with the callers spread over the nodes of one engine.
// It fails unless history then holds every instance as finished.
func Run(ctx context.Context, plan load.Plan, work Work, nodes ...*Client) (result load.Result, err error) {
	before, err := nodes[0].Finished(work.Process)
	if err != nil {
		return result, err
	}
	var callers sync.Map // by business key
	group, ctx := errgroup.WithContext(ctx)
	fetching, stop := context.WithCancel(ctx)
	defer stop()
	for _, node := range nodes {
		defer node.Close()
		group.Go(func() error { return node.fetch(fetching, plan.Callers, &callers) })
	}
	prefix := rand.Text()[:6] + "-"
	group.Go(func() (err error) {
		defer stop()
		result, err = load.Run(ctx, plan, func(ctx context.Context, n int64) error {
			c := &caller{nodes[n%int64(len(nodes))], ctx, n, prefix + strconv.FormatInt(n, 10), make(chan string, 1)}
			callers.Store(c.businessKey, c)
			defer callers.Delete(c.businessKey)
			return work.drive(c)
		})
		return err
	})
	if err := group.Wait(); err != nil {
		return result, err
	}
	after, err := nodes[0].Finished(work.Process)
	if err == nil && after-before != result.Total {
		err = fmt.Errorf("%d instances of %s were driven to their end, but history has %d", result.Total, work.Process,
			after-before)
	}
	return result, err
}

// fetch long-polls for external tasks in batches, with their variables, and
// hands each to the caller of its instance. One fetcher per node is Camunda's
// best case, since several would race for the same rows.
func (c *Client) fetch(ctx context.Context, batch int, callers *sync.Map) error {
	request := fmt.Sprintf(
		`{"workerId":"bench","maxTasks":%d,"asyncResponseTimeout":300,"topics":[{"topicName":"work","lockDuration":600000}]}`,
		batch,
	)
	for ctx.Err() == nil {
		jobs, err := decode[[]record](c.post("/external-task/fetchAndLock", request))
		if err != nil {
			return err
		}
		for _, job := range jobs {
			// One without a caller is left from a run that was interrupted.
			if owner, ok := callers.Load(job.BusinessKey); ok {
				owner.(*caller).jobs <- job.ID
			}
		}
	}
	return nil
}

// work waits for the instance's next external task, and completes it.
func (c *caller) work(variables string) error {
	select {
	case job := <-c.jobs:
		_, err := c.post("/external-task/"+job+"/complete", `{"workerId":"bench","variables":{`+variables+`}}`)
		return err
	case <-c.ctx.Done():
		return c.ctx.Err()
	case <-time.After(patience):
		return errors.New("no external task came for instance " + c.businessKey)
	}
}

func threeStep(c *caller) error {
	_, err := c.start("three-step", c.businessKey, number("counter", c.n))
	for step := int64(1); step <= load.Steps && err == nil; step++ {
		err = c.work(number("counter", c.n+step))
	}
	return err
}

// notes are eight variables of 624 random characters each, 5 kB in all.
var notes = func() string {
	var all strings.Builder
	for i := range 8 {
		var note string
		for range 24 {
			note += rand.Text()
		}
		all.WriteString("," + text(fmt.Sprint("note", i), note))
	}
	return all.String()
}()

func realistic(c *caller) error {
	instance, err := c.start("purchase", c.businessKey, number("amount", c.n%2000)+","+text("region", "north")+notes)
	if err != nil {
		return err
	}
	task, err := c.task(instance)
	if err != nil {
		return err
	}
	if err := c.approve(task); err != nil {
		return err
	}
	if err := c.work(number("parcel", c.n)); err != nil {
		return err
	}
	_, err = c.post("/message", `{"messageName":"paid","businessKey":"`+c.businessKey+`"}`)
	return err
}
