package graph_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

// file wraps the content of the process "p" and what is declared beside it. Both begin on line 1.
func file(content, declarations string) []byte {
	return fmt.Appendf(nil, `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="t" `+
		`xmlns:c="http://camunda.org/schema/1.0/bpmn" xmlns:z="http://camunda.org/schema/zeebe/1.0">`+
		`<process id="p" isExecutable="true">%s</process>%s</definitions>`, content, declarations)
}

// flows joins the nodes in turn, with flows named "a-b".
func flows(ids ...string) (xml string) {
	for i, to := range ids[1:] {
		xml += fmt.Sprintf(`<sequenceFlow id="%s-%s" sourceRef="%[1]s" targetRef="%[2]s"/>`, ids[i], to)
	}
	return xml
}

// alone leads from a start event to the node "a" in xml.
func alone(xml string) string { return `<startEvent id="s"/>` + flows("s", "a") + xml }

func ext(xml string) string { return "<extensionElements>" + xml + "</extensionElements>" }

func compile(t *testing.T, d graph.Dialect, content, declarations string) *graph.Process {
	t.Helper()
	model, problems := graph.Compile("m.bpmn", file(content, declarations), graph.Options{Dialect: d})
	if problems.Err() != nil || model.Dialect != d {
		t.Fatalf("in %s:\n%v", d, problems)
	}
	return model.Processes[0]
}

// show prints a part of a graph without its zero fields: programs as their
// source (literals as JSON), and nodes and flows as their ids.
func show(x any) string {
	v := reflect.ValueOf(x)
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return "nil"
	}
	switch x := x.(type) {
	case expr.Constant:
		return string(x.Value.Bytes())
	case expr.Program:
		return "<" + x.Source() + ">"
	case *graph.Node:
		return x.ID
	case *graph.Flow:
		return x.ID
	}
	var parts []string
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, show(v.Index(i).Interface()))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Field(i); !f.IsZero() && (f.Kind() != reflect.Map || f.Len() > 0) {
				parts = append(parts, v.Type().Field(i).Name+":"+show(f.Interface()))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprint(x)
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if s := show(got); s != want {
		t.Errorf("\n got %s\nwant %s", s, want)
	}
}

func eval(t *testing.T, p expr.Program, vars value.Vars) string {
	t.Helper()
	v, err := p.Eval(expr.Static{Vars: vars})
	if err != nil {
		return "error: " + err.Error()
	}
	return string(v.Bytes())
}

func TestDialects(t *testing.T) {
	condition := func(text string) string {
		return `<sequenceFlow><conditionExpression>` + text + `</conditionExpression></sequenceFlow>`
	}
	const platform = `<task xmlns:m="http://camunda.org/schema/modeler/1.0"/>`
	for _, c := range []struct {
		content    string
		door, want graph.Dialect
	}{
		{platform, "", graph.Standard}, // a namespace that is only declared
		{platform, graph.Camunda8, graph.Camunda8},
		{`<task c:asyncBefore="true"/>`, graph.Camunda8, graph.Camunda7},
		{`<task xmlns:a="http://activiti.org/bpmn" a:async="true"/>`, "", graph.Camunda7},
		{condition("#{ok}"), "", graph.Camunda7},
		{condition(`= text = "${x}"`), "", graph.Standard},
		{`<task c:asyncBefore="true">` + ext(`<z:ioMapping/>`) + `</task>`, graph.Camunda7, graph.Camunda8},
		{`<task xmlns:potok="urn:potok:bpmn:1"/>`, graph.Camunda7, graph.Standard},
	} {
		if model, _ := graph.Compile("", file(c.content, ""), graph.Options{Dialect: c.door}); model.Dialect != c.want {
			t.Errorf("%s through %q is %s, want %s", c.content, c.door, model.Dialect, c.want)
		}
	}
	for marker, want := range map[string]graph.Dialect{
		"Camunda Platform": graph.Camunda7, "Camunda Cloud": graph.Camunda8,
	} {
		data := strings.Replace(string(file("", "")), " ",
			` xmlns:m="http://camunda.org/schema/modeler/1.0" m:executionPlatform="`+marker+`" `, 1)
		if model, _ := graph.Compile("", []byte(data), graph.Options{}); model.Dialect != want {
			t.Errorf("%s is %s", marker, model.Dialect)
		}
	}
}

func TestExecutable(t *testing.T) {
	for _, c := range []struct {
		attribute string
		dialect   graph.Dialect
		want      bool
	}{
		{``, graph.Standard, true}, {``, graph.Camunda7, false}, {``, graph.Camunda8, false},
		{`isExecutable="false"`, graph.Standard, false}, {`isExecutable="1"`, graph.Camunda7, true},
	} {
		data := strings.Replace(string(file(`<startEvent id="s"/>`, `<process id="pool"/>`)), `isExecutable="true"`,
			c.attribute, 1)
		model, problems := graph.Compile("", []byte(data), graph.Options{Dialect: c.dialect})
		if refused := len(problems) == 1 && problems[0].Code == graph.CodeNotExecutable; refused == c.want ||
			(len(model.Processes) == 1) != c.want {
			t.Errorf("%q in %s: %d processes, %v", c.attribute, c.dialect, len(model.Processes), problems)
		}
	}
}

func TestStructure(t *testing.T) {
	p := compile(t, graph.Standard, `
		<startEvent id="s"/><startEvent id="called"><messageEventDefinition messageRef="m"/></startEvent>
		<userTask id="book"><multiInstanceLoopCharacteristics><loopCardinality>3</loopCardinality></multiInstanceLoopCharacteristics></userTask>
		<boundaryEvent id="late" attachedToRef="book" cancelActivity="false"><timerEventDefinition><timeDuration> PT1H </timeDuration></timerEventDefinition></boundaryEvent>
		<boundaryEvent id="undo" attachedToRef="book"><compensateEventDefinition/></boundaryEvent>
		<task id="refund" isForCompensation="true"/><association sourceRef="undo" targetRef="refund"/>
		<intermediateThrowEvent id="out"><linkEventDefinition name="on"/></intermediateThrowEvent>
		<intermediateCatchEvent id="in"><linkEventDefinition name="on"/></intermediateCatchEvent>
		<subProcess id="sub"><task id="x"/><task id="y"/><task id="z"/>`+flows("y", "z")+`</subProcess>
		<subProcess id="handler" triggeredByEvent="true">
			<startEvent id="failed"><errorEventDefinition/></startEvent>
			<endEvent id="back"><compensateEventDefinition activityRef="book"/></endEvent>`+flows("failed", "back")+`
		</subProcess>`+flows("s", "book", "out")+flows("in", "sub"), `<message id="m" name="go"/>`)
	book, body := p.Nodes["book"], p.Nodes["book#multiInstanceBody"]
	expect(t, p.Root.Starts, "[s]")
	expect(t, p.Root.Children, "[s called book#multiInstanceBody late undo refund out in sub handler]")
	expect(t, []any{body.In, body.Out, body.Boundaries, body.Inner, book.In, book.Parent},
		"[[s-book] [book-out] [late] book [] book#multiInstanceBody]")
	expect(t, []any{book.Compensation, book.CompensationBoundary, body.Compensation}, "[refund undo nil]")
	expect(t, []any{p.Nodes["late"].Interrupting, p.Nodes["failed"].Interrupting, p.Nodes["late"].Events},
		`[false true [{Kind:2 TimerKind:2 Timer:"PT1H"}]]`)
	expect(t, []any{p.Nodes["out"].Out[0].Target, p.Nodes["out"].Out[0].Link, p.Nodes["in"].Events}, "[in true []]")
	expect(t, []any{p.Nodes["sub"].Starts, p.Root.EventSubprocesses, p.Nodes["back"].Events[0].Activity},
		"[[x y] [handler] book#multiInstanceBody]")
}

func TestStandardWork(t *testing.T) {
	const marks = ` xmlns:k="urn:potok:bpmn:1" `
	for xml, want := range map[string]string{
		`<serviceTask id="a" implementation="##WebService"/>`: `[{Type:"a"} nil nil]`,
		`<sendTask id="a" implementation="mail"/>`:            `[{Type:"mail"} nil nil]`,
		`<serviceTask id="a"` + marks +
			`k:jobType="pay" k:retries="5"/>`: `[{Type:"pay" Retry:{Attempts:5}} nil nil]`,
		`<endEvent id="a"><messageEventDefinition/></endEvent>`: `[{Type:"a"} nil nil]`,
		`<manualTask id="a"/>`: `[nil nil nil]`,
		`<scriptTask id="a"><script>1 + 1</script></scriptTask>`: `[nil {Program:<1 + 1> ResultVariable:a} nil]`,
		`<businessRuleTask id="a"` + marks +
			`k:decision="risk" k:resultVariable="r"/>`: `[nil nil {Ref:{ID:"risk"} ResultVariable:r}]`,
	} {
		n := compile(t, graph.Standard, alone(xml), "").Nodes["a"]
		expect(t, []any{n.Job, n.Script, n.Decision}, want)
	}
}

func TestStandardStatusAndForm(t *testing.T) {
	n := compile(t, graph.Standard,
		alone(`<userTask id="a" xmlns:k="urn:potok:bpmn:1" k:status="In review" k:form="review"/>`), "").Nodes["a"]
	expect(t, []any{n.Properties["status"], n.Form}, `[In review {Ref:{ID:"review"}}]`)
}

func TestStandardOutcome(t *testing.T) {
	end := `<endEvent id="a" xmlns:k="urn:potok:bpmn:1" k:status="No" k:outcome="refused"/>`
	n := compile(t, graph.Standard, alone(end), "").Nodes["a"]
	expect(t, []any{n.Properties["status"], n.Properties["outcome"]}, `[No refused]`)
}

func TestStandardConditionsAreFEEL(t *testing.T) {
	for _, text := range []string{"amount > 5", "= amount > 5", "\n  =amount > 5\n"} {
		p := compile(t, graph.Standard, alone(`<task id="a"/><endEvent id="e"/>
			<sequenceFlow id="f" sourceRef="a" targetRef="e"><conditionExpression>`+text+
			`</conditionExpression></sequenceFlow>`), "")
		if got := eval(t, p.Flows["f"].Condition, value.Vars{"amount": value.Int(6)}); got != "true" {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestLanesGiveRoles(t *testing.T) {
	content := `<laneSet><lane name="Sales,&#10;North"><flowNodeRef>a</flowNodeRef><flowNodeRef>named</flowNodeRef><flowNodeRef>sub</flowNodeRef>
		<childLaneSet><lane name="Lead"><flowNodeRef>a</flowNodeRef></lane></childLaneSet></lane></laneSet>` +
		alone(
			`<userTask id="a"/>
		<userTask id="named"><potentialOwner><resourceAssignmentExpression><formalExpression>user(ann), group(hr), it</formalExpression></resourceAssignmentExpression></potentialOwner></userTask>
		<subProcess id="sub"><startEvent/><userTask id="inner"/></subProcess>`,
		)
	p := compile(t, graph.Standard, content, "")
	expect(t, p.Nodes["a"].Task, `{CandidateGroups:["Lead"]}`)
	expect(t, p.Nodes["named"].Task, `{CandidateUsers:["ann"] CandidateGroups:["hr" "it"]}`)
	expect(t, p.Nodes["inner"].Task, `{CandidateGroups:[["Sales, North"]]}`)
	expect(t, compile(t, graph.Camunda7, content, "").Nodes["a"].Task, `{}`)
}

func TestDataAssociations(t *testing.T) {
	p := compile(t, graph.Standard, alone(`
		<dataObject id="o1" name="orders"/><dataObject id="o2"/><dataObjectReference id="r2" name="net totals" dataObjectRef="o2"/>
		<serviceTask id="a">
			<ioSpecification><dataInput id="all" name="input"/><dataInput id="rate" name="rate"/><dataOutput id="results"/></ioSpecification>
			<property id="drawn" name="__targetRef_placeholder"/>
			<dataInputAssociation><sourceRef>o1</sourceRef><targetRef>all</targetRef></dataInputAssociation>
			<dataInputAssociation><targetRef>rate</targetRef><transformation>base * 2</transformation></dataInputAssociation>
			<dataInputAssociation><sourceRef>r2</sourceRef><targetRef>drawn</targetRef></dataInputAssociation>
			<dataOutputAssociation><sourceRef>results</sourceRef><targetRef>r2</targetRef></dataOutputAssociation>
			<multiInstanceLoopCharacteristics isSequential="true"><loopDataInputRef>all</loopDataInputRef><loopDataOutputRef>results</loopDataOutputRef>
				<inputDataItem name="order"/><outputDataItem name="total"/></multiInstanceLoopCharacteristics>
		</serviceTask>`), "")
	a := p.Nodes["a"]
	expect(t, p.Root.Data, "[net totals orders]")
	expect(t, []any{a.Inputs, a.Outputs}, "[[{Target:rate Source:<base * 2>}] []]")
	expect(t,
		a.Parent.Loop, "{Sequential:true Collection:<orders> Element:order OutputCollection:net totals "+
			"OutputElement:<total> OutputLocal:total}")
}

func TestStandardLoop(t *testing.T) {
	content := alone(
		`<userTask id="a"><standardLoopCharacteristics testBefore="true" loopMaximum="3"><loopCondition>again</loopCondition></standardLoopCharacteristics></userTask>`,
	)
	body := compile(t, graph.Standard, content, "").Nodes["a"].Outer()
	expect(t, []any{body.Kind == graph.StandardLoop, body.Loop},
		"[true {Sequential:true While:<again> TestBefore:true Maximum:3}]")
	expect(t, compile(t, graph.Camunda7, content, "").Nodes["a"].Outer(), "a")
}

func chain(tasks int) []byte {
	var b strings.Builder
	b.WriteString(`<startEvent id="t0"/>`)
	for i := 1; i <= tasks; i++ {
		fmt.Fprintf(
			&b,
			`<task id="t%d"/><sequenceFlow id="f%[1]d" sourceRef="t%d" targetRef="t%[1]d"><conditionExpression>${x > %[1]d}</conditionExpression></sequenceFlow>`+"\n",
			i,
			i-1,
		)
	}
	return file(b.String(), "")
}

// BenchmarkCompile shows by its MB/s that the time is linear in the size.
func BenchmarkCompile(b *testing.B) {
	for _, tasks := range []int{100, 10_000, 100_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			data := chain(tasks)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, problems := graph.Compile("", data, graph.Options{}); problems != nil {
					b.Fatal(problems[0])
				}
			}
		})
	}
}
