//go:build full

package dmn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/testenv"
	"github.com/potok/potok/internal/xmltree"
)

// TestCorpus compiles every decision file of the corpus, and the FEEL in its
// process models.
func TestCorpus(t *testing.T) {
	index, err := os.ReadFile(testenv.Corpus(t, "index.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	decisions, expressions := 0, 0
	for line := range strings.Lines(string(index)) {
		column := strings.Split(line, "\t")
		data, _ := os.ReadFile(testenv.Corpus(t, column[0]))
		root, err := xmltree.Parse(data)
		if err != nil || strings.Contains(root.Space, "DMN/20130901") {
			continue // a form, a broken file, or DMN 1.0
		}
		if filepath.Ext(column[0]) == ".dmn" {
			decisions++
			// An operator "~" is not FEEL: it needs an engine with a custom parser.
			_, err := dmn.Compile([]dmn.File{{Name: column[0], Data: data}}, dmn.Options{})
			if err != nil && !strings.Contains(err.Error(), `found "~"`) {
				t.Error(err)
			}
			continue
		}
		for _, source := range feelIn(root, column[2] == "c8") {
			expressions++
			if _, err := feel.Compile(source); err != nil {
				t.Errorf("%s: %.100s: %v", column[0], source, err)
			}
		}
	}
	if t.Logf("%d decision files, %d expressions", decisions, expressions); decisions == 0 || expressions == 0 {
		t.Error("the corpus lacks one kind")
	}
}

func feelIn(root *xmltree.Element, camunda8 bool) (sources []string) {
	for x := range root.Walk() {
		texts := []string{x.Text()}
		for _, a := range x.Attrs {
			texts = append(texts, a.Value)
		}
		if language := x.Attr("language") + x.Attr("scriptFormat"); strings.Contains(strings.ToLower(language),
			"feel") {
			texts = []string{"=" + strings.TrimPrefix(x.Text()+x.Child(x.Space, "script").Text(), "=")}
		} else if !camunda8 {
			continue
		}
		for _, text := range texts {
			if source, ok := strings.CutPrefix(text, "="); ok && strings.TrimSpace(source) != "" {
				sources = append(sources, source)
			}
		}
	}
	return sources
}
