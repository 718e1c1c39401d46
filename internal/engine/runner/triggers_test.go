package runner_test

import (
	"runtime/debug"
	"strings"
	"testing"

	"github.com/potok/potok/internal/engine/catalog"
	"github.com/potok/potok/internal/engine/runner"
	"github.com/potok/potok/internal/graph"
)

// The expression asks for a random number, which lets the test see the stack that evaluates it.
func TestNoStartEventIsEvaluatedInATransaction(t *testing.T) {
	each(t, func(t *testing.T, n *node) {
		evaluations := 0
		watched := n.another(func(o *runner.Options) {
			o.Random = func() uint64 {
				if stack := string(debug.Stack()); strings.Contains(stack, "internal/lang/feel") {
					evaluations++
					if strings.Contains(stack, "(*Store).Edit(") {
						t.Errorf("an expression runs in a transaction:\n%s", stack)
					}
				}
				return 0
			}
		})
		deploy := func(name string) int64 {
			model := `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="urn:test">
				<signal id="s" name="=if random number() &lt; 2 then &quot;` + name + `&quot; else null"/>
				<process id="p" isExecutable="true"><startEvent id="start"><signalEventDefinition signalRef="s"/></startEvent>
				</process></definitions>`
			d := catalog.Deployment{
				Dialect: graph.Camunda8, Files: []catalog.File{{Name: "p.bpmn", Data: []byte(model)}},
			}
			return must(watched.Deploy(t.Context(), admin, d))(t).Key
		}
		deploy("first")
		second := deploy("second")
		n.count("triggers WHERE name = 'second'", 1)
		n.ok(watched.DeleteDeployment(t.Context(), admin, second, false))
		n.count("triggers WHERE name = 'first'", 1)
		if evaluations != 3 {
			t.Errorf("two deployments and a deletion took %d evaluations", evaluations)
		}
	})
}
