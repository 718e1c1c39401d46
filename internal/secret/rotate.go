package secret

import (
	"context"
	"fmt"
	"strings"

	"github.com/potok/potok/internal/db"
)

// Rotate encrypts anew, under the first key, whatever a column holds under another. The encrypted text may be a
// part of the value, such as a string in JSON. What no key opens stays as it is, since its key may come back.
// A package calls Rotate at each start, for every column in which it keeps encrypted text.
func (k *Keyring) Rotate(ctx context.Context, d *db.DB, table, column string) error {
	return k.Rewrite(ctx, d, table, column, func(value string) (string, error) {
		return k.Reencrypt(value), nil
	})
}

// Reencrypt moves the encrypted parts of a text to the first key. What no key opens stays as it is.
func (k *Keyring) Reencrypt(text string) string {
	if !strings.Contains(text, prefix) {
		return text
	}
	return encrypted.ReplaceAllStringFunc(text, k.reencrypt)
}

func (k *Keyring) reencrypt(stored string) string {
	if k.IsCurrent(stored) {
		return stored
	}
	plain, err := k.Decrypt(stored)
	if err != nil {
		return stored
	}
	again, _ := k.Encrypt(plain) // it fails only without a key
	return again
}

// Rewrite replaces each value of a column by what change makes of it. On SQLite the old bytes are erased from the
// file. Without a key it does nothing.
func (k *Keyring) Rewrite(
	ctx context.Context, d *db.DB, table, column string, change func(string) (string, error),
) error {
	if k == nil {
		return nil
	}
	values, err := db.All(ctx, d.Search(), db.Column[string], fmt.Sprintf("SELECT %s FROM %s", column, table))
	if err != nil {
		return err
	}
	update := fmt.Sprintf("UPDATE %s SET %s = $2 WHERE %[2]s = $1", table, column)
	for _, old := range values {
		changed, err := change(old)
		if err == nil && changed != old {
			err = d.Write(ctx, func(tx db.Tx) error { return overwrite(ctx, d, tx, update, old, changed) })
		}
		if err != nil {
			return fmt.Errorf("encrypt %s.%s: %w", table, column, err)
		}
	}
	return nil
}

func overwrite(ctx context.Context, d *db.DB, tx db.Tx, update string, args ...any) error {
	if !d.Postgres {
		var mode int
		if err := tx.QueryRow(ctx, "PRAGMA secure_delete = FAST").Scan(&mode); err != nil {
			return err
		}
	}
	_, err := tx.Exec(ctx, update, args...)
	return err
}
