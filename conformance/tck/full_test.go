//go:build full

package main

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/testenv"
)

func TestKit(t *testing.T) {
	var failures strings.Builder
	got, err := runFolder(testenv.Corpus(t, "dmn-tck"), &failures)
	if err != nil || got.failed > 0 || got.passed < 2814 {
		t.Errorf("%+v, %v\n%s", got, err, &failures)
	}
}
