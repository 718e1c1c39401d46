package runner

import (
	"slices"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/fault"
)

// allow decides whether the actor may apply a command to a tree.
func (w *work) allow(s *slot, cmd core.Command) error {
	tenant := s.head.Tenant
	if c, ok := cmd.(core.Migrate); ok && c.Target.Tenant != tenant {
		return notFound("the instance's tenant has no process definition with the key %d", c.Target.Key)
	}
	if w.actor.Admin {
		return nil
	}
	action := access.Operate
	switch c := cmd.(type) {
	case core.CompleteJob, core.FailJob:
		action = access.WorkJobs
	case core.Deliver, core.Trigger:
		action = access.Publish
	case core.Adjust:
		if _, err := s.tree.Job(c.Key); err == nil {
			action = access.WorkJobs
		}
	case core.Throw:
		return w.allowHolder(s, c.Key, access.WorkJobs)
	case core.SetVariables:
		return w.allowHolder(s, c.Scope, access.SetVariables)
	case core.CompleteTask:
		return w.allowHolder(s, c.Key, access.WorkTasks)
	case core.Comment:
		return w.allowTask(s, c.Key, access.Operate)
	case core.EditComment:
		return w.allowTask(s, c.Key, access.Operate)
	case core.DeleteComments:
		return w.allowTask(s, c.Key, access.Operate)
	case core.Attach:
		return w.allowTask(s, c.Task, access.Operate)
	case core.Detach:
		return w.allowTask(s, c.Task, access.Operate)
	case core.UpdateTask:
		if c.Claim && c.Assignee != nil && *c.Assignee == w.actor.Name {
			return w.allowTask(s, c.Key, access.WorkTasks) // the core says who has it already
		}
		return w.allowHolder(s, c.Key, access.WorkTasks)
	}
	return w.actor.Allow(tenant, action)
}

// allowTask admits those whose user task key is to work or, if it is not a
// user task, those who may do the action.
func (w *work) allowTask(s *slot, key int64, otherwise access.Action) error {
	task, err := s.tree.Task(key)
	if err != nil {
		if w.actor.Can(s.head.Tenant, access.WorkTasks) && !w.actor.Can(s.head.Tenant, otherwise) {
			return err // to an agent, a task that has ended is not found
		}
		return w.actor.Allow(s.head.Tenant, otherwise)
	}
	if err := w.actor.Allow(task.Tenant, access.WorkTasks); err != nil {
		return err
	}
	if !w.actor.MayWork(task.Tenant, task.Assignee, task.CandidateUsers, task.CandidateGroups) {
		return fault.New(fault.ErrForbidden, "%q may not work user task %d, which is for %s", w.actor.Name, key,
			meantFor(task))
	}
	return nil
}

// allowHolder is like allowTask, but leaves a claimed task to its assignee.
func (w *work) allowHolder(s *slot, key int64, otherwise access.Action) error {
	if err := w.allowTask(s, key, otherwise); err != nil {
		return err
	}
	task, err := s.tree.Task(key)
	if err == nil && task.Assignee != "" && task.Assignee != w.actor.Name &&
		!w.actor.Can(task.Tenant, access.ManageTasks) {
		return fault.New(fault.ErrForbidden, "%q may not work user task %d, which is assigned to %q", w.actor.Name, key,
			task.Assignee)
	}
	return nil
}

func meantFor(t core.Task) []string {
	names := slices.Concat(t.CandidateUsers, t.CandidateGroups)
	if t.Assignee != "" {
		return append(names, t.Assignee)
	}
	return names
}

// tenantsFor returns the tenants of a request in which the actor does an
// action. A request that names none is for all in which they may, and nil
// stands for every tenant.
func tenantsFor(actor access.Actor, action access.Action, named []string) ([]string, error) {
	for _, tenant := range named {
		if err := actor.Allow(tenant, action); err != nil {
			return nil, err
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	tenants, _ := actor.Tenants(action)
	return tenants, actor.AllowSomewhere(action)
}

func among(tenants []string, tenant string) bool {
	return tenants == nil || slices.Contains(tenants, tenant)
}
