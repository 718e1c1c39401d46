// Package restore writes into a store what another engine had: definitions with their versions,
// and trees as they stood. It does no background work and checks no access. What it has written is
// held, so that no node runs it, until it is released or removed.
package restore

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/potok/potok/internal/access"
	"github.com/potok/potok/internal/auth/authdb"
	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/store"
	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/lang/expr"
)

// The records of the store that an importer deals with.
type (
	Import = store.Import
	OldID  = store.OldID
	Lease  = store.Lease
	Rows   = store.Rows
)

// The states of an import.
const (
	Importing = store.Importing
	Held      = store.Held
	Released  = store.Released
	Removing  = store.Removing
)

// Target is a store that takes imports.
type Target struct {
	db      *db.DB
	store   *store.Store
	catalog *catalog.Catalog
}

// Open brings the tables up to date. The database stays the caller's, to be closed after [Target.Close].
func Open(ctx context.Context, d *db.DB) (*Target, error) {
	if err := authdb.Migrate(ctx, d); err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, d)
	if err != nil {
		return nil, err
	}
	c, err := catalog.Open(ctx, s, catalog.Options{
		Now: time.Now, Random: rand.Uint64, Java: func(context.Context) expr.Java { return nil },
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return &Target{d, s, c}, nil
}

// Close stops writing.
func (t *Target) Close() { t.store.Close() }

// Survey returns the imports of a store, and the definitions that none from the source has brought.
// It writes nothing, and takes a database that lacks the tables for an empty one.
func Survey(ctx context.Context, d *db.DB, source string) (imports []Import, others []store.Definition, err error) {
	if has, err := d.HasTable(ctx, store.ImportsTable); err != nil {
		return nil, nil, err
	} else if has {
		if imports, err = store.Imports(ctx, d); err != nil {
			return nil, nil, err
		}
	}
	var own int64
	for _, i := range imports {
		if i.Source == source {
			own = i.Key
		}
	}
	if has, err := d.HasTable(ctx, store.DefinitionsTable); !has {
		return imports, nil, err
	}
	others, err = store.DefinedBesides(ctx, d, own)
	return imports, others, err
}

// NumbersAreFree is [store.NumbersAreFree], also for a database that lacks the tables.
func NumbersAreFree(ctx context.Context, d *db.DB, below int64) (bool, error) {
	if has, err := d.HasTable(ctx, store.DefinitionsTable); !has {
		return true, err
	}
	return store.NumbersAreFree(ctx, d, below)
}

// ReserveNumbers is [store.Store.ReserveNumbers]. It must come before [Target.Record].
func (t *Target) ReserveNumbers(ctx context.Context, below int64) (bool, error) {
	return t.store.ReserveNumbers(ctx, below)
}

// Record stores a new import, and gives it its key.
func (t *Target) Record(ctx context.Context, i *Import) (err error) {
	if i.Key, err = t.store.NewKey(ctx); err != nil {
		return err
	}
	return rivalry(store.AddImport(ctx, t.db, *i))
}

// Complete records that all has been imported, and whether that includes history.
func (t *Target) Complete(ctx context.Context, i Import, history bool) error {
	from := i.State
	if i.History = history; from == Importing {
		i.State = Held
	}
	return t.update(ctx, t.db, i, from, i.State)
}

// ErrRival says that another command has been at the same import.
var ErrRival = fault.New(fault.ErrState,
	"another command has worked on the import meanwhile; let that one end, and then repeat this one")

// rivalry explains a record that has been stored since it was found missing.
func rivalry(err error) error {
	if db.IsUnique(err) {
		return ErrRival
	}
	return err
}

// update stores an import, if it is still in one of some states.
func (t *Target) update(ctx context.Context, q db.Querier, i Import, from ...store.ImportState) error {
	updated, err := store.UpdateImport(ctx, t.db.Dialect, q, i, from...)
	if err == nil && !updated {
		return ErrRival
	}
	return err
}

// claim lets a transaction add to an import, unless another command has completed, released or removed it.
func (t *Target) claim(ctx context.Context, tx db.Tx, i Import) error {
	return t.update(ctx, tx, i, i.State)
}

// KeysOf returns the keys of those ids that have been imported.
func (t *Target) KeysOf(ctx context.Context, ids []string) (map[string]int64, error) {
	return store.KeysOf(ctx, t.db.Dialect, t.db.Search(), ids)
}

// RowsOf is [store.Store.RowsOf].
func (t *Target) RowsOf(ctx context.Context, instances, waits []int64, variable func(core.Variable)) (Rows, error) {
	return t.store.RowsOf(ctx, instances, waits, variable)
}

// Graph returns a compiled process.
func (t *Target) Graph(ctx context.Context, definition int64) (*core.Definition, error) {
	return t.catalog.Graph(ctx, definition)
}

// Check returns what the files of a deployment define, and the errors of those that define nothing.
func (t *Target) Check(d catalog.Restored) *catalog.Checked { return t.catalog.Readable(d) }

// Deploy stores a deployment that has been checked, together with the old ids that name gives it.
func (t *Target) Deploy(
	ctx context.Context, i Import, d catalog.Restored, checked *catalog.Checked, name func(*catalog.Deployed) []OldID,
) error {
	return rivalry(t.catalog.Edit(ctx, func(e *catalog.Editor) error {
		if err := t.claim(ctx, e.Tx(), i); err != nil {
			return err
		}
		out, err := e.Restore(ctx, d, checked)
		if err != nil {
			return err
		}
		var c store.Change
		c.Name(i.Key, 0, name(out))
		if err := t.store.WriteIn(ctx, e.Tx(), &c); err != nil {
			return err
		}
		return authdb.EnsureTenant(ctx, e.Tx(), access.System, d.Tenant)
	}))
}

// Arm sets the start events of a process, and gives them their keys.
func (t *Target) Arm(ctx context.Context, i Import, def *core.Definition, triggers []store.Trigger) error {
	return t.catalog.Edit(ctx, func(e *catalog.Editor) error {
		if err := t.claim(ctx, e.Tx(), i); err != nil {
			return err
		}
		first, err := e.Keys(ctx, len(triggers))
		if err != nil {
			return err
		}
		for n := range triggers {
			triggers[n].Key, triggers[n].Definition = first+int64(n), def.Key
		}
		return e.SetTriggers(ctx, def.Tenant, def.ID, triggers)
	})
}

// Release lets an import run, in one transaction, so that no signal misses a tree that is still held. It
// ends the suspension of some definitions, notes in each tree where it came from, and calls also.
func (t *Target) Release(
	ctx context.Context, i Import, definitions []int64, note string, also func(db.Tx) error,
) error {
	return t.catalog.Edit(ctx, func(e *catalog.Editor) error {
		if err := t.advance(ctx, e.Tx(), i, Released, "release-import", Held); err != nil {
			return err
		}
		for _, key := range definitions {
			if err := e.Suspend(ctx, key, false); err != nil {
				return err
			}
		}
		if err := t.releaseTrees(ctx, e.Tx(), i, note); err != nil {
			return err
		}
		return also(e.Tx())
	})
}

// advance moves an import on from one of some states. It runs under the catalog's lock.
func (t *Target) advance(
	ctx context.Context, tx db.Tx, i Import, to store.ImportState, action string, from ...store.ImportState,
) error {
	i.State = to
	if err := t.update(ctx, tx, i, from...); err != nil {
		return err
	}
	return authdb.Record(ctx, tx, access.System, authdb.Entry{Action: action, Target: i.Source})
}

// Remove deletes the trees and the deployments of an import that has not been released. It can be repeated.
func (t *Target) Remove(ctx context.Context, i Import) error {
	err := t.catalog.Edit(ctx, func(e *catalog.Editor) error {
		return t.advance(ctx, e.Tx(), i, Removing, "remove-import", Importing, Held, Removing)
	})
	if err != nil {
		return err
	}
	if err := store.HistoryIn(t.db).DeleteImported(ctx, i.Key); err != nil {
		return err
	}
	return t.catalog.Edit(ctx, func(e *catalog.Editor) error {
		deployments, err := store.ImportedDeployments(ctx, e.Tx(), i.Key)
		if err != nil {
			return err
		}
		for _, key := range deployments {
			if err := removeDeployment(ctx, e, key); err != nil {
				return err
			}
		}
		return e.ForgetImport(ctx, i.Key)
	})
}

func removeDeployment(ctx context.Context, e *catalog.Editor, key int64) error {
	definitions, err := e.Definitions(ctx, key)
	if err != nil {
		return err
	}
	for _, d := range definitions {
		if err := e.Remove(ctx, d); err != nil {
			return err
		}
	}
	return e.RemoveDeployment(ctx, key)
}

// KeysIn is [Target.KeysOf] within a transaction.
func KeysIn(ctx context.Context, d db.Dialect, tx db.Tx, ids []string) (map[string]int64, error) {
	return store.KeysOf(ctx, d, tx, ids)
}
