// Camunda7 runs BPMN models on a real Camunda 7 and on Potok, drives both the
// same way through REST, and compares them after every step.
//
//	go run -C conformance ./camunda7 DIR
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/potok/potok/conformance/internal/survey"
)

type options struct {
	Dir     string         `arg:"" type:"existingdir" help:"Folder of models. A relative path starts at conformance/."`
	Only    *regexp.Regexp `placeholder:"REGEXP" help:"Take only the files whose path under DIR matches."`
	Sample  int            `placeholder:"N" help:"Take a fixed sample of N runnable models."`
	Camunda string         `placeholder:"URL" help:"The /engine-rest of a running Camunda 7 with its job executor off. By default one is started."`
	Potok   string         `placeholder:"URL" xor:"candidate" help:"The /engine-rest of a running 'potok serve --no-auth --no-timers'. By default one is built and started."`
	Self    bool           `xor:"candidate" help:"Compare Camunda with itself, which checks the comparison."`
	Record  bool           `xor:"candidate" help:"Only run Camunda: fill the cache and report coverage."`
	Import  bool           `xor:"candidate" help:"Import each run into Potok at every wait, and compare from there on. It needs PostgreSQL."`
	Cache   string         `type:"path" placeholder:"DIR" help:"Keep what Camunda did in this folder, so that later runs need only Potok."`
	Known   []byte         `type:"filecontent" placeholder:"FILE" help:"Exit with 0 if this file names the path of every model that fails."`
	Kinds   bool           `help:"List the differences grouped by kind, instead of as they are found."`
	Verbose bool           `short:"v" help:"Print each step and what changed with it on Camunda."`
}

func main() {
	var opts options
	cli := kong.Parse(&opts, kong.Name("camunda7"),
		kong.Description("Compare Potok with Camunda 7 on the models under DIR."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ok, err := run(ctx, opts, os.Stdout)
	stop()
	cli.FatalIfErrorf(err)
	if !ok {
		os.Exit(1)
	}
}

// run compares the chosen models, and reports whether every difference is a known one.
func run(ctx context.Context, opts options, out io.Writer) (bool, error) {
	models, err := findModels(opts)
	if err != nil {
		return false, err
	}
	c := &comparer{opts: opts}
	if opts.Import {
		if c.importing, err = startImporting(ctx, opts); err != nil {
			return false, err
		}
		defer c.importing.close()
	}
	defer c.close()
	r := newReport(opts, out)
	for _, m := range models {
		if m.file.Skip != "" {
			r.skipped[m.file.Skip]++
			continue
		}
		result, err := c.compare(ctx, m)
		if err != nil {
			return false, fmt.Errorf("%s: %w", m.path, err)
		}
		r.add(result)
	}
	return r.finish(), nil
}

// source is a model and the folder that it lies in.
type source struct {
	path   string // under DIR, with slashes
	file   *survey.File
	folder survey.Folder
}

func findModels(opts options) ([]source, error) {
	var models []source
	folders := map[string]survey.Folder{}
	err := fs.WalkDir(os.DirFS(opts.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !survey.IsBPMN(path) || (opts.Only != nil && !opts.Only.MatchString(path)) {
			return err
		}
		dir := filepath.Join(opts.Dir, filepath.Dir(path))
		if folders[dir] == nil {
			if folders[dir], err = survey.ReadFolder(dir); err != nil {
				return err
			}
		}
		for _, f := range folders[dir] {
			if f.Name == entry.Name() {
				models = append(models, source{path, f, folders[dir]})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(models) == 0 {
		return nil, errors.New("no .bpmn or .bpmn20.xml file to compare under " + opts.Dir)
	}
	if opts.Sample > 0 {
		models = sample(models, opts.Sample)
	}
	return models, nil
}

// sample returns the n runnable models whose paths hash lowest.
func sample(models []source, n int) []source {
	models = slices.DeleteFunc(models, func(m source) bool { return m.file.Skip != "" })
	slices.SortFunc(models, func(a, b source) int {
		x, y := sha256.Sum256([]byte(a.path)), sha256.Sum256([]byte(b.path))
		return slices.Compare(x[:], y[:])
	})
	return models[:min(n, len(models))]
}
