// Package testenv finds what tests need outside the repository.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something, or fails it under CI=true.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing: %s", what)
	}
	t.Skipf("missing: %s", what)
}

// Root returns the top folder of the repository.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the repository")
	return ""
}

// Corpus returns a path in the corpus of models written elsewhere: the folder
// in POTOK_CORPUS, or ../shared/corpus beside the repository.
func Corpus(t testing.TB, path ...string) string {
	t.Helper()
	dir := os.Getenv("POTOK_CORPUS")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared", "corpus")
	}
	if _, err := os.Stat(dir); err != nil {
		Missing(t, "the model corpus; set POTOK_CORPUS")
	}
	return filepath.Join(append([]string{dir}, path...)...)
}
