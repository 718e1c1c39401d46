package db

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"
)

// Format numbers the releases that have changed what is stored. Two formats never write to one store.
const Format = 2

// FormatSetting is where a connection to PostgreSQL states the format of its program.
const FormatSetting = "potok.format"

// ErrOlderNodes means that nodes of format 1 are running, which cannot be asked to stop.
var ErrOlderNodes = errors.New(
	"a node of an earlier release is running on this database; stop all such nodes, and then try again")

//go:embed notices.sql
var noticesSchema string

// formats has a script for each format. It may be empty.
var formats = Scripts{Name: "format", Versions: (&[Format]string{1: noticesSchema})[:]}

// CheckFormat gives [ErrNewerSchema] once a later release has taken over the store.
func (d *DB) CheckFormat(ctx context.Context) error {
	found, err := formats.version(ctx, d)
	if err != nil {
		return err
	}
	return formats.check(found)
}

// RequireFormat refuses a store that opening would upgrade, or that is too new.
func (d *DB) RequireFormat(ctx context.Context) error {
	found, err := d.Version(ctx, d.Search(), formats)
	if err != nil || found == Format {
		return err
	}
	tables, err := d.Tables(ctx, d.Search())
	if err == nil && len(tables) > 0 {
		return errors.New(`the store is from an earlier release; use that release, or run "potok migrate-store" first`)
	}
	return err
}

// shutOutOlderNodes makes PostgreSQL itself refuse the writes of earlier formats. That holds for
// a node that is frozen or cut off now, too. On SQLite the file's lock keeps them away.
func (d *DB) shutOutOlderNodes(ctx context.Context) error {
	// A node of this format stores its number before it creates a table or answers a greeting.
	tables, err := d.Tables(ctx, d.Search())
	if err != nil || len(tables) == 0 {
		return err
	}
	answered := d.greetFirstFormat(ctx)
	found, err := d.Version(ctx, d.Search(), formats)
	switch {
	case err != nil || found == Format:
		return err
	case answered && found == 0:
		return ErrOlderNodes
	}
	return d.Fence(ctx, tables, Format)
}

// greetFirstFormat reports whether a node answers the greeting by which those of format 1 find each other.
func (d *DB) greetFirstFormat(ctx context.Context) (answered bool) {
	const channel, greeting = "potok", `{"node":1,"hello":true}`
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	d.Listen(ctx, channel, func(payload string) {
		switch payload {
		case "":
			_ = d.Notify(ctx, channel, greeting) // the fence does not depend on it
		case greeting:
		default:
			answered = true
			cancel()
		}
	})
	return answered
}

// Fence makes tables of PostgreSQL refuse the writes of programs before a format. Other clients may write.
func (d *DB) Fence(ctx context.Context, tables []string, format int) error {
	// Every release takes an error of class 57 to mean that the database is unavailable.
	refuse := fmt.Sprintf(`CREATE OR REPLACE FUNCTION potok_fence() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN RAISE '%s; stop this node' USING ERRCODE = '57PK0'; END $$`, ErrNewerSchema)
	// Format 1 does not state itself, and is known by the settings of its connections.
	older := fmt.Sprintf(`coalesce(nullif(current_setting('%s', true), '')::int < %d,
		current_setting('enable_seqscan') = 'off' AND current_setting('idle_in_transaction_session_timeout') = '15s')`,
		FormatSetting, format)
	// A transaction for each table cannot deadlock with the nodes that still write.
	for _, table := range tables {
		err := d.Migrating(ctx, func(tx Tx) error {
			_, err := tx.Exec(ctx, fmt.Sprintf(`%s; DROP TRIGGER IF EXISTS potok_fence ON %q;
				CREATE TRIGGER potok_fence BEFORE INSERT OR UPDATE OR DELETE ON %[2]q
				FOR EACH STATEMENT WHEN (%s) EXECUTE FUNCTION potok_fence()`, refuse, table, older))
			return err
		})
		if err != nil {
			return fmt.Errorf("shut older nodes out of %s: %w", table, err)
		}
	}
	return nil
}
