package store

import "github.com/potok/potok/internal/core"

// Latest knows, for a change with several steps, the last that writes each
// instance, job, page and head. An empty Latest suits a single step.
type Latest map[int64]*core.Result

// Pages and heads share their keys with records, so they get ranges of their own.
func pageOf(key int64) int64  { return -key }
func headOf(root int64) int64 { return root | 1<<62 }

// Note takes in the next step.
func (l *Latest) Note(r *core.Result) {
	if *l == nil {
		*l = Latest{}
	}
	(*l)[headOf(r.Root)] = r
	for i := range r.Instances {
		(*l)[r.Instances[i].Record.Key] = r
	}
	for i := range r.Jobs {
		(*l)[r.Jobs[i].Record.Key] = r
	}
	for _, p := range r.Pages {
		(*l)[pageOf(p.Key)] = r
	}
}

// Supersedes reports whether a step after r writes the record with that key.
func (l Latest) Supersedes(r *core.Result, key int64) bool { return len(l) > 0 && l[key] != r }
