// Command bench measures Potok beside its peers, and prints Markdown tables.
// It runs on Linux, from its own folder: go run -C bench . --help
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type benchCase struct {
	name string
	run  func(*bench, context.Context) (*table, error)
}

var cases = []benchCase{
	{"postgres", (*bench).postgres},
	{"sqlite", (*bench).sqlite},
	{"rest", (*bench).rest},
	{"java", (*bench).java},
	{"slow-commit", (*bench).slowCommit},
	{"nodes", (*bench).nodes},
	{"tickets", (*bench).tickets},
	{"idle", (*bench).idleWorkspaces},
	{"queries", (*bench).queries},
	{"growth", (*bench).growth},
	{"import", (*bench).importing},
	{"waiting", (*bench).waiting},
	{"soak-sqlite", func(b *bench, ctx context.Context) (*table, error) { return b.soak(ctx, onSQLite, false) }},
	{"soak-postgres", func(b *bench, ctx context.Context) (*table, error) { return b.soak(ctx, onPostgres, false) }},
	{"soak-snapshot", func(b *bench, ctx context.Context) (*table, error) { return b.soak(ctx, onPostgres, true) }},
}

// settings are the flags.
type settings struct {
	quick, json, noPeers                               bool
	work, baseline                                     string
	callers, rounds, turns, growthSize                 int
	stored, open, workspaces                           int64
	warmup, jvmWarmup, round, peerLoad, idle, soakSpan time.Duration
}

// quickFlags come before the command line's own, which so override them.
const quickFlags = "--warmup=1s --round=1s --rounds=3 --turns=1 --jvm-warmup=10s --peer-load=5s " +
	"--stored=10000 --open=80 --growth=30 --workspaces=50 --idle=2s --soak=3s"

func parse(args []string) (s settings, chosen []benchCase, err error) {
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	list := flags.String("cases", strings.Join(names, ","), "the cases to run, in this order")
	flags.BoolVar(&s.quick, "quick", false, "short runs and small stores: "+quickFlags)
	flags.BoolVar(&s.json, "json", false, "print JSON in place of Markdown")
	flags.BoolVar(&s.noPeers, "no-peers", false, "measure Potok alone")
	flags.StringVar(&s.work, "work", "",
		"a `folder` that keeps the filled stores for later runs (default: a temporary one)")
	flags.StringVar(&s.baseline, "baseline", "",
		"postgres, sqlite: a `program` built from sides/potok at another commit, to take turns with this one")
	flags.IntVar(&s.callers, "callers", 64, "callers, each with one instance under way")
	flags.DurationVar(&s.warmup, "warmup", 3*time.Second, "load before the first round")
	flags.DurationVar(&s.jvmWarmup, "jvm-warmup", 2*time.Minute,
		"the same for a JVM's first work; half of it for its second")
	flags.DurationVar(&s.round, "round", 3*time.Second, "the length of a round")
	flags.IntVar(&s.rounds, "rounds", 5, "rounds to take medians of")
	flags.IntVar(&s.turns, "turns", 5, "postgres, sqlite, slow-commit, nodes: how often each side runs its rounds")
	flags.DurationVar(&s.peerLoad, "peer-load", 10*time.Minute, "queries: how long Camunda 7 fills its store")
	flags.Int64Var(&s.stored, "stored", 1_000_000, "queries: finished instances; waiting: waiting ones")
	flags.Int64Var(&s.open, "open", 2000, "queries: running instances beside the finished ones")
	flags.IntVar(&s.growthSize, "growth", 1000,
		"growth: the first size; ten and a hundred times it follow; import: a hundredth of the last size")
	flags.DurationVar(&s.idle, "idle", 10*time.Second, "idle, waiting: how long to watch an idle server")
	flags.Int64Var(&s.workspaces, "workspaces", 1000, "idle: workspaces, each with an open ticket")
	flags.DurationVar(&s.soakSpan, "soak", 10*time.Minute,
		"soak: the length of a run; history is kept for a tenth of it")
	_ = flags.Parse(args) // exits on an error
	if s.quick {
		_ = flags.Parse(append(strings.Fields(quickFlags), args...))
	}
	switch {
	case flags.NArg() > 0:
		return s, nil, fmt.Errorf("unexpected argument %q; choose cases with --cases", flags.Arg(0))
	case s.callers < 1 || s.callers > 1000 || s.rounds < 1 || s.growthSize < 10 || s.stored < 20 || s.open < 40:
		return s, nil, errors.New("give 1 to 1000 callers, and at least --rounds=1 --growth=10 --stored=20 --open=40")
	}
	for name := range strings.SplitSeq(*list, ",") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 {
			return s, nil, fmt.Errorf("there is no case %q; there are %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, cases[i])
	}
	return s, chosen, nil
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

// run goes on after a case that fails, so that one fault does not cost the other figures.
func run() error {
	s, chosen, err := parse(os.Args[1:])
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := setUp(ctx, s)
	if err != nil {
		return err
	}
	defer b.tearDown()
	out := report{Machine: b.machine(ctx), Flags: os.Args[1:], Cases: map[string]*table{}}
	if !s.json {
		fmt.Printf("%s\n\n", out.Machine)
	}
	var failed []string
	for _, c := range chosen {
		began := time.Now()
		t, err := c.run(b, ctx)
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case err != nil:
			log.Printf("%s failed: %v", c.name, err)
			failed = append(failed, c.name)
			continue
		}
		t.trim()
		if !s.json {
			fmt.Println(t.markdown())
		}
		out.Cases[c.name] = t
		log.Printf("%s took %v", c.name, time.Since(began).Round(time.Second))
	}
	if s.json {
		err = json.NewEncoder(os.Stdout).Encode(out)
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return err
}
