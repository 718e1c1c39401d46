package store

import (
	"context"
	"errors"
	"slices"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/db"
)

// A tree that was loaded anew does not know all that it has stored.
var addShared = insert("potok_values", "root, digest, data", "ON CONFLICT DO NOTHING")

// VariableJSON returns the SQL for the value of a row of potok_variables.
// The prefix is its alias and a dot, or "".
func VariableJSON(prefix string) string {
	return "(CASE WHEN " + prefix + "digest = '' THEN " + prefix + "value ELSE " +
		"(SELECT data FROM (SELECT root AS tree, digest AS hash, data FROM potok_values) shared " +
		"WHERE tree = " + prefix + "root AND hash = " + prefix + "digest) END)"
}

// ReadShared returns the JSON of a large value, or db.ErrNoRows if its tree has been deleted.
func ReadShared(ctx context.Context, r db.Reader, root int64, digest string) ([]byte, error) {
	const query = "SELECT data FROM potok_values WHERE root = $1 AND digest = $2"
	return db.Column[[]byte](r.QueryRow(ctx, query, root, digest))
}

// Shared is ReadShared for a step, which gets ErrConflict if its tree has gone.
func (s *Store) Shared(ctx context.Context, root int64, digest string) ([]byte, error) {
	data, err := ReadShared(ctx, s.db, root, digest)
	if errors.Is(err, db.ErrNoRows) {
		return nil, ErrConflict
	}
	return data, err
}

// encodeEvents leaves out the JSON of shared values.
func encodeEvents(events []core.Event) []byte {
	if slices.ContainsFunc(events, func(e core.Event) bool { return e.Digest != "" }) {
		events = slices.Clone(events)
		for i := range events {
			if e := &events[i]; e.Digest != "" {
				e.Value = new(*e.Value)
				e.Value.JSON = nil
			}
		}
	}
	return Encode(events)
}
