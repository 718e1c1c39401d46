package drafts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/bpmn"
	"github.com/potok/potok/internal/desk"
	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/lang/dmn"
	"github.com/potok/potok/internal/spelling"
)

// checkNames warns of a name in a flow's condition that nothing sets, and that is nearly a known one.
// Any other name may come from a worker or a message.
func checkNames(ws *desk.Workspace, f desk.File, variables map[string]dmn.Variable) (problems bpmn.Problems) {
	_, processes := contents(ws, f)
	known := map[string]bool{}
	for name := range variables {
		known[name] = true
	}
	var flows []*graph.Flow
	for _, p := range processes {
		for _, n := range slices.AppendSeq([]*graph.Node{p.Root}, maps.Values(p.Nodes)) {
			for _, name := range namesSetBy(n) {
				known[name] = true
			}
		}
		flows = slices.AppendSeq(flows, maps.Values(p.Flows))
	}
	slices.SortFunc(flows, func(a, b *graph.Flow) int { return cmp.Or(a.Line-b.Line, cmp.Compare(a.ID, b.ID)) })
	lookups := 0
	for _, flow := range flows {
		if flow.Condition == nil {
			continue
		}
		reads, _ := flow.Condition.Reads()
		for _, name := range reads {
			if known[name] || strings.HasPrefix(name, "ticket") {
				continue
			}
			if lookups++; lookups > maxLookups {
				return problems
			}
			if meant := spelling.Closest(name, maps.Keys(known)); meant != "" {
				problems = append(problems, bpmn.Problem{File: f.Name, Severity: bpmn.Warning,
					Code: dmn.CodeUnknownName, Element: flow.ID, Line: flow.Line,
					Message: fmt.Sprintf(
						"%s: the condition of flow %.60q reads %q, which is not known; did you mean %q?",
						flow.Source.Label(), cmp.Or(flow.Name, flow.ID), name, meant)})
			}
		}
	}
	return problems
}

// namesSetBy returns the variables that the model says an element sets.
func namesSetBy(n *graph.Node) []string {
	names := append([]string{n.Initiator}, n.Data...)
	for _, m := range slices.Concat(n.Inputs, n.Outputs) {
		names = append(names, m.Target)
	}
	if n.Decision != nil {
		names = append(names, n.Decision.ResultVariable)
	}
	if n.Script != nil {
		names = append(names, n.Script.ResultVariable)
	}
	if n.Job != nil {
		names = append(names, n.Job.ResultVariable)
	}
	if n.Loop != nil {
		names = append(names, n.Loop.Element, n.Loop.OutputCollection)
	}
	if n.Form != nil {
		for _, field := range n.Form.Fields {
			names = append(names, field.ID)
		}
	}
	return names
}
