//go:build full

package graph_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/xmltree"
)

// eachModel calls f with each BPMN file of the corpus, and its dialect and flags in the index.
func eachModel(t *testing.T, f func(path, dialect, flags string, data []byte)) {
	index, err := os.ReadFile(testenv.Corpus(t, "index.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(index)) {
		row := strings.Split(strings.TrimSpace(line), "\t")
		if suffix := filepath.Ext(row[0]); suffix != ".bpmn" && suffix != ".xml" {
			continue
		}
		data, err := os.ReadFile(testenv.Corpus(t, row[0]))
		if err != nil {
			t.Fatal(err)
		}
		f(row[0], row[2], row[4], data)
	}
}

func TestFieldModelsCompile(t *testing.T) {
	dialects := map[string]graph.Dialect{"plain": graph.Standard, "c7": graph.Camunda7, "c8": graph.Camunda8}
	total, passed := 0, 0
	eachModel(t, func(path, dialect, flags string, data []byte) {
		if !strings.HasPrefix(path, "field-") || strings.Contains(flags, "ill-formed") ||
			strings.Contains(flags, "not-executable") {
			return
		}
		model, problems := graph.Compile(path, data, graph.Options{})
		if total++; problems.Err() == nil {
			passed++
		}
		if model.Dialect != dialects[dialect] {
			t.Errorf("%s is read as %s, and the index says %s", path, model.Dialect, dialect)
		}
	})
	t.Logf("%d of %d compile", passed, total)
	if total < 900 || passed*100 < total*97 {
		t.Errorf("%d of %d compile; want 97%%", passed, total)
	}
}

// Camunda 7's own tests say by their names which of their models it refuses.
func TestCamunda7ParseTests(t *testing.T) {
	eachModel(t, func(path, _, _ string, data []byte) {
		name, ok := strings.CutPrefix(path, "camunda7-engine/parse/")
		if !ok {
			return
		}
		want := slices.ContainsFunc([]string{"Invalid", "Error", "Negative", "MultipleTimerStart", "FSP"},
			func(s string) bool { return strings.Contains(name, s) })
		if _, problems := graph.Compile(name, data,
			graph.Options{Dialect: graph.Camunda7}); (problems.Err() != nil) != want {
			t.Errorf("%s: want refused %v, got %v", name, want, problems)
		}
	})
}

// Every model, whole and then damaged at random, is refused or gives a whole graph.
func TestDamagedModels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dialects := []graph.Dialect{graph.Standard, graph.Camunda7, graph.Camunda8}
	eachModel(t, func(path, _, _ string, data []byte) {
		t.Run(path, func(t *testing.T) {
			checkModel(t, data, graph.Standard)
			root, err := xmltree.Parse(data)
			if err != nil {
				return
			}
			root.Children = slices.DeleteFunc(root.Children, func(e *xmltree.Element) bool {
				return e.Name == "BPMNDiagram"
			})
			all := slices.Collect(root.Walk())[1:]
			for range min(2, len(all)) {
				e, other := all[random.IntN(len(all))], all[random.IntN(len(all))]
				switch how := random.IntN(4); {
				case how == 0 && len(e.Attrs) > 0:
					e.Attrs[random.IntN(len(e.Attrs))].Value = other.Attr("id")
				case how == 1 && len(e.Attrs) > 0:
					e.Attrs = e.Attrs[:len(e.Attrs)-1]
				case how == 2:
					e.Name = other.Name
				default:
					e.Children = nil
				}
				checkModel(t, root.Bytes(), dialects[random.IntN(len(dialects))])
			}
		})
	})
}
