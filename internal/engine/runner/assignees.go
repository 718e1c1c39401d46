package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// checkAssignee puts a command that gives a task to someone before [Options].CheckAssignee.
func (t *Tx) checkAssignee(cmd core.Command) (core.Command, error) {
	w := t.work
	update, ok := cmd.(core.UpdateTask)
	if !ok || update.Assignee == nil || *update.Assignee == "" || w.opts.CheckAssignee == nil || w.actor.Name == "" {
		return cmd, nil
	}
	if task, err := t.Task(update.Key); err != nil || task.Assignee == *update.Assignee {
		return cmd, nil // the step says what is wrong with the key
	}
	name, err := w.opts.CheckAssignee(w.ctx, t.Tenant, t.slot.head.BusinessKey, *update.Assignee)
	update.Assignee = &name
	return update, err
}

// ReplaceUser takes a user off all open tasks. One that has candidates goes back
// to them. Any other stays under the stand-in name, since a task that names
// nobody is everybody's. Tasks that cannot be changed now are passed over.
func (r *Runner) ReplaceUser(ctx context.Context, user, standIn string) error {
	keys, err := store.OpenTasksOf(ctx, r.db, user)
	if err != nil {
		return r.store.Classify(err)
	}
	replace := func(key int64) error {
		err := r.Do(ctx, access.System, key, func(t *Tx) error {
			task, err := t.Task(key)
			if err == nil {
				_, err = t.Step(core.UpdateTask{Key: key, TaskChange: replacement(task, user, standIn)})
			}
			return err
		})
		_, failed := errors.AsType[*core.Failure](err)
		if failed || errors.Is(err, fault.ErrNotFound) || errors.Is(err, fault.ErrState) ||
			errors.Is(err, fault.ErrSuspended) {
			return nil
		}
		return err
	}
	for batch := range slices.Chunk(keys, batchSize) {
		if err := inParallel(r, batch, replace); err != nil {
			return err
		}
	}
	return nil
}

func replacement(task core.Task, user, standIn string) (c core.TaskChange) {
	if slices.Contains(task.CandidateUsers, user) {
		others := slices.DeleteFunc(slices.Clone(task.CandidateUsers), func(name string) bool { return name == user })
		c.CandidateUsers = new(append(others, standIn))
	}
	if task.Owner == user {
		c.Owner = &standIn
	}
	switch {
	case task.Assignee != user:
	case len(task.CandidateUsers)+len(task.CandidateGroups) > 0:
		c.Assignee = new("")
	default:
		c.Assignee = &standIn
	}
	return c
}
