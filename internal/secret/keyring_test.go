package secret_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/secret"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestOnlyItsKeyDecrypts(t *testing.T) {
	keys := must(secret.NewKeyring(secret.NewKey()))
	stored := must(keys.Encrypt("пароль"))
	if got := must(keys.Decrypt(stored)); got != "пароль" || stored == must(keys.Encrypt("пароль")) {
		t.Errorf("%q gave %q, or is always the same", stored, got)
	}
	for _, other := range []*secret.Keyring{nil, must(secret.NewKeyring(secret.NewKey()))} {
		if _, err := other.Decrypt(stored); !errors.Is(err, secret.ErrOtherKey) {
			t.Errorf("another key: %v", err)
		}
	}
	if _, err := keys.Decrypt(stored + "AAAA"); err == nil {
		t.Error("a changed value decrypts")
	}
	if _, err := secret.NewKeyring("short"); err == nil {
		t.Error("a short key is taken")
	}
}

func TestTheKeyFileIsMadeOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "potok.key")
	var ids []string
	for range 2 {
		must(0, secret.EnsureKeyFile(path))
		ids = append(ids, must(secret.ReadKeyring(path)).ID())
	}
	if mode := must(os.Stat(path)).Mode().Perm(); ids[0] != ids[1] || mode != 0o600 {
		t.Errorf("keys %v, mode %v", ids, mode)
	}
}

func TestRotationLeavesNothingUnderTheOldKey(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, open func() *db.DB) {
		d, ctx, old, next := open(), t.Context(), secret.NewKey(), secret.NewKey()
		must(0, d.Migrate(ctx, "sample", "CREATE TABLE potok_sample (v {text})"))
		lost := must(must(secret.NewKeyring(secret.NewKey())).Encrypt("b"))
		must(d.Exec(ctx, "INSERT INTO potok_sample VALUES ($1)",
			must(must(secret.NewKeyring(old)).Encrypt("a"))+" "+lost))
		must(0, must(secret.NewKeyring(next+"\r\n"+old)).Rotate(ctx, d, "potok_sample", "v"))
		parts := strings.Fields(must(db.Column[string](d.QueryRow(ctx, "SELECT v FROM potok_sample"))))
		if got := must(must(secret.NewKeyring(next)).Decrypt(parts[0])); got != "a" || parts[1] != lost {
			t.Errorf("after rotation: %q, %v", got, parts)
		}
	})
}
