package potok

import (
	"cmp"
	"context"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/ops"
	"github.com/potok/potok/internal/engine/query"
)

// Cancel ends a running instance, with all that it has called.
func (e *Engine) Cancel(ctx context.Context, instance int64, reason string) error {
	return e.explain(e.core.Cancel(ctx, e.actor, core.Cancel{Instance: instance, Reason: reason}))
}

// Suspend stops the jobs, timers, tasks and messages of an instance, and of all
// that it has called, until [Engine.Resume].
func (e *Engine) Suspend(ctx context.Context, instance int64) error {
	return e.explain(e.core.Suspend(ctx, e.actor, core.Suspend{Instance: instance, Called: true}))
}

// Resume undoes [Engine.Suspend]. Timers that fell due meanwhile fire.
func (e *Engine) Resume(ctx context.Context, instance int64) error {
	return e.explain(e.core.Suspend(ctx, e.actor, core.Suspend{Instance: instance, Resume: true, Called: true}))
}

// Retry closes an incident and repeats what failed. A job gets one more attempt.
func (e *Engine) Retry(ctx context.Context, incident int64) error {
	return e.explain(e.core.ResolveIncident(ctx, e.actor, core.Resolve{Incident: incident, Retries: 1}, nil))
}

// Move says where to take tokens from and where to put new ones, by the ids of elements.
type Move struct {
	// From loses all its tokens. Their jobs, tasks and timers are cancelled. The move
	// is refused with [ErrState] if one of these elements has no token.
	From []string
	// To gets a token each. Subprocesses around them are entered if need be.
	To []string
	// Reason goes into history.
	Reason string
}

func (m Move) moves() (moves []core.Move) {
	for _, id := range m.From {
		moves = append(moves, core.Move{Kind: core.Withdraw, Element: id})
	}
	for _, id := range m.To {
		moves = append(moves, core.Move{Kind: core.StartBefore, Element: id})
	}
	return moves
}

// Move moves the tokens of an instance, all in one step. A move with no To
// that takes the last token cancels the instance.
func (e *Engine) Move(ctx context.Context, instance int64, m Move) error {
	if len(m.From)+len(m.To) == 0 {
		return invalid("the move names no element")
	}
	return e.explain(e.core.MoveTokens(ctx, e.actor,
		core.Modify{Instance: instance, Moves: m.moves(), Annotation: m.Reason}))
}

// Migration says to which definition instances go.
type Migration struct {
	// Process and Version name the target. By default it is the latest version
	// of the same process.
	Process string
	Version int
	// Elements maps old ids to new ones. Other elements keep their ids.
	Elements map[string]string
}

func (m Migration) plan() core.Plan { return core.Plan{Elements: m.Elements, SameIDs: true} }

// Migrate moves a running instance to another version. It changes nothing if
// the mapping does not fit the versions ([ErrInvalid], with every reason), or
// leaves out an element that holds a token ([ErrState]).
func (e *Engine) Migrate(ctx context.Context, instance int64, m Migration) error {
	in, err := e.Instance(ctx, instance)
	if err != nil {
		return err
	}
	target, err := e.definition(ctx, in.Tenant, cmp.Or(m.Process, in.Process), m.Version)
	if err != nil {
		return err
	}
	return e.explain(e.core.Migrate(ctx, e.actor, core.Migrate{Instance: instance, Target: target, Plan: m.plan()}))
}

// DeleteHistory removes all that is stored of an ended instance, and of those
// that it called. [Options.Retention] does so by age.
func (e *Engine) DeleteHistory(ctx context.Context, instance int64) error {
	return e.explain(e.core.Ops.DeleteHistory(ctx, e.actor, instance))
}

// Operation is a change to many instances, and its progress. It runs in the
// background, covers the instances that matched when it began, and goes on after
// a restart. Each instance is changed whole or not at all.
type Operation struct {
	Key int64
	// Kind is "suspend", "resume", "cancel", "retry", "modify", "migrate", "delete-history",
	// "job-retries" or "timer-retries".
	Kind string
	// State is Active, Completed once every target has been tried, or Cancelled.
	State          State
	Started, Ended time.Time
	// Skipped targets had ended, or been resolved, by their turn.
	Total, Done, Skipped, Failed int
	// Failures says why, for the first 1,000 instances that failed.
	Failures map[int64]string
}

// CancelAll begins to [Engine.Cancel] the running instances that match.
func (e *Engine) CancelAll(ctx context.Context, f Filter, reason string) (Operation, error) {
	return e.submit(ctx, f, ops.Change{Kind: ops.Cancel, Reason: reason})
}

// SuspendAll begins to [Engine.Suspend] the running instances that match.
func (e *Engine) SuspendAll(ctx context.Context, f Filter) (Operation, error) {
	return e.submit(ctx, f, ops.Change{Kind: ops.Suspend, Called: true})
}

// ResumeAll begins to [Engine.Resume] the running instances that match.
func (e *Engine) ResumeAll(ctx context.Context, f Filter) (Operation, error) {
	return e.submit(ctx, f, ops.Change{Kind: ops.Resume, Called: true})
}

// RetryAll begins to [Engine.Retry] the open incidents of the instances that match.
func (e *Engine) RetryAll(ctx context.Context, f Filter) (Operation, error) {
	return e.submit(ctx, f, ops.Change{Kind: ops.Retry})
}

// MoveAll begins to [Engine.Move] the tokens of the running instances that match.
func (e *Engine) MoveAll(ctx context.Context, f Filter, m Move) (Operation, error) {
	return e.submit(ctx, f, ops.Change{Kind: ops.Modify, Moves: m.moves(), Reason: m.Reason})
}

// MigrateAll begins to [Engine.Migrate] the running instances that match. The
// filter needs a Process, and a Version if its instances are on several old ones.
// The mapping is checked first.
func (e *Engine) MigrateAll(ctx context.Context, f Filter, m Migration) (Operation, error) {
	if f.Process == "" {
		return Operation{}, invalid("to migrate, give the filter a Process")
	}
	target, err := e.definition(ctx, e.tenant, cmp.Or(m.Process, f.Process), m.Version)
	if err != nil {
		return Operation{}, err
	}
	change := ops.Change{Kind: ops.Migrate, Target: target.Key, Plan: m.plan()}
	if f.Version != 0 {
		source, err := e.definition(ctx, e.tenant, f.Process, f.Version)
		if err != nil {
			return Operation{}, err
		}
		change.Source = source.Key
	}
	return e.Tenant(e.tenant).submit(ctx, f, change)
}

// DeleteHistoryAll begins to [Engine.DeleteHistory] of the ended instances that match.
func (e *Engine) DeleteHistoryAll(ctx context.Context, f Filter) (Operation, error) {
	return e.submit(ctx, f, ops.Change{Kind: ops.DeleteHistory})
}

func (e *Engine) submit(ctx context.Context, f Filter, change ops.Change) (Operation, error) {
	e.core.CatchUp(ctx)
	op, err := e.core.Ops.Submit(ctx, e.actor,
		ops.Request{Change: change, Instances: query.And(f.conditions()...), All: f.All})
	return e.operationOf(ctx, op, err)
}

// Operation returns the progress of an operation.
func (e *Engine) Operation(ctx context.Context, key int64) (Operation, error) {
	op, err := e.core.Ops.Get(ctx, e.actor, key)
	return e.operationOf(ctx, op, err)
}

// WaitOperation returns an operation once it has ended.
func (e *Engine) WaitOperation(ctx context.Context, key int64) (Operation, error) {
	op, err := e.core.Ops.Wait(ctx, e.actor, key)
	return e.operationOf(ctx, op, err)
}

// StopOperation cancels an operation. What it has done stays done.
func (e *Engine) StopOperation(ctx context.Context, key int64) (Operation, error) {
	op, err := e.core.Ops.Stop(ctx, e.actor, key)
	return e.operationOf(ctx, op, err)
}

const maxFailures = 1000

func (e *Engine) operationOf(ctx context.Context, op ops.Operation, err error) (Operation, error) {
	if err != nil {
		return Operation{}, e.explain(err)
	}
	o := Operation{
		Key: op.Key, Kind: string(op.Kind), State: State(op.State), Started: op.Created.Time(), Ended: op.Ended.Time(),
		Total: int(op.Total), Done: int(op.Done), Skipped: int(op.Skipped), Failed: int(op.Failed),
	}
	if op.State == ops.Running {
		o.State = Active
	}
	if op.Failed == 0 {
		return o, nil
	}
	failures, err := e.core.Ops.Failures(context.WithoutCancel(ctx), e.actor, op.Key, 0, maxFailures)
	o.Failures = map[int64]string{}
	for _, f := range failures {
		o.Failures[f.Instance] = f.Message
	}
	return o, e.explain(err)
}

// Backup writes a consistent copy of a SQLite database to a new file, while the
// engine goes on. For PostgreSQL it returns an error: use pg_dump.
func (e *Engine) Backup(ctx context.Context, path string) error {
	return e.explain(e.core.DB.Backup(ctx, path))
}
