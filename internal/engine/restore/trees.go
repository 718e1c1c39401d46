package restore

import (
	"context"
	"errors"
	"time"

	"github.com/potok/potok/internal/calendar"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/lang/expr"
)

// Tree is a call tree to restore.
type Tree struct {
	core.Restore
	OldIDs []OldID
	// Leases names the workers that hold jobs.
	Leases map[int64]Lease
}

// NewKeys returns the keys for one tree.
func (t *Target) NewKeys(ctx context.Context) *core.Keys {
	return core.NewKeys(func() (int64, error) { return t.store.NewBlock(ctx) })
}

// Batch gathers trees for one transaction.
type Batch struct {
	target   *Target
	imported Import
	change   store.Change
}

// NewBatch returns an empty batch.
func (t *Target) NewBatch(i Import) *Batch { return &Batch{target: t, imported: i} }

// Add restores a tree in memory. If it does not fit its models, the error is a fault.ErrInvalid
// or a *core.Failure, and the batch is as it was.
func (b *Batch) Add(ctx context.Context, tree Tree) error {
	res, err := core.New(host{Target: b.target, ctx: ctx}).Step(core.Input{Now: time.Now()}, tree.Restore)
	if err != nil {
		return err
	}
	b.change.Restore(res, tree.Leases)
	b.change.Name(b.imported.Key, res.Root, tree.OldIDs)
	return nil
}

// Full reports whether it is time to commit.
func (b *Batch) Full() bool { return b.change.Full() }

// Commit stores the trees, all or none, and empties the batch.
func (b *Batch) Commit(ctx context.Context) error {
	defer b.Discard()
	if b.change.Empty() {
		return nil
	}
	return rivalry(b.target.db.Write(ctx, func(tx db.Tx) error {
		if err := b.target.claim(ctx, tx, b.imported); err != nil {
			return err
		}
		return b.target.store.WriteIn(ctx, tx, &b.change)
	}))
}

// Discard empties the batch.
func (b *Batch) Discard() { b.change = store.Change{} }

func (t *Target) releaseTrees(ctx context.Context, tx db.Tx, i Import, note string) error {
	const atOnce = 500
	for after := int64(0); ; {
		heads, err := store.ImportedHeads(ctx, tx, i.Key, after, atOnce)
		if len(heads) == 0 {
			return err
		}
		var c store.Change
		for _, h := range heads {
			if after = h.Root; h.Data == nil {
				continue
			}
			tree, err := core.Load(host{t, ctx, store.Revision{Root: h.Root, Revision: h.Revision}}, h.Root, h.Data)
			if err != nil {
				return err
			}
			res, err := tree.Step(core.Input{Now: time.Now()}, core.Release{Note: note})
			if err != nil {
				return err
			}
			c.Step(store.Step{Result: res, Definition: h.Definition, BusinessKey: h.BusinessKey}, nil)
		}
		if err := t.store.WriteIn(ctx, tx, &c); err != nil {
			return err
		}
	}
}

// host serves the steps that restore and release a tree. They run no element, so they look nothing up.
type host struct {
	*Target
	ctx context.Context //nolint:containedctx // it lives as long as one step
	at  store.Revision
}

var errRuns = errors.New("an import must not run an element")

func (h host) Page(_, key int64) ([]byte, error) {
	if h.at.Root == 0 {
		return nil, nil
	}
	return h.store.Page(h.ctx, h.at, key)
}

func (h host) Definition(key int64) (*core.Definition, error) { return h.Graph(h.ctx, key) }

func (host) Shared(int64, string) ([]byte, error)                      { return nil, errRuns }
func (host) Tally(string) (core.Tally, error)                          { return core.Tally{}, errRuns }
func (host) NewBlock() (int64, error)                                  { return 0, errRuns }
func (host) FindProcess(core.Lookup) (*core.Definition, error)         { return nil, errRuns }
func (host) FindDecision(core.Lookup) (*core.Decision, error)          { return nil, errRuns }
func (host) Calendar(string, string) (*calendar.Calendar, bool, error) { return nil, false, errRuns }
func (host) Function(string) (expr.Function, bool)                     { return nil, false }
func (host) Random() uint64                                            { return 0 }
