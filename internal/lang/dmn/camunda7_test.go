package dmn_test

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/value"
)

// showRows writes rows as testdata/Record.java does.
func showRows(rows []value.Vars) string {
	var shown []string
	for _, row := range rows {
		var cells []string
		for _, name := range row.Names() {
			v := row[name]
			text := strings.TrimSpace(string(v.Type) + " " + strings.Replace(v.String(), ".000Z", "Z", 1))
			if v.IsNull() {
				text = "null"
			}
			cells = append(cells, name+"="+text)
		}
		shown = append(shown, "{"+strings.Join(cells, ", ")+"}")
	}
	return "[" + strings.Join(shown, ", ") + "]"
}

func TestAgreesWithCamunda7(t *testing.T) {
	m := compile(t, dmn.Options{}, read(t, "camunda7.dmn"))[0]
	for line := range strings.Lines(read(t, "camunda7.tsv")) {
		column := strings.Split(strings.TrimSpace(line), "\t")
		outcome, err := decide(t, m, column[0], column[1])
		got := showRows(outcome.Rows)
		if err != nil {
			got = "error"
		}
		if got != column[2] {
			t.Errorf("%s with %s: got %s (%v), want %s", column[0], column[1], got, err, column[2])
		}
	}
}
