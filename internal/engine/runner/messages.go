package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/tracing"
	"github.com/potok/potok/internal/value"
)

// MaxTTL is the longest that a message waits for a receiver. A longer TTL counts as this.
const MaxTTL = 100 * 365 * 24 * time.Hour

// Message is a message as Camunda 8 and Potok's own API send it.
//
// It reaches, in each process that waits for it, the oldest subscription whose
// correlation key is Key; the business key stands in where the model gives
// none. It starts each other process that has a start event for it, unless an
// instance that it started with that Key is still running.
type Message struct {
	Tenant, Name, Key string
	// Instance, unless 0, is the only receiver, with the instances that it has
	// called. Key may then be empty, and TTL must be.
	Instance int64
	core.Data
	// BusinessKey is for the instances that the message starts.
	BusinessKey string
	// TTL is how long it also waits for receivers that come later.
	TTL time.Duration
	// ID refuses, with [fault.ErrExists], a message while one with the same name, key and id waits.
	ID string
	// IdempotencyKey makes a repeat within a day do nothing.
	IdempotencyKey string
	// Required refuses, with [fault.ErrNoReceiver], a message that nothing receives at once.
	Required bool
}

// Sent is the outcome of a message or a signal.
type Sent struct {
	Key int64
	// Repeated says that an earlier request had the idempotency key.
	Repeated bool
	// Deliveries are those that were made at once.
	Deliveries []Delivery
}

// Delivery says where a message or a signal went.
type Delivery struct {
	store.Delivery
	// Started is the new instance, if it went to a start event.
	Started *core.Instance
	// Variables are the instance's afterwards, if they were asked for.
	Variables value.Vars
}

// messenger is a work that takes messages to their receivers.
type messenger struct{ *work }

// messageRecord is what is stored of a message that waits.
type messageRecord struct {
	Variables   value.Vars      `cbor:"1,keyasint,omitempty"`
	Local       value.Vars      `cbor:"2,keyasint,omitempty"`
	Documents   []core.Document `cbor:"3,keyasint,omitempty"`
	BusinessKey string          `cbor:"4,keyasint,omitempty"`
	Trace       string          `cbor:"5,keyasint,omitempty"`
}

func (m *Message) check() error {
	switch {
	case m.Name == "":
		return invalid("a message needs a name")
	case m.TTL < 0:
		return invalid("a message's time to live must not be negative")
	case m.TTL > 0 && m.Instance != 0:
		return invalid(
			"a message to one instance cannot wait for it; address it by correlation key or business key instead")
	}
	return cmp.Or(checkVariables(m.Variables), checkVariables(m.Local),
		checkNames("message name", m.Name, "correlation key", m.Key,
			"business key", m.BusinessKey, "message id", m.ID, "idempotency key", m.IdempotencyKey))
}

// Publish delivers a message to all its receivers in one commit.
func (r *Runner) Publish(ctx context.Context, actor access.Actor, m Message) (out Sent, err error) {
	if m.Instance != 0 {
		in, err := r.Instance(ctx, access.System, m.Instance)
		if err == nil && !actor.Member(in.Tenant) {
			err = notFound("no process instance has the key %d", m.Instance)
		}
		if err != nil {
			return out, err
		}
		m.Tenant, m.Required = in.Tenant, true
	}
	if err := cmp.Or(actor.Allow(m.Tenant, access.Publish), m.check(), r.admit()); err != nil {
		return out, err
	}
	key, err := r.store.NewKey(ctx)
	if err != nil {
		return out, r.store.Classify(err)
	}
	m.TTL = min(m.TTL, MaxTTL)
	err = r.do(ctx, actor, func(w *work) (err error) {
		out, err = messenger{w}.send(&m, key)
		return err
	})
	return out, err
}

func (w messenger) send(m *Message, key int64) (Sent, error) {
	first, err := w.claimMessage(m, key)
	if err != nil || first != key {
		return Sent{Key: first, Repeated: true}, err
	}
	deliveries, err := w.publish(m, key)
	switch {
	case err != nil:
	case m.Required && len(deliveries) == 0:
		err = errNoReceiver(*m)
	case m.TTL > 0:
		w.buffer(m, key, deliveries)
	}
	return Sent{Key: key, Deliveries: deliveries}, err
}

func errNoReceiver(m Message) error {
	switch {
	case m.Instance != 0:
		return fault.New(fault.ErrNoReceiver, "instance %d does not wait for the message %q", m.Instance, m.Name)
	case m.Key == "":
		return fault.New(fault.ErrNoReceiver,
			"nothing waits for the message %q without a key, and it starts no process", m.Name)
	}
	return fault.New(fault.ErrNoReceiver, "nothing waits for the message %q with the key %q, and it starts no process",
		m.Name, m.Key)
}

// claimMessage returns the key of the first message with m's idempotency key.
func (w messenger) claimMessage(m *Message, key int64) (int64, error) {
	now := core.At(w.now)
	if m.IdempotencyKey != "" {
		claim, err := w.store.Claim(w.ctx, "sent", m.Tenant, m.Name, m.IdempotencyKey)
		if err != nil || claim.Expires > now {
			return claim.Holder, err
		}
		w.change.Claim(claim, key, core.At(w.now.Add(max(keyLife, m.TTL))))
	}
	if m.ID == "" {
		return key, nil
	}
	claim, err := w.store.Claim(w.ctx, "message", m.Tenant, m.Name, m.Key, m.ID)
	if claim.Expires > now {
		return 0, fault.New(fault.ErrExists, "a message %q with the key %q and the id %q has already been published",
			m.Name, m.Key, m.ID)
	}
	if m.TTL > 0 {
		w.change.Claim(claim, key, core.At(w.now.Add(m.TTL)))
	}
	return key, err
}

// maxReceivers is the number of receivers that one commit serves.
const maxReceivers = 10_000

func (w messenger) publish(m *Message, key int64) (made []Delivery, err error) {
	match := store.Match{
		Kind: graph.Message, Name: m.Name, Tenants: []string{m.Tenant}, Address: m.Key, Exact: true, OneAProcess: true,
		Limit: maxReceivers,
	}
	if m.Instance != 0 {
		match.Root, match.Exact, match.Limit = m.Instance, m.Key != "", 1
	}
	subs, err := w.store.Subscriptions(w.ctx, match)
	if err != nil {
		return nil, err
	}
	if made, err = w.deliverAll(subs, core.Deliver{MessageKey: key, Data: m.Data}, false); err != nil ||
		m.Instance != 0 {
		return made, err
	}
	triggers, err := w.view().Triggers(w.ctx, graph.Message, m.Name)
	for _, t := range triggers {
		if t.Tenant != m.Tenant || slices.ContainsFunc(made, func(d Delivery) bool { return d.Process == t.Process }) {
			continue
		}
		d, err := w.startByMessage(t, core.Start{
			Message: m.Name, MessageKey: key, CorrelationKey: m.Key, BusinessKey: m.BusinessKey, Data: m.Data,
		}, false)
		if err != nil {
			return nil, err
		}
		if d != nil {
			made = append(made, *d)
		}
	}
	return made, err
}

// deliverAll hands a message to subscriptions that were read from the store.
func (w messenger) deliverAll(
	subs []core.Subscription, cmd core.Deliver, withVariables bool,
) (made []Delivery, err error) {
	slices.SortStableFunc(subs, func(a, b core.Subscription) int { return cmp.Compare(a.Root, b.Root) })
	for _, sub := range subs {
		s, err := w.openRoot(sub.Root, nil)
		var res *core.Result
		cmd.Subscription = sub.Key
		if s != nil {
			res, err = w.step(s, cmd)
		}
		if s == nil && err == nil || errors.Is(err, fault.ErrNotFound) || errors.Is(err, fault.ErrSuspended) &&
			w.isSuspended(s, sub) {
			if w.java.ran || w.held[len(w.held)-1].steps > 0 {
				continue // an earlier delivery has ended this wait
			}
			return nil, store.ErrConflict
		}
		if err != nil {
			return nil, err
		}
		d := Delivery{Delivery: store.Delivery{
			Message: cmd.MessageKey, Process: sub.Process, Subscription: sub.Key, Root: sub.Root,
			Instance: sub.Instance, Token: sub.Token,
			Definition: sub.Definition, Tenant: sub.Tenant, Element: sub.Element, Name: sub.Name,
			CorrelationKey: sub.CorrelationKey, Time: res.Time,
		}}
		if err := w.record(&d, s, res, withVariables); err != nil {
			return nil, err
		}
		made = append(made, d)
	}
	return made, nil
}

func (w messenger) isSuspended(s *slot, sub core.Subscription) bool {
	in, err := s.tree.Instance(sub.Instance)
	return err == nil && in.Suspended
}

func (w messenger) record(d *Delivery, s *slot, res *core.Result, withVariables bool) (err error) {
	if d.Message != 0 {
		w.change.Deliver(d.Delivery)
	}
	if withVariables {
		d.Variables, err = variablesAfter(s, res, d.Instance)
	}
	return err
}

// startByMessage starts the process of a trigger. It returns nil if that is
// suspended, or is running with the correlation key.
func (w messenger) startByMessage(t store.Trigger, cmd core.Start, withVariables bool) (_ *Delivery, err error) {
	if cmd.Definition, err = w.triggered(t); cmd.Definition == nil {
		return nil, err
	}
	var claim store.Claim
	if cmd.CorrelationKey != "" {
		if claim, err = w.store.Claim(w.ctx, "correlation key", t.Tenant, t.Process, cmd.CorrelationKey); err != nil {
			return nil, err
		}
		if running, err := w.store.RunningWithCorrelationKey(w.ctx, t.Tenant, t.Process,
			cmd.CorrelationKey); running != 0 || err != nil {
			return nil, err
		}
	}
	cmd.Event = t.Element
	s, res, err := w.begin(cmd, 0)
	if err != nil {
		return nil, err
	}
	if cmd.CorrelationKey != "" {
		w.change.Claim(claim, res.Root, core.At(w.now.Add(keyLife)))
	}
	d := &Delivery{Started: instanceIn(res, res.Root), Delivery: store.Delivery{
		Message: cmd.MessageKey, Process: t.Process, Subscription: t.Key, Root: res.Root, Instance: res.Root,
		Definition: t.Definition,
		Tenant:     t.Tenant, Element: t.Element, Name: t.Name, CorrelationKey: cmd.CorrelationKey, Time: res.Time,
	}}
	return d, w.record(d, s, res, withVariables)
}

// buffer stores a message for the processes that have not had it.
func (w messenger) buffer(m *Message, key int64, made []Delivery) {
	var taken []string
	for _, d := range made {
		taken = append(taken, d.Process)
	}
	// An instance that held a start back may be ending at this moment.
	triggers, _ := w.view().Triggers(w.ctx, graph.Message, m.Name) // publish has asked already
	heldBack := slices.ContainsFunc(triggers, func(t store.Trigger) bool {
		return t.Tenant == m.Tenant && !slices.Contains(taken, t.Process)
	})
	w.change.Buffer(store.Message{
		Key: key, Tenant: m.Tenant, Name: m.Name, CorrelationKey: m.Key, ID: m.ID, Published: core.At(w.now),
		Expires: core.At(w.now.Add(m.TTL)),
		Record:  store.Encode(messageRecord{m.Variables, m.Local, m.Documents, m.BusinessKey, tracing.Parent(w.ctx)}),
	}, taken, w.matchWorkItem(fmt.Sprint("match ", key), m.Tenant, m.Name, m.Key), heldBack)
}
