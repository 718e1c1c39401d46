package main

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/potok/potok/internal/server"
)

// TestRemoteCommands runs the scripts in testdata/remote, each against a server
// of its own. "call" is potok with the server's address and credentials, and
// "keep NAME REGEXP" puts a group of the last output in a variable.
func TestRemoteCommands(t *testing.T) {
	params := scriptParams(t, "testdata/remote")
	writeModels := params.Setup
	params.Setup = func(env *testscript.Env) error {
		s, err := server.Start(context.Background(),
			server.Config{Listen: "127.0.0.1:0", GRPCListen: "off", AdminPassword: "first-secret",
				Storage: server.Storage{Data: filepath.Join(env.WorkDir, "data")}})
		if err != nil {
			return err
		}
		env.Defer(func() { _ = s.Close() })
		env.Setenv("SERVER", s.URL)
		env.Setenv("LOGIN", "--password first-secret")
		return writeModels(env)
	}
	params.Cmds["call"] = func(ts *testscript.TestScript, fails bool, args []string) {
		params.Cmds["potok"](ts, fails,
			append(append(args, "--server", ts.Getenv("SERVER")), strings.Fields(ts.Getenv("LOGIN"))...))
	}
	params.Cmds["keep"] = func(ts *testscript.TestScript, _ bool, args []string) {
		match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
		if match == nil {
			ts.Fatalf("no match for %s", args[1])
		}
		ts.Setenv(args[0], match[1])
	}
	testscript.Run(t, params)
}

func TestAnEmptyFilterIsRefused(t *testing.T) {
	var out strings.Builder
	status := execute(t.Context(), []string{"cancel", "--server", "127.0.0.1:0", "--process", "order", "--business-key",
		""}, &console{nil, &out, &out})
	if status != 2 || !strings.Contains(out.String(), "--business-key is empty") {
		t.Errorf("status %d: %s", status, &out)
	}
}
