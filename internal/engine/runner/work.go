package runner

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
)

// work is one attempt at a command: the trees that it has locked, and the steps
// that will be committed together.
type work struct {
	*Runner
	ctx   context.Context
	actor access.Actor
	now   time.Time

	change store.Change
	held   []*slot
	steps  []taken
	// usedView is nil until a definition is looked up.
	usedView *catalog.View
	// again says that an earlier attempt met a conflict.
	again  bool
	server store.Server
	meter  meter
	// cause is that of the signal which this work delivers.
	cause core.Cause
	// tallies are those of causes, with the signals of this work's steps.
	tallies map[string]core.Tally
	// snapshot is work that reads stored trees without their locks. wantsLock says that it tried a step.
	snapshot, wantsLock bool
	// dryRun is work that is never committed.
	dryRun bool
	// fromHost is work that a host's transaction has queued. yields is work that must let such work go first.
	fromHost, yields bool
	java             javaWork
	spans            spans
}

// taken is a step, and its tree.
type taken struct {
	store.Step
	slot *slot
}

// maxAttempts bounds how often a command is computed anew because others got in first.
const maxAttempts = 200

// do commits what fn does, and then the work items that it leaves.
func (r *Runner) do(ctx context.Context, actor access.Actor, fn func(*work) error) error {
	workItems, err := r.transact(ctx, actor, fn)
	if len(workItems) > 0 {
		r.workItems.followUpFor(callerOf(ctx), workItems)
	}
	return err
}

// transact commits what fn does. It calls fn again if what that read was out of date.
func (r *Runner) transact(ctx context.Context, actor access.Actor, fn func(*work) error) ([]*store.WorkItem, error) {
	if outer := enclosingOf(ctx); outer != nil {
		return nil, outer.join(ctx, actor, fn)
	}
	r.pending.Add(1)
	defer r.pending.Add(-1)
	var failure *timerFailure
	for attempt := range maxAttempts {
		if r.life.Err() != nil {
			return nil, fault.ErrClosed
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		server, err := r.store.Server(ctx)
		if err != nil {
			return nil, r.store.Classify(err)
		}
		w := &work{Runner: r, ctx: ctx, actor: actor, now: r.Now(), again: attempt > 0, server: server}
		w.meter = meter{life: r.life, timed: !r.opts.NoBackground}
		w.change.Generation = server.Generation
		w.java.failure = failure
		err = w.attempt(fn)
		w.endJava(err)
		w.spans.end(err)
		if err == nil {
			return w.change.WorkItems(), nil
		}
		if failure == nil && errors.As(err, &failure) {
			continue
		}
		if !errors.Is(err, store.ErrConflict) {
			return nil, r.store.Classify(err)
		}
		if w.usedView != nil {
			if _, err := r.catalog.Refresh(ctx); err != nil {
				return nil, r.store.Classify(err)
			}
		}
		if w.java.ran && !w.java.repeatable {
			return nil, ErrOutdated
		}
		if w.yields {
			r.CatchUp(ctx)
		}
		if attempt > 1 {
			time.Sleep(rand.N(time.Duration(min(attempt, 20)) * time.Millisecond))
		}
	}
	return nil, fault.New(fault.ErrOverloaded, "other callers keep changing the same instance; try again shortly")
}

func (w *work) attempt(fn func(*work) error) (err error) {
	keep := false
	defer func() {
		for _, s := range w.held {
			w.trees.release(s, keep && s.head.Data != nil)
		}
	}()
	if err = fn(w); err == nil {
		err = w.java.spoiled
	}
	if err == nil && (len(w.steps) > 0 || !w.change.Empty()) && !w.dryRun {
		err = w.commit()
		keep = err == nil
		return err
	}
	if errors.Is(err, store.ErrConflict) || w.java.ran {
		return err
	}
	// A commit would have shown whether the caches were current. An answer
	// without one has to ask.
	if stale := w.verify(); stale != nil {
		return stale
	}
	if w.db.Generation() != w.server.Generation {
		return store.ErrConflict
	}
	keep = len(w.steps) == 0
	return err
}

func (w *work) verifyTrees() error {
	for _, s := range w.held {
		if err := w.current(s); err != nil {
			return err
		}
	}
	return nil
}

func (w *work) verify() error {
	if err := w.verifyTrees(); err != nil {
		return err
	}
	if w.usedView != nil {
		now, err := w.catalog.Refresh(w.ctx)
		if err == nil && now != w.usedView {
			err = store.ErrConflict
		}
		return err
	}
	return nil
}

// current gives store.ErrConflict if a cached tree is out of date.
func (w *work) current(s *slot) error {
	if !s.cached {
		return nil
	}
	revision, err := w.store.Revision(w.ctx, s.root)
	if err == nil && revision != s.head.Revision {
		return store.ErrConflict
	}
	s.cached = err != nil
	return err
}

func errNoTree(key int64) error { return notFound("nothing in a running instance has the key %d", key) }

// open locks the running tree that holds key. A work that opens several must do
// so in the order of their roots.
func (w *work) open(key int64) (*slot, error) {
	if s, owned := w.own(key); owned {
		if s == nil || !w.actor.Member(s.head.Tenant) {
			return nil, errNoTree(key)
		}
		return s, nil
	}
	block := core.Block(key)
	root := w.trees.root(block)
	var head *store.Head
	if root == 0 {
		var err error
		if head, err = w.store.Head(w.ctx, block); err != nil {
			return nil, err
		}
		if head == nil || head.Data == nil {
			return nil, errNoTree(key)
		}
		root = head.Root
		if root != block {
			w.trees.noteBlocks(root, block)
		}
	}
	s, err := w.openRoot(root, head)
	if err == nil && (s == nil || !w.actor.Member(s.head.Tenant)) {
		return nil, errNoTree(key)
	}
	return s, err
}

// openRoot is open for a root, whose head may have been read already. It
// returns nil if the tree has ended.
func (w *work) openRoot(root int64, head *store.Head) (*slot, error) {
	if s, owned := w.own(root); owned {
		return s, nil
	}
	if n := len(w.held); n > 0 && w.held[n-1].root == root {
		return w.held[n-1].running(), nil
	}
	s, err := w.lock(root)
	if err != nil {
		return nil, err
	}
	if s.generation != w.server.Generation {
		s.tree, s.generation = nil, w.server.Generation
	}
	if w.java.ran { // the work cannot be computed anew, so it trusts no cache
		s.tree, head = nil, nil
		s.inJava.Store(time.Now().UnixNano())
	}
	// The wait for the lock must not put this step before the one that held it.
	w.now = w.Now()
	s.work, s.cached = w, s.tree != nil
	if s.cached {
		return s, nil
	}
	// A head that was read before the lock was taken may be out of date too.
	s.cached = head != nil
	if head == nil {
		if head, err = w.store.Head(w.ctx, root); head == nil {
			return nil, err
		}
	}
	s.head = *head
	if head.Data != nil {
		if s.tree, err = core.Load(s, root, head.Data); err != nil {
			s.tree = nil
			return nil, err
		}
	}
	return s.running(), nil
}

// lock waits for a tree's slot. A snapshot gets an empty one of its own.
func (w *work) lock(root int64) (*slot, error) {
	if w.snapshot {
		return newSlot(root), nil
	}
	s, err := w.trees.acquire(w.ctx, root)
	if err == nil {
		w.held = append(w.held, s)
	}
	return s, err
}

func (s *slot) running() *slot {
	if s.tree == nil || s.head.Data == nil {
		return nil
	}
	return s
}

// step applies a command to a tree that the work holds.
func (w *work) step(s *slot, cmd core.Command) (*core.Result, error) {
	if w.snapshot {
		w.wantsLock = true
		return nil, errNeedsLock
	}
	if w.meter.bytes > maxCommitBytes {
		return nil, invalid("the command would write more than %d MiB to the instances that it reaches; "+
			"send less, or to fewer at a time", maxCommitBytes>>20)
	}
	w.meter.start()
	res, err := w.tracedStep(s, core.Input{
		Now: w.now, User: w.actor.Name, Groups: w.actor.Groups, Meter: &w.meter, Cause: w.cause,
		KeyFloor: w.server.KeyFloor,
	}, cmd)
	w.meter.stop(res)
	if err != nil {
		var panicked interface{ Stack() []byte }
		if errors.As(err, &panicked) {
			w.opts.Logger.Error("a step failed", "instance", s.root, "error", err, "stack", string(panicked.Stack()))
		}
		return nil, err
	}
	if slices.Contains(w.java.stepping, s) { // it has become a part of the step under way
		return res, nil
	}
	step := store.Step{Result: res, Round: s.steps, Definition: s.head.Definition, BusinessKey: s.head.BusinessKey}
	w.steps = append(w.steps, taken{step, s})
	w.countSignals(res)
	s.steps++
	s.head.Data = res.Head
	if root := instanceIn(res, res.Root); root != nil {
		s.head.Definition, s.head.BusinessKey = root.Definition, root.BusinessKey
	}
	return res, nil
}

// begin starts a tree. Its root is the given key, or a new one if that is 0.
func (w *work) begin(cmd core.Start, root int64) (*slot, *core.Result, error) {
	s := newSlot(0)
	s.work, s.nextBlock, s.head.Tenant = w, root, cmd.Definition.Tenant
	s.tree, s.generation = core.New(s), w.server.Generation
	res, err := w.step(s, cmd)
	if err != nil || w.dryRun {
		return s, res, err
	}
	s.root, s.head.Root = res.Root, res.Root
	if !w.trees.adopt(s) {
		return nil, nil, store.ErrConflict
	}
	w.held = append(w.held, s)
	return s, res, nil
}

// instanceIn returns the record of an instance that a step changed, or nil.
func instanceIn(res *core.Result, key int64) *core.Instance {
	i := slices.IndexFunc(res.Instances, func(c core.Change[core.Instance]) bool { return c.Record.Key == key })
	if i < 0 {
		return nil
	}
	return &res.Instances[i].Record
}
