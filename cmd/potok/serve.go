package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/potok/potok/internal/api/native"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/server"
)

type serveCmd struct{ server.Config }

func (c *serveCmd) Run(ctx context.Context, con *console) error {
	c.Version, c.Out, c.Log = buildVersion(), con.out, con.err
	return server.Run(ctx, c.Config)
}

type openAPICmd struct{}

func (openAPICmd) Run(con *console) error {
	return printJSON(con, native.New(native.Services{}, native.Options{Version: buildVersion()}).Document())
}

func printJSON(con *console, v any) error {
	enc := json.NewEncoder(con.out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

type backupCmd struct {
	Data     string `placeholder:"DIR" help:"Folder of the SQLite store (default ./potok-data)."`
	Database string `hidden:""`
	File     string `arg:"" help:"The new file. To restore it, name it potok.db in an empty folder."`
}

func (c *backupCmd) Run(ctx context.Context, con *console) error {
	if c.Database != "" && c.Data == "" {
		return errors.New("backup copies a SQLite store; for PostgreSQL use pg_dump")
	}
	if err := sqlitedb.Backup(ctx, server.Storage{Data: c.Data}.File(), c.File); err != nil {
		return err
	}
	_, err := fmt.Fprintln(con.out, "Wrote", c.File)
	return err
}

type resetAdminCmd struct {
	server.Storage
	AdminPassword string `placeholder:"TEXT" help:"The new password. By default it is random and printed."`
	Name          string `arg:"" default:"admin" help:"The user, who is created, enabled and made an administrator if need be (default admin)."`
}

func (c *resetAdminCmd) Run(ctx context.Context, con *console) error {
	if _, err := os.Stat(c.File()); err != nil && c.Database == "" {
		return fmt.Errorf("no store found; give the server's --data or --database: %w", err)
	}
	database, err := c.Open(ctx)
	if err != nil {
		return err
	}
	defer database.Close()
	directory, err := auth.Open(ctx, database, auth.Options{})
	if err != nil {
		return err
	}
	password, shown := c.AdminPassword, "as given"
	if password == "" {
		password = auth.NewPassword()
		shown = password
	}
	if err := directory.Recover(ctx, c.Name, password); err != nil {
		return err
	}
	_, err = fmt.Fprintf(con.out, "user:     %s\npassword: %s\n", c.Name, shown)
	return err
}
