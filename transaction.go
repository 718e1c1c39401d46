package potok

import (
	"context"
	"database/sql"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine"
)

// Tx is an engine within one of the program's own transactions. Its calls take
// effect if and only if that commits: within moments or, after a crash, once an
// engine opens. A call that cannot work is refused at once, and leaves the
// transaction usable.
//
// On SQLite an open transaction holds the only write lock, so until it ends call
// the engine only through its Tx. A plain call that writes would wait for that lock,
// and give [ErrUnavailable] after ten seconds.
type Tx struct {
	engine *Engine
	join   func(func(db.Tx) error) error
}

// In returns the engine within tx, which must be on the engine's database. For a
// pgx.Tx, use postgres.In.
func (e *Engine) In(ctx context.Context, tx *sql.Tx) Tx {
	return Tx{e, func(fn func(db.Tx) error) error { return e.core.DB.Join(ctx, tx, fn) }}
}

// StartTx is [Engine.In] and [Tx.Start] in one call.
func (e *Engine) StartTx(
	ctx context.Context, tx *sql.Tx, process string, vars any, opts ...StartOptions,
) (int64, error) {
	return e.In(ctx, tx).Start(ctx, process, vars, opts...)
}

// Start starts an instance, and returns the key that it will have. The options
// Unique and IdempotencyKey are refused, as the transaction decides instead.
func (t Tx) Start(ctx context.Context, process string, vars any, opts ...StartOptions) (key int64, err error) {
	e := t.engine
	request, err := e.startRequest(process, vars, one(opts))
	if err != nil {
		return 0, err
	}
	err = t.join(func(tx db.Tx) (err error) {
		key, err = e.core.StartIn(ctx, e.actor, tx, request)
		return err
	})
	if err != nil {
		return 0, e.explain(err)
	}
	return key, nil
}

// Send sends a message. If nothing waits for it yet, it waits for a receiver: for
// its TTL, or else for a day.
func (t Tx) Send(ctx context.Context, m Message) error {
	e := t.engine
	message, err := e.message(m)
	if err != nil {
		return err
	}
	return e.explain(t.join(func(tx db.Tx) error { return e.core.PublishIn(ctx, e.actor, tx, message) }))
}

// CompleteTask finishes a user task, as [Engine.CompleteTask] does. If it races with
// another completion, in a transaction or not, only one of them succeeds. Once it has
// returned, a cancellation or a timeout comes after it, unless the transaction rolls back.
func (t Tx) CompleteTask(ctx context.Context, task int64, result any) error {
	return t.complete(ctx, engine.Completion{Key: task}, result)
}

// CompleteJob finishes a job together with its handler's own writes, so that they
// happen once however often the job comes. The handler then commits and returns;
// the result that it returns is ignored. If it does not commit, the attempt has failed.
func (t Tx) CompleteJob(ctx context.Context, job int64, result any) error {
	err := t.complete(ctx, engine.Completion{Key: job, IsJob: true}, result)
	if err == nil {
		t.engine.pool.CompletedInTx(job)
	}
	return err
}

func (t Tx) complete(ctx context.Context, c engine.Completion, result any) (err error) {
	e := t.engine
	if c.Data, c.Next, err = encodeResult(result); err != nil {
		return err
	}
	return e.explain(t.join(func(tx db.Tx) error { return e.core.CompleteIn(ctx, e.actor, tx, c) }))
}
