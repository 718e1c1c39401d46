package restore

import (
	"errors"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/engine/catalog"
)

// The slower of two commands still takes the import for unfinished.
func TestASlowerCommandUndoesNothing(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		ctx, d := t.Context(), open()
		target, err := Open(ctx, d)
		if err != nil {
			t.Fatal(err)
		}
		defer target.Close()
		want := func(what string, got, want error) {
			t.Helper()
			if !errors.Is(got, want) {
				t.Fatalf("%s: got %v, want %v", what, got, want)
			}
		}
		deploy := func(i Import) error {
			return target.Deploy(ctx, i, catalog.Restored{}, &catalog.Checked{},
				func(d *catalog.Deployed) []OldID { return []OldID{{ID: "old", Key: d.Key, Shown: true}} })
		}

		removed := Import{Source: "shop", State: Importing}
		want("begin", target.Record(ctx, &removed), nil)
		want("remove", target.Remove(ctx, removed), nil)
		want("deploy after the removal", deploy(removed), ErrRival)
		want("complete after the removal", target.Complete(ctx, removed, false), ErrRival)

		i := Import{Source: "shop", State: Importing}
		want("begin anew", target.Record(ctx, &i), nil)
		want("begin twice", target.Record(ctx, &Import{Source: "shop", State: Importing}), ErrRival)
		want("deploy", deploy(i), nil)
		want("deploy twice", deploy(i), ErrRival)
		want("complete", target.Complete(ctx, i, true), nil)
		want("release", target.Release(ctx, i, nil, "", func(db.Tx) error { return nil }), nil)
		want("complete after the release", target.Complete(ctx, i, false), ErrRival)
		want("remove after the release", target.Remove(ctx, i), ErrRival)
		if all, _, err := Survey(ctx, d, "shop"); err != nil || all[0].State != Released || !all[0].History {
			t.Errorf("got %+v, %v", all, err)
		}
	})
}
