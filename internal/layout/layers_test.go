package layout

import (
	"go/parser"
	"go/token"
	"path"
	"strings"
	"testing"
)

const module = "github.com/potok/potok"

// layers lists the packages from the top down. A package may import from its own layer and
// from those below. An entry that ends in /... stands for a directory with all below it, and the
// longest entry that matches counts. docs/architecture.md shows the same layers.
var layers = []struct{ name, packages string }{
	{"Tests", `internal/durability internal/simulation internal/layout internal/testenv/runpeer`},
	{"Programs", `cmd/... examples/... web internal/server/...`},
	{"Doors", `internal/api/... internal/webapp`},
	{"Desk", `internal/desk/... internal/importer/...`},
	{"Library", `. sqlite postgres potoktest`},
	{"Engine", `internal/engine internal/steps/... internal/worker/... internal/client/...`},
	{"Runtime", `internal/engine/runner internal/engine/ops internal/engine/restore`},
	{"Catalog", `internal/engine/catalog internal/engine/query`},
	{"Storage", `internal/engine/store internal/auth/... internal/secret internal/idempotency internal/live`},
	{"Analysis", `internal/form internal/soundness internal/scenario/...`},
	{"Core", `internal/core/...`},
	{"Compiler", `internal/graph`},
	{"Languages", `internal/lang/...`},
	{"Ground",
		`bpmn internal/access internal/calendar/... internal/db/... internal/egress internal/fault/... internal/markdown
		internal/javaproject internal/namespace internal/schedule internal/smtp/... internal/spelling
		internal/testenv/... internal/tracing internal/value internal/xmltree`},
}

// layerOf returns the index of a package's layer, or -1.
func layerOf(dir string) int {
	found, longest := -1, 0
	for i, layer := range layers {
		for entry := range strings.FieldsSeq(layer.packages) {
			parent, recursive := strings.CutSuffix(entry, "/...")
			if (dir == parent || recursive && within(dir, parent)) && len(parent) > longest {
				found, longest = i, len(parent)
			}
		}
	}
	return found
}

// imports returns what the files of each package import, whatever their build tags. The
// module's own packages are named by their directories, with "./" before them.
func imports(t *testing.T) map[string]map[string]bool {
	all := map[string]map[string]bool{}
	for _, name := range sources(t, ".go") {
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		dir := path.Dir(name)
		if all[dir] == nil {
			all[dir] = map[string]bool{}
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if within(imported, module) {
				imported = "./" + path.Clean("."+strings.TrimPrefix(imported, module))
			}
			all[dir][imported] = true
		}
	}
	return all
}

func TestNoPackageImportsFromALayerAboveItsOwn(t *testing.T) {
	for dir, imported := range imports(t) {
		own := layerOf(dir)
		if own < 0 {
			t.Errorf(
				"%s has no layer. In internal/layout/layers_test.go, add it to the lowest layer that is not below "+
					"anything it imports. Then add it to the table in docs/architecture.md.", dir)
			continue
		}
		for name := range imported {
			other, ours := strings.CutPrefix(name, "./")
			if theirs := layerOf(other); ours && theirs >= 0 && theirs < own {
				t.Errorf("%s (layer %s) imports %s (layer %s), which is above it. Move what they share down, "+
					"or let the caller pass it in.", dir, layers[own].name, other, layers[theirs].name)
			}
		}
	}
}

func TestDoorsUseOnlyTheEnginesVerbs(t *testing.T) {
	for dir, imported := range imports(t) {
		layer := layers[max(layerOf(dir), 0)].name
		for _, inner := range []string{"./internal/engine/runner", "./internal/engine/store"} {
			if imported[inner] && (layer == "Doors" || layer == "Desk" || layer == "Library") {
				t.Errorf("%s imports %s; use the verbs and types of internal/engine, or add one there", dir, inner)
			}
		}
	}
}

func TestPackagesDoNotLinkWhatTheyMustDoWithout(t *testing.T) {
	all := imports(t)
	for _, rule := range []struct{ packages, without string }{
		{". sqlite postgres potoktest",
			"google.golang.org/grpc ./internal/webapp ./internal/server github.com/coreos/go-oidc"},
		{"internal/core", "./internal/db database/sql"},
	} {
		queue, seen := strings.Fields(rule.packages), map[string]bool{}
		for ; len(queue) > 0; queue = queue[1:] {
			for name := range all[queue[0]] {
				for banned := range strings.FieldsSeq(rule.without) {
					if within(name, banned) {
						t.Errorf("%s imports %s, which [%s] must not link", queue[0], name, rule.packages)
					}
				}
				if dir, ours := strings.CutPrefix(name, "./"); ours && !seen[dir] {
					queue, seen[dir] = append(queue, dir), true
				}
			}
		}
	}
}
