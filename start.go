package potok

import (
	"context"
	"fmt"
	"time"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
)

// StartOptions are the settings of [Engine.Start]. All are optional.
type StartOptions struct {
	// BusinessKey is the caller's own name for the instance, such as an order
	// number. Filters and messages find the instance by it.
	BusinessKey string
	// Unique refuses, with [ErrState], a business key that a running instance of the process has.
	Unique bool
	// IdempotencyKey makes a repeated start return the key of the first instance.
	// It lasts while that instance is stored, and at least a day.
	IdempotencyKey string
	// Version is the one to start. By default it is the latest.
	Version int
	// Documents are the first of the instance; see [Document].
	Documents []any
}

func (e *Engine) startRequest(process string, vars any, o StartOptions) (engine.Start, error) {
	data, err := encodeData(vars, o.Documents)
	return engine.Start{
		Ref:         engine.Ref{Tenant: e.tenant, ID: process, Version: o.Version},
		BusinessKey: o.BusinessKey, Unique: o.Unique, IdempotencyKey: o.IdempotencyKey, Data: data,
	}, err
}

// Start starts an instance of the process with that id, runs it until every
// token waits or ends, and returns its key. It does not wait for handlers: see
// [Engine.Wait].
func (e *Engine) Start(ctx context.Context, process string, vars any, opts ...StartOptions) (int64, error) {
	request, err := e.startRequest(process, vars, one(opts))
	if err != nil {
		return 0, err
	}
	if request.Unique {
		e.core.CatchUp(ctx)
	}
	started, err := e.core.Start(ctx, e.actor, request)
	if err != nil {
		return 0, e.explain(err)
	}
	return started.Key, nil
}

// Wait waits until an instance has ended, on any node, and returns its variables.
// If it was cancelled or has failed, the error is [ErrCancelled] or [ErrFailed], with
// the reason. An incident does not end the wait, so give ctx a deadline: the error
// then says where the instance stands.
func (e *Engine) Wait(ctx context.Context, instance int64) (Vars, error) {
	ended, err := e.core.Await(ctx, e.actor, instance)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, e.explainWait(ctx, instance)
	case err != nil:
		return nil, e.explain(err)
	case stateOf(ended.Instance) == Failed:
		return nil, fmt.Errorf("%w: %s", ErrFailed, ended.Reason)
	case ended.State != core.Completed && ended.Reason != "":
		return nil, fmt.Errorf("%w: %s", ErrCancelled, ended.Reason)
	case ended.State != core.Completed:
		return nil, ErrCancelled
	}
	return decodeVars(ended.Variables)
}

func (e *Engine) explainWait(ended context.Context, instance int64) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ended), time.Second)
	defer cancel()
	in, err := e.Instance(ctx, instance)
	if err != nil {
		return ended.Err()
	}
	return fmt.Errorf("instance %d is %s: %w", instance, in.standing(), ended.Err())
}

// Message is a named event for an instance that waits for it, or for a process that starts with it.
type Message struct {
	Name string
	// Key picks the receiver: it is the correlation key if the model gives one,
	// and else the business key. While an instance that a message started runs,
	// the same key starts no other.
	Key string
	// Instance picks the receiver by its own key instead.
	Instance int64
	// Vars are nil, a [Vars], or a struct or map that encodes as a JSON object.
	Vars any
	// Documents are appended to the receiver; see [Document].
	Documents []any
	// BusinessKey is for an instance that the message starts.
	BusinessKey string
	// TTL keeps the message for a receiver that does not wait for it yet. It needs
	// Key in place of Instance. A Camunda 7 model takes no such message.
	TTL time.Duration
	// IdempotencyKey makes a repeat within a day do nothing, and return no keys.
	IdempotencyKey string
}

// Send delivers a message, to at most one instance of each process, and returns
// the keys of those that it has reached or started. If there are none and the
// message has no TTL, the error is [ErrNotFound].
func (e *Engine) Send(ctx context.Context, m Message) ([]int64, error) {
	message, err := e.message(m)
	if err != nil {
		return nil, err
	}
	e.core.CatchUp(ctx)
	sent, err := e.core.Publish(ctx, e.actor, message)
	if err != nil {
		return nil, e.explain(err)
	}
	return each(sent.Deliveries, func(d engine.Delivery) int64 { return d.Instance }), nil
}

func (e *Engine) message(m Message) (engine.Message, error) {
	data, err := encodeData(m.Vars, m.Documents)
	return engine.Message{
		Tenant: e.tenant, Name: m.Name, Key: m.Key, Instance: m.Instance, Data: data,
		BusinessKey: m.BusinessKey, TTL: m.TTL, IdempotencyKey: m.IdempotencyKey, Required: m.TTL == 0,
	}, err
}

// Signal broadcasts to every instance that waits for the signal, and starts every
// process that begins with it. If many wait, they get it shortly after the call returns.
func (e *Engine) Signal(ctx context.Context, name string, vars any) error {
	encoded, err := encodeVars(vars)
	if err != nil {
		return err
	}
	e.core.CatchUp(ctx)
	_, err = e.core.Broadcast(ctx, e.actor, engine.Signal{Name: name, Tenants: []string{e.tenant}, Variables: encoded})
	return e.explain(err)
}

// Decide evaluates the latest version of a DMN decision, and decodes its result
// into what result points to, as [json.Unmarshal] would. History keeps the inputs
// and the rules that matched.
func (e *Engine) Decide(ctx context.Context, decision string, vars, result any) error {
	encoded, err := encodeVars(vars)
	if err != nil {
		return err
	}
	evaluated, err := e.core.Evaluate(ctx, e.actor, engine.Ref{Tenant: e.tenant, ID: decision}, encoded)
	if err != nil {
		return e.explain(err)
	}
	if evaluated.Failure != "" {
		return invalid("%s", evaluated.Failure)
	}
	if err := decode(evaluated.Outcome.Value.Bytes(), result); err != nil {
		return fmt.Errorf("the result of decision %q: %w", decision, err)
	}
	return nil
}
