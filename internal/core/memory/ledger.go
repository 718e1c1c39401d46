package memory

import (
	"maps"
	"slices"

	"github.com/potok/potok/internal/core"
)

// Ledger follows the records that steps report, as a database's tables do.
type Ledger struct {
	// The records that are open, by key. Instances also keeps the ended ones.
	Instances     map[int64]core.Instance
	Variables     map[int64]core.Variable
	Jobs          map[int64]core.Job
	Tasks         map[int64]core.Task
	Timers        map[int64]core.Timer
	Subscriptions map[int64]core.Subscription
	Incidents     map[int64]core.Incident
}

// NewLedger returns an empty ledger.
func NewLedger() Ledger {
	return Ledger{
		Instances: map[int64]core.Instance{}, Variables: map[int64]core.Variable{}, Jobs: map[int64]core.Job{},
		Tasks: map[int64]core.Task{}, Timers: map[int64]core.Timer{}, Subscriptions: map[int64]core.Subscription{},
		Incidents: map[int64]core.Incident{},
	}
}

func (l Ledger) clone() Ledger {
	return Ledger{
		maps.Clone(l.Instances), maps.Clone(l.Variables), maps.Clone(l.Jobs), maps.Clone(l.Tasks),
		maps.Clone(l.Timers), maps.Clone(l.Subscriptions), maps.Clone(l.Incidents),
	}
}

// Open returns the number of jobs, tasks, timers, subscriptions and incidents.
func (l Ledger) Open() int {
	return len(l.Jobs) + len(l.Tasks) + len(l.Timers) + len(l.Subscriptions) + len(l.Incidents)
}

// Apply takes in the changes of one step.
func (l Ledger) Apply(res *core.Result) {
	for _, c := range res.Instances {
		l.Instances[c.Record.Key] = c.Record
	}
	apply(l.Variables, res.Variables, func(r core.Variable) (int64, bool) { return r.Key, true })
	apply(l.Jobs, res.Jobs, func(r core.Job) (int64, bool) { return r.Key, true })
	apply(l.Tasks, res.Tasks, func(r core.Task) (int64, bool) { return r.Key, r.Ended == 0 })
	apply(l.Timers, res.Timers, func(r core.Timer) (int64, bool) { return r.Key, true })
	apply(l.Subscriptions, res.Subscriptions, func(r core.Subscription) (int64, bool) { return r.Key, true })
	apply(l.Incidents, res.Incidents, func(r core.Incident) (int64, bool) { return r.Key, r.Ended == 0 })
}

func apply[T any](table map[int64]T, changes []core.Change[T], about func(T) (key int64, open bool)) {
	for _, c := range changes {
		if key, open := about(c.Record); open && c.Op != core.Removed {
			table[key] = c.Record
		} else {
			delete(table, key)
		}
	}
}

// Sorted returns the records of a table in the order of their keys.
func Sorted[T any](table map[int64]T) []T {
	records := make([]T, 0, len(table))
	for _, key := range slices.Sorted(maps.Keys(table)) {
		records = append(records, table[key])
	}
	return records
}
