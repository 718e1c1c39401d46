//go:build full

package server_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/potok/potok/internal/db/dbtest"
	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/internal/testenv/peer"
)

const clusterSketch = `
process load
  start s
  job first
  catch pause timer=PT0.05S
  call child calls=inner
  end done
  s -> first -> pause -> child -> done
process inner
  start s2
  job second
  s2 -> second
`

// startProcesses starts real servers at the same moment, on one empty database.
func startProcesses(t *testing.T, count int, args ...string) (servers []*peer.Server, callers []caller) {
	t.Helper()
	database := dbtest.URL(t)
	binary, err := peer.BuildPotok(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	servers = make([]*peer.Server, count)
	var starting sync.WaitGroup
	for i := range servers {
		starting.Go(func() {
			s, err := peer.StartPotok(t.Context(), peer.PotokOptions{Binary: binary, Database: database, Args: args})
			if servers[i] = s; err != nil {
				t.Error(err)
				return
			}
			t.Cleanup(s.Stop)
		})
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 32}
	t.Cleanup(transport.CloseIdleConnections)
	for _, s := range servers {
		callers = append(callers,
			caller{t: t, base: s.URL, client: &http.Client{Transport: transport, Timeout: 2 * time.Minute}})
	}
	return servers, callers
}

// balancer sends each request to the next node, until one answers it.
type balancer struct {
	ctx     context.Context
	nodes   []caller
	turn    atomic.Int64
	repeats atomic.Int64
}

func (b *balancer) post(path string, body any, headers ...string) (a answer) {
	for b.ctx.Err() == nil {
		a = b.nodes[b.turn.Add(1)%int64(len(b.nodes))].with(headers...).call("POST /api/v1"+path, body)
		if a.status != 0 && a.status != 503 {
			break
		}
		b.repeats.Add(1)
	}
	return a
}

// work completes jobs until the context ends, and counts the acknowledged completions by job.
func (b *balancer) work(t *testing.T, jobType string, completed func(key string)) {
	for b.ctx.Err() == nil {
		jobs := b.post("/jobs/activate", fields{"type": jobType, "limit": 4, "leaseSeconds": 2, "waitSeconds": 0.2})
		for i := 0; jobs.text(fmt.Sprint("items.", i)) != ""; i++ {
			key := jobs.text(fmt.Sprint("items.", i, ".key"))
			switch a := b.post("/jobs/"+key+"/complete",
				fields{"lease": number(jobs.text(fmt.Sprint("items.", i, ".lease")))}); a.status {
			case 204:
				completed(key)
			case 0, 404, 409: // the first reply was lost, or the lease ran out
			default:
				t.Errorf("complete job %s: %d %s", key, a.status, a.body)
			}
		}
	}
}

func TestAClusterLosesANodeUnderLoad(t *testing.T) {
	const starters, each = 6, 50
	servers, nodes := startProcesses(t, 3, "--drain-delay", "1s")
	nodes[0].deploy(clusterSketch)
	ctx, stop := context.WithCancel(t.Context())
	b := &balancer{ctx: ctx, nodes: nodes}
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()

	var done sync.Map
	var completions atomic.Int64
	for _, jobType := range []string{"first", "first", "first", "second", "second", "second"} {
		clients.Go(func() {
			b.work(t, jobType, func(key string) {
				if _, twice := done.LoadOrStore(key, true); twice {
					t.Errorf("job %s was completed twice", key)
				}
				if completions.Add(1) == starters*each/4 {
					signal(t, servers[0], os.Kill)
				}
			})
		})
	}
	for starter := range starters {
		clients.Go(func() {
			for i := range each {
				name := fmt.Sprint(starter, "-", i)
				if a := b.post("/instances", fields{"process": "load", "businessKey": name}, "Idempotency-Key",
					name); a.status != 201 && ctx.Err() == nil {
					t.Errorf("start %s: %d %s", name, a.status, a.body)
				}
			}
		})
	}
	survivor, all := nodes[1], fmt.Sprint(starters*each)
	count := func(filter string) string {
		return survivor.get("/instances?limit=1&count=true&" + filter).text("total")
	}
	eventually(t, "all instances end",
		func() bool { return t.Failed() || count("process=load&state=completed") == all })
	stop()
	clients.Wait()
	if b.repeats.Load() == 0 || count("process=load") != all || count("process=inner") != all ||
		count("state=active") != "0" {
		t.Errorf("%d requests were repeated; there are %s roots and %s children, want %s", b.repeats.Load(),
			count("process=load"), count("process=inner"), all)
	}
	for process, elements := range map[string]int{"load": 5, "inner": 2} {
		definition := survivor.get("/definitions?id=" + process).text("items.0.key")
		visits := survivor.get("/definitions/"+definition+"/durations").has(t, "items.#", fmt.Sprint(elements))
		for i := range elements {
			visits.has(t, fmt.Sprint("items.", i, ".completed"), all, fmt.Sprint("items.", i, ".terminated"), "0")
		}
	}
	for _, left := range []string{"/jobs", "/timers", "/incidents"} {
		survivor.get(left).has(t, "items.#", "0")
	}

	// A node that is told to stop says so, keeps serving for a while, and then ends its long polls.
	polled := make(chan answer)
	go func() { polled <- nodes[2].call("POST /api/v1/jobs/activate", `{"type": "none", "waitSeconds": 1000}`) }()
	eventually(t, "the worker waits", func() bool { return nodes[2].metric("potok_requests_waiting") == "1" })
	signal(t, servers[2], syscall.SIGTERM)
	eventually(t, "it is not ready", func() bool { return nodes[2].call("GET /readyz", nil).status != 200 })
	(<-polled).has(t, "items.#", "0")
	if log := servers[1].Log() + servers[2].Log(); strings.Contains(log, "level=ERROR") {
		t.Errorf("the survivors logged:\n%s", log)
	}
}

func signal(t *testing.T, s *peer.Server, sig os.Signal) {
	process, err := os.FindProcess(s.PID())
	if err == nil {
		err = process.Signal(sig)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestNodesShareJobsEventsAndSurviveARestartOfTheDatabase(t *testing.T) {
	t.Parallel()
	postgres := dbtest.NewServer(t)
	c := server.Config{Storage: server.Storage{Database: postgres.URL, Schema: "Process Engine"}}
	a, b := startNode(t, c), startNode(t, c)
	a.deploy(orderSketch)
	acrossNodes := func() time.Duration {
		t.Helper()
		polled := make(chan answer)
		go func() { polled <- b.call("POST /api/v1/jobs/activate", `{"type": "charge", "waitSeconds": 100}`) }()
		eventually(t, "the worker waits", func() bool { return b.metric("potok_requests_waiting") == "1" })
		began := time.Now()
		instance := a.start("order", nil)
		(<-polled).has(t, "items.0.instance", instance)
		return time.Since(began)
	}
	took := make([]time.Duration, 21)
	for i := range took {
		took[i] = acrossNodes()
	}
	slices.Sort(took)
	t.Logf("from a start at one node to the job at a worker of another: median %v, slowest %v", took[len(took)/2],
		took[len(took)-1])

	postgres.Stop(t)
	a.as("").want(503, "GET /readyz", nil)
	a.as("").want(200, "GET /healthz", nil)
	for _, route := range []string{"GET /api/v1/instances", "POST /api/v1/instances"} {
		if a.want(503, route, `{"process": "order"}`).header.Get("Retry-After") == "" {
			t.Errorf("%s: no Retry-After", route)
		}
	}
	postgres.Start(t)
	observer := dbtest.Opener(t, postgres.URL)()
	eventually(t, "both nodes listen again", func() bool {
		var listeners int
		err := observer.QueryRow(t.Context(), "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'LISTEN %live%'").
			Scan(&listeners)
		return err == nil && listeners == 2
	})
	for _, n := range []*node{a, b} {
		eventually(t, "the node is ready", func() bool { return n.call("GET /readyz", nil).status == 200 })
	}
	acrossNodes()
	until := b.follow("?topic=instance")
	until(`"key":` + a.start("order", nil))
}
