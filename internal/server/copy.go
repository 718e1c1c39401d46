package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbcopy"
	"github.com/potok/potok/internal/db/pgdb"
	"github.com/potok/potok/internal/desk/search"
	"github.com/potok/potok/internal/secret"
)

// Copy is the flags of potok copy.
type Copy struct {
	Data          string `placeholder:"DIR" help:"Folder of the SQLite store (default ./potok-data). Stop its server first."`
	Database      string `placeholder:"URL" help:"PostgreSQL database that has no tables of Potok yet."`
	Schema        string `placeholder:"NAME" help:"PostgreSQL schema for Potok's tables."`
	SecretKey     string `placeholder:"KEY" help:"Key of the new nodes. Secrets are encrypted under it. By default they keep their key."`
	SecretKeyFile string `placeholder:"FILE" help:"File with that key."`
}

// Copied is the outcome of a copy.
type Copied struct {
	Tables []dbcopy.Table
	// KeyFile has the key that the new nodes need, unless that is the one that was given.
	KeyFile string
}

// Run copies the store in one transaction, and leaves the original as it is, but for a mark beside it.
func (c Copy) Run(ctx context.Context) (_ *Copied, err error) {
	folder := Storage{Data: c.Data}
	if _, err := os.Stat(folder.File()); err != nil {
		return nil, fmt.Errorf("no SQLite store found; give its folder with --data: %w", err)
	}
	if c.Database == "" {
		return nil, errors.New("give the URL of PostgreSQL with --database")
	}
	keys, keyFile, err := c.keys(folder)
	if err != nil {
		return nil, err
	}
	source, err := folder.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	unlock, err := source.Lock()
	if errors.Is(err, db.ErrLocked) {
		err = fmt.Errorf("%s: %w; stop it, or the copy would lack what it writes meanwhile", folder.File(),
			db.ErrLocked)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	target, err := pgdb.Open(ctx, c.Database, pgdb.Options{Schema: c.Schema})
	if err != nil {
		return nil, err
	}
	defer target.Close()
	scripts, err := allScripts(ctx)
	if err != nil {
		return nil, err
	}
	copied := &Copied{KeyFile: keyFile}
	err = withUpgraded(ctx, source, folder, scripts, func(upgraded *db.DB) (err error) {
		copied.Tables, err = dbcopy.Run(ctx, upgraded, target,
			dbcopy.Plan{Scripts: scripts, Virtual: search.Copies, Text: keys.Reencrypt})
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(folder.copiedMark(), []byte(copiedNote), 0o600); err != nil {
		return nil, fmt.Errorf("the copy is complete, but nothing keeps a server off the SQLite store: %w", err)
	}
	return copied, nil
}

const copiedNote = "This store was copied to PostgreSQL. Potok does not use it while this file is here.\n"

func (s Storage) copiedMark() string { return filepath.Join(filepath.Dir(s.File()), "potok.copied") }

// RefuseCopied keeps a forgotten service or backup job off a SQLite store whose work goes on in PostgreSQL.
func (s Storage) RefuseCopied() error {
	if _, err := os.Stat(s.copiedMark()); err != nil || s.Database != "" {
		return nil
	}
	return fmt.Errorf("%s was copied to PostgreSQL, and its work goes on there; if that was only a trial, remove %s",
		s.File(), s.copiedMark())
}

// keys encrypt under the given key, and also open what the folder's own key has encrypted.
func (c Copy) keys(folder Storage) (keys *secret.Keyring, keyFile string, err error) {
	given, err := Encryption{c.SecretKey, c.SecretKeyFile}.given()
	if err != nil {
		return nil, "", err
	}
	own, err := secret.ReadKeyring(folder.keyFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	}
	if given == nil && own != nil {
		keyFile = folder.keyFile()
	}
	return given.With(own), keyFile, nil
}

// withUpgraded gives fn the store or, if that lacks migrations, a backup that has had them.
func withUpgraded(ctx context.Context, store *db.DB, folder Storage, all []db.Scripts, fn func(*db.DB) error) error {
	pending, err := pendingOf(ctx, store, all)
	if err != nil {
		return err
	}
	if len(pending) == 0 {
		return fn(store)
	}
	var spare Storage
	if spare.Data, err = os.MkdirTemp(filepath.Dir(folder.File()), "copy-"); err != nil {
		return err
	}
	defer os.RemoveAll(spare.Data)
	if err := store.Backup(ctx, spare.File()); err != nil {
		return err
	}
	upgraded, err := spare.Open(ctx)
	if err != nil {
		return err
	}
	defer upgraded.Close()
	if err := ApplyMigrations(ctx, upgraded, pending); err != nil {
		return err
	}
	return fn(upgraded)
}
