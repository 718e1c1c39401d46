package ops

import (
	"context"

	"github.com/potok/potok/internal/db"
)

// RenameCreator puts another name on the bulk operations that a user has made.
func RenameCreator(ctx context.Context, tx db.Tx, from, to string) error {
	_, err := tx.Exec(ctx, "UPDATE potok_operations SET created_by = $2 WHERE created_by = $1", from, to)
	return err
}
