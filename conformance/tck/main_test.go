package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWrongAnswersFail(t *testing.T) {
	dir := t.TempDir()
	testCase := func(id, decision, attributes, value string) string {
		return `<testCase id="` + id + `"><resultNode name="` + decision + `" ` + attributes + `><expected>` + value +
			`</expected></resultNode></testCase>`
	}
	for name, text := range map[string]string{
		"m.dmn": `<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/">
			<decision name="third"><literalExpression><text>1 / 3</text></literalExpression></decision>
			<decision name="broken"><literalExpression><text>1 +</text></literalExpression></decision></definitions>`,
		"m-test-01.xml": `<testCases xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><modelName>m.dmn</modelName>` +
			testCase("close", "third", "", `<value xsi:type="xsd:decimal">0.333333333</value>`) +
			testCase("error", "broken", `errorResult="true"`, `<value xsi:nil="true"/>`) +
			testCase("far", "third", "", `<value xsi:type="xsd:decimal">0.3333</value>`) +
			testCase("no-error", "third", `errorResult="true"`, `<value xsi:nil="true"/>`) +
			testCase("not-null", "broken", "", `<value xsi:nil="true"/>`) +
			testCase("absent", "nobody", `errorResult="true"`, `<value xsi:nil="true"/>`) + `</testCases>`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var failures strings.Builder
	if got, err := runFolder(dir, &failures); err != nil || got != (tally{passed: 2, failed: 4}) {
		t.Errorf("%+v, %v\n%s", got, err, &failures)
	}
	if _, err := runFolder(t.TempDir(), &failures); err == nil {
		t.Error("an empty folder passes")
	}
}
