package graph_test

import (
	"strings"
	"testing"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/expr"
	"github.com/potok/potok/internal/value"
)

func TestCamunda7Work(t *testing.T) {
	for xml, want := range map[string]string{
		`<serviceTask id="a" c:type="external" c:topic="pay" c:taskPriority="7"/>`: `[{Type:"pay" Priority:7} nil false]`,
		`<serviceTask id="a" c:class="org.Pay">` +
			ext(`<c:field name="bank" stringValue="${kept}"/><c:field name="to"><c:expression>${who}</c:expression></c:field>
			<c:failedJobRetryTimeCycle>R5/PT1M</c:failedJobRetryTimeCycle>`) +
			`</serviceTask>`: `[{Kind:java Type:"org.Pay" Retry:{Cycle:"R5/PT1M"} Headers:[{Name:bank Value:"${kept}"} {Name:to Value:<${who}>}]} nil true]`,
		`<sendTask id="a" c:delegateExpression="#{mailer}"/>`:                                 `[{Kind:java Type:"mailer"} nil true]`,
		`<serviceTask id="a" c:expression="${bank.pay(sum)}" c:resultVariable="r"/>`:          `[{Kind:java Type:"bank.pay" Arguments:[<${sum}>] ResultVariable:r} nil true]`,
		`<serviceTask id="a" c:expression="${sum + 1}" c:resultVariable="r"/>`:                `[nil {Program:<${sum + 1}> ResultVariable:r} true]`,
		`<scriptTask id="a" scriptFormat="Groovy"><script>go()</script></scriptTask>`:         `[{Kind:script Type:"script:groovy" Headers:[{Name:language Value:"groovy"} {Name:script Value:"go()"}]} nil true]`,
		`<scriptTask id="a" scriptFormat="javascript"><script>1 + 1</script></scriptTask>`:    `[nil {Program:<1 + 1> SkipsNull:true} true]`,
		`<endEvent id="a"><messageEventDefinition c:type="external" c:topic="t"/></endEvent>`: `[{Type:"t"} nil false]`,
		`<serviceTask id="a">` +
			ext(`<c:connector><c:connectorId>http-connector</c:connectorId><c:inputOutput><c:inputParameter name="method">GET</c:inputParameter>
			<c:outputParameter name="code">${statusCode}</c:outputParameter></c:inputOutput></c:connector>`) +
			`</serviceTask>`: `[{Kind:connector Type:"http-connector" Inputs:[{Target:method Source:"GET"}] Outputs:[{Target:code Source:<${statusCode}>}]} nil true]`,
		`<task id="a">` + ext(`<c:inputOutput/>`) +
			`</task>`: `[nil nil false]`,
		`<userTask id="a"/><boundaryEvent id="b" attachedToRef="a"><errorEventDefinition/></boundaryEvent>`: `[nil nil false]`,
	} {
		n := compile(t, graph.Camunda7, alone(xml), "").Nodes["a"]
		expect(t, []any{n.Job, n.Script, n.SharesScope}, want)
	}
}

func TestScriptsCanBeTurnedOff(t *testing.T) {
	data := file(alone(`<scriptTask id="a" scriptFormat="js"><script>1</script></scriptTask>`), "")
	model, problems := graph.Compile("", data, graph.Options{NoScripts: true})
	expect(t, model.Processes[0].JobTypes(), "[{Type:script:javascript Kind:script Elements:[a]}]")
	if len(problems) != 1 || !strings.Contains(problems[0].Message, "scripts are turned off") {
		t.Errorf("got %v", problems)
	}
}

func TestCamunda7Parameters(t *testing.T) {
	a := compile(t, graph.Camunda7, alone(`<task id="a">`+ext(`<c:inputOutput><c:inputParameter name="empty"/>
		<c:inputParameter name="a.b"><c:map><c:entry key="${key}"><c:list><c:value>1</c:value><c:value>${n + 1}</c:value><c:value/>
		<c:script scriptFormat="feel">n * 3</c:script></c:list></c:entry></c:map></c:inputParameter></c:inputOutput>`)+
		`</task>`), "").Nodes["a"]
	expect(t, a.Inputs, "[{Target:empty} {Target:a.b Source:<camunda:map>}]")
	if got := eval(t, a.Inputs[1].Source,
		value.Vars{"key": value.Text("k"), "n": value.Int(2)}); got != `{"k":["1",3,null,6]}` {
		t.Errorf("got %s", got)
	}
}

func TestCamunda7CallInALoop(t *testing.T) {
	a := compile(t,
		graph.Camunda7,
		alone(
			`<callActivity id="a" calledElement="${child}" c:calledElementBinding="version" c:calledElementVersion="2" c:asyncBefore="true">`+
				ext(`<c:in businessKey="${key}"/><c:in variables="all" local="true"/><c:in source="x" target="y"/><c:out sourceExpression="${z}" target="w" local="true"/>
		<c:executionListener event="end" class="org.Log"/>`)+
				`<multiInstanceLoopCharacteristics c:collection="items" c:elementVariable="item" c:asyncAfter="true"/></callActivity>`), "").Nodes["a"]
	expect(
		t,
		a.Call,
		`{Ref:{ID:<${child}> Binding:2 Version:2} In:{AllLocal:true Items:[{Variable:x Target:y}] BusinessKey:<${key}>} Out:{Items:[{Source:<${z}> Target:w Local:true}]}}`,
	)
	expect(t, []any{a.Parent.Loop, a.EndListeners},
		`[{Collection:<items> Element:item} [{Job:{Kind:java Type:"org.Log"}}]]`)
	expect(t, []bool{a.Parent.AsyncBefore, a.Parent.AsyncAfter, a.AsyncBefore, a.AsyncAfter}, "[true false false true]")
}

func TestCamunda7UserTask(t *testing.T) {
	a := compile(t,
		graph.Camunda7,
		alone(
			`<userTask id="a" name="Call ${who}" c:assignee="" c:candidateGroups="sales, ${pick('a', 'b')}" c:priority="80">`+
				ext(`<c:formData businessKey="n"><c:formField id="n" type="long" defaultValue="1"><c:validation><c:constraint name="min" config="0"/></c:validation></c:formField></c:formData>
		<c:taskListener event="assignment" expression="${task.setPriority(1)}"/>`)+`</userTask>`), "").Nodes["a"]
	expect(
		t,
		a.Task,
		`{Name:<Call ${who}> CandidateGroups:["sales" <${pick('a', 'b')}>] Priority:80 Listeners:[{Event:2 Action:{Program:<${task.setPriority(1)}>}}]}`,
	)
	expect(t, a.Form, `{Fields:[{ID:n Type:long Default:"1" BusinessKey:true Constraints:map[min:0]}]}`)
}

// host is an execution that has only variables and one function.
type host struct {
	expr.Execution
	name string
}

func (host) Variables(bool) value.Vars { return value.Vars{"n": value.Int(1)} }

func (h host) Function(name string) (expr.Function, bool) {
	return func(args []value.Value) (value.Value, error) { return args[0], nil }, name == h.name
}

func TestWhatAModelNeeds(t *testing.T) {
	p := compile(t, graph.Camunda7,
		alone(`<serviceTask id="a" c:class="org.Pay">`+ext(`<c:inputOutput><c:inputParameter name="list"><c:list>
		<c:value>${rates.today()}</c:value></c:list></c:inputParameter></c:inputOutput>`)+`</serviceTask>
		<serviceTask id="b" c:type="external" c:topic="${topic}"/>
		<sequenceFlow id="f" sourceRef="a" targetRef="b">`+ext(`<c:executionListener class="org.Pay"/>`)+
			`<conditionExpression language="groovy">n in [1]</conditionExpression></sequenceFlow>`), "")
	expect(t, p.JobTypes(), "[{Type:${topic} Dynamic:true Elements:[b]} {Type:org.Pay Kind:java Elements:[a f]}]")
	expect(t, p.Functions(), "[{Name:f Elements:[f] StandsIn:true} {Name:rates.today Elements:[a]}]")

	condition := p.Flows["f"].Condition
	if v, err := condition.Eval(host{name: "f"}); err != nil || v.String() != `{"n":1}` {
		t.Errorf("the function got %v, %v", v, err)
	}
	if _, err := condition.Eval(host{}); err == nil || !strings.Contains(err.Error(), `register a function named "f"`) {
		t.Errorf("without the function: %v", err)
	}
}

func TestCamunda8ServiceTask(t *testing.T) {
	a := compile(t, graph.Camunda8, alone(`<serviceTask id="a">`+ext(`<z:taskDefinition type="=kind" retries="5"/>
		<z:taskHeaders><z:header key="h" value="=kept"/></z:taskHeaders>
		<z:ioMapping><z:input source="text" target="t"/><z:output source="=x" target="order.total"/></z:ioMapping>
		<z:executionListeners><z:executionListener eventType="start" type="audit"/></z:executionListeners>`)+
		`<multiInstanceLoopCharacteristics>`+
		ext(`<z:loopCharacteristics inputCollection="=items" inputElement="item" outputCollection="all" outputElement="=result.id"/>`)+
		`</multiInstanceLoopCharacteristics></serviceTask>`), "").Nodes["a"]
	expect(t, a.Job, `{Type:<kind> Retry:{Attempts:5} Headers:[{Name:h Value:"=kept"}]}`)
	expect(t, []any{a.Inputs, a.Outputs, a.StartListeners},
		`[[{Target:t Source:"text"}] [{Target:order Path:[total] Source:<x>}] [{Job:{Type:"audit"}}]]`)
	expect(t, a.Parent.Loop,
		`{Collection:<items> Element:item OutputCollection:all OutputElement:<result.id> OutputLocal:result}`)
}

func TestCamunda8UserTasks(t *testing.T) {
	task := func(marker string) *graph.Node {
		return compile(t, graph.Camunda8,
			ext(`<z:userTaskForm id="f">{}</z:userTaskForm>`)+alone(`<userTask id="a">`+ext(marker+
				`<z:assignmentDefinition assignee="=who" candidateGroups="hr, it"/><z:formDefinition formKey="camunda-forms:bpmn:f"/>`)+`</userTask>`), "").Nodes["a"]
	}
	owned, job := task(`<z:userTask/>`), task("")
	expect(t, []any{owned.Kind == graph.UserTask, owned.Task, owned.Form.Schema},
		`[true {Assignee:<who> CandidateGroups:["hr" "it"]} {}]`)
	expect(t, []any{job.Kind == graph.Task, job.Task, job.Job.Type}, `[true nil "io.camunda.zeebe:userTask"]`)
	expect(t, job.Job.Headers,
		`[{Name:io.camunda.zeebe:assignee Value:<who>} {Name:io.camunda.zeebe:candidateGroups Value:["hr","it"]} `+
			`{Name:io.camunda.zeebe:formKey Value:"camunda-forms:bpmn:f"}]`)
}

func TestCamunda8Propagation(t *testing.T) {
	for xml, want := range map[string]string{
		`/>`: `[{All:true} {All:true}]`,
		`propagateAllParentVariables="false" propagateAllChildVariables="false"/>`: `[{AllLocal:true} {}]`,
		`/><z:ioMapping><z:output source="=x" target="y"/></z:ioMapping>`:          `[{All:true} {AllLocal:true}]`,
	} {
		call := compile(t, graph.Camunda8,
			alone(`<callActivity id="a">`+ext(`<z:calledElement processId="child" `+xml)+`</callActivity>`),
			"").Nodes["a"].Call
		expect(t, []any{call.In, call.Out}, want)
	}
}
