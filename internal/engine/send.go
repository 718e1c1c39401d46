package engine

import (
	"context"
	"errors"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// A recordKind is what a verb's key must name. Jobs, tasks and timers take their
// keys from one counter, and some of the core's commands accept any of them.
type recordKind struct {
	name string
	has  func(tree *core.Tree, key int64) bool
	// queued says that a host's transaction, just committed, may be about to create it.
	queued bool
}

func kindOf[T any](name string, view func(*core.Tree, int64) (T, error), queued bool) recordKind {
	return recordKind{name, func(tree *core.Tree, key int64) bool { _, err := view(tree, key); return err == nil },
		queued}
}

var (
	anyRecord       = recordKind{queued: true} // the core says what is wrong with the key
	runningInstance = kindOf("running process instance", (*core.Tree).Instance, true)
	openJob         = kindOf("open job", (*core.Tree).Job, false)
	openTask        = kindOf("open user task", (*core.Tree).Task, false)
	waitingTimer    = kindOf("waiting timer", (*core.Tree).Timer, false)
	openIncident    = kindOf("open incident", (*core.Tree).Incident, false)
	taskOrInstance  = recordKind{
		name: "open user task or running instance",
		has: func(tree *core.Tree, key int64) bool {
			return openTask.has(tree, key) || runningInstance.has(tree, key)
		},
	}
)

// with calls fn with the tree that holds a record, and commits the steps that fn
// takes, all or none. It calls fn again if what that saw was out of date.
func (e *Engine) with(
	ctx context.Context, by access.Actor, kind recordKind, key int64, fn func(*runner.Tx) error,
) error {
	found := false
	checked := func(tx *runner.Tx) error {
		found = kind.has == nil || kind.has(tx.Tree, key)
		if !found {
			return fault.ErrNotFound
		}
		return fn(tx)
	}
	err := e.runner.Do(ctx, by, key, checked)
	if !found && kind.queued && errors.Is(err, fault.ErrNotFound) {
		e.CatchUp(ctx)
		err = e.runner.Do(ctx, by, key, checked)
	}
	if !found && kind.has != nil && errors.Is(err, fault.ErrNotFound) {
		return fault.New(fault.ErrNotFound, "no %s has the key %d", kind.name, key)
	}
	return err
}

// step applies one command to a record.
func (e *Engine) step(
	ctx context.Context, by access.Actor, kind recordKind, key int64, cmd core.Command,
) (res *core.Result, err error) {
	err = e.with(ctx, by, kind, key, func(tx *runner.Tx) (err error) {
		res, err = tx.Step(cmd)
		return err
	})
	return res, err
}

// send is step for a verb that has no result.
func (e *Engine) send(ctx context.Context, by access.Actor, kind recordKind, key int64, cmd core.Command) error {
	_, err := e.step(ctx, by, kind, key, cmd)
	return err
}

// Read calls fn with a consistent view of the running tree that holds key. The
// actor must be allowed to read instances or work jobs, or key must be a user task
// that is theirs to work. fn may be called again, and on another goroutine. It must
// change nothing, and call nothing of the engine but Graph.
func (e *Engine) Read(ctx context.Context, by access.Actor, key int64, fn func(*core.Tree) error) error {
	return e.with(ctx, by, anyRecord, key, func(tx *runner.Tx) error { return fn(tx.Tree) })
}

// ByName turns a list of variables into a map.
func ByName(list []core.Variable) value.Vars {
	vars := make(value.Vars, len(list))
	for _, v := range list {
		vars[v.Name] = v.Value
	}
	return vars
}
