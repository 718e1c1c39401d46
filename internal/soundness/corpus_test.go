//go:build full

package soundness

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/testenv"
)

// corpus returns the models that deploy and have an executable process, by path.
func corpus(t testing.TB) (paths []string, models []*graph.Model) {
	root := testenv.Corpus(t)
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".bpmn") && !strings.HasSuffix(path, ".xml") {
			return err
		}
		data, err := os.ReadFile(path)
		if m, problems := graph.Compile(path, data, graph.Options{}); problems.Err() == nil && len(m.Processes) > 0 {
			paths, models = append(paths, strings.TrimPrefix(path, root+"/")), append(models, m)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths, models
}

// TestCorpus replays every finding, and lists them under -v.
func TestCorpus(t *testing.T) {
	verdicts, runs := map[Verdict]int{}, 0
	paths, models := corpus(t)
	for i, m := range models {
		report := CheckModel(m, Options{Budget: time.Minute})
		verdicts[report.Verdict]++
		if report.Verdict == Unknown {
			t.Logf("%s: unknown", paths[i])
		}
		for _, f := range report.Findings {
			t.Logf("%s:%d: %s: %s", paths[i], f.Line, f.Code, f.Message)
			if f.Code != DeadElement {
				runs++
				t.Run(paths[i], func(t *testing.T) {
					data, err := os.ReadFile(testenv.Corpus(t, paths[i]))
					if err != nil {
						t.Fatal(err)
					}
					checkReplay(t, data, f, truth{})
				})
			}
		}
	}
	t.Logf("%d models: %v; %d runs replayed", len(models), verdicts, runs)
	if len(models) == 0 || verdicts[Unknown]*100 > len(models) {
		t.Errorf("%d of %d models have no verdict; at most 1%% may", verdicts[Unknown], len(models))
	}
}

func BenchmarkCorpus(b *testing.B) {
	_, models := corpus(b)
	var times []time.Duration
	for b.Loop() {
		times = times[:0]
		for _, m := range models {
			start := time.Now()
			CheckModel(m, Options{})
			times = append(times, time.Since(start))
		}
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "slowest-ms")
}
