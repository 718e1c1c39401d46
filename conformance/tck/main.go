// Tck runs the test cases of the DMN Technology Compatibility Kit.
//
//	go run -C conformance ./tck DIR
//
// It prints each case that fails, and last "N passed, M failed". The exit status
// is 0 when the cases ran, whatever their results, unless -strict is given.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	strict := flag.Bool("strict", false, "exit with status 1 if a case fails")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run -C conformance ./tck [-strict] DIR")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	t, err := runFolder(locate(flag.Arg(0)), os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "tck:", err)
		os.Exit(2)
	}
	fmt.Printf("%d passed, %d failed\n", t.passed, t.failed)
	if *strict && t.failed > 0 {
		os.Exit(1)
	}
}

// locate finds a relative folder. "go run -C conformance" has moved into that
// folder by now, so the place where the user typed the command is tried first.
func locate(dir string) string {
	if filepath.IsAbs(dir) {
		return dir
	}
	for _, base := range []string{os.Getenv("PWD"), ".", ".."} {
		if _, err := os.Stat(filepath.Join(base, dir)); err == nil {
			return filepath.Join(base, dir)
		}
	}
	return dir
}

type tally struct{ passed, failed int }

// runFolder runs every test file at or below dir, and writes the failures.
func runFolder(dir string, w io.Writer) (t tally, err error) {
	// The separator makes the walk enter dir even if it is a symbolic link.
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(filepath.Ext(path), ".xml") {
			return err
		}
		for name, err := range runFile(path) {
			if err == nil {
				t.passed++
				continue
			}
			t.failed++
			fmt.Fprintf(w, "FAIL %s %s: %v\n", filepath.Base(path), name, err)
		}
		return nil
	})
	if err == nil && t == (tally{}) {
		err = errors.New("no test cases in " + dir)
	}
	return t, err
}
