package form_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/potok/potok/internal/fault"
	"github.com/potok/potok/internal/form"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

var now = time.Date(2030, 6, 15, 12, 0, 0, 0, time.UTC)

// quoted is JSON with single quotes, and with ~ for a quote inside text.
func quoted(text string) []byte {
	return []byte(strings.NewReplacer("'", `"`, "~", `\"`).Replace(text))
}

func vars(t *testing.T, members string) (all value.Vars) {
	t.Helper()
	if err := json.Unmarshal(quoted("{"+members+"}"), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func schema(components string) form.Form {
	return form.Form{Schema: quoted("{'type':'default','components':[" + components + "]}")}
}

// expect takes the variables that are set or, after a "!", a part of the refusal.
func expect(t *testing.T, f form.Form, s form.Submission, want string) {
	t.Helper()
	s.Now = now
	got, err := f.Submit(s)
	if part, refused := strings.CutPrefix(want, "!"); refused {
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), part) {
			t.Errorf("%s gave %s, %v; want the refusal %q", s.Answers.Object(), got.Object(), err, part)
		}
		return
	}
	if want = string(quoted("{" + want + "}")); err != nil || got.Object().String() != want {
		t.Errorf("%s gave %s, %v; want %s", s.Answers.Object(), got.Object(), err, want)
	}
	// The desk checks answers, and a remote Potok checks the result again.
	s.Answers = got
	if again, err := f.Submit(s); err != nil || !again.Object().Equal(got.Object()) {
		t.Errorf("submitting %s again gave %s, %v", got.Object(), again.Object(), err)
	}
}

func TestFormJS(t *testing.T) {
	const lines = `{'type':'dynamiclist','path':'lines','components':[{'type':'number','key':'price','readonly':true},
		{'type':'number','key':'qty','validate':{'required':true,'min':1,'max':'=parent.most'}},
		{'type':'expression','key':'sum','expression':'=this.price * this.qty'}]}`
	const twoLines = `'most':9,'lines':[{'id':9007199254740993,'price':5,'qty':1},{'id':2,'price':7,'qty':1}]`
	for name, c := range map[string]struct {
		components, current string
		answers             map[string]string
	}{
		"numbers": {`{'type':'number','key':'qty','label':'Quantity','validate':{'required':true,'min':1,'max':'10'}}`,
			"", map[string]string{
				"": `!"Quantity" (qty) is required`, "'qty':null": "!required", "'qty':-7": "!at least 1",
				"'qty':0":  "!at least 1",
				"'qty':10": "'qty':10", "'qty':10.01": "!at most 10", "'qty':'3'": "'qty':3",
				"'qty':'2,5'": "!takes a number",
				"'qty':[3]":   "!takes a number", "'qty':true": "!takes a number", "'qty':1e999999": "!takes a number",
				"'qty':1,'extra':2": "'extra':2,'qty':1",
			}},
		"digits and steps": {`{'type':'number','key':'a','decimalDigits':2,'increment':'0.05','serializeToString':true}`, "", map[string]string{
			"'a':0.15": "'a':'0.15'", "'a':'1.500'": "'a':'1.500'", "'a':0.151": "!2 decimal digits",
			"'a':0.16": "!multiple of 0.05", "": "'a':null",
		}},
		"text": {`{'type':'textfield','key':'a','validate':{'minLength':2,'maxLength':3,'pattern':'^(?!x)\\S+$'}}`, "",
			map[string]string{
				"": "'a':''", "'a':'ab'": "'a':'ab'", "'a':' a '": "!at least 2", "'a':'😀😀'": "!at most 3",
				"'a':'xy'":   "!pattern",
				`'a':'ab\n'`: "!pattern", "'a':{}": "!takes text", "'a':12": "'a':'12'",
			}},
		"backtracking": {`{'type':'textfield','key':'a','validate':{'pattern':'^(a+)+$'}}`, "", map[string]string{
			"'a':'" + strings.Repeat("a", 60) + "b'": "!pattern",
		}},
		"addresses": {`{'type':'textfield','key':'m','validate':{'validationType':'email'}},
			{'type':'textfield','key':'p','validate':{'validationType':'phone'}}`, "'m':'','p':''", map[string]string{
			"'m':'a@b.c'": "'m':'a@b.c'", "'m':'a@'": "!email", "'p':'+4930664040900'": "'p':'+4930664040900'",
			"'p':'12'": "!phone",
		}},
		"disabled and read-only": {`{'type':'checkbox','key':'approved','disabled':true,'validate':{'required':true}},
			{'type':'number','key':'id','readonly':true},
			{'type':'group','readonly':true,'components':[{'type':'textfield','key':'by'}]}`,
			"'id':9007199254740993,'by':'x'", map[string]string{
				"": "", "'approved':false": "", "'approved':true": "!cannot be changed",
				"'id':9007199254740992": "!cannot be changed", "'by':'y'": "!cannot be changed",
			}},
		"defaults": {`{'type':'checkbox','key':'ok'},{'type':'radio','key':'size','defaultValue':'s','values':[{'value':'s'},'l']},
			{'type':'taglist','key':'tags','valuesKey':'known'}`, "'known':['a',{'label':'B','value':2}],'size':null",
			map[string]string{
				"": "'ok':false,'size':'s','tags':[]", "'size':'xl'": "!one of s, l", "'ok':'yes'": "!true or false",
				"'size':'l','tags':['a',2]":  "'ok':false,'size':'l','tags':['a',2]",
				"'tags':['2']":               "!one of its options",
				"'tags':'a'":                 "!a list",
				"'tags':['z'],'known':['z']": "!one of its options",
			}},
		"untouched values stay": {`{'type':'select','key':'size','values':['s']},{'type':'datetime','subtype':'date','key':'day'},
			{'type':'checkbox','key':'sure','validate':{'required':true}}`,
			"'size':'old','day':'2030-01-31T09:00:00.000Z'", map[string]string{
				"'sure':true": "'sure':true", "": "!required", "'sure':true,'size':null": "'size':null,'sure':true",
			}},
		"dates": {`{'type':'datetime','key':'d','subtype':'date','disallowPassedDates':true},{'type':'datetime','key':'t','subtype':'time'},
			{'type':'datetime','key':'at','subtype':'datetime'}`, "'d':null,'t':null,'at':null", map[string]string{
			"'d':'2030-06-15'": "'d':'2030-06-15'", "'d':'2030-06-14'": "!not passed", "'d':'2031-02-30'": "!a date",
			"'d':'01/02/2031'":  "!a date",
			"'t':'09:30+02:00'": "'t':'09:30+02:00'", "'t':'25:00'": "!a time",
			"'at':'2030-01-31T09:30Z'": "'at':'2030-01-31T09:30Z'", "'at':'2030-01-31'": "!date and time",
		}},
		"conditions": {`{'type':'number','key':'amount'},{'type':'group','conditional':{'hide':'=amount <= 1000'},
			'components':[{'type':'textfield','key':'why','validate':{'required':true}}]}`, "", map[string]string{
			"'amount':5": "'amount':5", "'amount':5000": "!required", "'amount':'5000'": "!required",
			"'amount':5,'why':'x'":    "!hidden",
			"'amount':5000,'why':'x'": "'amount':5000,'why':'x'", "'amount':null,'why':''": "'amount':null,'why':''",
		}},
		"a condition reads the process, not the request": {`{'type':'checkbox','key':'ok','conditional':{'hide':'=role != ~boss~'}},
			{'type':'number','key':'limit','readonly':'=role != ~boss~'}`, "'role':'clerk','limit':1",
			map[string]string{
				"'ok':true,'role':'boss'": "!hidden", "'limit':2,'role':'boss'": "!cannot be changed",
			}},
		"one key in two branches": {`{'type':'checkbox','key':'big'},
			{'type':'number','key':'n','conditional':{'hide':'=big'},'validate':{'max':9}},
			{'type':'number','key':'n','conditional':{'hide':'=not(big)'},'validate':{'min':10}}`, "",
			map[string]string{
				"'n':5": "'big':false,'n':5", "'n':50": "!at most 9", "'big':true,'n':50": "'big':true,'n':50",
			}},
		"computed": {`{'type':'expression','key':'gross','expression':'=net * 2'},{'type':'expression','key':'net','expression':'=n * 10'},
			{'type':'number','key':'n'}`, "", map[string]string{"'n':3,'gross':1": "'gross':60,'n':3,'net':30"}},
		"paths": {`{'type':'group','path':'to','components':[{'type':'textfield','key':'a.city','validate':{'required':true}},
			{'type':'textfield','key':'code','disabled':true}]}`, "'to':{'id':1,'code':'c','a':{'city':'Riga'}}",
			map[string]string{
				"": "", "'to':{'a':{'city':'Oslo'}}": "'to':{'a':{'city':'Oslo'},'code':'c','id':1}",
				"'to':{'code':'d'}":      `!"to.code" cannot`,
				"'to':{'a':{'city':''}}": `!"to.a.city" is required`, "'to':5": "!takes an object",
			}},
		"rows": {lines, twoLines, map[string]string{
			"'lines':[{'id':2,'price':7,'qty':3}]":                "'lines':[{'id':2,'price':7,'qty':3,'sum':21}]",
			"'lines':[{'id':9007199254740993,'price':5,'qty':2}]": "'lines':[{'id':9007199254740993,'price':5,'qty':2,'sum':10}]",
			"'lines':[{'id':2,'price':1,'qty':3}]":                `!"lines[0].price" cannot be changed`,
			"'lines':[{'qty':1},{'qty':-7}]":                      `!"lines[1].qty" must be at least 1`,
			"'lines':[{'qty':10}]":                                "!at most 9",
			"'lines':[{}]":                                        "!required",
			"'lines':[1]":                                         "!list of objects",
			"'lines':[]":                                          "'lines':[]",
		}},
		"fixed rows": {`{'type':'dynamiclist','path':'l','allowAddRemove':false,'components':[{'type':'checkbox','key':'ok'}]}`,
			"'l':[{'n':1},{'n':2}]", map[string]string{
				"'l':[{'ok':true},{}]": "'l':[{'n':1,'ok':true},{'n':2,'ok':false}]", "'l':[{}]": "!keep its 2 rows",
			}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for answers, want := range c.answers {
				expect(t, schema(c.components), form.Submission{Current: vars(t, c.current), Answers: vars(t, answers)},
					want)
			}
		})
	}
}

func TestOnlyAskedAndCorrections(t *testing.T) {
	f := schema(`{'type':'textfield','key':'to.city'},{'type':'number','key':'n','disabled':true,'validate':{'min':1}},
		{'type':'textfield','key':'must','validate':{'required':true}}`)
	for answers, want := range map[string]string{
		"'must':'x','approved':true":   `!does not ask for "approved"`,
		"'must':'x','to':{'vip':true}": `!"to.vip" is not a field`,
	} {
		expect(t, f, form.Submission{Answers: vars(t, answers), OnlyAsked: true}, want)
	}
	for answers, want := range map[string]string{"'n':2": "'n':2", "'n':0": "!at least 1", "'must':null": "!required"} {
		expect(t, f, form.Submission{Answers: vars(t, answers), Current: vars(t, "'must':'x'"), Correction: true}, want)
	}
}

func TestAnswersKeepTheTypesOfTheirVariables(t *testing.T) {
	current := value.Vars{
		"day": value.Time(now), "long": {JSON: []byte("1"), Type: value.Long},
		"grown": {JSON: []byte("1"), Type: value.Short},
		"real":  {JSON: []byte("1.5"), Type: value.Double}, "doc": {JSON: []byte("{}"), Type: value.JSON},
	}
	got, err := schema("{'type':'datetime','subtype':'date','key':'day'}").Submit(form.Submission{
		Current: current, Now: now,
		Answers: vars(t, "'day':'2031-02-03','long':2,'grown':70000,'real':2,'doc':{'a':1}"),
	})
	types := fmt.Sprint([]any{got["day"], got["day"].Type, got["long"].Type, got["grown"].Type, got["real"].Type,
		got["doc"].Type})
	if want := "[2031-02-03T00:00:00.000Z Date Long  Double Json]"; err != nil || types != want {
		t.Errorf("got %s, %v; want %s", types, err, want)
	}
}

func TestNoDefaultReplacesAValueThatCannotBeShown(t *testing.T) {
	f := schema("{'type':'taglist','key':'tags','values':['a']}")
	expect(t, f, form.Submission{Current: value.Vars{"tags": {Type: value.Object}}}, "")
}

func TestGeneratedFields(t *testing.T) {
	f := form.Form{Fields: []graph.FormField{
		{ID: "n", Type: "long", Default: expr.Literal("3"), Constraints: map[string]string{"min": "1", "max": "10"}},
		{ID: "by", Type: "string", Constraints: map[string]string{"readonly": ""}},
		{ID: "day", Type: "date"},
		{ID: "note", Type: "string", Constraints: map[string]string{"required": "", "maxlength": "2"}},
	}}
	current := vars(t, "'by':'me','day':null,'note':'a'")
	for answers, want := range map[string][2]string{ // from a person, and through Camunda's submit-form
		"": {"'n':3", "'n':3"}, "'n':9": {"'n':9", "'n':9"}, "'n':10": {"!less than 10", "!less than 10"},
		"'n':0": {"!at least 1", "!at least 1"}, "'n':'4'": {"'n':4", "!a number"}, "'n':1.5": {"!whole", "!whole"},
		"'by':'you'": {"!cannot", "!cannot"}, "'by':'me'": {"'n':3", "!cannot"},
		"'note':''": {"!required", "!required"}, "'note':'abc'": {"!at most 2", "!at most 2"},
		"'day':'2031-03-04'": {"'day':'2031-03-04T00:00:00.000Z','n':3", "!dd/MM/yyyy"},
		"'day':'04/03/2031'": {"!a date", "'day':'2031-03-04T00:00:00.000Z','n':3"},
	} {
		for i := range want {
			expect(t, f, form.Submission{Current: current, Answers: vars(t, answers), Camunda7: i == 1}, want[i])
		}
	}
	if viewable := string(f.Viewable()); !strings.Contains(viewable, `"max":9`) {
		t.Errorf("form-js includes its bound, so it needs 9: %s", viewable)
	}
}

func TestVariablesAndUses(t *testing.T) {
	f := schema(`{'type':'text','text':'{{#if urgent}}{{name.first}}{{/if}}'},{'type':'filepicker','key':'file'},
		{'type':'group','conditional':{'hide':'=kind = 1'},'components':[{'type':'number','key':'n','label':'N','validate':{'required':true}}]},
		{'type':'select','key':'s','validate':{'required':true},'values':[{'value':'a','label':'A'}]},
		{'type':'checklist','key':'c','valuesKey':'options','disabled':true}`)
	if got, want := fmt.Sprint(f.Variables()),
		"[{n N number [] true false} {s  choice [{a A}] true true} {c  json [] false false}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := fmt.Sprint(slices.Sorted(maps.Keys(f.Uses()))), "[c kind n name options s urgent]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzSubmit(f *testing.F) {
	f.Add(`{"components":[null,{"type":"dynamiclist","path":"a.b","components":[{"key":"c"}]},{"key":"a"}]}`,
		`{"a":{"b":[{"c":1}]}}`)
	f.Fuzz(func(t *testing.T, schema, answers string) {
		var given value.Vars
		_ = json.Unmarshal([]byte(answers), &given)
		_, err := form.Form{Schema: []byte(schema)}.Submit(form.Submission{Answers: given, Now: now})
		if err != nil && !errors.Is(err, fault.ErrInvalid) {
			t.Error(err)
		}
	})
}
