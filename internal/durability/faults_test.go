//go:build full && linux

package durability

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/potok/potok/internal/db/dbtest"
)

var (
	kills     = flag.Int("kills", 10, "the number of SIGKILLs on each database")
	smallDisk = flag.String("small-disk", "", "a folder on a file system of at most 256 MB, which the test may fill")
)

func killMany(t *testing.T, c *cluster, kills int) {
	l := c.load()
	for range kills {
		l.flows()
		time.Sleep(rand.N(50 * time.Millisecond))
		n := c.nodes[rand.IntN(len(c.nodes))]
		n.kill()
		n.start()
	}
	l.verify()
}

func TestKillsOnSQLite(t *testing.T) {
	t.Parallel()
	killMany(t, newCluster(t, 1, "--data", t.TempDir()), *kills)
}

func TestKillsOnPostgres(t *testing.T) {
	t.Parallel()
	killMany(t, newCluster(t, 2, "--database", dbtest.URL(t)), *kills)
}

func TestPostgresRestartsAndCutsConnections(t *testing.T) {
	t.Parallel()
	pg := dbtest.NewServer(t)
	l := newCluster(t, 2, "--database", pg.URL).load()
	for range 2 {
		l.flows()
		pg.Stop(t)
		time.Sleep(500 * time.Millisecond)
		pg.Start(t)
		for range 3 {
			l.flows()
			conn, err := pgx.Connect(t.Context(), pg.URL)
			check(t, err)
			_, err = conn.Exec(
				t.Context(), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client "+
					"backend' AND pid <> pg_backend_pid()")
			check(t, errors.Join(err, conn.Close(t.Context())))
		}
	}
	l.verify()
}

// A frozen node wakes with leases that have ended, an out-of-date cache, and perhaps an open transaction.
func TestFrozenNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, "--database", dbtest.URL(t))
	c.client.Timeout = 1500 * time.Millisecond
	l := c.load()
	for _, n := range c.nodes {
		l.flows()
		n.signal(syscall.SIGSTOP)
		time.Sleep(2 * lease)
		l.flows() // on the other node
		n.signal(syscall.SIGCONT)
	}
	l.verify()
}

// Without -small-disk, a limit on the server's file size makes its writes fail.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	dir := cmp.Or(*smallDisk, t.TempDir())
	c := newCluster(t, 1, "--data", dir)
	limit := func(size uint64) {
		check(t, unix.Prlimit(c.nodes[0].cmd.Process.Pid, unix.RLIMIT_FSIZE,
			&unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	fill, free := func() { limit(4096) }, func() { limit(unix.RLIM_INFINITY) }
	if ballast := filepath.Join(dir, "ballast"); *smallDisk != "" {
		fill = func() { _ = os.WriteFile(ballast, make([]byte, 256<<20), 0o600) } // it stops where the disk ends
		free = func() { check(t, os.Remove(ballast)) }
	}
	l := c.load()
	l.flows()
	fill()
	eventually(t, "a refusal", func() bool { return c.probe() == 503 })
	c.get("/instances?limit=1", &page{}) // reading goes on
	time.Sleep(lease)
	free()
	l.verify()
}

func TestTenTimesCapacity(t *testing.T) {
	const capacity = 32
	c := newCluster(t, 1, "--data", t.TempDir(), "--max-requests", fmt.Sprint(capacity))
	c.client.Timeout = patience
	c.deploy("", "process flood\n  start s\n  s -> wait")
	var accepted, refused atomic.Int64
	var callers sync.WaitGroup
	for range 10 * capacity {
		callers.Go(func() {
			for range 20 {
				switch status := c.call(t.Context(), "POST", "/instances", "", object{"process": "flood"},
					nil); status {
				case 201:
					accepted.Add(1)
				case 429, 503:
					refused.Add(1)
				default:
					t.Errorf("a start got the status %d", status)
				}
			}
		})
	}
	callers.Wait()
	stored := 0
	for after, more := "", true; more; {
		var all page
		c.get("/instances?process=flood&limit=1000&cursor="+after, &all)
		stored, after, more = stored+len(all.Items), all.Next, all.Next != ""
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.nodes[0].cmd.Process.Pid))
	check(t, err)
	peak, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	t.Logf("%d starts were accepted and %d refused, in at most %d MB", accepted.Load(), refused.Load(), peak>>10)
	if int64(stored) != accepted.Load() || stored == 0 || refused.Load() == 0 || peak>>10 > 300 {
		t.Errorf("%d instances are stored", stored)
	}
}

func TestRunawayTenantStarvesNobody(t *testing.T) {
	c := newCluster(t, 1, "--data", t.TempDir())
	c.deploy("noisy", `process spin
  start s
  xor again
  xor done
  task t
  end e
  s -> again -> t -> done
  done -> again if =true
  done -> e default`)
	c.client.Timeout = patience
	var runaway struct{ Key int64 }
	for range 4 {
		c.insist(t.Context(), "POST", "/instances", "", object{"process": "spin", "tenant": "noisy"}, &runaway)
	}
	c.load().verify()
	if status := c.call(t.Context(), "POST", fmt.Sprintf("/instances/%d/cancel", runaway.Key), "", object{},
		nil); status/100 != 2 {
		t.Errorf("cancelling a runaway got the status %d", status)
	}
}
