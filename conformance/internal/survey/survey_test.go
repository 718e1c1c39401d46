package survey

import (
	"fmt"
	"reflect"
	"testing"
)

func file(name, key, body string) *File {
	return Parse(name, fmt.Appendf(nil,
		`<definitions xmlns=%q xmlns:c=%q xmlns:a=%q><process id=%q isExecutable="true">%s</process></definitions>`,
		bpmnNS, camundaNS, activitiNS, key, body))
}

func TestSkip(t *testing.T) {
	for body, want := range map[string]string{
		`<serviceTask c:type="external" c:topic="t"/>`:                                                         "",
		`<serviceTask c:expression="${execution.setVariable('a.b()', list.size())}"/>`:                         "",
		`<scriptTask scriptFormat="JavaScript"><script>new java.util.Date()</script></scriptTask>`:             "",
		`<serviceTask a:class="x.Y"/>`:                                                                         "needs Java",
		`<task><extensionElements><c:executionListener delegateExpression="${x}"/></extensionElements></task>`: "needs Java",
		`<scriptTask scriptFormat="js"><script>com.acme.Util.go()</script></scriptTask>`:                       "needs Java",
		`<serviceTask c:expression="${mailer.send(x)}"/>`:                                                      "needs a bean",
		`<scriptTask scriptFormat="Groovy"/>`:                                                                  "needs Groovy",
		`<serviceTask c:type="shell"/>`:                                                                        "needs a connector",
		`<serviceTask><extensionElements><c:connector/></extensionElements></serviceTask>`:                     "needs a connector",
		`<callActivity c:caseRef="case"/>`:                                                                     "needs CMMN",
		`<task>`:                                                                                               "not XML",
	} {
		if got := file("m.bpmn", "p", body).Skip; got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestBundle(t *testing.T) {
	main := file("order.bpmn", "order",
		`<callActivity calledElement="pay"/><callActivity calledElement="ship"/><task c:decisionRef="risk"/>`)
	folder := Folder{
		main,
		file("a.bpmn", "pay", ""),
		file("order-pay.bpmn", "pay", `<callActivity calledElement="order"/>`),
		file("ship.bpmn", "ship", `<serviceTask c:class="Ship"/>`),
	}
	var names []string
	for _, f := range folder.Bundle(main) {
		names = append(names, f.Name)
	}
	if want := []string{"order.bpmn", "order-pay.bpmn", "stand-in-2.bpmn", "stand-in-3.dmn"}; !reflect.DeepEqual(names,
		want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestSolve(t *testing.T) {
	for _, c := range []struct {
		source string
		result bool
		want   Values // nil if there is no way
	}{
		{`ok`, false, Values{"ok": false}},
		{`state eq 'A'`, false, Values{"state": "other"}},
		{`100 < order.price and order.price lt 250`, true, Values{"order.price": 101.0}},
		{`!empty flags.A && !flags.A`, true, Values{"flags.A": false}},
		{`(a == 1 || a == 2) && a != 2`, true, Values{"a": 1.0}},
		{`execution.getVariable('x') == null`, true, Values{"x": nil}},
		{`loopCounter > 1`, true, Values{}},
		{`a == 'x' && a == 'y'`, true, nil},
	} {
		vars := newVariables()
		got, ok := vars.Solve([]Goal{{vars.parse(c.source), c.result}})
		if ok != (c.want != nil) || (ok && !reflect.DeepEqual(got, c.want)) {
			t.Errorf("%s as %t: got %v, %t; want %v", c.source, c.result, got, ok, c.want)
		}
	}
}

func TestInitialValuesSuitTheirUse(t *testing.T) {
	vars := Build([]*File{file("m.bpmn", "p", `
		<userTask id="t" name="${who}" c:priority="${doc.prop('n').numberValue()}">
			<multiInstanceLoopCharacteristics c:collection="people"/>
		</userTask>
		<boundaryEvent id="b"><timerEventDefinition><timeDuration>${wait}</timeDuration></timerEventDefinition></boundaryEvent>
		<sequenceFlow><conditionExpression>${orders[1].price >= 2.5}</conditionExpression></sequenceFlow>`)}).Variables
	got := map[string]string{}
	for name, v := range vars.Encode(vars.Initial(), vars.Initial()) {
		got[name] = fmt.Sprint(v.Type, " ", v.Value)
	}
	want := map[string]string{
		"who": "String whoText", "doc": `Json {"n":7}`, "people": `Object ["kermit","gonzo","fozzie"]`,
		"wait": "String PT5M", "orders": `Object [{},{"price":2.5}]`,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
