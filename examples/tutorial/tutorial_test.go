//go:build full && unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/testenv/peer"
)

// prelude defines expect, which repeats a command until it prints what the page says,
// because a script reaches the next line sooner than a reader does.
const prelude = `
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
expect() {
	local got deadline=$((SECONDS + 60))
	until got=$(eval "$1") && [ "$got" = "$2" ]; do
		if ((SECONDS > deadline)); then printf '%s\nprinted\n%s\nbut the page says\n%s\n' "$1" "$got" "$2"; exit 1; fi
		sleep 0.1
	done
}
`

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// withOutput is a command, which may be continued by backslashes, and the lines of its output.
	withOutput = regexp.MustCompile(`(?m)^((?:.*\\\n)*.*)\n((?:# → .*\n)+)`)
)

func TestTheTutorial(t *testing.T) { runBlocks(t, "tutorial.md", -1) }

func TestTheDesksQuickStart(t *testing.T) { runBlocks(t, "desk.md", 1) }

// runBlocks runs the first n shell blocks of a page, or all, at the root of the repository.
// The server gets a free port and an empty data folder.
func runBlocks(t *testing.T, page string, n int) {
	for _, tool := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.Missing(t, tool)
		}
	}
	check := func(value string, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	root, address := testenv.Root(t), check(peer.FreeAddr())
	binary := check(peer.BuildPotok(t.Context(), t.TempDir()))
	text, err := os.ReadFile(filepath.Join(root, "docs", page))
	script := ""
	for _, block := range shellBlock.FindAllStringSubmatch(check(string(text), err), n) {
		script += strings.ReplaceAll(block[1], "127.0.0.1:8080", address)
	}
	if !withOutput.MatchString(script) {
		t.Fatalf("%s shows no output to compare with", page)
	}
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	script = withOutput.ReplaceAllStringFunc(script, func(match string) string {
		m := withOutput.FindStringSubmatch(match)
		return fmt.Sprintf("expect %s %s\n", quote(m[1]),
			quote(strings.TrimSpace(strings.ReplaceAll(m[2], "# → ", ""))))
	})

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-euc", prelude+script)
	shell.Dir, shell.SysProcAttr = root, &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	shell.Env = append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"),
		"POTOK_LISTEN="+address, "POTOK_GRPC_LISTEN=off", "POTOK_DATA="+t.TempDir())
	if output, err := shell.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
