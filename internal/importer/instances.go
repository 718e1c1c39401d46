package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/engine/restore"
	"github.com/potok/potok/internal/fault"
)

const (
	// treesAtOnce are read, and then stored, together.
	treesAtOnce = 250
	// rootsAtOnce is the number of ids of roots that are held in memory.
	rootsAtOnce = 50_000
)

// rootQuery selects root instances from a table whose alias is t.
type rootQuery struct{ name, table, where string }

var (
	runningRoots = rootQuery{"running trees", "ACT_RU_EXECUTION", "t.PARENT_ID_ IS NULL AND t.SUPER_EXEC_ IS NULL"}
	// The history of a caller may have been cleaned up before that of what it called.
	finishedRoots = rootQuery{"finished trees", "ACT_HI_PROCINST", "t.END_TIME_ IS NOT NULL AND NOT EXISTS " +
		"(SELECT 1 FROM ACT_HI_PROCINST caller WHERE caller.ID_ = t.SUPER_PROCESS_INSTANCE_ID_)"}
)

// importRoots imports the trees that a query selects.
func (r *run) importRoots(ctx context.Context, q rootQuery) error {
	if r.source.columns[q.table] == nil {
		return nil
	}
	from := " FROM " + q.table + " t WHERE " + q.where
	var total, done int
	if err := r.source.snapshot.QueryRowContext(ctx, "SELECT count(*)"+from).Scan(&total); err != nil {
		return fmt.Errorf("read %s: %w", q.table, err)
	}
	for after := ""; done < total; {
		ids, tenants, err := r.source.roots(ctx, from, after)
		if len(ids) == 0 {
			return err
		}
		after = ids[len(ids)-1]
		for some := range slices.Chunk(ids, treesAtOnce) {
			r.progress(q.name, done, total)
			done += len(some)
			wanted := slices.DeleteFunc(slices.Clone(some), func(id string) bool { return !r.wants(tenants[id]) })
			if err := r.importTrees(ctx, wanted); err != nil {
				return err
			}
		}
	}
	return nil
}

// roots returns the next ids in order, and the tenants of those that have one.
func (s *source) roots(ctx context.Context, from, after string) (ids []string, tenants map[string]string, err error) {
	query := fmt.Sprintf("SELECT t.ID_, t.TENANT_ID_%s AND t.ID_ > ? ORDER BY t.ID_ LIMIT %d", from, rootsAtOnce)
	rows, err := s.snapshot.QueryContext(ctx, s.placeholders(query), after)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	tenants = map[string]string{}
	for rows.Next() {
		var id, tenant string
		if err := rows.Scan(&id, orZero[string]{&tenant}); err != nil {
			return nil, nil, err
		}
		if ids = append(ids, id); tenant != "" {
			tenants[id] = tenant
		}
	}
	if err := rows.Err(); err != nil {
		return nil, nil, err
	}
	return ids, tenants, nil
}

// importTrees stores those of some trees that are missing, and compares the running ones with what is stored.
func (r *run) importTrees(ctx context.Context, ids []string) error {
	known, err := r.target.KeysOf(ctx, ids)
	if err != nil {
		return err
	}
	trees, err := r.source.loadTrees(ctx, ids)
	if err != nil {
		return err
	}
	var moved []*instance
	batch := r.target.NewBatch(r.imported)
	for _, root := range trees {
		if known[root.id] == 0 {
			err = r.add(ctx, batch, root)
		}
		switch reason, refused := reasonOf(err); {
		case refused:
			r.leave("instance", root.id, root.describe()+reason)
			r.report.countTree(root, false)
		case err != nil:
			return fmt.Errorf("instance %s: %w", root.id, err)
		default:
			moved = append(moved, root)
		}
		if err = nil; batch.Full() {
			if err := r.commit(ctx, batch); err != nil {
				return err
			}
		}
	}
	if err := r.commit(ctx, batch); err != nil {
		return err
	}
	return r.compare(ctx, moved)
}

func (r *run) add(ctx context.Context, batch *restore.Batch, root *instance) error {
	tree, err := r.translate(ctx, root)
	if err != nil {
		return err
	}
	return batch.Add(ctx, tree)
}

func (r *run) commit(ctx context.Context, batch *restore.Batch) error {
	if r.DryRun {
		batch.Discard()
		return nil
	}
	return batch.Commit(ctx)
}

// describe names a root for a person, who knows it by its definition and business key.
func (in *instance) describe() string {
	switch own := in.own(); {
	case own == nil:
		return "finished, of " + in.past.Definition + ": "
	case own.BusinessKey != "":
		return fmt.Sprintf("of %s, with the business key %q: ", own.Definition, own.BusinessKey)
	default:
		return "of " + own.Definition + ": "
	}
}

// refusal is why a tree cannot be restored exactly.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// reasonOf tells an error that concerns one tree from one that ends the import.
func reasonOf(err error) (reason string, refused bool) {
	_, ours := errors.AsType[refusal](err)
	_, failed := errors.AsType[*core.Failure](err)
	if ours || failed || errors.Is(err, fault.ErrInvalid) {
		return err.Error(), true
	}
	return "", false
}
