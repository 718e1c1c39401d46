//go:build full

package camunda7_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/testenv/peer"
)

var (
	update  = flag.Bool("update", false, "write the real engine's replies into the scripts")
	running = flag.String("camunda", "", "the /engine-rest of a running, empty Camunda 7 to use")
)

func TestRepliesOnPostgres(t *testing.T) {
	testReplies(t, func(t *testing.T) string { return dbtest.URL(t) })
}

func needJava(t *testing.T) {
	if _, err := exec.LookPath("java"); err != nil {
		testenv.Missing(t, "Java")
	}
}

// TestRealEngine checks that the replies in the scripts are Camunda's.
func TestRealEngine(t *testing.T) {
	base := *running
	if base == "" {
		needJava(t)
		server, err := peer.StartCamunda7(t.Context(), peer.Camunda7Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer server.Stop()
		base = server.EngineREST()
	}
	for _, file := range scripts(t) {
		t.Run(file, func(t *testing.T) {
			p := newPlayer(t, base)
			defer p.clear()
			var lines []string
			for _, e := range readScript(t, file) {
				got := p.play(e.request)
				if got != e.camunda && !*update {
					t.Errorf("%s\n got %s\nwant %s", e.request, got, e.camunda)
				}
				lines = append(append(lines, e.comments...), e.request, "= "+got)
				if e.potok != "" {
					lines = append(lines, "! "+e.potok)
				}
			}
			if *update {
				if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o666); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// clear leaves the engine empty for the next script.
func (p *player) clear() {
	for _, kind := range []string{"/batch", "/deployment", "/filter", "/task", "/group", "/user"} {
		var all []struct{ ID string }
		_, data := p.send("GET " + kind)
		if err := json.Unmarshal(data, &all); err != nil {
			p.t.Fatal(err)
		}
		for _, one := range all {
			p.send("DELETE " + kind + "/" + one.ID + "?cascade=true")
		}
	}
}
