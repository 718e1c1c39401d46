package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/pgdb"
	"github.com/potok/potok/internal/db/sqlitedb"
)

// watchFormat stops a node once a later release has upgraded its database, which already refuses its writes.
func watchFormat(_ context.Context, s *Server) error {
	if !s.db.Postgres {
		return nil
	}
	s.background(func(ctx context.Context) {
		for tick := time.Tick(2 * time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if err := s.db.CheckFormat(ctx); errors.Is(err, db.ErrNewerSchema) {
				s.log.Error("this node can do no more work", "error", err)
				s.failed <- err
				return
			}
		}
	})
	return nil
}

// allScripts returns the migrations of all parts, in the order in which they must run.
// It learns them from a server that it sets up on a scratch store, so no part can be left out.
func allScripts(ctx context.Context) (all []db.Scripts, err error) {
	scratch, err := sqlitedb.Temp(ctx)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	scratch.OnMigrate = func(s db.Scripts) {
		if !slices.ContainsFunc(all, func(known db.Scripts) bool { return known.Name == s.Name }) {
			all = append(all, s)
		}
	}
	s := newServer(Config{NoAuth: true}, slog.New(slog.DiscardHandler))
	s.db = scratch
	if err = s.openEngine(ctx); err == nil {
		err = s.wire(ctx)
	}
	return all, errors.Join(err, s.close())
}

// OpenExisting is [Storage.Open], but creates no SQLite file and no schema.
func (s Storage) OpenExisting(ctx context.Context) (*db.DB, error) {
	if _, err := os.Stat(s.File()); err != nil && s.Database == "" {
		return nil, fmt.Errorf("no store found; give the server's --data or --database: %w", err)
	}
	if err := s.RefuseCopied(); err != nil {
		return nil, err
	}
	return s.open(ctx, pgdb.Options{MustExist: true})
}

// A Migration is the scripts of one part, of which a store has had only the first From.
type Migration struct {
	db.Scripts
	From int
}

// PendingMigrations returns what the next start of a server would apply.
func PendingMigrations(ctx context.Context, d *db.DB) ([]Migration, error) {
	all, err := allScripts(ctx)
	if err != nil {
		return nil, err
	}
	return pendingOf(ctx, d, all)
}

func pendingOf(ctx context.Context, d *db.DB, all []db.Scripts) (pending []Migration, err error) {
	for _, scripts := range all {
		found, err := d.Version(ctx, d.Search(), scripts)
		if err != nil {
			return nil, err
		}
		if found < len(scripts.Versions) {
			pending = append(pending, Migration{scripts, found})
		}
	}
	return pending, nil
}

// ApplyMigrations applies each whole or not at all. It refuses a SQLite file that a server is using.
func ApplyMigrations(ctx context.Context, d *db.DB, pending []Migration) (err error) {
	unlock, err := d.Lock()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	for _, m := range pending {
		if err := d.Migrate(ctx, m.Name, m.Versions...); err != nil {
			return err
		}
	}
	return nil
}
