//go:build full

package juel_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/potok/potok/internal/lang/juel"
	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/xmltree"
)

func TestCorpusExpressionsCompile(t *testing.T) {
	sources := map[string]string{}
	for _, dir := range []string{"field-camunda7", "camunda7-engine"} {
		err := filepath.WalkDir(testenv.Corpus(t, dir), func(path string, _ os.DirEntry, err error) error {
			data, _ := os.ReadFile(path)
			root, _ := xmltree.Parse(data) // folders and other files have no expressions
			if root == nil {
				return err
			}
			for e := range root.Walk() {
				script := e.Name == "script" || e.Attr("language") != ""
				if !script && e.Name != "documentation" && e.Name != "text" {
					sources[e.Text()] = path
				}
				for _, attr := range e.Attrs {
					sources[attr.Value] = path
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	compiled := 0
	for source, path := range sources {
		// Camunda's own tests have two models that it must refuse for their expressions.
		invalid := source == "${}" || source == "${currentUser()"
		if _, err := juel.Compile(source); (err != nil) != invalid {
			t.Errorf("%s: %q: %v", path, source, err)
		} else if !invalid && (strings.Contains(source, "${") || strings.Contains(source, "#{")) {
			compiled++
		}
	}
	t.Logf("%d different expressions compile", compiled)
}
