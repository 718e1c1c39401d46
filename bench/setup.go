package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/bench/internal/rest"
	"github.com/potok/potok/internal/db/pgserver"
	"github.com/potok/potok/internal/testenv/peer"
)

// postgresSettings are the same for every side. Commits wait for the disk.
var postgresSettings = []string{"fsync=on", "synchronous_commit=on", "shared_buffers=1GB", "max_wal_size=4GB"}

// collector gives every Go side the default settings of the garbage collector, whatever the caller's are.
var collector = []string{"GOGC=100", "GOMEMLIMIT=off"}

// bench holds what the cases share.
type bench struct {
	settings
	temporary  bool   // the work folder
	tables     string // their version
	pg         *pgserver.Server
	postmaster int
	admin      *pgx.Conn
	built      map[string]string
}

func setUp(ctx context.Context, s settings) (_ *bench, err error) {
	b := &bench{settings: s, temporary: s.work == "", built: map[string]string{"baseline": s.baseline}}
	if b.tables, err = tablesVersion(); err != nil {
		return nil, err
	}
	if b.temporary {
		b.work, err = os.MkdirTemp("", "potok-bench-")
	} else if b.work, err = filepath.Abs(s.work); err == nil {
		err = os.MkdirAll(b.work, 0o755)
	}
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			b.tearDown()
		}
	}()
	if b.temporary { // PostgreSQL may run as another user
		if err := os.Chmod(b.work, 0o755); err != nil {
			return nil, err
		}
	}
	lock := filepath.Join(b.work, "postgres", "data", "postmaster.pid")
	if _, err := os.Stat(lock); err == nil {
		return nil, fmt.Errorf("another run is using %s; if none is, remove %s", b.work, lock)
	}
	if b.pg, err = pgserver.Launch(pgserver.Options{
		Dir: filepath.Join(b.work, "postgres"), Settings: postgresSettings,
	}); err != nil {
		return nil, err
	}
	if b.postmaster, err = b.pg.PID(); err != nil {
		return nil, err
	}
	b.admin, err = pgx.Connect(ctx, b.pg.URL("postgres"))
	return b, err
}

func (b *bench) tearDown() {
	if b.pg != nil {
		b.pg.Close()
	}
	if b.temporary {
		if err := os.RemoveAll(b.work); err != nil {
			log.Print(err)
		}
	}
}

// machine describes the hardware and the versions, as far as they can be found.
func (b *bench) machine(ctx context.Context) string {
	model, memory, version := runtime.GOARCH, uint64(0), "of unknown version"
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
			model = cpus[0].ModelName
		}
		if info, err := proc.Meminfo(); err == nil {
			memory = *info.MemTotalBytes
		}
	}
	_ = b.admin.QueryRow(ctx, "SELECT split_part(current_setting('server_version'), ' ', 1)").Scan(&version)
	return fmt.Sprintf("%d cores of %s, %.0f GiB, %s, PostgreSQL %s, %d callers.",
		runtime.NumCPU(), model, float64(memory)/(1<<30), runtime.Version(), version, b.callers)
}

// plan is a run on a store.
func (b *bench) plan(s *store) load.Plan {
	plan := load.Plan{Callers: b.callers, Warmup: b.warmup, Round: b.round, Rounds: b.rounds}
	if s.kind == onPostgres {
		plan.Database = b.postmaster
	}
	return plan
}

// order is the plan of a run on a store, for a side.
func (b *bench) order(s *store) load.Order {
	if s.kind == onPostgres {
		return load.Order{Plan: b.plan(s), URL: s.url}
	}
	return load.Order{Plan: b.plan(s), File: s.file()}
}

// side builds a program under sides/, once, and runs it in a process of its own.
func (b *bench) side(ctx context.Context, name string, order load.Order) (result load.Result, err error) {
	if b.built[name] == "" {
		binary := filepath.Join(b.work, "side-"+name)
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "./sides/"+name).
			CombinedOutput(); err != nil {
			return result, fmt.Errorf("build %s: %w\n%s", name, err, out)
		}
		b.built[name] = binary
	}
	input, err := json.Marshal(order)
	if err != nil {
		return result, err
	}
	cmd := exec.CommandContext(ctx, b.built[name])
	cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(input), os.Stderr, append(os.Environ(), collector...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.Output()
	if err != nil {
		return result, fmt.Errorf("side %s: %w", name, err)
	}
	err = json.Unmarshal(out, &result)
	return result, err
}

// logged adds to the result of a run what PostgreSQL has logged meanwhile.
func (b *bench) logged(ctx context.Context, s *store, run func() (load.Result, error)) (load.Result, error) {
	if s.kind != onPostgres {
		return run()
	}
	const position = "SELECT CAST(pg_current_wal_insert_lsn() - '0/0' AS BIGINT)"
	var before, after int64
	if err := b.admin.QueryRow(ctx, position).Scan(&before); err != nil {
		return load.Result{}, err
	}
	result, err := run()
	if err == nil {
		err = b.admin.QueryRow(ctx, position).Scan(&after)
	}
	result.WAL = after - before
	return result, err
}

// server is a running engine with a client for its /engine-rest.
type server struct {
	*peer.Server
	*rest.Client
}

// starter starts an engine on a store.
type starter func(context.Context, *store) (*peer.Server, error)

func (b *bench) potokBinary(ctx context.Context) (_ string, err error) {
	if b.built["server"] == "" {
		binary, err := peer.BuildPotok(ctx, b.work)
		if err != nil {
			return "", err
		}
		b.built["server"] = binary
	}
	return b.built["server"], nil
}

func (b *bench) potok(ctx context.Context, s *store) (*peer.Server, error) {
	binary, err := b.potokBinary(ctx)
	if err != nil {
		return nil, err
	}
	return peer.StartPotok(ctx, peer.PotokOptions{Binary: binary, Data: s.dir, Database: s.url})
}

// camunda has a pool as large as Potok's two together, and its job executor off, as no timer falls due.
func (b *bench) camunda(ctx context.Context, s *store) (*peer.Server, error) {
	return peer.StartCamunda7(ctx, peer.Camunda7Options{
		Database: "jdbc:postgresql://" + b.pg.Addr() + "/" + s.name + "?user=potok",
		Optimize: true, Args: []string{"--connections=18", "--history=full"},
	})
}

// serve runs fn with an engine that has the benchmark's models, and stops the engine.
func serve(ctx context.Context, start starter, s *store, fn func(server) error) error {
	process, err := start(ctx, s)
	if err != nil {
		return err
	}
	defer process.Stop()
	engine := server{process, rest.New(process.URL)}
	defer engine.Close()
	if err = engine.Deploy(); err == nil {
		err = fn(engine)
	}
	if err != nil {
		return errors.Join(err, fmt.Errorf("the server's log begins: %.2000s", process.Log()))
	}
	return nil
}

// drive measures a work on the nodes of one engine.
func drive(ctx context.Context, plan load.Plan, work rest.Work, nodes ...server) (load.Result, error) {
	var clients []*rest.Client
	for _, node := range nodes {
		clients, plan.Engines = append(clients, node.Client), append(plan.Engines, node.PID())
	}
	return rest.Run(ctx, plan, work, clients...)
}
