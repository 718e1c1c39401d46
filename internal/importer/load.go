package importer

import (
	"cmp"
	"context"
	"slices"
)

// instance has the rows of one process instance, running or finished.
type instance struct {
	id string
	// called are the instances that it has called, running or finished.
	called []*instance
	// caller is the execution that waits for it.
	caller string

	executions    []execution
	variables     []variable
	tasks         []task
	links         []identityLink
	jobs          []job
	externalTasks []externalTask
	subscriptions []subscription
	incidents     []incident

	past          *pastInstance
	activities    []pastActivity
	pastTasks     []pastTask
	pastVariables []pastVariable
	pastIncidents []pastIncident
	comments      []comment
	attachments   []attachment
}

// own returns the execution that is the instance itself, or nil if it has ended.
func (in *instance) own() *execution {
	for i := range in.executions {
		if in.executions[i].ID == in.id {
			return &in.executions[i]
		}
	}
	return nil
}

// all returns in and all that it has called, callers first.
func (in *instance) all() []*instance {
	all := []*instance{in}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].called...)
	}
	return all
}

func (in *instance) exists() bool { return in.past != nil || len(in.executions) > 0 }

// loader reads the rows of some instances. After an error it reads no more.
type loader struct {
	*source
	ctx context.Context //nolint:containedctx // it lives as long as one batch is read
	// owners has the instance of each instance, execution and task.
	owners map[string]*instance
	err    error
}

// loadTrees reads the call trees of some roots, a level of calls at a time. It does not rely on
// ROOT_PROC_INST_ID_, which instances lack that began on an old version.
func (s *source) loadTrees(ctx context.Context, ids []string) ([]*instance, error) {
	l := &loader{source: s, ctx: ctx, owners: map[string]*instance{}}
	var roots []*instance
	for _, id := range ids {
		l.owners[id] = &instance{id: id}
		roots = append(roots, l.owners[id])
	}
	for len(ids) > 0 && l.err == nil {
		ids = l.level(ids)
	}
	for id, in := range l.owners {
		if id != in.id {
			continue
		}
		// One that runs without a caller has outlived it, and is a root.
		in.called = slices.DeleteFunc(in.called, func(c *instance) bool {
			return !c.exists() || c.caller == "" && c.own() != nil
		})
	}
	return slices.DeleteFunc(roots, func(in *instance) bool { return !in.exists() }), l.err
}

// share reads rows by a column, oldest first, and hands each to the instance that owns an id of it.
func share[T record](l *loader, column string, ids []string, about func(T) (id, owner string), add func(*instance, T)) {
	if l.err != nil {
		return
	}
	var rows []T
	rows, l.err = readBy[T](l.ctx, l.source, column, ids)
	ages := make(map[string]int64, len(rows))
	for _, row := range rows {
		id, _ := about(row)
		ages[id] = age(id)
	}
	slices.SortStableFunc(rows, func(a, b T) int {
		x, _ := about(a)
		y, _ := about(b)
		return cmp.Compare(ages[x], ages[y])
	})
	for _, row := range rows {
		if _, owner := about(row); l.owners[owner] != nil {
			add(l.owners[owner], row)
		}
	}
}

// level reads some instances, and returns the ids of those that they have called.
func (l *loader) level(ids []string) (called []string) {
	var running, executions []string
	share(l, "PROC_INST_ID_", ids, func(e execution) (string, string) { return e.ID, e.Instance },
		func(in *instance, e execution) {
			if len(in.executions) == 0 {
				running = append(running, in.id)
			}
			in.executions, l.owners[e.ID], executions = append(in.executions, e), in, append(executions, e.ID)
		})
	call := func(in *instance, id string) {
		if id != "" && l.owners[id] == nil {
			l.owners[id] = &instance{id: id}
			in.called, called = append(in.called, l.owners[id]), append(called, id)
		}
	}
	share(l, "SUPER_EXEC_", executions, func(e execution) (string, string) { return e.ID, e.Caller },
		func(in *instance, e execution) {
			call(in, e.ID)
			l.owners[e.ID].caller = e.Caller
		})
	share(l, "PROC_INST_ID_", ids, func(a pastActivity) (string, string) { return a.ID, a.Instance },
		func(in *instance, a pastActivity) {
			in.activities = append(in.activities, a)
			call(in, a.Called)
		})
	l.remarks(ids, slices.Concat(l.runtime(running, executions), l.history(ids)))
	return called
}

// runtime returns the ids of the open tasks.
func (l *loader) runtime(ids, executions []string) (tasks []string) {
	share(l, "PROC_INST_ID_", ids, func(v variable) (string, string) { return v.ID, v.Instance },
		func(in *instance, v variable) { in.variables = append(in.variables, v) })
	share(l, "PROC_INST_ID_", ids, func(t task) (string, string) { return t.ID, t.Instance },
		func(in *instance, t task) {
			in.tasks, l.owners[t.ID], tasks = append(in.tasks, t), in, append(tasks, t.ID)
		})
	share(l, "TASK_ID_", tasks, func(k identityLink) (string, string) { return k.ID, k.Task },
		func(in *instance, k identityLink) { in.links = append(in.links, k) })
	share(l, "PROCESS_INSTANCE_ID_", ids, func(j job) (string, string) { return j.ID, j.Instance },
		func(in *instance, j job) { in.jobs = append(in.jobs, j) })
	share(l, "EXECUTION_ID_", executions, func(t externalTask) (string, string) { return t.ID, t.Execution },
		func(in *instance, t externalTask) { in.externalTasks = append(in.externalTasks, t) })
	share(l, "EXECUTION_ID_", executions, func(s subscription) (string, string) { return s.ID, s.Execution },
		func(in *instance, s subscription) { in.subscriptions = append(in.subscriptions, s) })
	share(l, "PROC_INST_ID_", ids, func(i incident) (string, string) { return i.ID, i.Instance },
		func(in *instance, i incident) {
			if !i.isCopy() {
				in.incidents = append(in.incidents, i)
			}
		})
	return tasks
}

// isCopy reports whether an incident only repeats, in a caller, that of a called instance.
func (i incidentDetails) isCopy() bool { return i.Cause != "" && i.Cause != i.ID }

// history returns the ids of the tasks that have ended.
func (l *loader) history(ids []string) (tasks []string) {
	share(l, "ID_", ids, func(p pastInstance) (string, string) { return p.ID, p.ID },
		func(in *instance, p pastInstance) { in.past = &p })
	share(l, "PROC_INST_ID_", ids, func(t pastTask) (string, string) { return t.ID, t.Instance },
		func(in *instance, t pastTask) {
			if l.owners[t.ID] == nil {
				in.pastTasks, l.owners[t.ID], tasks = append(in.pastTasks, t), in, append(tasks, t.ID)
			}
		})
	share(l, "PROC_INST_ID_", ids, func(v pastVariable) (string, string) { return v.ID, v.Instance },
		func(in *instance, v pastVariable) { in.pastVariables = append(in.pastVariables, v) })
	share(l, "PROC_INST_ID_", ids, func(i pastIncident) (string, string) { return i.ID, i.Instance },
		func(in *instance, i pastIncident) {
			if i.Ended != 0 && !i.isCopy() {
				in.pastIncidents = append(in.pastIncidents, i)
			}
		})
	return tasks
}

// remarks reads comments and attachments. Those of a task need not name its instance.
func (l *loader) remarks(ids, tasks []string) {
	for column, owners := range map[string][]string{"TASK_ID_": tasks, "PROC_INST_ID_": ids} {
		owner := func(task, instance string) string {
			if ofTask := l.owners[task] != nil; ofTask != (column == "TASK_ID_") {
				return ""
			} else if ofTask {
				return task
			}
			return instance
		}
		share(l, column, owners, func(c comment) (string, string) { return c.ID, owner(c.Task, c.Instance) },
			func(in *instance, c comment) {
				if c.Type == "comment" { // the others are a log of changes
					in.comments = append(in.comments, c)
				}
			})
		share(l, column, owners, func(a attachment) (string, string) { return a.ID, owner(a.Task, a.Instance) },
			func(in *instance, a attachment) { in.attachments = append(in.attachments, a) })
	}
}
