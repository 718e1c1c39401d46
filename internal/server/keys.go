package server

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/secret"
)

// Encryption says where the key is that encrypts secrets in the database.
type Encryption struct {
	SecretKey     string `placeholder:"KEY" help:"Key that encrypts stored secrets: 32 or more random characters. Older keys may follow, after commas."`
	SecretKeyFile string `placeholder:"FILE" help:"File with those keys, one a line. On SQLite the default is potok.key in the data folder, made at first start."`
}

// given returns nil if neither flag is set.
func (e Encryption) given() (*secret.Keyring, error) {
	switch {
	case e.SecretKey != "" && e.SecretKeyFile != "":
		return nil, errors.New("give --secret-key or --secret-key-file, not both")
	case e.SecretKey != "":
		return secret.NewKeyring(e.SecretKey)
	case e.SecretKeyFile != "":
		return secret.ReadKeyring(e.SecretKeyFile)
	}
	return nil, nil
}

func (s Storage) keyFile() string { return filepath.Join(filepath.Dir(s.File()), "potok.key") }

// keyring returns nil on PostgreSQL if no key is given: a key that one node made up would be lost to the others.
func (c *Config) keyring() (*secret.Keyring, error) {
	if keys, err := c.given(); keys != nil || err != nil || c.Database != "" {
		return keys, err
	}
	path := c.keyFile()
	if err := secret.EnsureKeyFile(path); err != nil {
		return nil, err
	}
	return secret.ReadKeyring(path)
}

// openDirectory refuses to run beside nodes that have a key which this one lacks. Such a node would fail the steps that
// need a secret and the others' tokens, and store secrets that only it can read.
func (s *Server) openDirectory(ctx context.Context) (*auth.Service, error) {
	c := &s.config
	directory, err := auth.Open(ctx, s.db, auth.Options{OIDC: auth.OIDC(c.OIDC), Demo: s.localDemo(), Keys: s.keys,
		KnownKeyOnly: c.Database != "" && (s.keys == nil || !c.SecretKeyLost)})
	switch {
	case errors.Is(err, secret.ErrOtherKey) && s.keys == nil:
		return nil, errors.New(
			"this store's secrets are encrypted; give the --secret-key or --secret-key-file of the other nodes")
	case errors.Is(err, secret.ErrOtherKey):
		return nil, errors.New("this store's secrets are encrypted under another key; give that one, or NEW,OLD to " +
			"change it; if it is lost, start once with --secret-key-lost")
	case err != nil:
		return nil, err
	case directory.HasOtherKey():
		s.log.Warn("the store was encrypted under a secret key that this server lacks; restore that key, " +
			"or enter secrets and engines' credentials again")
	case s.keys == nil && c.Database != "":
		s.log.Warn("without --secret-key, secrets and webhooks cannot be added, and engines' credentials are stored " +
			"unencrypted")
	}
	return directory, nil
}
