// Command camunda7java runs Camunda 7's own compiled tests against Potok's Java starter.
// README.md has the method.
//
//	go run -C conformance ./camunda7java org.camunda.bpm.engine.test.bpmn
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/potok/potok/internal/testenv/peer"
)

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.verdicts, "verdicts", "", "a `file` that keeps what the real engine did, between runs")
	flag.BoolVar(&o.verbose, "v", false, "list the skipped tests too, and where each failure happened")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("name packages or classes of Camunda's tests, such as org.camunda.bpm.engine.test.bpmn")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	results, err := run(ctx, o, flag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
	report(os.Stdout, results, o.verbose)
}

type options struct {
	verdicts string
	verbose  bool
}

// result is a line of the harness's output.
type result struct{ Test, Outcome, Reason, Detail string }

// The outcomes.
const (
	passed  = "passed"
	failed  = "failed"
	skipped = "skipped"
)

// run runs the tests on Potok, and those that fail there on Camunda.
func run(ctx context.Context, o options, names []string) ([]result, error) {
	dir, err := os.MkdirTemp("", "potok-camunda7java-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	h := harness{dir: dir}
	if h.binary, err = peer.BuildPotok(ctx, dir); err != nil {
		return nil, err
	}
	if h.classPath, err = peer.JavaClassPath(ctx, "conformance/camunda7java/harness"); err != nil {
		return nil, err
	}
	results, err := h.run(ctx, "potok", names)
	if err != nil {
		return nil, err
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("there is no test of Camunda's in %s", strings.Join(names, " or "))
	}
	onCamunda, err := h.verdicts(ctx, o.verdicts, results)
	for i, r := range results {
		if real := onCamunda[r.Test]; r.Outcome == failed && real.Outcome == failed {
			results[i] = result{r.Test, skipped, "fails on Camunda too", real.Reason}
		}
	}
	return results, err
}

type harness struct {
	dir, binary string
	classPath   []string
}

// verdicts returns what the real engine does with the tests that have failed.
func (h harness) verdicts(ctx context.Context, file string, results []result) (map[string]result, error) {
	known := map[string]result{}
	if data, err := os.ReadFile(file); err == nil {
		if err := json.Unmarshal(data, &known); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	var unknown []string
	for _, r := range results {
		if _, ok := known[r.Test]; r.Outcome == failed && !ok {
			unknown = append(unknown, r.Test)
		}
	}
	if len(unknown) == 0 {
		return known, nil
	}
	fresh, err := h.run(ctx, "camunda", unknown)
	for _, r := range fresh {
		known[r.Test] = r
	}
	if err != nil || file == "" {
		return known, err
	}
	data, _ := json.Marshal(known) // it holds only text
	return known, os.WriteFile(file, data, 0o644)
}

func (h harness) run(ctx context.Context, engine string, names []string) (results []result, err error) {
	list := filepath.Join(h.dir, "tests")
	if err := os.WriteFile(list, []byte(strings.Join(names, "\n")), 0o644); err != nil {
		return nil, err
	}
	var tests string
	var path []string
	for _, entry := range h.classPath {
		if strings.HasSuffix(entry, "-tests.jar") {
			tests = entry
		}
		// Without a database, no test can pass on a Camunda that it has built for itself.
		if engine == "camunda" || !strings.HasPrefix(filepath.Base(entry), "h2-") {
			path = append(path, entry)
		}
	}
	// The tests' own camunda.cfg.xml comes before that of potok-test, and after the set-up classes.
	path = slices.Insert(path, 1, tests)
	cmd := exec.CommandContext(ctx, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx2g",
		"-Dengine="+engine, "-Dpotok.binary="+h.binary, "-Djava.io.tmpdir="+h.dir,
		"-Dpolyglot.engine.WarnInterpreterOnly=false",
		"-cp", strings.Join(path, string(os.PathListSeparator)), "potok.conformance.Main", tests, list)
	var problems bytes.Buffer
	cmd.Dir, cmd.Stderr = h.dir, &problems
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it stops its servers
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("the harness on %s: %w\n%.4000s", engine, err, problems.Bytes())
	}
	for line := range bytes.Lines(out) {
		var r result
		if json.Unmarshal(line, &r) == nil { // a test's child process may print too
			results = append(results, r)
		}
	}
	return results, nil
}
