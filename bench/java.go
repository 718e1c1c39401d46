package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/potok/potok/bench/internal/load"
	"github.com/potok/potok/internal/testenv/peer"
)

// java compares the starter with embedded Camunda. The same Java program drives both.
func (b *bench) java(ctx context.Context) (*table, error) {
	classPath, err := peer.JavaClassPath(ctx, "bench/sides/java")
	if err != nil {
		return nil, err
	}
	var runs []entry
	measure := func(name, address string, s *store, plan load.Plan) error {
		plan.Warmup = b.jvmWarmup
		result, err := b.logged(ctx, s, func() (load.Result, error) { return runJava(ctx, classPath, address, plan) })
		runs = append(runs, entry{name, result})
		return err
	}
	if !b.noPeers {
		err = b.scratch(ctx, onPostgres, func(s *store) error {
			return measure(camundaName+", embedded", "jdbc:postgresql://"+b.pg.Addr()+"/"+s.name+"?user=potok",
				s, b.plan(s))
		})
		if err != nil {
			return nil, err
		}
	}
	err = b.scratch(ctx, onPostgres, func(s *store) error {
		server, err := b.potok(ctx, s)
		if err != nil {
			return err
		}
		defer server.Stop()
		plan := b.plan(s)
		plan.Engines = []int{server.PID()}
		return measure("Potok, with the starter", server.URL, s, plan)
	})
	t := speedTable("A start that runs three Java delegates, PostgreSQL", "Times the peer")
	t.compare(runs...)
	return t, err
}

// runJava runs sides/java, which reports on the time since it was last asked. Its CPU time and memory count too.
func runJava(ctx context.Context, classPath []string, address string, plan load.Plan) (result load.Result, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := exec.CommandContext(ctx, "java", "-Xmx1g", "-cp", strings.Join(classPath, string(os.PathListSeparator)),
		"potok.bench.Main", strconv.Itoa(plan.Callers), address)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return result, err
	}
	engines, reports := append(plan.Engines, cmd.Process.Pid), bufio.NewReader(out)
	var spent, spentByDatabase time.Duration
	round := func(length time.Duration) (r load.Round, err error) {
		began := time.Now()
		if err := load.Sleep(ctx, length); err != nil {
			return r, err
		}
		fmt.Fprintln(in)
		if _, err := fmt.Fscanln(reports, &r.Instances, &r.P50, &r.P99); err != nil {
			return r, fmt.Errorf("the Java side's report: %w", err)
		}
		r.Elapsed = time.Since(began)
		all, allErr := load.CPU(slices.Concat(engines, []int{plan.Database})...)
		database, databaseErr := load.CPU(plan.Database)
		r.CPU, r.DatabaseCPU = all-spent, database-spentByDatabase
		spent, spentByDatabase = all, database
		return r, errors.Join(allErr, databaseErr)
	}
	// The first report comes once the engine has started.
	for _, length := range slices.Concat([]time.Duration{0, plan.Warmup},
		slices.Repeat([]time.Duration{plan.Round}, plan.Rounds)) {
		r, err := round(length)
		if err != nil {
			return result, err
		}
		result.Rounds, result.Total = append(result.Rounds, r), result.Total+int64(r.Instances)
	}
	result.Rounds = result.Rounds[2:]
	for _, pid := range engines {
		memory, err := load.PeakMemory(pid)
		if err != nil {
			return result, err
		}
		result.Memory += memory
	}
	return result, errors.Join(in.Close(), cmd.Wait())
}
