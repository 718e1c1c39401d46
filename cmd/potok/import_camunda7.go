package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/potok/potok/internal/db"
	"github.com/potok/potok/internal/importer"
	"github.com/potok/potok/internal/server"
)

type importCamunda7Cmd struct {
	From string `placeholder:"URL" help:"Camunda's database, as postgres://user:password@host/name or mysql://user:password@host/name."`
	server.Storage

	DryRun         bool `xor:"action" help:"Count what would move, give a reason for all that cannot, and write nothing."`
	Release        bool `xor:"action" help:"Let the import run, once both sides agree."`
	Remove         bool `xor:"action" help:"Delete an import that has not been released."`
	LeaveBehind    bool `help:"Release although something was refused."`
	SharedDatabase bool `help:"Release although Java programs are connected to Camunda's database, since none is Camunda."`

	History   bool    `help:"Bring finished instances too."`
	TimeZone  string  `placeholder:"NAME" env:"-" help:"The time zone of Camunda's JVM. By default UTC, if the database agrees."`
	Tenant    *string `placeholder:"ID" env:"-" help:"Import only this tenant. An empty id stands for what has none."`
	Workspace string  `placeholder:"KEY" env:"-" help:"Move this desk workspace to the built-in engine, with its tickets."`

	Application string `xor:"java" placeholder:"NAME" help:"The application that runs the models' Java code with the starter."`
	NoEvents    bool   `help:"That application has Camunda's Spring events switched off."`
	Workers     bool   `xor:"java" help:"Make jobs for external workers of the models' Java code."`

	Quiet time.Duration `default:"2s" placeholder:"TIME" help:"How long Camunda's database must stay unchanged first (default 2s)."`
}

func (c *importCamunda7Cmd) Run(ctx context.Context, con *console) error {
	if c.Remove {
		return c.remove(ctx, con)
	}
	if c.From == "" {
		return errors.New("give --from with the URL of Camunda's database")
	}
	if c.Release && !c.hasStore() {
		return errNoStore
	}
	from, err := importer.Connect(ctx, c.From)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := c.checkStopped(ctx, con, from); err != nil {
		return err
	}
	var store *db.DB
	if c.hasStore() || !c.DryRun {
		if store, err = c.Open(ctx); err != nil {
			return err
		}
		defer store.Close()
	}
	report, err := importer.Import(ctx, store, importer.Options{
		From: from, TimeZone: c.TimeZone, Tenant: c.Tenant, Workspace: c.Workspace, History: c.History,
		Application: c.Application, NoEvents: c.NoEvents, Workers: c.Workers, DryRun: c.DryRun, Release: c.Release,
		MustExist: c.Release, LeaveBehind: c.LeaveBehind, Quiet: c.Quiet, Out: con.out, Progress: con.err,
	})
	if ctx.Err() != nil {
		return errors.New("the import was interrupted; the same command goes on from there")
	}
	if err != nil {
		return err
	}
	if err := report.Print(con.out); err != nil {
		return err
	}
	if !c.DryRun && c.TimeZone != "" && c.TimeZone != "UTC" {
		fmt.Fprintf(con.out, "Serve with --time-zone %s, so that the models' times of day stay the same.\n", c.TimeZone)
	}
	verdict, ok := c.verdict(report)
	if fmt.Fprintln(con.out, verdict); !ok {
		return exitCode(1)
	}
	return nil
}

var errNoStore = errors.New("no store found; give the server's --data or --database")

// checkStopped looks for a Camunda that is idle. Its timers would fire beside Potok's.
func (c *importCamunda7Cmd) checkStopped(ctx context.Context, con *console, from *importer.Database) error {
	if c.DryRun || c.SharedDatabase {
		return nil
	}
	n, err := from.JavaConnections(ctx)
	if n == 0 {
		return err
	}
	err = fmt.Errorf("the source has open connections from Java (%d), so Camunda may still be running; "+
		"stop it or, if they are another program's, release with --shared-database", n)
	if c.Release {
		return err
	}
	fmt.Fprintln(con.err, "Warning:", err)
	return nil
}

func (c *importCamunda7Cmd) verdict(r *importer.Report) (text string, ok bool) {
	switch {
	case r.Differences > 0:
		return fmt.Sprintf("Differences: %d. The import cannot be released; --remove deletes it.", r.Differences), false
	case c.DryRun:
		return fmt.Sprintf("Refused: %d. Nothing was stored.", r.Refused), r.Refused == 0
	case r.Earlier:
		return "The import was released before, and its instances have been left as they are.", true
	case r.Released:
		return fmt.Sprintf("Refused: %d. The import is released. Do not start Camunda again.", r.Refused), true
	case r.Refused > 0:
		return fmt.Sprintf("Refused: %d. The rest agrees, and is held. Mend those on Camunda, --remove the import and "+
			"begin again, or add --release --leave-behind.", r.Refused), false
	}
	return "Both sides agree. Nothing runs until you repeat this command with --release; --remove deletes the import.",
		true
}

func (c *importCamunda7Cmd) hasStore() bool {
	_, err := os.Stat(c.File())
	return err == nil || c.Database != ""
}

func (c *importCamunda7Cmd) remove(ctx context.Context, con *console) error {
	if !c.hasStore() {
		return errNoStore
	}
	store, err := c.Open(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	removed, err := importer.Remove(ctx, store)
	if err != nil {
		return err
	}
	verdict := "The store has no import."
	if removed {
		verdict = "The import is removed. Its users and groups stay."
	}
	_, err = fmt.Fprintln(con.out, verdict)
	return err
}
