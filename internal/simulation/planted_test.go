//go:build full

package simulation

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/potok/potok/internal/testenv"
)

// The simulation is compiled with a bug in the engine's source, and must find it.
func TestPlantedBugsAreFound(t *testing.T) {
	for _, bug := range []struct{ name, file, right, wrong, symptom string }{
		{
			"a failed commit is acknowledged", "internal/engine/store/write.go",
			"err = unavailable(err)", "err = nil", "its caller was told",
		},
		{
			"a late worker is not fenced", "internal/engine/store/guards.go",
			"case f.Lease != 0 && held.Token != f.Lease:", "case false:",
			"a lease that had ended|Job .* took 2 steps", // the second is a repeated call that counts again
		},
		{
			"one kind of timer is never woken", "internal/engine/store/change.go",
			"if t.Suspended || t.Incident != 0 {", "if t.Suspended || t.Incident != 0 || t.Kind == core.AsyncAfter {",
			"are stuck",
		},
	} {
		t.Run(bug.name, func(t *testing.T) {
			path, dir := filepath.Join(testenv.Root(t), bug.file), t.TempDir()
			source := string(must(os.ReadFile(path)))
			if strings.Count(source, bug.right) != 1 {
				t.Fatalf("%s no longer has the line %q once", bug.file, bug.right)
			}
			planted, overlay := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
			check(os.WriteFile(planted, []byte(strings.Replace(source, bug.right, bug.wrong, 1)), 0o600))
			check(os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": map[string]string{path: planted}})),
				0o600))
			out, err := exec.Command("go", "test", "-overlay", overlay, "-vet", "off", "-run", "Simulation", ".",
				"-seeds", "2000").CombinedOutput()
			if err == nil || !regexp.MustCompile(bug.symptom).Match(out) ||
				!strings.Contains(string(out), "replay with") {
				t.Errorf("want a failure that says %q, got:\n%s", bug.symptom, out)
			}
		})
	}
}
