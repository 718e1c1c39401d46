//go:build full

package server_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/secret"
	"github.com/potok/potok/internal/server"
)

func TestAReleasedStoreIsUpgradedAndWorkedBehindPgBouncer(t *testing.T) {
	t.Parallel()
	config := server.Config{Storage: server.Storage{Database: dbtest.PooledURL(t)}}
	restoreStore(t, "testdata/stores/1-postgres.sql", config.Storage)
	finishStore(t, config)
}

func TestNodesBehindPgBouncerHearEachOther(t *testing.T) {
	t.Parallel()
	config := server.Config{Storage: server.Storage{Database: dbtest.PooledURL(t)}}
	testLending(t, startNode(t, config).caller, startNode(t, config).caller)
}

// The settings are those of the first release. The package durability can run its real binary.
func TestANodeOfTheFirstFormatCannotWriteAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	ctx, storage := t.Context(), server.Storage{Database: dbtest.NewServer(t).URL}
	restoreStore(t, "testdata/stores/1-postgres.sql", storage)
	session := func(settings string) *pgx.Conn {
		conn, err := pgx.Connect(ctx, storage.Database)
		noError(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		_, err = conn.Exec(ctx, settings)
		noError(t, err)
		return conn
	}
	frozen, person := session("SET enable_seqscan = off; SET idle_in_transaction_session_timeout = '15s'"), session("")
	d := openStore(t, storage)
	tables, err := d.Tables(ctx, d)
	noError(t, errors.Join(err, server.ApplyMigrations(ctx, d, pendingIn(t, d))))
	for _, table := range tables {
		if _, err := frozen.Exec(ctx, "DELETE FROM "+table); !d.Unavailable(err) {
			t.Errorf("the old node's write to %s: got %v", table, err)
		}
		if _, err := person.Exec(ctx, "DELETE FROM "+table+" WHERE false"); err != nil {
			t.Errorf("another client's write to %s: got %v", table, err)
		}
	}
}

func TestANodeStopsWhenALaterReleaseUpgrades(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	out := &buffer{}
	config := server.Config{Storage: server.Storage{Database: dbtest.URL(t)}, Listen: "127.0.0.1:0", GRPCListen: "off"}
	other := startNode(t, config)
	other.deploy(orderSketch)
	config.Out = out
	stopped := make(chan error, 1)
	go func() { stopped <- server.Run(ctx, config) }()
	eventually(t, "the node serves", func() bool { return strings.Contains(out.String(), "listening") })

	later := openStore(t, config.Storage)
	tables, err := later.Tables(ctx, later)
	noError(t, errors.Join(err, later.Fence(ctx, tables, db.Format+1)))
	other.want(503, "POST /api/v1/instances", fields{"process": "order"})
	other.want(503, "POST /api/v1/users", fields{"name": "late"})
	noError(t, later.Migrating(ctx, func(tx db.Tx) error {
		_, err := tx.Exec(ctx, "SELECT set_config($1, '999', true)", db.FormatSetting)
		return errors.Join(err, later.Apply(ctx, tx, db.Scripts{Name: "format", Versions: make([]string, db.Format+1)}))
	}))
	other.as("").want(503, "GET /readyz", nil)
	if err := <-stopped; !errors.Is(err, db.ErrNewerSchema) {
		t.Errorf("the node ended with %v", err)
	}
	if err := startError(t, config); !errors.Is(err, db.ErrNewerSchema) {
		t.Errorf("its next start: got %v", err)
	}
}

func TestAReleasedStoreIsCopiedAndRunsToItsEnd(t *testing.T) {
	t.Parallel()
	folder := server.Storage{Data: t.TempDir()}
	restoreStore(t, "testdata/stores/1-sqlite.sql", folder)
	move := server.Copy{Data: folder.Data, Database: dbtest.PooledURL(t)}
	_, err := move.Run(t.Context())
	noError(t, err)
	if len(pendingIn(t, openStore(t, folder))) == 0 {
		t.Error("the original was upgraded")
	}
	finishStore(t, server.Config{Storage: server.Storage{Database: move.Database}})
}

func TestADeskIsCopiedWithItsSearchAndItsSecrets(t *testing.T) {
	t.Parallel()
	move := server.Copy{Data: t.TempDir(), Database: dbtest.URL(t)}
	small := startNode(t, server.Config{Storage: server.Storage{Data: move.Data}})
	r := newDeskRun(t, small, builtinDesk)
	r.deploy("user review|Review", "end over")
	for _, note := range []string{"Принтер не печатает", "Scanner jammed", "Scanner, by mistake"} {
		r.task(r.newTicket(fields{"note": note}), "Review")
	}
	r.want(204, "DELETE "+r.path+"/tickets/3", nil)
	small.want(204, "PUT /api/v1/secrets/TOKEN", fields{"value": "open sesame", "hosts": []string{small.URL}})
	if _, err := move.Run(t.Context()); !errors.Is(err, db.ErrLocked) {
		t.Errorf("beside a running server: got %v", err)
	}
	noError(t, small.Close())

	keyFile := filepath.Join(move.Data, "potok.key")
	ownKey, err := os.ReadFile(keyFile)
	noError(t, err)
	for _, given := range []string{"", secret.NewKey()} {
		move.Database, move.SecretKey = dbtest.URL(t), given
		copied, err := move.Run(t.Context())
		noError(t, err)
		config := server.Config{Storage: server.Storage{Database: move.Database}}
		if config.SecretKey = given; copied.KeyFile == keyFile {
			config.SecretKey = string(ownKey)
		}
		large := startNode(t, config)
		keys, err := secret.NewKeyring(config.SecretKey)
		noError(t, err)
		stored, err := db.Column[string](server.DatabaseOf(large.Server).QueryRow(t.Context(),
			"SELECT value FROM potok_step_secrets"))
		noError(t, err)
		if plain, err := keys.Decrypt(stored); plain != "open sesame" || plain == stored {
			t.Errorf("with the key %q the secret is %q, %v", given, plain, err)
		}
		large.want(200, "GET "+r.path+"/tickets?search=scanners", nil).has(t, "items.#", "1", "items.0.number", "2")
		large.want(200, "GET "+r.path+"/tickets?search=%D0%BF%D1%80%D0%B8%D0%BD", nil).has(t, "items.0.number", "1")
		large.want(201, "POST "+r.path+"/tickets", fields{"title": "After the move"}).has(t, "number", "4")
		large.reaches("GET /api/v1/inbox?scope=all", nil, "items.#", "3")
	}

	old := server.Config{Storage: server.Storage{Data: move.Data}}
	refusesToStart(t, old, "was copied to PostgreSQL")
	noError(t, os.Remove(filepath.Join(move.Data, "potok.copied")))
	startNode(t, old).want(200, "GET "+r.path+"/tickets/1", nil)
}

func refusesToStart(t *testing.T, config server.Config, reason string) {
	t.Helper()
	config.Listen, config.GRPCListen = "127.0.0.1:0", "off"
	s, err := server.Start(t.Context(), config)
	if err == nil {
		_ = s.Close()
	}
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want %q", err, reason)
	}
}

func TestANodeWithAnotherKeyJoinsOnlyIfTheFirstIsLost(t *testing.T) {
	t.Parallel()
	database := dbtest.URL(t)
	with := func(keys string, lost bool) server.Config {
		return server.Config{Storage: server.Storage{Database: database},
			Encryption: server.Encryption{SecretKey: keys}, SecretKeyLost: lost}
	}
	first, second, third := secret.NewKey(), secret.NewKey(), secret.NewKey()
	noError(t, startNode(t, with(first, false)).Close())
	refusesToStart(t, with("", true), "of the other nodes")
	refusesToStart(t, with(second, false), "--secret-key-lost")
	refusesToStart(t, with(second, false), "--secret-key-lost") // the refusal has stored nothing

	noError(t, startNode(t, with(second, true)).Close())
	for _, keys := range []string{third + "," + second, third, first} {
		noError(t, startNode(t, with(keys, false)).Close())
	}
}

func TestLookingAtAStoreCreatesNoSchema(t *testing.T) {
	t.Parallel()
	storage := server.Storage{Database: dbtest.URL(t), Schema: "misspelt"}
	for range 2 {
		if _, err := storage.OpenExisting(t.Context()); err == nil || !strings.Contains(err.Error(), "no schema") {
			t.Fatalf("got %v", err)
		}
	}
}
