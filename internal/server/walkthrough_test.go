//go:build full

package server_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/internal/testenv"
)

// TestTheWalkThrough runs the shell blocks of docs/api.md, which state their own output.
func TestTheWalkThrough(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.Missing(t, tool)
		}
	}
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "api.md"))
	if err != nil {
		t.Fatal(err)
	}
	var script, want strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		script.WriteString(block[1])
	}
	for line := range strings.Lines(script.String()) {
		if output, ok := strings.CutPrefix(line, "# → "); ok {
			want.WriteString(output)
		}
	}
	for name, storage := range map[string]server.Storage{"sqlite": {}, "postgres": {Database: dbtest.URL(t)}} {
		shell := exec.CommandContext(t.Context(), "bash", "-euc", script.String())
		shell.Dir = t.TempDir()
		shell.Env = []string{"PATH=" + os.Getenv("PATH"),
			"POTOK_SERVER=" + startNode(t, server.Config{Storage: storage}).URL, "POTOK_PASSWORD=" + adminPassword}
		if got, err := shell.CombinedOutput(); err != nil || want.Len() == 0 || string(got) != want.String() {
			t.Errorf("on %s: %v; it printed\n%s\nand the page says\n%s", name, err, got, &want)
		}
	}
}
