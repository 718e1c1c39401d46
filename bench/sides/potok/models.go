package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/potok/potok"
)

const (
	process = "bench"
	// counts makes a service task add one to the variable "counter".
	counts = `<extensionElements><zeebe:taskDefinition type="count"/></extensionElements>`
)

// deploy deploys a process of the elements that lie between "start" and "end".
func deploy(ctx context.Context, engine *potok.Engine, elements string) error {
	_, err := engine.Deploy(ctx, potok.File{Name: "bench.bpmn", Data: []byte(
		`<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:zeebe="http://camunda.org/schema/zeebe/1.0" targetNamespace="https://example.org/bench">
			<process id="` + process + `" isExecutable="true"><startEvent id="start"/><endEvent id="end"/>` + elements +
			`</process>
		</definitions>`,
	)})
	return err
}

func flow(from, to string) string {
	return fmt.Sprintf(`<sequenceFlow id="%s-%s" sourceRef="%[1]s" targetRef="%[2]s"/>`, from, to)
}

func chain(tasks int) string {
	var b strings.Builder
	last := "start"
	for i := range tasks {
		id := fmt.Sprint("task", i)
		fmt.Fprintf(&b, "<serviceTask id=%q>%s</serviceTask>%s\n", id, counts, flow(last, id))
		last = id
	}
	return b.String() + flow(last, "end")
}

var (
	// items counts each of "numbers" up, and then sets the counter to their sum.
	items = flow("start", "each") + flow("each", "sum") + flow("sum", "end") + `
		<serviceTask id="each">` + counts + `
			<multiInstanceLoopCharacteristics><extensionElements>
				<zeebe:loopCharacteristics inputCollection="=numbers" inputElement="counter" outputCollection="results" outputElement="=counter"/>
			</extensionElements></multiInstanceLoopCharacteristics>
		</serviceTask>
		<scriptTask id="sum"><extensionElements><zeebe:script expression="=sum(results)" resultVariable="counter"/></extensionElements></scriptTask>`

	// loop counts up to "limit".
	loop = flow("start", "count") + flow("count", "enough") + flow("enough", "end") + `
		<serviceTask id="count">` + counts + `</serviceTask>
		<exclusiveGateway id="enough" default="enough-end"/>
		<sequenceFlow id="again" sourceRef="enough" targetRef="count"><conditionExpression>=counter &lt; limit</conditionExpression></sequenceFlow>`

	// timer waits for a day.
	timer = flow("start", "wait") + flow("wait", "end") + `
		<intermediateCatchEvent id="wait"><timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition></intermediateCatchEvent>`
)
