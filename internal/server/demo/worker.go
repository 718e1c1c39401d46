package demo

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/value"
)

// Work pretends to do the demo's service tasks until ctx ends. It calls nothing outside.
func Work(ctx context.Context, r *engine.Engine, log *slog.Logger) {
	worker := access.Actor{Name: "demo-worker", Roles: map[string][]access.Role{Workspace: {access.Worker}}}
	request := engine.JobRequest{Worker: worker.Name, Max: 16}
	for _, jobType := range []string{"notify", "grant-access", "place-order"} {
		request.Topics = append(request.Topics, engine.Topic{Type: jobType, Lease: 30 * time.Second})
	}
	for ctx.Err() == nil {
		jobs, err := r.Fetch(ctx, worker, request, time.Minute)
		for _, job := range jobs {
			if failed := r.FinishJob(ctx, worker, job.Fence(), outcome(job)); failed != nil {
				err = failed
			}
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("the demo's worker failed", "error", err)
			time.Sleep(time.Second)
		}
	}
}

func outcome(job engine.Job) core.Outcome {
	done := core.CompleteJob{Key: job.Key}
	switch {
	case job.Type == "place-order":
		number, _ := job.Variables["ticketNumber"].AsInt()
		done.Variables = value.Vars{"orderNumber": value.Text(fmt.Sprint("PO-", 7300+number))}
	case job.Type == "grant-access" && job.Variables["system"].String() == "Legacy ERP" && job.Failures == 0:
		// This gives the operator an incident, which a retry mends.
		return core.FailJob{Key: job.Key, Retries: new(0), Message: "The legacy ERP refused the connection. Retry once it is back."}
	}
	return done
}
