package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"reflect"
	"runtime"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/potok/potok/internal/api/native"
	"github.com/potok/potok/internal/auth"
	"github.com/potok/potok/internal/db/sqlitedb"
	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/internal/webapp"
)

type serveCmd struct{ server.Config }

// ballastBytes are never written, so they take no real memory, but the garbage
// collector counts them. With the few MB that the engine really holds, Go would
// collect a hundred times a second under load, which halves its throughput.
const ballastBytes = 32 << 20

func (c *serveCmd) Run(ctx context.Context, con *console, parsed *kong.Context) (err error) {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	if c.UnknownVariables, err = unknownVariables(parsed); err != nil {
		return err
	}
	c.Version, c.Out, c.Log = buildVersion(), con.out, con.err
	return server.Run(ctx, c.Config)
}

// decodeNetwork reads a network such as 10.0.0.0/8, or one address.
func decodeNetwork(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("network", &text); err != nil {
		return err
	}
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil {
		text = fmt.Sprintf("%s/%d", text, address.BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return fmt.Errorf("%q is not an address or a network, such as 10.0.0.5 or 10.0.0.0/8", text)
	}
	target.Set(reflect.ValueOf(network))
	return nil
}

type exportAppCmd struct {
	Dir string `arg:"" help:"A new or empty folder."`
}

func (c *exportAppCmd) Run(con *console) error {
	app := webapp.Embedded()
	if app == nil {
		return errors.New("this potok was built without the web app; take one from a release, or run make build")
	}
	if err := os.CopyFS(c.Dir, app); err != nil {
		return fmt.Errorf("write the web app to %s, which must be new or empty: %w", c.Dir, err)
	}
	_, err := fmt.Fprintln(con.out, "Wrote", c.Dir)
	return err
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
	folder := server.Storage{Data: c.Data}
	if err := folder.RefuseCopied(); err != nil {
		return err
	}
	if err := sqlitedb.Backup(ctx, folder.File(), c.File); err != nil {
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
	database, err := c.OpenExisting(ctx)
	if err != nil {
		return err
	}
	defer database.Close()
	tables, err := database.Tables(ctx, database.Search())
	if err != nil {
		return err
	}
	if len(tables) == 0 {
		return errors.New(
			"this database has no tables of Potok; give the server's --data, or its --database and --schema",
		)
	}
	if err := database.RequireFormat(ctx); err != nil { // a migration might pull the tables from under a server
		return err
	}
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
