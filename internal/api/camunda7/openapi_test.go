//go:build full

package camunda7_test

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/api/camunda7"
	"github.com/potok/potok/internal/server"
	"github.com/potok/potok/internal/testenv/peer"
)

type schema struct {
	Ref        string `json:"$ref"`
	Properties map[string]any
}

type description struct {
	Paths map[string]map[string]struct {
		Parameters  []struct{ Name, In string }
		RequestBody struct {
			Content map[string]struct{ Schema schema }
		}
	}
	Components struct{ Schemas map[string]schema }
}

func readDescription(t *testing.T) (d description) {
	needJava(t)
	jar, err := peer.Camunda7Jar(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(jar)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	data, err := fs.ReadFile(archive, "openapi.json")
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestNoDocumentedFilterIsIgnored(t *testing.T) {
	d := readDescription(t)
	others := strings.Fields(
		`sortBy sortOrder sorting firstResult maxResults orQueries deserializeValues includeInputs includeOutputs
		disableBinaryFetching disableCustomObjectDeserialization`)
	for route, search := range camunda7.Searches() {
		for _, op := range d.Paths[route] {
			names := slices.Collect(maps.Keys(
				d.Components.Schemas[path.Base(op.RequestBody.Content["application/json"].Schema.Ref)].Properties))
			for _, p := range op.Parameters {
				names = append(names, p.Name)
			}
			for _, name := range names {
				if !slices.Contains(slices.Concat(search.Filters, search.Unsupported, others), name) {
					t.Errorf("%s ignores %s", route, name)
				}
			}
		}
	}
}

var (
	parameter = regexp.MustCompile(`\{[^}]*\}`)
	byKey     = regexp.MustCompile(`^/key/\{key\}(/tenant-id/\{tenant-id\})?`)
)

// TestDocumentedOperations checks that what is not served says so, and that the guide lists it.
func TestDocumentedOperations(t *testing.T) {
	d := readDescription(t)
	_, p := startServer(t, server.Config{NoAuth: true})
	served := map[string]bool{}
	for _, route := range camunda7.Routes() {
		served[parameter.ReplaceAllString(route, "x")] = true
	}
	type tally struct {
		served, all int
		lacking     []string
	}
	tallies := map[string]*tally{}
	var total tally
	for _, name := range slices.Sorted(maps.Keys(d.Paths)) {
		resource := regexp.MustCompile(`^(/history)?/[^/]+`).FindString(name)
		if tallies[resource] == nil {
			tallies[resource] = &tally{}
		}
		for _, method := range slices.Sorted(maps.Keys(d.Paths[name])) {
			method, count := strings.ToUpper(method), tallies[resource]
			route := method + " " + parameter.ReplaceAllString(name, "x")
			count.all++
			if total.all++; served[route] {
				count.served++
				total.served++
				delete(served, route)
				continue
			}
			if response, body := p.send(route); response.StatusCode != 501 ||
				!strings.Contains(string(body), "does not serve "+method) {
				t.Errorf("%s: %d %s", route, response.StatusCode, body)
			}
			if short := "`" + method + " " + byKey.ReplaceAllString(cmp.Or(strings.TrimPrefix(name, resource), "/"),
				"/{id}") + "`"; !slices.Contains(count.lacking, short) {
				count.lacking = append(count.lacking, short)
			}
		}
	}
	if len(served) > 0 {
		t.Errorf("Camunda does not document %v", served)
	}
	wanted := []string{fmt.Sprintf("Potok serves %d of the %d operations", total.served, total.all)}
	for _, resource := range slices.Sorted(maps.Keys(tallies)) {
		if count := tallies[resource]; count.served == 0 {
			wanted = append(wanted, "`"+resource+"`")
		} else {
			wanted = append(wanted, fmt.Sprintf("| `%s` | %d of %d | %s |", resource, count.served, count.all,
				strings.Join(count.lacking, ", ")))
		}
	}
	guide, err := os.ReadFile("../../../docs/camunda7.md")
	if missing := slices.DeleteFunc(wanted, func(text string) bool {
		return strings.Contains(string(guide), text)
	}); len(missing) > 0 {
		t.Errorf("docs/camunda7.md (%v) lacks:\n%s", err, strings.Join(missing, "\n"))
	}
}
