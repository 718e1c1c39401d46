package camunda8_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/potok/potok/internal/api/camunda8/wire"
)

func TestDeploy(t *testing.T) {
	c := open(t)
	equal(t, must(c.Topology(c.ctx, &wire.Empty{}, grpc.UseCompressor("gzip"))).Version, "8.9.0")

	same := must(c.DeployProcess(c.ctx, edited("order.bpmn"))).Processes[0]
	next := must(c.DeployResource(c.ctx, edited("order.bpmn", "EUR", "CHF"))).Items[0].GetProcess()
	equal(t, []any{same.Version, next.Version, next.Id, next.File, next.Tenant},
		[]any{1, 2, "order", "order.bpmn", "<default>"})

	c.refused(errorOf(c.DeployResource(c.ctx, &wire.Deploy{})), codes.InvalidArgument, "")
	mixed := edited("order.bpmn", "EUR", "USD")
	mixed.Files = append(mixed.Files, &wire.Deploy_File{Name: "broken.bpmn", Content: []byte("<a>\xff")})
	c.refused(errorOf(c.DeployResource(c.ctx, mixed)), codes.InvalidArgument, "broken.bpmn")
	c.search("process-definitions", fields{"processDefinitionId": "order"}).has("items.*.version", "[1 2]")

	// Hundreds of faults must not overflow the headers that a client accepts.
	faulty := edited("order.bpmn", `<endEvent id="done"/>`, strings.Repeat(`<serviceTask id="żółć"/>`, 500))
	strict := wire.NewGatewayClient(c.dial(grpc.WithMaxHeaderListSize(8 << 10)))
	c.refused(errorOf(strict.DeployResource(c.ctx, faulty)), codes.InvalidArgument, "żółć")

	var trailer metadata.MD
	odd := edited("order.bpmn", "EUR", "PLN")
	odd.Files = append(odd.Files, &wire.Deploy_File{Name: "żółć.txt", Content: []byte("text")})
	must(c.DeployResource(c.ctx, odd, grpc.Trailer(&trailer)))
	for _, warnings := range [][]string{trailer.Get("potok-warning"),
		c.want(200, "POST /v2/deployments", odd).header.Values("Potok-Warning")} {
		if !strings.Contains(fmt.Sprint(warnings), "defines nothing") {
			t.Errorf("the warnings are %q", warnings)
		}
	}

	instance := must(c.CreateProcessInstance(c.ctx, &wire.Start{Process: "order", Version: 2})).Instance
	for _, history := range []bool{false, true} {
		c.refused(errorOf(c.DeleteResource(c.ctx, &wire.Delete{Key: next.Key, History: history})),
			codes.FailedPrecondition, "running")
	}
	must(c.CancelProcessInstance(c.ctx, &wire.Key{Key: instance}))
	must(c.DeleteResource(c.ctx, &wire.Delete{Key: next.Key}))
	c.search("process-instances", nil).has("items.*.state", "[TERMINATED]")
	c.search("element-instances", fields{"elementId": "charge"}).has("items.*.state", "[TERMINATED]")
	for _, key := range []int64{next.Key, 0} {
		c.refused(errorOf(c.DeleteResource(c.ctx, &wire.Delete{Key: key})), codes.NotFound, "")
	}
}

func TestStart(t *testing.T) {
	c := open(t)
	must(c.DeployResource(c.ctx, edited("quote.bpmn", `id="quote"`, `id="byEvent"`, `name="asked"`, `name="other"`,
		`name="sale"`, `name="other"`, "1000", "1000000",
		"<extensionElements><zeebe:formDefinition formId=\"approval\"/></extensionElements>",
		"<timerEventDefinition><timeDate>2999-01-01T00:00:00Z</timeDate></timerEventDefinition>")))
	first := &wire.Start{Process: "order", BusinessId: new("b"), Tags: []string{"web", "a:b", "web"}}
	started := must(c.CreateProcessInstance(c.ctx, first))
	equal(t, []any{started.Tags, started.GetBusinessId(), c.take("charge").Tags}, []any{"[web a:b]", "b", "[web a:b]"})
	for _, bad := range []struct {
		start *wire.Start
		code  codes.Code
		text  string
	}{
		{first, codes.AlreadyExists, `"b"`},
		{&wire.Start{}, codes.InvalidArgument, "id"},
		{&wire.Start{Process: "nothing", Version: -1}, codes.NotFound, "nothing"},
		{&wire.Start{Process: "order", Version: 9}, codes.NotFound, "order"},
		{&wire.Start{Definition: 99}, codes.NotFound, "99"},
		{&wire.Start{Process: "byEvent"}, codes.FailedPrecondition, "start event"},
		{&wire.Start{Process: "order", Variables: "[1]"}, codes.InvalidArgument, "JSON object"},
		{&wire.Start{Process: "order", Variables: `{"a":`}, codes.InvalidArgument, "JSON"},
		{&wire.Start{Process: "order", Tenant: "a b"}, codes.InvalidArgument, "tenant"},
		{&wire.Start{Process: "order", Tags: []string{"1st"}}, codes.InvalidArgument, "1st"},
		{&wire.Start{Process: "order", Tags: strings.Split("abcdefghijk", "")}, codes.InvalidArgument, "10 tags"},
		{&wire.Start{Process: "order", BusinessId: new(strings.Repeat("b", 257))}, codes.InvalidArgument, "256"},
		{&wire.Start{Process: "order", Before: []*wire.Element{{Id: "nowhere"}}}, codes.InvalidArgument, "nowhere"},
		{&wire.Start{
			Process: "order", AtRuntime: []*wire.Start_AtRuntime{{TerminateAfter: &wire.Element{Id: "nowhere"}}},
		}, codes.InvalidArgument, "nowhere"},
	} {
		c.refused(errorOf(c.CreateProcessInstance(c.ctx, bad.start)), bad.code, bad.text)
	}
	must(c.CancelProcessInstance(c.ctx, &wire.Key{Key: started.Instance}))
	c.refused(errorOf(c.CancelProcessInstance(c.ctx, &wire.Key{Key: started.Instance})), codes.NotFound, "")
	c.refused(errorOf(c.SetVariables(c.ctx, &wire.Assign{Scope: started.Instance, Variables: `{"a":1}`})),
		codes.NotFound, "")
	must(c.CreateProcessInstance(c.ctx, first)) // the business id is free again

	equal(t, len(must(c.EvaluateConditional(c.ctx, &wire.StartByCondition{Variables: `{"total":1}`})).Instances), 0)
	equal(t, len(must(c.EvaluateConditional(c.ctx, &wire.StartByCondition{Variables: `{"total":2000}`})).Instances), 1)
	c.refused(errorOf(c.EvaluateConditional(c.ctx, &wire.StartByCondition{Definition: 99})), codes.NotFound, "")
}

func TestStartWithResult(t *testing.T) {
	c := open(t)
	const exact = `{"big":12345678901234567890123,"small":0.1,"total":500}`
	quote := must(c.CreateProcessInstanceWithResult(c.ctx,
		&wire.StartAndWait{Start: &wire.Start{Process: "quote", Variables: exact}, Fetch: []string{"big", "small",
			"percent", "absent"}}))
	equal(t, quote.Variables, `{"big":12345678901234567890123,"percent":5,"small":0.1}`)
	c.refused(errorOf(c.CreateProcessInstanceWithResult(c.ctx, &wire.StartAndWait{})), codes.InvalidArgument, "")

	order := &wire.Start{Process: "order"}
	go func() { must(c.CancelProcessInstance(c.ctx, &wire.Key{Key: c.take("charge").Instance})) }()
	c.refused(errorOf(c.CreateProcessInstanceWithResult(c.ctx, &wire.StartAndWait{Start: order, Wait: minute})),
		codes.FailedPrecondition, "terminated")
	c.refused(errorOf(c.CreateProcessInstanceWithResult(c.ctx, &wire.StartAndWait{Start: order, Wait: 1})),
		codes.DeadlineExceeded, "was started")
	c.want(504, "POST /v2/process-instances",
		fields{"processDefinitionId": "order", "awaitCompletion": true, "requestTimeout": 1})
	equal(t, len(c.ready("charge")), 2)
}

func TestMessages(t *testing.T) {
	c := open(t)
	paid := &wire.Publish{
		Name: "paid", CorrelationKey: "7", Id: "m", TimeToLive: 1<<63 - 1, Variables: `{"review":true}`,
	}
	message := must(c.PublishMessage(c.ctx, paid)).Key
	c.refused(errorOf(c.PublishMessage(c.ctx, paid)), codes.AlreadyExists, "")
	c.want(409, "POST /v2/messages/publication", fields{"name": "paid", "correlationKey": "7", "messageId": "m"}).
		has("title", "ALREADY_EXISTS")
	c.refused(errorOf(c.PublishMessage(c.ctx, &wire.Publish{})), codes.InvalidArgument, "name")

	waitFor := &wire.Start{Process: "order", Variables: `{"orderId":7}`, Before: []*wire.Element{{Id: "payment"}}}
	first, second := must(c.CreateProcessInstance(c.ctx, waitFor)).Instance,
		must(c.CreateProcessInstance(c.ctx, waitFor)).Instance
	equal(t, c.active(first)+c.active(second), "[approve][payment]")
	c.search("correlated-message-subscriptions", fields{"correlationKey": "7"}).has("items.*.processInstanceKey",
		[]int64{first}, "items.0.messageKey", message)
	c.search("message-subscriptions", fields{"messageName": "paid"}).has("items.*.processInstanceKey", []int64{second})

	c.want(404, "POST /v2/messages/correlation", fields{"name": "paid", "correlationKey": "8"})
	c.want(200, "POST /v2/messages/correlation", fields{"name": "paid", "correlationKey": 7}).has("processInstanceKey",
		second)
	c.want(200, "POST /v2/signals/broadcast", fields{"signalName": "sale", "variables": fields{"total": 1}}).
		has("tenantId", "<default>")
	c.search("process-instances", fields{"processDefinitionId": "quote"}).has("items.*.state", "[COMPLETED]")
}

func TestDecisions(t *testing.T) {
	c := open(t)
	d := must(c.EvaluateDecision(c.ctx, &wire.Decide{Key: -1, Id: "discount", Variables: `{"total":500}`}))
	part := d.Parts[0]
	equal(t, []any{d.Output, d.RequirementsId, d.FailedId, part.Key, part.Type, part.Inputs[0].Name,
		part.Inputs[0].Value, part.Rules[0].Index},
		[]any{"5", "prices", "", d.Key, "DECISION_TABLE", "Total", "500", 2})
	failed := must(c.EvaluateDecision(c.ctx, &wire.Decide{Key: d.Key, Variables: `{"total":100}`}))
	if failed.FailedId != "discount" || failed.Failure == "" || failed.Output != "null" {
		t.Errorf("two matches in a unique table gave %v", failed)
	}
	c.refused(errorOf(c.EvaluateDecision(c.ctx, &wire.Decide{Id: "nothing"})), codes.InvalidArgument, "nothing")
	c.want(404, "POST /v2/decision-definitions/evaluation", fields{"decisionDefinitionId": "nothing"})
	c.search("decision-instances", fields{"state": "FAILED"}).has("items.*.decisionEvaluationKey",
		[]int64{failed.Evaluation})
	c.want(200, "GET /v2/decision-instances/"+part.Evaluation, nil).has("matchedRules.0.ruleId", "large")
}

func TestModify(t *testing.T) {
	c := open(t)
	order := c.start("order", `{"orderId":1}`)
	old := c.take("charge")
	must(c.ModifyProcessInstance(c.ctx, &wire.Modify{Instance: order,
		Terminate: []*wire.Modify_Terminate{{Key: -1, Element: "charge"}},
		Activate: []*wire.Modify_Activate{{Element: "charge", Ancestor: -1, Variables: []*wire.Modify_Variables{
			{Variables: `{"global":1}`}, {Variables: `{"local":2}`, Scope: "charge"},
		}}},
	}))
	again := c.take("charge")
	if again.Key == old.Key || again.Variables != `{"global":1,"local":2,"orderId":1}` {
		t.Errorf("the new job is %v", again)
	}
	c.search("variables", fields{"scopeKey": order}).has("items.*.name", "[orderId global]")

	activate := func(instance int64, a *wire.Modify_Activate) error {
		return errorOf(c.ModifyProcessInstance(c.ctx,
			&wire.Modify{Instance: instance, Activate: []*wire.Modify_Activate{a}}))
	}
	c.refused(activate(99, &wire.Modify_Activate{Element: "ship"}), codes.NotFound, "")
	c.refused(activate(order, &wire.Modify_Activate{Element: "nowhere"}), codes.InvalidArgument, "nowhere")
	c.refused(activate(order, &wire.Modify_Activate{
		Element: "ship", Variables: []*wire.Modify_Variables{{Scope: "charge"}},
	}), codes.InvalidArgument, "scope")
	must(c.ModifyProcessInstance(c.ctx,
		&wire.Modify{Instance: order, Terminate: []*wire.Modify_Terminate{{Key: again.Token}}}))
	c.search("process-instances", fields{"processInstanceKey": order}).has("items.0.state", "TERMINATED")

	for _, scope := range []string{"inferred", "sourceParent"} {
		batch := c.start("batch", `{"ids":[1,2]}`)
		c.want(204, fmt.Sprintf("POST /v2/process-instances/%d/modification", batch),
			fields{"moveInstructions": []fields{{
				"sourceElementInstruction": fields{"sourceType": "byId", "sourceElementId": "pick"},
				"targetElementId":          "place",
				"ancestorScopeInstruction": fields{"ancestorScopeType": scope},
			}}})
		equal(t, c.active(batch), "[line line line place place]")
		child := c.search("process-instances", fields{"parentProcessInstanceKey": batch}).
			key("items.0.processInstanceKey")
		c.refused(errorOf(c.CancelProcessInstance(c.ctx, &wire.Key{Key: child})), codes.FailedPrecondition,
			fmt.Sprint(batch))
	}

	must(c.DeployResource(c.ctx, edited("audit.bpmn", `<startEvent id="opened"/>`,
		`<startEvent id="opened"/><sequenceFlow id="g" sourceRef="opened" targetRef="idle"/><userTask id="idle"/>`)))
	c.refused(activate(c.start("batch", `{"ids":[]}`), &wire.Modify_Activate{Element: "pick"}),
		codes.FailedPrecondition, "multi-instance")
}

func TestMigrate(t *testing.T) {
	c := open(t)
	order := c.start("order", "")
	target := must(c.DeployResource(c.ctx,
		edited("order.bpmn", `"charge" name`, `"bill" name`, `Ref="charge"`, `Ref="bill"`))).Items[0].GetProcess().Key
	migrate := func(instance, target int64, pairs ...string) error {
		plan := &wire.Migrate_Plan{Definition: target}
		for i := 0; i < len(pairs); i += 2 {
			plan.Mappings = append(plan.Mappings, &wire.Migrate_Mapping{Source: pairs[i], Target: pairs[i+1]})
		}
		return errorOf(c.MigrateProcessInstance(c.ctx, &wire.Migrate{Instance: instance, Plan: plan}))
	}
	c.refused(migrate(99, target), codes.NotFound, "99")
	c.refused(migrate(order, 99), codes.NotFound, "99")
	c.refused(migrate(order, target, "charge", "nowhere"), codes.InvalidArgument, "nowhere")
	c.refused(migrate(order, target, "charge", "bill", "charge", "ship"), codes.InvalidArgument, "twice")
	c.refused(migrate(order, target, "charge", "approve"), codes.FailedPrecondition, "approve")
	c.refused(migrate(order, target), codes.FailedPrecondition, "charge")
	c.refused(migrate(order, target, "charge", "bill"), codes.OK, "")
	job := c.take("charge")
	equal(t, []any{job.Element, job.Version, job.Definition}, []any{"bill", 2, target})
}
