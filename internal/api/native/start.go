package native

import (
	"context"
	"net/http"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/api"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/value"
)

// Idempotent is the header that makes a request safe to repeat.
type Idempotent struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"255" doc:"Of the requests with one key, only the first does anything."`
}

// NewInstance names a process by its id, or a definition by its key.
type NewInstance struct {
	Process     string     `json:"process,omitempty" doc:"The process's id in its model."`
	Version     int        `json:"version,omitempty" minimum:"1" doc:"By default, the latest."`
	Tenant      string     `json:"tenant,omitempty"`
	Definition  int64      `json:"definition,omitempty" minimum:"1" doc:"Instead of process, version and tenant."`
	BusinessKey string     `json:"businessKey,omitempty"`
	Tags        []string   `json:"tags,omitempty" maxItems:"10"`
	Variables   value.Vars `json:"variables,omitempty"`
	Documents   []Document `json:"documents,omitempty"`
	StartAt     []string   `json:"startAt,omitempty" maxItems:"100" doc:"Elements to begin at, instead of the start event."`
	WaitSeconds float64    `json:"waitSeconds,omitempty" minimum:"0" maximum:"1800" doc:"Wait up to this long for the end. The reply's state says whether it came."`
}

// StartedInstance is an instance that has just been started.
type StartedInstance struct {
	Instance
	Repeated  bool       `json:"repeated,omitempty" doc:"An earlier request with the Idempotency-Key started it."`
	Variables value.Vars `json:"variables,omitempty" doc:"The result, if waitSeconds was given and it has ended."`
}

// NewMessage is a message to publish.
type NewMessage struct {
	Name           string  `json:"name" minLength:"1"`
	Tenant         string  `json:"tenant,omitempty"`
	CorrelationKey string  `json:"correlationKey,omitempty" doc:"Where the model gives no correlation key, the instance's business key stands in."`
	Instance       int64   `json:"instance,omitempty" doc:"Only to this instance, which must be waiting."`
	BusinessKey    string  `json:"businessKey,omitempty" doc:"For the instances that the message starts."`
	TTLSeconds     float64 `json:"ttlSeconds,omitempty" minimum:"0" maximum:"315360000" doc:"Keep it this long for instances that are not waiting yet."`
	Required       bool    `json:"required,omitempty" doc:"Answer 409 if nothing receives it at once."`
	Input
}

// PublishedMessage says where a message went.
type PublishedMessage struct {
	Key        int64      `json:"key"`
	Repeated   bool       `json:"repeated,omitempty" doc:"An earlier request had the Idempotency-Key. Its deliveries are not listed."`
	Deliveries []Delivery `json:"deliveries"`
}

// Delivery is an event that a message triggered.
type Delivery struct {
	Instance int64  `json:"instance"`
	Process  string `json:"process"`
	Element  string `json:"element"`
	Started  bool   `json:"started" doc:"Whether it started the instance."`
}

// NewSignal is a signal to broadcast.
type NewSignal struct {
	Name      string     `json:"name" minLength:"1"`
	Tenant    string     `json:"tenant,omitempty"`
	Variables value.Vars `json:"variables,omitempty"`
}

// BroadcastSignal is a signal that has reached, or is sure to reach, all that waited for it.
type BroadcastSignal struct {
	Key int64 `json:"key"`
}

// NewEvaluation names a decision by its id, or a definition by its key.
type NewEvaluation struct {
	Decision   string     `json:"decision,omitempty" doc:"The decision's id in its model."`
	Version    int        `json:"version,omitempty" minimum:"1" doc:"By default, the latest."`
	Tenant     string     `json:"tenant,omitempty"`
	Definition int64      `json:"definition,omitempty" minimum:"1" doc:"Instead of decision, version and tenant."`
	Variables  value.Vars `json:"variables,omitempty"`
}

type idempotent[T any] struct {
	Idempotent
	Body T
}

func (a *API) startCommands() {
	reply(a,
		op{id: "startInstance", route: "POST /instances", summary: "Start an instance", status: http.StatusCreated},
		a.start)
}

func (a *API) messageCommands() {
	reply(a, op{id: "publishMessage", route: "POST /messages", summary: "Publish a message"}, a.publish)
	reply(a, op{id: "broadcastSignal", route: "POST /signals", summary: "Broadcast a signal"},
		func(ctx context.Context, actor access.Actor, in *body[NewSignal]) (BroadcastSignal, error) {
			key, err := a.Engine.Broadcast(ctx, actor,
				engine.Signal{Name: in.Body.Name, Tenants: []string{in.Body.Tenant}, Variables: in.Body.Variables})
			return BroadcastSignal{key}, err
		})
}

func (a *API) decisionCommands() {
	reply(a, op{id: "evaluateDecision", route: "POST /evaluations", summary: "Evaluate a decision"}, a.evaluate)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// checkRef requires either a key or an id, whose member has the given name.
func checkRef(ref engine.Ref, name string) error {
	switch {
	case ref.Key == 0 && ref.ID == "":
		return invalid("give %s, an id from the model, or definition, a key", name)
	case ref.Key != 0 && ref != engine.Ref{Key: ref.Key}:
		return invalid("give definition, or %s with its version and tenant, not both", name)
	}
	return nil
}

func (a *API) start(
	ctx context.Context, actor access.Actor, in *idempotent[NewInstance],
) (out StartedInstance, err error) {
	n := in.Body
	ref := engine.Ref{Key: n.Definition, ID: n.Process, Version: n.Version, Tenant: n.Tenant}
	if err := checkRef(ref, "process"); err != nil {
		return out, err
	}
	// If too many wait already, nothing must have started.
	waiting, stop, err := waitFor(ctx, n.WaitSeconds)
	if err != nil {
		return out, err
	}
	defer stop()
	started, err := a.Engine.Start(ctx, actor,
		engine.Start{Ref: ref, BusinessKey: n.BusinessKey, Tags: n.Tags, IdempotencyKey: in.IdempotencyKey,
			Data: Input{Variables: n.Variables, Documents: n.Documents}.data(), Submit: true,
			At: each(n.StartAt, func(element string) core.Move {
				return core.Move{Kind: core.StartBefore, Element: element}
			})})
	out = StartedInstance{Instance: instanceOf(started.Instance), Repeated: started.Repeated}
	if err != nil || n.WaitSeconds == 0 {
		return out, err
	}
	waiting, cancel := context.WithTimeout(waiting, seconds(n.WaitSeconds))
	defer cancel()
	// The start has happened, so whatever ends the wait, the caller must get its key.
	if ended, err := a.Engine.Await(waiting, actor, started.Key); err == nil {
		out.Instance, out.Variables = instanceOf(ended.Instance), ended.Variables
	} else if now, err := a.Engine.Instance(ctx, actor, started.Key); err == nil && now.Ended == 0 {
		out.Instance = instanceOf(now)
	}
	return out, nil
}

// waitFor is [api.Wait] for a request that may not want to wait.
func waitFor(ctx context.Context, waitSeconds float64) (context.Context, func(), error) {
	if waitSeconds == 0 {
		return ctx, func() {}, nil
	}
	return api.Wait(ctx)
}

func (a *API) publish(ctx context.Context, actor access.Actor, in *idempotent[NewMessage]) (PublishedMessage, error) {
	m := in.Body
	sent, err := a.Engine.Publish(ctx, actor,
		engine.Message{Tenant: m.Tenant, Name: m.Name, Key: m.CorrelationKey, Instance: m.Instance,
			Data: m.data(), BusinessKey: m.BusinessKey, TTL: seconds(m.TTLSeconds), IdempotencyKey: in.IdempotencyKey,
			Required: m.Required})
	return PublishedMessage{sent.Key, sent.Repeated, each(sent.Deliveries, func(d engine.Delivery) Delivery {
		return Delivery{d.Instance, d.Process, d.Element, d.Started != nil}
	})}, err
}

func (a *API) evaluate(ctx context.Context, actor access.Actor, in *body[NewEvaluation]) (Evaluation, error) {
	n := in.Body
	ref := engine.Ref{Key: n.Definition, ID: n.Decision, Version: n.Version, Tenant: n.Tenant}
	if err := checkRef(ref, "decision"); err != nil {
		return Evaluation{}, err
	}
	e, err := a.Engine.Evaluate(ctx, actor, ref, n.Variables)
	if err == nil && e.Failure != "" {
		err = fault.New(fault.ErrStepFailed, "%s", e.Failure)
	}
	return evaluationOf(e.Evaluation), err
}
