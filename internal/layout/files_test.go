package layout

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

// files returns the repository's files that end in one of the suffixes, less those in some directories.
func files(t *testing.T, suffixes []string, skip ...string) (found []string) {
	t.Helper()
	skip = append(skip, "node_modules", "testdata", "target", "bin", "dist")
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || slices.Contains(skip, entry.Name())):
			return fs.SkipDir
		case slices.Contains(suffixes, path.Ext(name)) && !strings.HasSuffix(name, "_test.go"):
			found = append(found, name)
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d files: %v", len(found), err)
	}
	return found
}

// sources returns files of the product's module.
func sources(t *testing.T, suffixes ...string) []string {
	return files(t, suffixes, "conformance", "bench", "ui")
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// within reports whether a directory is parent or lies below it.
func within(dir, parent string) bool { return strings.HasPrefix(dir+"/", parent+"/") }
