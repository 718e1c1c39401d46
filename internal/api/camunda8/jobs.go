package camunda8

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/api/camunda8/wire"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/fault"
)

func (g *Gateway) finish(
	ctx context.Context, intent string, f engine.Fence, outcome core.Outcome,
) (*wire.Empty, error) {
	return jobReply(intent, f.Job, g.engine.FinishJob(ctx, api.Actor(ctx), f, outcome))
}

func jobReply(intent string, job int64, err error) (*wire.Empty, error) {
	if errors.Is(err, fault.ErrNotFound) {
		// The workers of @camunda8/sdk look for the command's name and the key.
		err = fmt.Errorf("cannot %s job %d: %w", intent, job, err)
	}
	return empty(err)
}

// activated is the fence of a job that some worker holds. Zeebe's workers do not say who they are.
func (g *Gateway) activated(job int64) engine.Fence {
	return engine.Fence{Job: job, HeldAt: core.At(g.engine.Now())}
}

// CompleteJob finishes a job, whoever holds it.
func (g *Gateway) CompleteJob(ctx context.Context, r *wire.Complete) (*wire.Empty, error) {
	result := r.Result
	command := core.CompleteJob{
		Key: r.Key, Deny: result.GetDenied(), DenyReason: result.GetDeniedReason(),
		Fulfilled: result.GetFulfilled(), CancelRemaining: result.GetCancelRemaining(),
	}
	var errs [3]error
	command.Variables, errs[0] = readVariables(r.Variables)
	command.Corrections, errs[1] = readTaskChange(result.GetCorrections())
	command.Activate, errs[2] = readActivations(result.GetActivate())
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	return g.finish(ctx, "COMPLETE", engine.Fence{Job: r.Key}, command)
}

// readTaskChange leaves out what is not given. Empty text or an empty list clears an attribute.
func readTaskChange(c *wire.Complete_Corrections) (change core.TaskChange, err error) {
	if c == nil {
		return change, nil
	}
	change.Assignee = c.Assignee
	if c.CandidateUsers != nil {
		change.CandidateUsers = &c.CandidateUsers.Names
	}
	if c.CandidateGroups != nil {
		change.CandidateGroups = &c.CandidateGroups.Names
	}
	if c.Priority != nil {
		if change.Priority = new(int(*c.Priority)); *c.Priority < 0 || *c.Priority > 100 {
			return change, invalid("priority must be from 0 to 100, not %d", *c.Priority)
		}
	}
	if change.Due, err = readDateChange("dueDate", c.Due); err == nil {
		change.FollowUp, err = readDateChange("followUpDate", c.FollowUp)
	}
	return change, err
}

func readDateChange(name string, text *string) (*core.Time, error) {
	switch {
	case text == nil:
		return nil, nil
	case *text == "":
		return new(core.Time), nil
	}
	t, err := readTime(*text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return new(core.At(t)), nil
}

// FailJob records a failure. With no retries left it raises an incident.
func (g *Gateway) FailJob(ctx context.Context, r *wire.Fail) (*wire.Empty, error) {
	variables, err := readVariables(r.Variables)
	if err != nil {
		return nil, err
	}
	return g.finish(ctx, "FAIL", g.activated(r.Key), core.FailJob{
		Key: r.Key, Retries: new(max(int(r.Retries), 0)), Pause: max(millis(r.Pause), 0), Message: r.Message,
		Data: core.Data{Variables: variables},
	})
}

// ThrowError raises a BPMN error from a job.
func (g *Gateway) ThrowError(ctx context.Context, r *wire.Throw) (*wire.Empty, error) {
	variables, err := readVariables(r.Variables)
	if err != nil {
		return nil, err
	}
	return g.finish(ctx, "THROW_ERROR from", engine.Fence{Job: r.Key},
		core.Throw{Key: r.Key, Code: r.Code, Message: r.Message, Variables: variables})
}

// UpdateJobRetries sets the attempts left. An incident stays until it is resolved.
func (g *Gateway) UpdateJobRetries(ctx context.Context, r *wire.SetRetries) (*wire.Empty, error) {
	if err := positive("retries", int64(r.Retries)); err != nil {
		return nil, err
	}
	change := core.Adjust{Key: r.Key, Retries: new(int(r.Retries)), KeepIncident: true}
	return jobReply("UPDATE_RETRIES of", r.Key, g.engine.AdjustJob(ctx, api.Actor(ctx), change))
}

// UpdateJobTimeout moves the deadline of an activated job, counting from now.
func (g *Gateway) UpdateJobTimeout(ctx context.Context, r *wire.SetTimeout) (*wire.Empty, error) {
	_, err := g.engine.Extend(ctx, api.Actor(ctx), g.activated(r.Key), millis(r.Timeout))
	return empty(err)
}
