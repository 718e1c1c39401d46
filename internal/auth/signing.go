package auth

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/secret"
)

// loadSigningKey makes the key at first start, and encrypts one that an earlier release stored as it is.
func (s *Service) loadSigningKey(ctx context.Context, keys *secret.Keyring, knownKeyOnly bool) error {
	err := keys.Rewrite(ctx, s.db, "potok_secrets", "secret", func(stored string) (string, error) {
		plain, err := keys.Decrypt(stored)
		if err != nil || keys.IsCurrent(stored) {
			return stored, nil
		}
		return keys.Encrypt(plain)
	})
	if err != nil {
		return err
	}
	err = s.readSigningKey(ctx, keys, "tokens")
	s.otherKey = errors.Is(err, secret.ErrOtherKey)
	if !s.otherKey {
		return err
	}
	// Each key that has replaced a lost one has a signing key of its own.
	stored, err := db.All(ctx, s.db, db.Column[string], "SELECT secret FROM potok_secrets ORDER BY name")
	if err != nil {
		return err
	}
	for _, text := range stored {
		if key, err := keys.Decrypt(text); err == nil {
			s.signingKey = []byte(key)
			return nil
		}
	}
	switch {
	case knownKeyOnly:
		return secret.ErrOtherKey
	case keys == nil:
		s.signingKey = []byte(rand.Text() + rand.Text())
		return nil
	}
	// The first stays, since its key may come back.
	return s.readSigningKey(ctx, keys, "tokens "+keys.ID())
}

func (s *Service) readSigningKey(ctx context.Context, keys *secret.Keyring, name string) (err error) {
	key := rand.Text() + rand.Text()
	if keys != nil {
		if key, err = keys.Encrypt(key); err != nil {
			return err
		}
	}
	if _, err := s.db.Exec(ctx, "INSERT INTO potok_secrets VALUES ($1, $2) ON CONFLICT DO NOTHING", name,
		key); err != nil {
		return err
	}
	if err := s.db.QueryRow(ctx, "SELECT secret FROM potok_secrets WHERE name = $1", name).Scan(&key); err != nil {
		return err
	}
	key, err = keys.Decrypt(key)
	s.signingKey = []byte(key)
	return err
}

// HasOtherKey reports whether the store was encrypted under a key that this server does not have.
func (s *Service) HasOtherKey() bool { return s.otherKey }
