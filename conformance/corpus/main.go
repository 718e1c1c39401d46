// Command corpus compiles every BPMN file below some folders, and prints each
// one that would not deploy with its reasons.
//
//	go run -C conformance ./corpus [-warnings] [-dialect NAME] DIR...
//
// A file with no executable process, or that is not XML, is counted apart.
package main

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/xmltree"
)

func main() {
	r := run{out: os.Stdout}
	flag.BoolVar(&r.warnings, "warnings", false, "print warnings too")
	dialect := flag.String("dialect", "bpmn", "of a model with no vendor marks: bpmn, camunda7 or camunda8")
	flag.Parse()
	r.dialect = graph.Dialect(*dialect)
	if flag.NArg() == 0 || r.dialect != graph.Standard && r.dialect != graph.Camunda7 && r.dialect != graph.Camunda8 {
		fmt.Fprintln(os.Stderr, "usage: corpus [-warnings] [-dialect bpmn|camunda7|camunda8] DIR...")
		os.Exit(2)
	}
	for _, dir := range flag.Args() {
		if err := filepath.WalkDir(dir, r.visit); err != nil {
			fmt.Fprintln(os.Stderr, "corpus:", err)
			os.Exit(2)
		}
	}
	fmt.Printf("%d skipped as unreadable or not executable\n%d passed, %d failed\n", r.skipped, r.passed, r.failed)
}

type run struct {
	out      io.Writer
	dialect  graph.Dialect
	warnings bool

	passed, failed, skipped int
}

func (r *run) visit(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".bpmn") && !strings.HasSuffix(path, ".bpmn20.xml") {
		return err
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	data, err := xmltree.ReadAll(f)
	if err != nil {
		return err
	}
	model, problems := graph.Compile(path, data, graph.Options{Dialect: r.dialect})
	switch {
	case model == nil || len(model.Processes) == 0:
		r.skipped++
	case problems.Err() != nil:
		r.failed++
	default:
		r.passed++
	}
	for _, p := range problems {
		if p.Severity == bpmn.Error || r.warnings {
			fmt.Fprintln(r.out, p)
		}
	}
	return nil
}
