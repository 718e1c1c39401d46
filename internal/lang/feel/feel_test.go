package feel_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/lang/feel"
	"github.com/potok/potok/internal/value"
)

func environment() expr.Static {
	var vars value.Vars
	_ = json.Unmarshal([]byte(`{"amount":120.50,"name":"Zoë \"Z\"","huge":123456789012345678901234567890123456789,
		"order":{"id":7,"lines":[{"sku":"a","qty":1},{"sku":"b","qty":3}],"ship to":"Brno"},
		"first name":"Ada","a-b":5,"a":3,"b":1,"none":null,"list":[1,2,3],"beyond":[1e999999]}`), &vars)
	vars["due"] = value.Time(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	return expr.Static{Vars: vars, Time: time.Date(2026, 2, 28, 9, 30, 0, 0, time.UTC)}
}

func evaluate(source string) (string, error) {
	p, err := feel.Compile(source)
	if err != nil {
		return "", err
	}
	v, err := p.Eval(environment())
	return string(v.Bytes()), err
}

func evaluateStandard(source string) (result string, err error) {
	e, err := feel.Parse(source, feel.Options{Mode: feel.Standard})
	if err != nil {
		return "", err
	}
	ev := &feel.Eval{Env: environment(), Mode: feel.Standard}
	defer ev.Recover(&err)
	return string(ev.Encode(e(ev, nil)).JSON), nil
}

// examples reads lines of "expression → JSON". Where the modes differ, a second
// arrow gives the standard's result.
func examples(t testing.TB) (lines [][]string) {
	data, err := os.ReadFile("testdata/examples.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, strings.Split(line, " → "))
		}
	}
	return lines
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		if got, err := evaluate(e[0]); err != nil || got != e[1] {
			t.Errorf("%s = %s, %v; want %s", e[0], got, err, e[1])
		}
		if got, err := evaluateStandard(e[0]); err != nil || got != e[len(e)-1] {
			t.Errorf("standard: %s = %s, %v; want %s", e[0], got, err, e[len(e)-1])
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for source, want := range map[string]string{
		``:                  `column 1: expected a value, found the end`,
		`1 +`:               `column 4: expected a value, found the end`,
		`= a`:               `column 1: expected a value, found "="`,
		`a == 1`:            `column 3: expected an operator or the end, found "=="; write "="`,
		`a AND b`:           `write "and"`,
		`a is null`:         `found "null"`,
		`not a`:             `write "not(...)"`,
		`a = 'x'`:           `double quotes`,
		`${a}`:              `is JUEL`,
		"[1,\n é 2 (":       `line 2, column 7: expected a value`,
		`"abc`:              `column 1: this " is never closed`,
		`if a then 1`:       `expected "else"`,
		`f(a: 1, 2)`:        `name all the arguments or none`,
		`1 instance of num`: `expected the name of a type`,
		`1e99999`:           `beyond the limit`,
		`1 /* x`:            `no closing`,
	} {
		_, err := feel.Compile(source)
		if _, ok := errors.AsType[*feel.SyntaxError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	const shared = `(for i in 1..80 return if i = 1 then [1] else [partial[-1], partial[-1]])[-1]`
	for source, want := range map[string]string{
		`for i in 1..1000000000 return i`:                             "5000000 steps",
		`for i in -9000000000000000000..9000000000000000000 return i`: "5000000 steps",
		`some i in 1..100000, j in 1..100000 satisfies false`:         "5000000 steps",
		`{f: function(n) f(n + 1), r: f(0)}.r`:                        "deeper than 1000",
		`{f: function(s) f(s + s), r: f("ab")}.r`:                     "16 MiB",
		`{f: function(l) f(concatenate(l, l)), r: f([1])}.r`:          "5000000 steps",
		`{f: function(s) f(replace(s, ".+", "$0$0$0")), r: f("a")}.r`: "over a limit",
		shared:                    "16 MiB",
		`flatten(` + shared + `)`: "5000000 steps",
		shared + ` = ` + shared:   "5000000 steps",
		`(for i in 1..300 return [partial[-1]])[-1]`: "deeper than 200",
		`10 ** 999999`:     "beyond 10**6145",
		`2 ** (10 ** 100)`: "exponent",
		`exp(1e9)`:         "beyond 10**6145",
		`1e6000 * 1e6000`:  "beyond 10**6145",
		`beyond[1]`:        "beyond 10**6145",
		`@"P1D" * 1e30`:    "beyond the year",
		`matches("` + strings.Repeat("a", 60) + `!", "^(a|aa)+\1$")`: "backtrack",
		strings.Repeat("[", 200_000) + strings.Repeat("]", 200_000):  "200 levels",
		strings.Repeat("(", 200_000):                                 "200 levels",
		strings.Repeat("-", 200_000) + "1":                           "200 levels",
		strings.Repeat("< ", 200_000) + "1":                          "200 levels",
		"a" + strings.Repeat(".a", 200_000):                          "200 levels",
		"a" + strings.Repeat(" = a", 200_000):                        "200 levels",
		"1 instance of " + strings.Repeat("list<", 100_000):          "200 levels",
		strings.Repeat(" ", expr.MaxSource+1):                        "1 MiB",
	} {
		if _, err := evaluate(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", source, err, want)
		}
	}
}

func TestLargeButReasonable(t *testing.T) {
	for source, want := range map[string]string{
		`sum(for i in 1..100000 return i * 2)`:                                    "10000100000",
		`count(distinct values(for i in 1..100000 return {k: modulo(i, 50000)}))`: "50000",
		`sort(for i in 30000..1 return i, function(x, y) x < y)[1]`:               "1",
		`count(split(string join(for i in 1..20000 return "ab", ","), ","))`:      "20000",
		"1" + strings.Repeat("+1", 20_000):                                        "20001",
		strings.Repeat("if false then 0 else ", 1000) + "1":                       "1",
		`{f: function(n) if n = 0 then 0 else 1 + f(n - 1), r: f(900)}.r`:         "900",
	} {
		if got, err := evaluate(source); err != nil || got != want {
			t.Errorf("%.60s = %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestReads(t *testing.T) {
	for source, want := range map[string][]string{
		`a.b + c > a`:                             {"a", "c"},
		`count(x) + count`:                        {"x", "count"},
		`{a: a, b: a + c}`:                        {"a", "c"},
		`(for i in xs return i + k)[1] + i`:       {"xs", "k", "i"},
		`xs[item > limit]`:                        {"xs", "limit"},
		"function(p) p + `odd one`":               {"odd one"},
		`substring(string: s, start position: 1)`: {"s"},
	} {
		p, err := feel.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if got, known := p.Reads(); !known || !slices.Equal(got, want) {
			t.Errorf("%s reads %q, want %q", source, got, want)
		}
	}
}

func TestVariableKeepsItsType(t *testing.T) {
	p, _ := feel.Compile("due")
	env := environment()
	if got, err := p.Eval(env); err != nil || !got.Equal(env.Vars["due"]) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAssert(t *testing.T) {
	if _, err := evaluate(`assert(x, x != null, "x is needed")`); err == nil ||
		err.Error() != "assertion failed: x is needed" {
		t.Errorf("got %v", err)
	}
}

func TestExplain(t *testing.T) {
	p, _ := feel.Compile("amont > 1")
	_, warnings, err := feel.Explain(p, environment())
	if want := []string{`no variable is named "amont"`, "cannot compare null with number"}; err != nil ||
		!slices.Equal(warnings, want) {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestUnaryTests(t *testing.T) {
	for _, c := range []struct {
		tests, input string
		want         bool
	}{
		{`-`, `null`, true}, {``, `1`, true}, {`-1`, `-1`, true}, {`= 2`, `2`, true},
		{`0.1`, `0.10`, true}, {`<= 0.1`, `0.1`, true}, {`< 5`, `null`, false}, {`null`, `null`, true},
		{`"a", "b"`, `"b"`, true}, {`not("a", "b")`, `"c"`, true}, {`not("a")`, `null`, true},
		{`not([1..5), 7)`, `5`, true}, {`not(< 5)`, `null`, false}, {`]1..5[`, `1`, false},
		{`< 1, > 9`, `10`, true}, {`list`, `2`, true}, {`? > a and ? < 9`, `4`, true},
		{`not(? = 1) and not(? = 2)`, `3`, true}, {`starts with(?, "a")`, `null`, false},
		{`true`, `1`, false}, {`false`, `false`, true}, {`a > b`, `"anything"`, true}, {`a < b`, `1`, false},
		{`not(true)`, `false`, false}, {`? > 1`, `null`, false},
	} {
		tests, err := feel.ParseTests(c.tests, feel.Options{})
		if err != nil {
			t.Fatal(c.tests, err)
		}
		ev := &feel.Eval{Env: environment()}
		if got := tests.Match(ev, nil, ev.Decode(value.Raw([]byte(c.input)))); got != c.want {
			t.Errorf("%s against %s: got %t", c.input, c.tests, got)
		}
	}
}

func FuzzEvaluate(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e[0])
	}
	f.Fuzz(func(t *testing.T, source string) {
		_, _ = feel.ParseTests(source, feel.Options{})
		for _, run := range []func(string) (string, error){evaluate, evaluateStandard} {
			if got, err := run(source); err == nil && !json.Valid([]byte(got)) {
				t.Errorf("%s gives %s, which is not JSON", source, got)
			}
		}
	})
}

func BenchmarkEval(b *testing.B) {
	for i, source := range []string{`amount > 100`, `order.id = 7 and name != "x"`, `sum(order.lines.qty) * 1.21`} {
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			p, _ := feel.Compile(source)
			var env expr.Env = environment()
			b.ReportAllocs()
			for b.Loop() {
				_, _ = p.Eval(env)
			}
		})
	}
}
