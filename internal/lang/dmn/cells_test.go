package dmn_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/potok/potok/internal/lang/dmn"
)

// decideCell answers as testdata/RecordCells.java does, for a table with one rule and no input expression.
func decideCell(t *testing.T, cell, output, input string) string {
	t.Helper()
	source := definitions("", fmt.Sprintf(`<decision id="d" name="d"><decisionTable>
		<input camunda:inputVariable="v"><inputExpression><text/></inputExpression></input><output name="o"/>
		<rule><inputEntry><text><![CDATA[%s]]></text></inputEntry>
		<outputEntry><text><![CDATA[%s]]></text></outputEntry></rule></decisionTable></decision>`, cell, output))
	models, _ := dmn.Compile(files(source), dmn.Options{KeepFaulty: true})
	outcome, err := decide(t, models[0], "d", `{"limit": 3, "yes": true, "no": false, "v": `+input+`}`)
	switch {
	case err != nil:
		return "error"
	case len(outcome.Rows) == 0:
		return "miss"
	}
	return cmp.Or(outcome.Rows[0]["o"].String(), "null")
}

func rows(t *testing.T, file string) (all [][]string) {
	for line := range strings.Lines(read(t, file)) {
		all = append(all, strings.Split(strings.TrimSpace(line), "\t"))
	}
	return all
}

func TestCellsAgreeWithCamunda7(t *testing.T) {
	table := rows(t, "cells.tsv")
	for _, row := range table[1:] {
		if strings.HasPrefix(row[0], "=") || strings.HasPrefix(row[0], "!=") {
			continue // DMN 1.4 added these tests, which Camunda 7 refuses
		}
		for i := 1; i < len(row); i++ {
			if got := decideCell(t, row[0], `"hit"`, table[0][i]); got != row[i] {
				t.Errorf("%s with %s: got %s, want %s", row[0], table[0][i], got, row[i])
			}
		}
	}
}

func TestEverySpellingThatCamunda7TakesIsRead(t *testing.T) {
	for _, row := range rows(t, "spellings.tsv") {
		if got := decideCell(t, "-", "string("+row[0]+")", "0"); got != row[1] && row[1] != "null" {
			t.Errorf("%s: got %s, want %s", row[0], got, row[1])
		}
	}
}

func TestForksOfCamunda7AreReadAsItIs(t *testing.T) {
	for _, host := range []string{"operaton.org", "fluxnova.finos.org"} {
		m := compile(t, dmn.Options{}, definitions(`xmlns:fork="http://`+host+`/schema/1.0/dmn"`,
			`<decision id="d" name="d" fork:versionTag="v2"><decisionTable>
			<input fork:inputVariable="level"><inputExpression><text>tier</text></inputExpression></input><output name="o"/>
			<rule><inputEntry><text>level = "gold"</text></inputEntry><outputEntry><text>1</text></outputEntry></rule>
			</decisionTable></decision>`))[0]
		if m.Dialect != dmn.Camunda7 || m.Decisions[0].VersionTag != "v2" {
			t.Errorf("%s: the dialect is %s and the tag %q", host, m.Dialect, m.Decisions[0].VersionTag)
		}
		expect(t, m, "d", `{"tier": "gold"}`, "1")
	}
}
