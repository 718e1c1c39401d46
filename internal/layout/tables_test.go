package layout

import (
	"cmp"
	"go/scanner"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A table belongs to the package whose script creates it, and so to the packages below that one.
// readers lists, for each owner, the other packages that may read its tables. No other may change them.
var readers = map[string][]string{
	"internal/engine/store": {"internal/engine/query", "internal/engine/ops"},
	"internal/engine/ops":   {"internal/engine/query"},
}

// schemaOf lists the packages that hold the scripts of the package above them, so that others
// can have its tables without linking all of it.
var schemaOf = map[string]string{"internal/auth/authdb": "internal/auth"}

var (
	creation = regexp.MustCompile(`CREATE (?:VIRTUAL )?TABLE (?:IF NOT EXISTS )?(\w+)`)
	// use finds a table's name, or a beginning to which the code adds the rest, with the verb that writes to it.
	use = regexp.MustCompile(`(INTO|UPDATE|DELETE FROM|TABLE|INDEX \w+ ON)?\s*\b(potok_\w*|bd_\w+)`)
)

// sqlOf returns a script, or the string literals of a Go file.
func sqlOf(t *testing.T, name string) string {
	source := read(t, name)
	if path.Ext(name) == ".sql" {
		return regexp.MustCompile(`(?m)-- .*$`).ReplaceAllString(source, "")
	}
	var literals strings.Builder
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile(name, -1, len(source)), []byte(source), nil, 0)
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		if kind == token.STRING {
			literals.WriteString(text + "\n")
		}
	}
	return literals.String()
}

func TestOnlyItsOwnerChangesATable(t *testing.T) {
	texts, owners := map[string]string{}, map[string]string{}
	for _, name := range sources(t, ".go", ".sql") {
		texts[name] = sqlOf(t, name)
		for _, m := range creation.FindAllStringSubmatch(texts[name], -1) {
			owner := cmp.Or(schemaOf[path.Dir(name)], path.Dir(name))
			if other, ok := owners[m[1]]; ok && other != owner {
				t.Errorf("both %s and %s create %s", other, owner, m[1])
			}
			owners[m[1]] = owner
		}
	}
	if owners["potok_instances"] != "internal/engine/store" {
		t.Fatalf("the owners of the tables were not found: %v", owners)
	}
	for name, text := range texts {
		dir := path.Dir(name)
		for _, m := range use.FindAllStringSubmatch(text, -1) {
			writes, table, owner := m[1] != "", m[2], owners[m[2]]
			switch {
			case writes && table == "potok_":
				t.Errorf("%s writes to a table whose name it puts together; spell the name out", name)
			case owner == "" || within(dir, owner):
			case writes:
				t.Errorf("%s changes %s, which belongs to %s; move the statement there", name, table, owner)
			case !slices.Contains(readers[owner], dir):
				t.Errorf("%s names %s, which belongs to %s; call that package, or add this one to "+
					"readers in internal/layout/tables_test.go", name, table, owner)
			}
		}
	}
}
