//go:build full && upgrade && linux

package durability

import (
	"flag"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/potok/potok/internal/db/dbtest"
)

var release = flag.String("release", "", "the binary of the first release, which make test-upgrade builds")

func refuses(t *testing.T, reason, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(program, args...).CombinedOutput(); err == nil ||
		!strings.Contains(string(out), reason) {
		t.Fatalf("%s %v: %v, %s; want a refusal with %q", program, args, err, out, reason)
	}
}

func (n *node) stop() {
	n.signal(syscall.SIGTERM)
	check(n.t, n.cmd.Wait())
}

// upgrade replaces the released binary while callers and workers go on.
func upgrade(t *testing.T, l *load, busy string, store []string, stopOld, afterMigrating func()) {
	l.flows()
	migrate := append([]string{"migrate-store"}, store...)
	serve := append([]string{"serve", "--listen", "127.0.0.1:0", "--grpc-listen", "off"}, store...)
	refuses(t, busy, binary, migrate...)
	refuses(t, busy, binary, serve...)
	l.flows()
	stopOld()
	if out, err := exec.Command(binary, migrate...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	refuses(t, "upgraded by a newer Potok", *release, serve...)
	afterMigrating()
	for _, n := range l.nodes {
		n.binary = binary
		n.start()
	}
	l.verify()
}

func TestUpgradeFromTheReleasedBinary(t *testing.T) {
	if *release == "" {
		t.Fatal("give -release, or run make test-upgrade")
	}
	t.Run("sqlite", func(t *testing.T) {
		store := []string{"--data", t.TempDir()}
		l := newClusterOf(t, *release, 1, store...).load()
		upgrade(t, l, "is using it", store, l.nodes[0].stop, func() {})
	})
	t.Run("postgres", func(t *testing.T) {
		store := []string{"--database", dbtest.URL(t)}
		l := newClusterOf(t, *release, 2, store...).load()
		forgotten := l.nodes[1] // it sleeps through the upgrade
		stopOld := func() {
			l.nodes[0].stop()
			forgotten.signal(syscall.SIGSTOP)
		}
		upgrade(t, l, "a node of an earlier release is running", store, stopOld, func() {
			forgotten.signal(syscall.SIGCONT)
			alone := &cluster{t: t, nodes: []*node{forgotten}, client: l.client}
			for range 20 {
				if status := alone.probe(); status != 503 && status != 0 {
					t.Errorf("a write at the old node got the status %d", status)
				}
			}
			forgotten.stop()
		})
	})
}
