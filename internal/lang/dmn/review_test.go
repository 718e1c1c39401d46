package dmn_test

import (
	"fmt"
	"html"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/lang/feel"
)

// tableOf takes a head such as "amount:number | result:string", and rows such as `< 10 | "low"`.
func tableOf(policy, head string, rows ...string) string {
	var b strings.Builder
	text := func(s string) string { return "<text>" + html.EscapeString(strings.TrimSpace(s)) + "</text>" }
	columns := strings.Split(head, "|")
	for i, col := range columns {
		name, typeRef, _ := strings.Cut(strings.TrimSpace(col), ":")
		if i == len(columns)-1 {
			fmt.Fprintf(&b, `<output name=%q typeRef=%q/>`, name, typeRef)
		} else {
			fmt.Fprintf(&b, `<input><inputExpression typeRef=%q>%s</inputExpression></input>`, typeRef, text(name))
		}
	}
	for _, row := range rows {
		b.WriteString("<rule>")
		for i, cell := range strings.Split(row, "|") {
			tag := map[bool]string{false: "inputEntry", true: "outputEntry"}[i == len(columns)-1]
			fmt.Fprintf(&b, "<%s>%s</%[1]s>", tag, text(cell))
		}
		b.WriteString("</rule>")
	}
	return fmt.Sprintf(`<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" namespace="urn:t">
		<decision id="d"><decisionTable hitPolicy=%q>%s</decisionTable></decision></definitions>`, policy, b.String())
}

func TestReviewFindsMistakesInTables(t *testing.T) {
	const amount, two = "amount:number | r:string", "amount:number | team:string | r:number"
	fields := map[string]dmn.Variable{
		"price": {Kind: feel.KindNumber}, "manager": {},
		"size": {Kind: feel.KindString, Options: []string{"S", "M", "L"}},
	}
	for _, c := range []struct{ table, want string }{
		{tableOf("UNIQUE", amount, `< 1000 | "a"`, `>= 1000 | "b"`), ""},
		{tableOf("UNIQUE", amount, `<= 1000 | "a"`, `>= 1000 | "b"`), "rules 1 and 2 both match when amount is 1000,"},
		{tableOf("UNIQUE", amount, `< 1000 | "a"`, `> 1000 | "b"`), "no rule matches when amount is 1000,"},
		{tableOf("UNIQUE", amount, `<= 10 | "a"`, `>= 11 | "b"`), "no rule matches when amount is 10.5,"},
		{tableOf("COLLECT", amount, `< 1,000 | "a"`), `the comma in "< 1,000" separates two tests`},
		{tableOf("COLLECT", amount, `>= 2,5 | "a"`), `the comma in ">= 2,5" separates two tests`},
		{tableOf("COLLECT", amount, `10,000 | "a"`), `the comma in "10,000" separates two tests`},
		{tableOf("COLLECT", two, `100,200 | "1,000" | 1`, `< 5, 10 | - | 2`), ""},
		{tableOf("UNIQUE", "n:integer | r", `<= 10 | 1`, `>= 11 | 2`), ""},
		{tableOf("UNIQUE", amount, `< -5 | "a"`, `]-5..0] | "b"`, `> 0 | "c"`), "when amount is -5,"},
		{tableOf("UNIQUE", "n | n | r", `- | < 5 | 1`, `>= 5 | < 9 | 2`, `>= 9 | - | 3`), ""},
		{tableOf("UNIQUE", "n | n * 2 | r", `< 5 | < 10 | 1`, `>= 5 | >= 10 | 2`), ""},
		{tableOf("UNIQUE", "d:date | r", `<= date("2026-01-31") | 1`, `>= @"2026-02-01" | 2`), ""},
		{tableOf("UNIQUE", "d:date | r", `< date("2026-01-31") | 1`, `>= @"2026-02-01" | 2`), "d is 2026-01-31,"},
		{tableOf("UNIQUE", "ok:boolean | r", `true | 1`), "no rule matches when ok is false"},
		{tableOf("UNIQUE", two, `< 5 | - | 1`, `>= 5 | "a" | 2`, `> 9 | "b" | 3`), `amount is 5 and team is "b"`},
		{tableOf("UNIQUE", "s:string | r", `"a" | 1`, `"b", "c" | 2`), ""},
		{tableOf("UNIQUE", "s:string | r", `not("a") | 1`, `not("a") | 2`, `"a" | 3`), "s is any other text"},
		{tableOf("UNIQUE", "n | cap | r", `< cap | - | 1`, `>= cap | - | 2`), ""},
		{tableOf("ANY", amount, `<= 5 | "a"`, `>= 5 | "a"`), ""},
		{tableOf("ANY", amount, `<= 5 | "a"`, `>= 5 | "b"`), "fails under the hit policy ANY"},
		{tableOf("COLLECT", amount, `< 5 | "a"`, `< 3 | "b"`), ""},
		{tableOf("FIRST", amount, `> 1000 | "a"`, `> 100 | "b"`, `- | "c"`), ""},
		{tableOf("FIRST", amount, `> 100 | "a"`, `> 1000 | "b"`, `- | "c"`), "rule 2 never applies, as rule 1"},
		{tableOf("FIRST", amount, `[10..1] | "a"`, `- | "c"`), "rule 1 never matches"},
		{tableOf("FIRST", amount, `null | "a"`, `> 1 | "b"`, `- | "c"`), ""},
		{tableOf("FIRST", amount), "the table has no rules"},
		{tableOf("FIRST", amount, `- | director`), `write "director" for the text`},
		{tableOf("FIRST", amount, `- | manager`), `write "manager" for the text`},
		{tableOf("FIRST", "s:string | r", `gold | 1`, `- | 2`), `write "gold" for the text`},
		{tableOf("FIRST", "n:number | r:number", `- | n * price`), ""},
		{tableOf("FIRST", "n | r", `- | count(n[age > 18])`), ""},
		{tableOf("FIRST", "amount:string | r", `< 1000 | 1`, `- | 2`), "tests a number, but the column holds a string"},
		{tableOf("FIRST", "n:number | r:number", `- | "5"`), `is the string "5", but the column's type is number`},
		{tableOf("FIRST", "prise | r", `- | 1`), `did you mean "price"?`},
		{tableOf("FIRST", "price:string | r", `- | 1`), `the field "price" is a number`},
		{tableOf("UNIQUE", "size | r", `"S", "M" | 1`), `no rule matches when size is "L"`},
		{tableOf("FIRST", "size | r", `"XL" | 1`, `- | 2`), "rule 1 never matches"},
	} {
		for _, dialect := range []dmn.Dialect{dmn.Standard, dmn.Camunda7, dmn.Camunda8} {
			if dialect == dmn.Camunda7 && strings.Contains(c.table, `typeRef="date"`) {
				continue // there it is a date and time
			}
			got := compile(t, dmn.Options{Dialect: dialect, Review: true, Variables: fields}, c.table)[0].Warnings
			if c.want == "" && got != nil ||
				c.want != "" && (len(got) != 1 || !strings.Contains(got[0].Message, c.want)) {
				t.Errorf("%s: got %v, want %q in\n%s", dialect, got, c.want, c.table)
			}
		}
	}
}

// The review reports an overlap or a gap exactly when some values make the decision fail or give null.
func TestReviewAgreesWithEvaluation(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	cell := func() string {
		a := random.IntN(3)
		forms := []string{"-", "< %[1]d", "<= %[1]d", "> %[1]d", ">= %[1]d", "not(%[1]d)", "[%d..%d)", "%d, %d"}
		form := forms[random.IntN(len(forms))]
		if form == "-" {
			return form
		}
		return fmt.Sprintf(form, a, a+1)
	}
	for range 150 {
		rows := make([]string, 1+random.IntN(4))
		for i := range rows {
			rows[i] = cell() + "|" + cell() + "| 1"
		}
		m := compile(t, dmn.Options{Review: true}, tableOf("UNIQUE", "a:number | b:number | r", rows...))[0]
		shown := map[string]bool{}
		for i := range 81 {
			outcome, err := decide(t, m, "d", fmt.Sprintf(`{"a": %v, "b": %v}`, float64(i/9-1)/2, float64(i%9-1)/2))
			shown[dmn.CodeOverlap] = shown[dmn.CodeOverlap] || err != nil
			shown[dmn.CodeGap] = shown[dmn.CodeGap] || err == nil && outcome.Value.IsNull()
		}
		for code, want := range shown {
			if slices.ContainsFunc(m.Warnings, func(w dmn.Warning) bool { return w.Code == code }) != want {
				t.Fatalf("%q: want %s %v, got %v", rows, code, want, m.Warnings)
			}
		}
	}
}

func TestADecisionListsItsInputs(t *testing.T) {
	source := tableOf("FIRST", "amount:double | customer.age | r", `> limit | - | 1`)
	got := fmt.Sprint(compile(t, dmn.Options{Dialect: dmn.Camunda7, Review: true}, source)[0].Decisions[0].Inputs())
	if want := "[{amount number} {customer context} {limit Any}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
