// Package scenariotest holds the engine's scenario tests, so that the bare core
// and each database run the same ones.
//
// A file in testdata has cases. Each begins with "=== NAME [DIALECT]...", and
// runs once in each dialect that it names, or in all three. Its script is
// followed by files, each after a line "-- NAME --". A name without a suffix is
// a model in the notation of package sketch. Files are deployed at once,
// but those whose name begins with "later" only when the script says so.
package scenariotest

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/core"
	"github.com/potok/potok/internal/scenario"
	"github.com/potok/potok/internal/scenario/sketch"
)

//go:embed testdata
var cases embed.FS

var (
	caseLine = regexp.MustCompile(`(?m)^=== `)
	fileLine = regexp.MustCompile(`(?m)^-- (\S+) --$`)
)

// Run plays every case, each on an engine from open.
func Run(t *testing.T, open func(*testing.T) scenario.Engine) {
	files, _ := fs.Glob(cases, "testdata/*.txt")
	for _, file := range files {
		data, _ := cases.ReadFile(file)
		for _, text := range caseLine.Split(string(data), -1)[1:] {
			title, text, _ := strings.Cut(text, "\n")
			words := strings.Fields(title)
			dialects := words[1:]
			if len(dialects) == 0 {
				dialects = []string{"bpmn", "camunda7", "camunda8"}
			}
			for _, dialect := range dialects {
				t.Run(path.Join(strings.TrimSuffix(path.Base(file), ".txt"), words[0], dialect), func(t *testing.T) {
					play(t, open(t), text, dialect)
				})
			}
		}
	}
}

func play(t *testing.T, engine scenario.Engine, text, dialect string) {
	parts, names := fileLine.Split(text, -1), fileLine.FindAllStringSubmatch(text, -1)
	script, err := scenario.Parse("script", []byte(parts[0]))
	if err != nil {
		t.Fatal(err)
	}
	p := scenario.NewPlayer(engine)
	var log []string
	p.Print = func(line string, command bool) {
		if !command {
			line = "    " + line
		}
		log = append(log, line)
	}
	p.Read = func(name string) ([]byte, error) {
		i := slices.IndexFunc(names, func(m []string) bool { return m[1] == name })
		if i < 0 {
			return nil, fs.ErrNotExist
		}
		if path.Ext(name) == "" {
			return sketch.XML(parts[i+1], dialect), nil
		}
		return []byte(parts[i+1]), nil
	}
	for _, m := range names {
		if !strings.HasPrefix(m[1], "later") {
			data, _ := p.Read(m[1])
			if _, err := p.Deploy(m[1], data); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := p.Play(script); err != nil {
		t.Fatalf("%v\n\n%s", err, strings.Join(log[max(0, len(log)-40):], "\n"))
	}
	for _, in := range p.Instances {
		if in.State == core.Active {
			return
		}
	}
	left := p.Open()
	if counter, ok := engine.(interface{ Left() int }); ok {
		left += counter.Left()
	}
	if left > 0 {
		t.Errorf("every instance has ended, but %d records or pages are left", left)
	}
}
