package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/store"
	"github.com/potok/potok/internal/value"
)

// MaxHops is the length of a chain of signals in which each causes the next.
const MaxHops = 1_000

// Signal is a broadcast.
type Signal struct {
	Name string
	// Tenants hear it, or if there are none, all in which the actor may send.
	Tenants   []string
	Variables value.Vars
}

// signalRecord is the record of a chore that spreads a signal. The chore's
// progress is the last root that has had it. Start events come last, so that
// the instances which a signal starts do not hear it.
type signalRecord struct {
	Name        string     `cbor:"1,keyasint,omitempty"`
	Tenants     []string   `cbor:"2,keyasint,omitempty"`
	BusinessKey string     `cbor:"3,keyasint,omitempty"`
	Variables   value.Vars `cbor:"4,keyasint,omitempty"`
	// From is the tree that threw it, and has had it.
	From int64 `cbor:"5,keyasint,omitempty"`
	Hops int   `cbor:"6,keyasint,omitempty"`
}

// Broadcast sends a signal to all that wait for it, and returns its key. A few
// receivers get it in one commit. For many, it is stored and then spread.
func (r *Runner) Broadcast(ctx context.Context, actor access.Actor, s Signal) (int64, error) {
	tenants, err := tenantsFor(actor, access.Publish, s.Tenants)
	if err == nil && s.Name == "" {
		err = invalid("a signal needs a name")
	}
	if err = cmp.Or(err, r.admit(), checkNames("signal name", s.Name), checkVariables(s.Variables)); err != nil {
		return 0, err
	}
	key, err := r.store.NewKey(ctx)
	if err != nil {
		return 0, r.store.Classify(err)
	}
	rec := signalRecord{Name: s.Name, Tenants: tenants, Variables: s.Variables}
	return key, r.do(ctx, actor, func(w *work) error {
		listeners, err := r.store.Listeners(ctx, store.Audience{Name: s.Name, Tenants: tenants, Limit: batchSize + 1})
		if err != nil {
			return err
		}
		if len(listeners) > batchSize {
			w.change.AddChore(w.newChore(fmt.Sprint("signal ", key), store.SpreadSignal, "", rec))
			return nil
		}
		if err := w.signalTrees(&rec, listeners, true); err != nil {
			return err
		}
		return w.signalStarts(&rec, true)
	})
}

// spreadLater stores the i-th signal that a step threw.
func (w *work) spreadLater(t taken, i int, s core.Signal) {
	if w.hops >= MaxHops {
		w.opts.Logger.Error("a signal was not spread: a chain of signals that cause each other has reached the limit",
			"signal", s.Name, "instance", t.Root, "limit", MaxHops)
		return
	}
	rec := signalRecord{s.Name, []string{s.Tenant}, s.BusinessKey, s.Variables, t.Root, w.hops + 1}
	w.change.AddChore(w.newChore(fmt.Sprint("signal ", t.Root, t.Revision, i), store.SpreadSignal, s.Tenant, rec))
}

// signalTrees delivers a signal to listeners, which are in the order of their
// roots. A step that fails is the caller's error if there is a caller.
func (w *work) signalTrees(rec *signalRecord, listeners []store.Listener, caller bool) error {
	for _, l := range listeners {
		if l.Root == rec.From {
			continue
		}
		s, err := w.openRoot(l.Root, nil)
		if err == nil && s != nil && s.steps == 0 {
			err = w.current(s) // a listener that is passed over leaves nothing for the commit to check
		}
		if err != nil {
			return err
		}
		if s == nil {
			continue
		}
		sub, err := s.tree.Subscription(l.Key)
		if errors.Is(err, core.ErrNotFound) || err == nil && sub.Suspended {
			continue
		}
		if err == nil {
			_, err = w.step(s, core.Deliver{Subscription: l.Key, Data: core.Data{Variables: rec.Variables}})
		}
		if !caller && refusedByModel(err) {
			err = w.undelivered(s, sub.Token, "signal", rec.Name, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *work) signalStarts(rec *signalRecord, caller bool) error {
	triggers, err := w.triggers(graph.Signal, rec.Name)
	for _, t := range triggers {
		if !among(rec.Tenants, t.Tenant) {
			continue
		}
		def, err := w.triggered(t)
		if def != nil {
			_, _, err = w.begin(core.Start{Definition: def, Event: t.Element, BusinessKey: rec.BusinessKey, Data: core.Data{Variables: rec.Variables}}, 0)
		}
		if !caller && refusedByModel(err) {
			w.opts.Logger.Error("a signal failed to start its process", "signal", rec.Name, "process", t.Process, "error", err)
		} else if err != nil {
			return err
		}
	}
	return err
}

// spreader returns the function that takes a signal to its next receivers. It
// lists them once, so a wait that the signal itself causes does not hear it.
func (r *Runner) spreader(c *store.Chore) func(context.Context) ([]*store.Chore, bool, error) {
	var rec signalRecord
	var left []store.Listener
	listed := false
	return func(ctx context.Context) (more []*store.Chore, done bool, err error) {
		if !listed {
			if err = store.Decode(c.Record, &rec); err == nil {
				left, err = r.store.Listeners(ctx, store.Audience{Name: rec.Name, Tenants: rec.Tenants, AfterRoot: c.Progress, CreatedBy: c.Created})
			}
			if listed = true; err != nil {
				return nil, false, err
			}
		}
		n := min(len(left), batchSize)
		for n < len(left) && left[n].Root == left[n-1].Root {
			n++
		}
		done = n == len(left)
		more, err = r.transact(ctx, access.System, func(w *work) error {
			w.hops = rec.Hops
			if err := w.stillOpen(c); err != nil {
				return err
			}
			if err := w.signalTrees(&rec, left[:n], false); err != nil {
				return err
			}
			if !done {
				w.change.AdvanceChore(c, left[n-1].Root, w.heldUntil())
				return nil
			}
			w.change.FinishChore(c)
			return w.signalStarts(&rec, false)
		})
		if err == nil && !done {
			c.Progress, left = left[n-1].Root, left[n:]
		}
		return more, done, err
	}
}
