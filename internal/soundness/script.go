package soundness

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/potok/potok/internal/graph"
	"github.com/potok/potok/internal/scenario"
)

// Script returns the run of f as a scenario for `potok run --script`, or nil if
// f has none. The finding is about m, and the scenario deploys m from file.
//
// The engine moves tokens by itself, so a scenario has only the choices that
// data would make, and the acts of the outside world.
func (f Finding) Script(m *graph.Model, file string) []byte {
	i := slices.IndexFunc(m.Processes, func(p *graph.Process) bool { return p.ID == f.Process })
	if i < 0 || f.Code == DeadElement {
		return nil
	}
	p, run := m.Processes[i], f.Run
	at, expect := p.Nodes[f.Elements[0]], ""
	switch f.Code {
	case Deadlock, EndlessLoop, StalledJoin:
		expect = "expect waiting"
	case NoFlow:
		if !at.IsScope() {
			run, expect = append(slices.Clip(run), Step{Action: Pass, Element: at.ID}), "expect incident"
		}
	}

	start := command("start", p.ID)
	var choices, acts []string
	for _, s := range run {
		n := p.Nodes[s.Element]
		if s.Action == Pass && chooses(n.Outer()) {
			choices = append(choices, command("choose", append([]string{n.Outer().ID}, s.Flows...)...))
		}
		if n.Kind == graph.StartEvent && n.Parent == p.Root && slices.Index(p.Root.Starts, n) < 0 {
			start += " --event=" + scenario.Quote(n.ID)
		} else if act := s.act(p); act != "" {
			acts = append(acts, act)
		}
	}
	lines := slices.Concat([]string{
		"# " + strings.Join(strings.Fields(string(f.Code)+": "+f.Message), " "),
		command("deploy", file), "abstract" + contents(p, run),
	}, choices, []string{start}, acts, []string{expect})
	return []byte(strings.TrimSpace(strings.Join(lines, "\n")) + "\n")
}

func command(verb string, words ...string) string {
	for _, w := range words {
		verb += " " + scenario.Quote(w)
	}
	return verb
}

// act returns the command that brings s about, or "" if the engine needs none.
func (s Step) act(p *graph.Process) string {
	switch n := p.Nodes[s.Element]; {
	case s.Action == Enter:
		return ""
	case s.Action == Raise && p.Nodes[s.Event].Event(graph.Error) == nil:
		return command("escalate", n.ID, s.Code)
	case s.Action == Raise:
		return command("throw", n.ID, s.Code)
	case s.Action == Trigger:
		return command("trigger", n.ID)
	case n.Kind == graph.EventGateway && s.Event != "":
		return command("trigger", s.Event)
	case scenario.IsWork(n):
		return command("complete", n.ID)
	case n.Kind == graph.ReceiveTask || n.Kind == graph.CatchEvent && len(n.Events) > 0:
		if len(n.In) == 0 || n.In[0].Source.Kind != graph.EventGateway {
			return command("trigger", n.ID)
		}
	}
	return ""
}

func chooses(n *graph.Node) bool {
	if n.Kind == graph.ParallelGateway || n.Kind == graph.EventGateway {
		return false
	}
	return n.Kind == graph.ExclusiveGateway && len(n.Out) > 1 ||
		slices.ContainsFunc(n.Out, func(f *graph.Flow) bool { return f.Condition != nil })
}

// contents returns the arguments of `abstract`: how often run goes round each
// looping subprocess, and what it starts in each ad-hoc one.
func contents(p *graph.Process, run []Step) string {
	rounds, started := map[string]int{}, map[string][]string{}
	args := map[string]string{}
	for _, s := range run {
		n := p.Nodes[s.Element]
		if parent := n.Outer().Parent; parent.AdHoc != nil && len(n.Outer().In) == 0 && n.AttachedTo == nil &&
			n.Kind != graph.EventSubprocess {
			if id := fmt.Sprintf("%q", n.ID); !slices.Contains(started[parent.ID], id) {
				started[parent.ID] = append(started[parent.ID], id)
			}
			args[parent.ID] = "[" + strings.Join(started[parent.ID], ",") + "]"
		}
		switch {
		case n.AttachedTo != nil && interrupts(n):
			delete(rounds, activity(n.AttachedTo).ID)
		case n.AdHoc != nil:
			if s.Action == Pass && started[n.ID] == nil {
				args[n.ID] = "[]"
			}
		case n.Outer() == n || len(n.Children) == 0:
		case s.Action == Enter:
			if rounds[n.ID]++; rounds[n.ID] > 1 {
				args[n.ID] = fmt.Sprint(rounds[n.ID])
			}
		case s.Action == Pass:
			if rounds[n.ID] == 0 {
				args[n.ID] = "0"
			}
			delete(rounds, n.ID)
		}
	}
	var b strings.Builder
	for _, id := range slices.Sorted(maps.Keys(args)) {
		b.WriteString(" " + id + "=" + args[id])
	}
	return b.String()
}
