package dmn_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/value"
)

func read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func files(sources ...string) (list []dmn.File) {
	for i, source := range sources {
		list = append(list, dmn.File{Name: fmt.Sprintf("%c.dmn", 'a'+i), Data: []byte(source)})
	}
	return list
}

func compile(t testing.TB, opts dmn.Options, sources ...string) []*dmn.Model {
	t.Helper()
	models, err := dmn.Compile(files(sources...), opts)
	if err != nil {
		t.Fatal(err)
	}
	return models
}

func find(t testing.TB, m *dmn.Model, id string) *dmn.Decision {
	t.Helper()
	for _, d := range slices.Concat(m.Decisions, m.Services) {
		if d.ID == id {
			return d
		}
	}
	t.Fatalf("no decision %s", id)
	return nil
}

func decide(t testing.TB, m *dmn.Model, id, variables string) (expr.Outcome, error) {
	t.Helper()
	var vars value.Vars
	if err := json.Unmarshal([]byte(variables), &vars); err != nil {
		t.Fatal(err)
	}
	return find(t, m, id).Decide(expr.Static{Vars: vars, Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)})
}

// expect checks a result as JSON, or an error that holds the text after "!".
func expect(t *testing.T, m *dmn.Model, id, variables, want string) {
	t.Helper()
	outcome, err := decide(t, m, id, variables)
	if text, fails := strings.CutPrefix(want, "!"); fails {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s with %s: got the error %v, want %s", id, variables, err, text)
		}
	} else if got := string(outcome.Value.Bytes()); err != nil || got != want {
		t.Errorf("%s with %s: got %s, %v; want %s", id, variables, got, err, want)
	}
}

func definitions(attributes, body string) string {
	return `<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/" xmlns:camunda="http://camunda.org/schema/1.0/dmn" ` +
		`xmlns:modeler="http://camunda.org/schema/modeler/1.0" ` + attributes + ">\n" + body + "</definitions>"
}

func literal(text string) string {
	return "<literalExpression><text>" + text + "</text></literalExpression>"
}

func requires(href string) string {
	return `<informationRequirement><requiredDecision href="` + href + `"/></informationRequirement>`
}

// grades is a table whose rules overlap more as x grows.
func grades(attributes, output string) string {
	rules := ""
	for i, grade := range []int{2, 3, 1} {
		rules += fmt.Sprintf(
			`<rule id="r%d"><inputEntry><text>>= %[1]d</text></inputEntry><outputEntry><text>%d</text></outputEntry></rule>`,
			i+1,
			grade,
		)
	}
	return `<decision id="d" name="Grade"><decisionTable ` + attributes +
		`><input id="i" label="X"><inputExpression><text>x</text></inputExpression></input>` +
		`<output id="o" name="grade"><outputValues><text>3, 2, 1</text></outputValues>` + output + `</output>` + rules +
		`</decisionTable></decision>`
}

func TestHitPolicies(t *testing.T) {
	for attributes, want := range map[string][3]string{ // for no match, one and three
		``: {"null", "2",
			`!decision "Grade" (d): rules 1, 2 and 3 match, but the hit policy UNIQUE`},
		`hitPolicy="ANY"`:                         {"null", "2", "!different outputs"},
		`hitPolicy="FIRST"`:                       {"null", "2", "2"},
		`hitPolicy="PRIORITY"`:                    {"null", "2", "3"},
		`hitPolicy="RULE ORDER"`:                  {"null", "[2]", "[2,3,1]"},
		`hitPolicy="OUTPUT ORDER"`:                {"null", "[2]", "[3,2,1]"},
		`hitPolicy="COLLECT"`:                     {"null", "[2]", "[2,3,1]"},
		`hitPolicy="COLLECT" aggregation="SUM"`:   {"null", "2", "6"},
		`hitPolicy="COLLECT" aggregation="MIN"`:   {"null", "2", "1"},
		`hitPolicy="COLLECT" aggregation="MAX"`:   {"null", "2", "3"},
		`hitPolicy="COLLECT" aggregation="COUNT"`: {"0", "1", "3"},
	} {
		m := compile(t, dmn.Options{}, definitions("", grades(attributes, "")))[0]
		for i, x := range []string{`{"x":0}`, `{"x":1}`, `{"x":3}`} {
			expect(t, m, "d", x, want[i])
		}
	}
	m := compile(t, dmn.Options{},
		definitions("", grades("", "<defaultOutputEntry><text>x - 1</text></defaultOutputEntry>")))[0]
	expect(t, m, "d", `{"x":0}`, "-1")
}

func TestHistory(t *testing.T) {
	m := compile(t, dmn.Options{},
		definitions("", grades("", "")+`<decision id="top">`+requires("#d")+literal("Grade * 2")+`</decision>`))[0]
	outcome, err := decide(t, m, "top", `{"x":1}`)
	got, _ := json.Marshal(outcome.Evaluated)
	const want = `[{"ID":"d","Name":"Grade","Kind":"decisionTable","Value":2,"Inputs":[{"ID":"i","Label":"X","Name":"","Value":1}],` +
		`"Rules":[{"ID":"r1","Index":1,"Outputs":[{"ID":"o","Label":"","Name":"grade","Value":2}]}],"Aggregated":false},` +
		`{"ID":"top","Name":"","Kind":"literalExpression","Value":4,"Inputs":null,"Rules":null,"Aggregated":false}]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	outcome, err = decide(t, m, "top", `{"x":2}`)
	if err == nil || len(outcome.Evaluated) != 1 || outcome.Evaluated[0].ID != "d" ||
		len(outcome.Evaluated[0].Rules) != 2 {
		t.Errorf("after a failure: got %+v, %v", outcome.Evaluated, err)
	}
}

func TestStandardModel(t *testing.T) {
	m := compile(t, dmn.Options{}, read(t, "orders.dmn"), read(t, "rates.dmn"))[0]
	const order = `"Order":{"placed on":"2026-03-31","lines":[{"price":10,"qty":3},{"price":0.1,"qty":1}]}`
	for _, c := range [][3]string{
		{"amounts", `{` + order + `}`, `[30,0.1]`},
		{"bulk", `{` + order + `}`, `[{"price":10,"qty":3}]`},
		{"checks", `{` + order + `}`, `{"any large":true,"all large":false,"due":"2026-04-30","kind":"mixed"}`},
		{"gross", `{` + order + `,"VAT/rate":0.2}`, `36.12`},
		{"gross", `{` + order + `,"tax office":{"VAT/rate":0.5}}`, `45.15`},
		{"gross", `{` + order + `,"VAT/rate":7}`,
			`!input data "VAT/rate" (rate) is the number "7", which its type does not allow`},
		{"bands", `{}`, `[{"from":0,"fee":120}]`},
		{"pricing", `{"Line Amounts":[100],"VAT/rate":0.1}`, `110`},
		{"approval", `{"Approval":true}`, `true`},
		{"approval", `{}`, `!it has no logic`},
	} {
		expect(t, m, c[0], c[1], c[2])
	}
}

func TestVersion11(t *testing.T) {
	const source = `<definitions xmlns="http://www.omg.org/spec/DMN/20151101/dmn.xsd" xmlns:feel="http://www.omg.org/spec/FEEL/20140401" xmlns:ex="urn:ex" namespace="urn:ex">
		<itemDefinition name="tDay"><typeRef>feel:date</typeRef></itemDefinition>
		<inputData id="i" name="Day"><variable name="Day" typeRef="ex:tDay"/></inputData>
		<decision id="d" name="Žluť"><informationRequirement><requiredInput href="urn:ex#i"/></informationRequirement>
		<literalExpression><text>"é" + day of week(Day)</text></literalExpression></decision></definitions>`
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(source)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{source, "\ufeff" + source, string(wide)} {
		expect(t, compile(t, dmn.Options{}, saved)[0], "d", `{"Day":"2026-01-01"}`, `"éThursday"`)
	}
}

func TestDialects(t *testing.T) {
	body := grades("", "") + `<decision id="top">` + requires("#d") + literal("[Grade, grade, d]") + `</decision>`
	for _, c := range []struct {
		attributes string
		fallback   dmn.Dialect
		want       string
	}{
		{``, "", `[2,null,null]`},
		{``, dmn.Camunda7, `[null,2,null]`},
		{`namespace="http://camunda.org/schema/1.0/dmn"`, "", `[null,2,null]`},
		{`namespace="http://camunda.org/schema/1.0/dmn"`, dmn.Camunda8, `[2,null,2]`},
		{`modeler:executionPlatform="Camunda Cloud"`, dmn.Camunda7, `[2,null,2]`},
		{`modeler:executionPlatform="Camunda Platform"`, dmn.Camunda8, `[null,2,null]`},
	} {
		expect(t, compile(t, dmn.Options{Dialect: c.fallback}, definitions(c.attributes, body))[0], "top", `{"x":1}`,
			c.want)
	}
}

func TestScripts(t *testing.T) {
	source := definitions("",
		grades("", "")+`<decision id="top" camunda:versionTag="v1" camunda:historyTimeToLive="P5D">`+requires("#d")+
			`<literalExpression expressionLanguage="JavaScript"><text>Math.max(grade, x) + "!"</text></literalExpression></decision>`)
	m := compile(t, dmn.Options{}, source)[0]
	expect(t, m, "top", `{"x":1}`, `"2!"`)
	if d := find(t, m, "top"); d.VersionTag != "v1" || d.HistoryTTL != "P5D" {
		t.Errorf("got %+v", d)
	}
	if _, err := dmn.Compile(files(source), dmn.Options{NoScripts: true}); err == nil ||
		!strings.Contains(err.Error(), "scripts are turned off") {
		t.Errorf("got %v", err)
	}
}

func TestProblems(t *testing.T) {
	faulty := definitions("", strings.Join([]string{
		`<import name="x" namespace="urn:gone"/>`,
		`<itemDefinition name="loop"><typeRef>loop</typeRef></itemDefinition>`,
		`<decision id="a" name="A"><variable name="A" typeRef="money"/>` + requires("#b") + literal("1 +") +
			`</decision>`,
		`<decision id="b">` + requires("#a") + requires("#nobody") + `</decision>`,
		strings.Replace(grades(`hitPolicy="BEST"`, ""), ">= 2", ">= 2 2", 1),
		`<decision id="g"><literalExpression expressionLanguage="groovy"><text>1</text></literalExpression></decision>`,
		`<decision id="t"><decisionTable><output/><rule/></decisionTable></decision>`,
	}, "\n"))
	models, err := dmn.Compile(files(faulty, "<html/>", "<a>\n<b>", definitions("", `<decision id="g"/>`)),
		dmn.Options{})
	problems, _ := errors.AsType[dmn.Problems](err)
	want := []string{
		`a.dmn:2: import "x": no other file has the namespace "urn:gone"`,
		`a.dmn:3: item definition "loop": it is defined by itself`,
		`a.dmn:4: decision "A" (a): the type "money" is unknown`,
		`a.dmn:4: decision "A" (a): the expression "1 +": column 4: expected a value`,
		`a.dmn:5: decision (b): requiredDecision refers to "#nobody", which does not exist`,
		`a.dmn:5: decision (b): it requires decision "A" (a), which in turn needs its result`,
		`a.dmn:6: decision "Grade" (d): the hit policy "BEST" is unknown`,
		`a.dmn:6: decision "Grade" (d): rule 2, input "X": the entry ">= 2 2": column 6`,
		`a.dmn:7: decision (g): the expression "1": the language "groovy" is not supported`,
		`a.dmn:8: decision (t): rule 1 has 0 input and 0 output entries`,
		`b.dmn:1: this is not a DMN file`,
		`c.dmn:2: `,
		`d.dmn:2: decision (g): a decision in a.dmn has the same id`,
	}
	if models != nil || len(problems) != len(want) {
		t.Fatalf("got %d problems:\n%v", len(problems), err)
	}
	for _, text := range want {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("missing %s in:\n%v", text, err)
		}
	}
}

func TestBudgets(t *testing.T) {
	const needs = `<knowledgeRequirement><requiredKnowledge href="#f"/></knowledgeRequirement>`
	// Each level of the diamonds needs the one below twice, so only a decision
	// that is evaluated once keeps this within the budget.
	body := `<decision id="d0">` + literal("1") + `</decision>`
	for i := 1; i <= 60; i++ {
		below := fmt.Sprint("d", i-1)
		body += fmt.Sprintf(`<decision id="d%d">%s%[2]s%s</decision>`, i, requires("#"+below),
			literal(below+" + "+below))
	}
	body += `<businessKnowledgeModel id="f" name="f"><encapsulatedLogic>` + literal("f()") +
		`</encapsulatedLogic></businessKnowledgeModel>` +
		`<decision id="endless">` + needs + literal("f()") + `</decision>`
	m := compile(t, dmn.Options{}, definitions("", body))[0]
	expect(t, m, "d60", `{}`, "1152921504606846976")
	if _, err := decide(t, m, "endless", `{}`); !errors.Is(err, feel.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func FuzzCompile(f *testing.F) {
	rates := read(f, "rates.dmn")
	f.Add(read(f, "orders.dmn"))
	f.Add(definitions("", grades(`hitPolicy="PRIORITY"`, "")))
	f.Add(definitions(`modeler:executionPlatform="Camunda Platform"`,
		grades(`hitPolicy="COLLECT" aggregation="SUM"`, "")))
	f.Fuzz(func(t *testing.T, source string) {
		models, _ := dmn.Compile(files(source, rates), dmn.Options{KeepFaulty: true})
		for _, d := range slices.Concat(models[0].Decisions, models[0].Services) {
			outcome, err := d.Decide(expr.Static{Vars: value.Vars{"x": value.Int(2)}})
			if len(outcome.Evaluated) == 0 || err == nil && !json.Valid(outcome.Value.Bytes()) {
				t.Errorf("%s: got %+v, %v", d.ID, outcome, err)
			}
		}
	})
}

func BenchmarkTable(b *testing.B) {
	var rules strings.Builder
	for i := range 100 {
		fmt.Fprintf(
			&rules,
			`<rule><inputEntry><text>[%d..%d)</text></inputEntry><inputEntry><text>"a","b"</text></inputEntry><outputEntry><text>%[1]d</text></outputEntry></rule>`,
			i,
			i+1,
		)
	}
	const input = `<input><inputExpression><text>%s</text></inputExpression></input>`
	m := compile(b,
		dmn.Options{}, definitions("", `<decision id="d"><decisionTable>`+fmt.Sprintf(input+input, "x",
			"y")+`<output/>`+rules.String()+`</decisionTable></decision>`))[0]
	var env expr.Env = expr.Static{Vars: value.Vars{"x": value.Int(50), "y": value.Text("b")}}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := m.Decisions[0].Decide(env); err != nil {
			b.Fatal(err)
		}
	}
}
