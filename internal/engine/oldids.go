package engine

import (
	"context"

	"github.com/potok/potok/internal/engine/store"
)

// HasOldIDs says whether anything has been imported, and below which number an id is an old one and no key.
func (e *Engine) HasOldIDs(ctx context.Context) (has bool, numbers int64, err error) {
	return store.OldIDs(ctx, e.DB)
}

// KeysOfOldIDs returns the keys of the imported records that had those ids. A key gives no access.
func (e *Engine) KeysOfOldIDs(ctx context.Context, ids []string) (map[string]int64, error) {
	return store.KeysOf(ctx, e.DB.Dialect, e.DB, ids)
}

// OldIDsOf returns the ids by which imported records are shown. It checks no access.
func (e *Engine) OldIDsOf(ctx context.Context, keys []int64) (map[int64]string, error) {
	return store.ShownIDs(ctx, e.DB, keys)
}
