package server

import (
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

// reviewKey refuses to run beside nodes that have a key which this one lacks, and warns of a key that is new or
// missing.
func (s *Server) reviewKey(directory *auth.Service) error {
	switch {
	case directory.HasOtherKey() && s.keys == nil && s.config.Database != "":
		return errors.New(
			"this store's secrets are encrypted; give the --secret-key or --secret-key-file of the other nodes")
	case directory.HasOtherKey():
		s.log.Warn("the store was encrypted under a secret key that this server lacks; restore that key, " +
			"or enter secrets and engines' credentials again")
	case s.keys == nil && s.config.Database != "":
		s.log.Warn("without --secret-key, secrets and webhooks cannot be added, and engines' credentials are stored " +
			"unencrypted")
	}
	return nil
}
