package main

import (
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/potok/potok/internal/server"
)

type migrateStoreCmd struct {
	server.Storage
	DryRun bool `help:"Only show them."`
}

func (c *migrateStoreCmd) Run(ctx context.Context, con *console) error {
	open := c.OpenExisting
	if c.Database != "" && !c.DryRun { // it may prepare a new schema
		open = c.Open
	}
	database, err := open(ctx)
	if err != nil {
		return err
	}
	defer database.Close()
	pending, err := server.PendingMigrations(ctx, database)
	if err != nil {
		return err
	}
	if len(pending) == 0 {
		_, err := fmt.Fprintln(con.out, "The store is up to date.")
		return err
	}
	table, count := tabwriter.NewWriter(con.out, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "PART\tFROM\tTO")
	for _, m := range pending {
		fmt.Fprintf(table, "%s\t%d\t%d\n", m.Name, m.From, len(m.Versions))
		count += len(m.Versions) - m.From
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if c.DryRun {
		_, err := fmt.Fprintf(con.out, "Pending migrations: %d. Nothing was changed.\n", count)
		return err
	}
	if err := server.ApplyMigrations(ctx, database, pending); err != nil {
		return err
	}
	_, err = fmt.Fprintf(con.out, "Applied migrations: %d. The store is up to date.\n", count)
	return err
}

type copyCmd struct{ server.Copy }

func (c *copyCmd) Run(ctx context.Context, con *console) error {
	copied, err := c.Copy.Run(ctx)
	if err != nil {
		return err
	}
	table, rows := tabwriter.NewWriter(con.out, 0, 0, 2, ' ', 0), int64(0)
	fmt.Fprintln(table, "TABLE\tROWS")
	for _, t := range copied.Tables {
		if t.Rows > 0 {
			fmt.Fprintf(table, "%s\t%d\n", t.Name, t.Rows)
		}
		rows += t.Rows
	}
	fmt.Fprintf(table, "Copied and verified %d rows in %d tables. The SQLite store will not be served again.\n",
		rows, len(copied.Tables))
	switch {
	case copied.KeyFile != "":
		fmt.Fprintf(table, "Give every node the key in %s, as --secret-key-file or POTOK_SECRET_KEY.\n", copied.KeyFile)
	case c.SecretKey != "" || c.SecretKeyFile != "":
		fmt.Fprintln(table, "Give every node the secret key that you gave here.")
	default:
		fmt.Fprintln(table, "The folder has no potok.key. If its server had a secret key, give that to every node.")
	}
	return table.Flush()
}
