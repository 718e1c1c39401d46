// Potok is a BPMN 2.0 process engine. This command checks and runs models,
// serves the engine, and operates a running server.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/signal"
	"reflect"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // time zones must not depend on the host

	"github.com/alecthomas/kong"
)

// console is where a command reads and prints.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// exitCode ends the program with that status. The command has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// version is set when a release is linked.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

type versionCmd struct{}

func (versionCmd) Run(con *console) error {
	_, err := fmt.Fprintln(con.out, "potok", buildVersion())
	return err
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	os.Exit(execute(ctx, os.Args[1:], &console{os.Stdin, os.Stdout, os.Stderr}))
}

// execute runs a command line and returns the exit status: 0, 1 for a failure,
// or 2 for a command line that does not parse.
func execute(ctx context.Context, args []string, con *console) int {
	if err := tidyVariables(); err != nil {
		fmt.Fprintln(con.err, "potok:", err)
		return 2
	}
	helped := false
	options := []kong.Option{
		kong.Name("potok"),
		kong.Description("A BPMN 2.0 process engine. Every flag can also be set by its POTOK_ variable."),
		kong.DefaultEnvars("POTOK"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.TypeMapper(reflect.TypeFor[netip.Prefix](), kong.MapperFunc(decodeNetwork)),
		kong.Writers(con.out, con.err),
		kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(con),
	}
	options = append(options, commands()...)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := kong.Must(&struct{}{}, options...).Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		fmt.Fprintf(con.err, "potok: %v\nRun the command with --help for its usage.\n", err)
		return 2
	}
	err = parsed.Run()
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(con.err, "potok:", err)
		return 1
	}
	return 0
}
